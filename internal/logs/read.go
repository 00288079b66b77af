package logs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Options selects lines, and limits the requests for them.
type Options struct {
	// Replicas holds names of replicas, such as worker-3, or of roles, such as worker. Empty means all.
	Replicas []string
	// Container defaults to the main container.
	Container string
	// Tail limits the existing lines of each replica, unless it is negative.
	Tail   int
	Follow bool
	// MaxFollowed limits the logs that are followed, and MaxBacklog, unless zero, those whose existing lines are read.
	MaxFollowed, MaxBacklog int
	// BacklogTimeout, unless zero, limits the time to open a segment of existing lines.
	BacklogTimeout time.Duration
}

// matchesReplica reports whether one of names selects replica. A name may start with jobName, and empty names select all.
func matchesReplica(names []string, jobName, replica string) bool {
	return len(names) == 0 || slices.ContainsFunc(names, func(name string) bool {
		return replica == name || strings.HasPrefix(replica+"-", strings.TrimPrefix(strings.ToLower(name), jobName+"-")+"-")
	})
}

// PollFunc calls condition whenever a listing may have changed, until it returns true or an error.
type PollFunc func(ctx context.Context, condition func() (done bool, err error)) error

// Read passes the existing lines of source to emit in order of time. With options.Follow, it then passes
// new lines until the listing is final. Calls of emit never overlap.
func Read(ctx context.Context, source Source, poll PollFunc, options Options, emit func(Line)) error {
	listing, err := source.List(ctx)
	if err != nil && (!options.Follow || isPermanent(err)) {
		return err
	}
	if listing.EmptyReason != "" && (!options.Follow || listing.Final) {
		if err != nil {
			return err
		}
		return fmt.Errorf("%w: %s", ErrNoLogs, listing.EmptyReason)
	}
	if options.MaxBacklog > 0 {
		listing.Logs = listing.Logs[:min(len(listing.Logs), options.MaxBacklog)]
	}
	var segments []Segment
	for _, log := range listing.Logs {
		segments = append(segments, log.ListSegments(ReadBacklog)...)
	}
	errs := mergeSegments(ctx, segments, options.BacklogTimeout, emit)
	switch {
	case len(errs) > 0 && isPermanent(errs[0]):
		return errs[0]
	case options.Follow:
		return (&follower{source: source, maxLogs: options.MaxFollowed, output: emit}).run(ctx, poll)
	case len(errs) > 0:
		return fmt.Errorf("cannot read %s: %w", formatCount(len(errs), "log"), errs[0])
	}
	return nil
}

// openSegment applies timeout, unless it is zero, only to opening the segment: reading it can take days.
func openSegment(ctx context.Context, segment Segment, timeout time.Duration) (Lines, error) {
	if timeout == 0 {
		return segment(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(timeout, cancel)
	lines, err := segment(ctx)
	if !timer.Stop() && err != nil {
		err = fmt.Errorf("no response within %s", timeout)
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return func(yield func(Line, error) bool) {
		defer cancel()
		lines(yield)
	}, nil
}
