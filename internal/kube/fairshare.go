package kube

import (
	"container/list"
	"context"
	"sync"
)

// maxSlotFactor is the ratio of all slots to those that one namespace can hold.
const maxSlotFactor = 4

// canAcquireSlot is the policy by which namespaces share workers and requests. A slot cannot be
// preempted, so capacity beyond sharedSlots is reserved for namespaces that hold little: up to
// twice sharedSlots for those with under a quarter of it, and the remainder for those with none.
func canAcquireSlot(sharedSlots, heldByNamespace, heldInTotal int) bool {
	switch {
	case heldInTotal < sharedSlots:
		return true
	case heldInTotal < 2*sharedSlots:
		return heldByNamespace < max(1, sharedSlots/4)
	}
	return heldByNamespace == 0 && heldInTotal < maxSlotFactor*sharedSlots
}

// slotCounter counts the slots that each namespace holds. It is not safe for concurrent use.
type slotCounter struct {
	sharedSlots     int
	heldInTotal     int
	heldByNamespace map[string]int
}

func newSlotCounter(sharedSlots int) slotCounter {
	return slotCounter{sharedSlots: sharedSlots, heldByNamespace: map[string]int{}}
}

func (c *slotCounter) canAcquire(namespace string) bool {
	return canAcquireSlot(c.sharedSlots, c.heldByNamespace[namespace], c.heldInTotal)
}

func (c *slotCounter) acquire(namespace string) {
	c.heldInTotal++
	c.heldByNamespace[namespace]++
}

func (c *slotCounter) release(namespace string) {
	c.heldInTotal--
	if c.heldByNamespace[namespace]--; c.heldByNamespace[namespace] == 0 {
		delete(c.heldByNamespace, namespace)
	}
}

type namespaceKey struct{}

// WithNamespace returns a context whose FairSemaphore slots are charged to namespace.
func WithNamespace(ctx context.Context, namespace string) context.Context {
	return context.WithValue(ctx, namespaceKey{}, namespace)
}

func getNamespace(ctx context.Context) string {
	namespace, _ := ctx.Value(namespaceKey{}).(string)
	return namespace
}

// FairSemaphore is a semaphore that namespaces share by the policy of canAcquireSlot. A released
// slot goes to the waiting namespace that holds the fewest, and within it to the oldest waiter.
type FairSemaphore struct {
	mu    sync.Mutex
	slots slotCounter
	// waiters holds *semaphoreWaiter in order of arrival.
	waiters list.List
}

type semaphoreWaiter struct {
	namespace string
	granted   chan struct{}
}

// NewFairSemaphore returns a semaphore of which one namespace can hold sharedSlots, and all
// namespaces together four times as many.
func NewFairSemaphore(sharedSlots int) *FairSemaphore {
	return &FairSemaphore{slots: newSlotCounter(sharedSlots)}
}

// Acquire blocks until the namespace of ctx has a slot, or ctx ends. Call release exactly once.
func (s *FairSemaphore) Acquire(ctx context.Context) (release func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	namespace := getNamespace(ctx)
	release = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.releaseSlot(namespace)
	}
	s.mu.Lock()
	// No waiter is eligible while the lock is free, so this overtakes none of the same namespace.
	if s.slots.canAcquire(namespace) {
		s.slots.acquire(namespace)
		s.mu.Unlock()
		return release, nil
	}
	waiter := &semaphoreWaiter{namespace: namespace, granted: make(chan struct{})}
	element := s.waiters.PushBack(waiter)
	s.mu.Unlock()

	select {
	case <-waiter.granted:
		return release, nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-waiter.granted:
		s.releaseSlot(namespace)
	default:
		s.waiters.Remove(element)
	}
	return nil, ctx.Err()
}

func (s *FairSemaphore) releaseSlot(namespace string) {
	s.slots.release(namespace)
	for element := s.findNextWaiter(); element != nil; element = s.findNextWaiter() {
		waiter := s.waiters.Remove(element).(*semaphoreWaiter)
		s.slots.acquire(waiter.namespace)
		close(waiter.granted)
	}
}

// findNextWaiter returns nil if no waiter can have a slot.
func (s *FairSemaphore) findNextWaiter() (next *list.Element) {
	fewestHeld := 0
	for element := s.waiters.Front(); element != nil; element = element.Next() {
		if held := s.slots.heldByNamespace[element.Value.(*semaphoreWaiter).namespace]; next == nil || held < fewestHeld {
			next, fewestHeld = element, held
		}
	}
	if !canAcquireSlot(s.slots.sharedSlots, fewestHeld, s.slots.heldInTotal) {
		return nil
	}
	return next
}
