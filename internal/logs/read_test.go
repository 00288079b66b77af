package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trainyard/trainyard/test/assert"
)

// newSegment yields a line for each second, and then err unless it is nil.
func newSegment(replica string, err error, seconds ...int) Segment {
	return func(context.Context) (Lines, error) {
		return func(yield func(Line, error) bool) {
			for _, second := range seconds {
				if !yield(Line{Replica: replica, Time: time.Unix(int64(second), 0), Text: strconv.Itoa(second)}, nil) {
					return
				}
			}
			if err != nil {
				yield(Line{}, err)
			}
		}, nil
	}
}

func newFailingSegment(err error) Segment {
	return func(context.Context) (Lines, error) { return nil, err }
}

// newLog returns a log whose successive reads return one of segments each.
func newLog(name, version string, growing bool, segments ...Segment) Log {
	return Log{Name: name, Version: version, Growing: growing, ListSegments: func(ReadMode) (next []Segment) {
		next, segments = segments[:min(1, len(segments))], segments[min(1, len(segments)):]
		return next
	}}
}

type listResult struct {
	listing Listing
	err     error
}

// fakeSource returns its results in order, and repeats the last.
type fakeSource []listResult

func (s *fakeSource) List(context.Context) (Listing, error) {
	result := (*s)[0]
	if len(*s) > 1 {
		*s = (*s)[1:]
	}
	return result.listing, result.err
}

// pollPeriodically is a PollFunc for synctest's clock. Its interval allows two reopenings of a log.
func pollPeriodically(ctx context.Context, condition func() (bool, error)) error {
	for ctx.Err() == nil {
		if done, err := condition(); done || err != nil {
			return err
		}
		time.Sleep(2*reopenInterval + time.Second)
	}
	return ctx.Err()
}

// readAll returns the lines as REPLICA:TEXT, followed by the error if there is one.
func readAll(t *testing.T, source Source, options Options) (output []string) {
	err := Read(t.Context(), source, pollPeriodically, options, func(line Line) { output = append(output, line.Replica+":"+line.Text) })
	if err != nil {
		output = append(output, "error: "+err.Error())
	}
	return output
}

