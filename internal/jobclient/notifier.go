package jobclient

import (
	"context"
	"sync"
	"time"
)

const (
	// debounceInterval makes a burst of changes count as one.
	debounceInterval = 200 * time.Millisecond
	// resyncInterval is the longest time between polls, for state that depends on the clock or is not watched.
	resyncInterval = 2 * time.Second
)

// notifier wakes all goroutines that wait for a change.
type notifier struct {
	mu      sync.Mutex
	changed chan struct{}
}

// subscribe returns a channel that is closed at the next change.
func (n *notifier) subscribe() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.changed == nil {
		n.changed = make(chan struct{})
	}
	return n.changed
}

func (n *notifier) notify() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.changed != nil {
		close(n.changed)
		n.changed = nil
	}
}

// poll calls condition now, after each change and every resyncInterval, until it returns true or an error.
func (n *notifier) poll(ctx context.Context, condition func() (done bool, err error)) error {
	for {
		changed := n.subscribe()
		if done, err := condition(); done || err != nil {
			return err
		}
		sleep(ctx, debounceInterval)
		select {
		case <-changed:
		case <-time.After(resyncInterval):
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}
