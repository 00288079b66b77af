package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// drainTimeout is how long a log that is still open after the final listing is followed.
	drainTimeout      = 3 * time.Second
	followOpenTimeout = 20 * time.Second
	reopenInterval    = 2 * time.Second
)

// follower reads each log of a source in a goroutine of its own.
type follower struct {
	source  Source
	maxLogs int
	// openingCount is the number of segments that are being opened.
	openingCount atomic.Int32

	mu     sync.Mutex
	output func(Line)
	// catchingUp is set by each line that is older than drainStart.
	catchingUp bool
	drainStart time.Time
}

// subscription passes the latest version of a log to its goroutine.
type subscription struct {
	updates chan Log
	version string
}

// publish replaces an update that has not been received.
func (s *subscription) publish(log Log) {
	select {
	case <-s.updates:
	default:
	}
	s.version = log.Version
	s.updates <- log
}

func (f *follower) run(ctx context.Context, poll PollFunc) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	readers, ctx := errgroup.WithContext(ctx)
	subscriptions := map[string]*subscription{}
	listFailed := false
	reportLimit := sync.OnceFunc(func() {
		f.emit(Line{Text: "following only the first " + formatCount(f.maxLogs, "replica") + "; select another replica to follow it"})
	})
	err := poll(ctx, func() (bool, error) {
		listing, err := f.source.List(ctx)
		if isPermanent(err) {
			return true, err
		}
		if err != nil && !listFailed && ctx.Err() == nil {
			f.emit(Line{Text: err.Error() + "; retrying"})
		}
		listFailed = err != nil
		for _, log := range listing.Logs {
			switch existing := subscriptions[log.Name]; {
			case existing == nil && len(subscriptions) >= f.maxLogs:
				reportLimit()
			case existing == nil:
				added := &subscription{updates: make(chan Log, 1)}
				subscriptions[log.Name] = added
				added.publish(log)
				readers.Go(func() error { return f.followLog(ctx, added.updates) })
			case existing.version != log.Version:
				existing.publish(log)
			}
		}
		return listing.Final, nil
	})
	for _, s := range subscriptions {
		close(s.updates)
	}
	return cmp.Or(f.drain(readers, cancel), err)
}

// drain waits for the readers. It cancels them once they have only waited for new lines for drainTimeout.
func (f *follower) drain(readers *errgroup.Group, cancel func()) error {
	f.mu.Lock()
	f.drainStart = time.Now()
	f.mu.Unlock()
	result := make(chan error)
	go func() { result <- readers.Wait() }()
	for {
		select {
		case err := <-result:
			return err
		case <-time.After(drainTimeout):
			f.mu.Lock()
			if !f.catchingUp && f.openingCount.Load() == 0 {
				cancel()
			}
			f.catchingUp = false
			f.mu.Unlock()
		}
	}
}

// followLog reads a log after each update, and again after reopenInterval if it failed or is growing.
// It returns only permanent errors.
func (f *follower) followLog(ctx context.Context, updates <-chan Log) error {
	var log Log
	var reopen <-chan time.Time
	errorReported := false
	for {
		select {
		case update, ok := <-updates:
			if !ok {
				if reopen != nil {
					_ = f.copyLog(ctx, log, ReadRemainder) // No retry follows.
				}
				return nil
			}
			log = update
		case <-reopen:
		case <-ctx.Done():
			return nil
		}
		reopen = nil
		err := f.copyLog(ctx, log, ReadFollow)
		switch {
		case ctx.Err() != nil || errors.Is(err, errNotFound):
			continue
		case isPermanent(err):
			return err
		case err == nil:
			errorReported = false
		case !errorReported && !errors.Is(err, errNotReady):
			f.emit(Line{Text: fmt.Sprintf("cannot read the log of %s: %v; retrying", log.Name, err)})
			errorReported = true
		}
		if err != nil || log.Growing {
			reopen = time.After(reopenInterval)
		}
	}
}

// copyLog emits the lines of each segment. It returns the error of the last, since older ones may have been removed.
func (f *follower) copyLog(ctx context.Context, log Log, mode ReadMode) (err error) {
	for _, segment := range log.ListSegments(mode) {
		err = f.copySegment(ctx, segment)
	}
	return err
}

func (f *follower) copySegment(ctx context.Context, segment Segment) error {
	f.openingCount.Add(1)
	lines, err := openSegment(ctx, segment, followOpenTimeout)
	f.openingCount.Add(-1)
	if err != nil {
		return err
	}
	for line, err := range lines {
		if err != nil {
			return err
		}
		f.emit(line)
	}
	return nil
}

func (f *follower) emit(line Line) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.output(line)
	f.catchingUp = f.catchingUp || line.Time.Before(f.drainStart)
}