func TestRead(t *testing.T) {
	errBroken, empty := errors.New("broken"), newSegment("", nil)
	list := func(logs ...Log) listResult { return listResult{listing: Listing{Logs: logs}} }
	// repeat gives the same listing to the backlog and to the follower's first poll, and then a final one.
	repeat := func(logs ...Log) fakeSource {
		return fakeSource{list(logs...), list(logs...), {listing: Listing{Logs: logs, Final: true}}}
	}
	blockUntilCanceled := func(ctx context.Context) (Lines, error) {
		return func(func(Line, error) bool) { <-ctx.Done() }, nil
	}
	neverRespond := func(ctx context.Context) (Lines, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	follow := Options{Follow: true, MaxFollowed: 2}
	for name, test := range map[string]struct {
		source   fakeSource
		options  Options
		expected []string
	}{
		"backlog is merged by time, and then by replica": {
			source:   repeat(newLog("a", "", false, newSegment("a", nil, 1, 4)), newLog("b", "", false, newSegment("b", nil, 1, 2, 5))),
			expected: []string{"a:1", "b:1", "b:2", "a:4", "b:5"},
		},
		"backlog errors do not hide other logs": {
			source: repeat(newLog("a", "", false, newFailingSegment(errBroken)), newLog("b", "", false, newSegment("b", errBroken, 1)),
				newLog("c", "", false, newSegment("c", nil, 2))),
			expected: []string{"b:1", "c:2", "error: cannot read 2 logs: broken"},
		},
		"MaxBacklog": {
			source:   repeat(newLog("a", "", false, newSegment("a", nil, 2)), newLog("b", "", false, newSegment("b", nil, 1))),
			options:  Options{MaxBacklog: 1},
			expected: []string{"a:2"},
		},
		"BacklogTimeout": {
			source:   repeat(newLog("a", "", false, neverRespond)),
			options:  Options{BacklogTimeout: time.Second},
			expected: []string{"error: cannot read 1 log: no response within 1s"},
		},
		"empty listing": {
			source:   fakeSource{{listing: Listing{EmptyReason: "no pods"}}},
			expected: []string{"error: there are no logs: no pods"},
		},
		"follow waits for a log to appear": {
			source:   slices.Concat(fakeSource{{listing: Listing{EmptyReason: "no pods"}}}, repeat(newLog("a", "", false, newSegment("a", nil, 1)))),
			options:  follow,
			expected: []string{"a:1"},
		},
		"follow reopens a growing log, and reads its remainder": {
			source:   repeat(newLog("a", "", true, newSegment("a", nil, 1), newSegment("a", nil, 2), empty, empty, newSegment("a", nil, 3))),
			options:  follow,
			expected: []string{"a:1", "a:2", "a:3"},
		},
		"follow reopens a finished log only for a new version": {
			source: slices.Concat(fakeSource{list(), list(newLog("a", "1", false, newSegment("a", nil, 1), newSegment("a", nil, 9)))},
				repeat(newLog("a", "2", false, newSegment("a", nil, 2), newSegment("a", nil, 9)))),
			options:  follow,
			expected: []string{"a:1", "a:2"},
		},
		"follow reports a repeated error once": {
			source:   repeat(newLog("a", "", false, empty, newFailingSegment(errBroken), newFailingSegment(errBroken), newSegment("a", nil, 1))),
			options:  follow,
			expected: []string{":cannot read the log of a: broken; retrying", "a:1"},
		},
		"follow retries silently after errNotReady": {
			source:   repeat(newLog("a", "", false, empty, newFailingSegment(errNotReady), newSegment("a", nil, 1))),
			options:  follow,
			expected: []string{"a:1"},
		},
		"follow does not retry after errNotFound": {
			source:   repeat(newLog("a", "", true, newSegment("a", nil, 1), newFailingSegment(errNotFound), newSegment("a", nil, 9))),
			options:  follow,
			expected: []string{"a:1"},
		},
		"follow ends at a permanent error": {
			source:   repeat(newLog("a", "", true, empty, newSegment("a", permanentError{errBroken}, 1))),
			options:  follow,
			expected: []string{"a:1", "error: broken"},
		},
		"follow reports a repeated list error once": {
			source:   fakeSource{{err: errBroken}, {err: errBroken}, {err: errBroken}, {listing: Listing{Final: true}}},
			options:  follow,
			expected: []string{":broken; retrying"},
		},
		"follow ends although a log stays open": {
			source:   repeat(newLog("a", "", true, newSegment("a", nil, 1), blockUntilCanceled)),
			options:  follow,
			expected: []string{"a:1"},
		},
		"MaxFollowed": {
			source:   repeat(newLog("a", "", false), newLog("b", "", false), newLog("c", "", false, empty, newSegment("c", nil, 9))),
			options:  follow,
			expected: []string{":following only the first 2 replicas; select another replica to follow it"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { assert.Equal(t, readAll(t, &test.source, test.options), test.expected) })
		})
	}
}

func TestMatchesReplica(t *testing.T) {
	for _, test := range []struct {
		names    []string
		expected bool
	}{
		{nil, true},
		{[]string{"worker-12"}, true},
		{[]string{"Worker"}, true},
		{[]string{"master", "job-worker-12"}, true},
		{[]string{"worker-1"}, false},
		{[]string{"work"}, false},
	} {
		t.Run(fmt.Sprint(test.names), func(t *testing.T) { assert.Equal(t, matchesReplica(test.names, "job", "worker-12"), test.expected) })
	}
}

func TestToPlainText(t *testing.T) {
	for text, expected := range map[string]string{
		"loss=1\r\n":          "loss=1",
		"10%\r50%\r100%":      "100%",
		"\x1b[1;31mred\x1b[m": "red",
		"\x1b]0;title":        "\x1b]0;title",
	} {
		assert.Equal(t, ToPlainText(text), expected)
	}
}
