package logs

import (
	"context"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const maxConcurrentOpens = 32

// mergeInput is an open segment and its next line.
type mergeInput struct {
	next func() (Line, error, bool)
	stop func()
	line Line
	err  error
}

// advance reads the next line. If there is none, it returns false and the segment is released.
func (m *mergeInput) advance() (ok bool) {
	m.line, m.err, ok = m.next()
	if m.err != nil {
		m.stop()
	}
	return ok && m.err == nil
}

// mergeSegments emits the lines of all segments in order of time, and holds one line of each in memory.
// It returns the errors at the end, so that one unreachable node does not hide the logs of the others.
func mergeSegments(ctx context.Context, segments []Segment, openTimeout time.Duration, emit func(Line)) (errs []error) {
	inputs, hasLine := make([]mergeInput, len(segments)), make([]bool, len(segments))
	var group errgroup.Group
	group.SetLimit(maxConcurrentOpens)
	for i, segment := range segments {
		group.Go(func() error {
			lines, err := openSegment(ctx, segment, openTimeout)
			inputs[i].err = err
			if err == nil {
				inputs[i].next, inputs[i].stop = iter.Pull2(lines)
				hasLine[i] = inputs[i].advance()
			}
			return nil
		})
	}
	_ = group.Wait() // Each input holds its own error.

	var queue []*mergeInput
	for i := range inputs {
		if hasLine[i] {
			queue = append(queue, &inputs[i])
		}
	}
	compareTimes := func(a, b *mergeInput) int { return a.line.Time.Compare(b.line.Time) }
	slices.SortStableFunc(queue, compareTimes)
	for len(queue) > 0 {
		first := queue[0]
		emit(first.line)
		if !first.advance() {
			queue = queue[1:]
			continue
		}
		index, _ := slices.BinarySearchFunc(queue[1:], first, compareTimes)
		copy(queue, queue[1:index+1])
		queue[index] = first
	}
	for _, input := range inputs {
		if input.err != nil {
			errs = append(errs, input.err)
		}
	}
	return errs
}
