package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestCanAcquireSlot(t *testing.T) {
	for _, test := range []struct {
		sharedSlots, heldByNamespace, heldInTotal int
		expected                                  bool
	}{
		{16, 15, 15, true}, {16, 16, 16, false},
		{16, 3, 19, true}, {16, 4, 20, false}, {16, 3, 31, true},
		{16, 1, 32, false}, {16, 0, 63, true}, {16, 0, 64, false},
		{1, 0, 1, true}, {1, 1, 1, false},
	} {
		if actual := canAcquireSlot(test.sharedSlots, test.heldByNamespace, test.heldInTotal); actual != test.expected {
			t.Errorf("%+v: the result is %t", test, actual)
		}
	}
}

// slotHolders records the slots that have been granted, and holds them until the test releases them.
type slotHolders struct {
	mu       sync.Mutex
	releases map[string][]func()
	// request asks for count slots.
	request func(namespace string, count int)
}

func (h *slotHolders) recordGrant(namespace string, release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.releases[namespace] = append(h.releases[namespace], release)
}

func (h *slotHolders) countHeld(namespace string) int {
	synctest.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.releases[namespace])
}

func (h *slotHolders) releaseOldest(namespace string) {
	synctest.Wait()
	h.mu.Lock()
	release := h.releases[namespace][0]
	h.releases[namespace] = h.releases[namespace][1:]
	h.mu.Unlock()
	release()
}

func (h *slotHolders) assertHeld(t *testing.T, namespace string, expected int) {
	t.Helper()
	if actual := h.countHeld(namespace); actual != expected {
		t.Errorf("namespace %s holds %d slots, expected %d", namespace, actual, expected)
	}
}

func startSemaphoreHolders(t *testing.T) *slotHolders {
	holders, semaphore := &slotHolders{releases: map[string][]func(){}}, NewFairSemaphore(sharedWorkers)
	holders.request = func(namespace string, count int) {
		for range count {
			go func() {
				if release, err := semaphore.Acquire(WithNamespace(t.Context(), namespace)); err == nil {
					holders.recordGrant(namespace, release)
				}
			}()
		}
	}
	return holders
}

func newTestQueue(t *testing.T) Queue[reconcile.Request] {
	queue := NewQueue[reconcile.Request]("test")
	t.Cleanup(queue.ShutDown)
	return queue
}

func startQueueHolders(t *testing.T) *slotHolders {
	holders, queue := &slotHolders{releases: map[string][]func(){}}, newTestQueue(t)
	for range 3 {
		go func() {
			for request, shutdown := queue.Get(); !shutdown; request, shutdown = queue.Get() {
				holders.recordGrant(request.Namespace, func() { queue.Done(request) })
			}
		}()
	}
	holders.request = func(namespace string, count int) {
		for index := range count {
			queue.Add(reconcile.Request{Namespace: namespace, Name: fmt.Sprint(index)})
		}
	}
	return holders
}

// synctest.Wait returns only once every goroutine is blocked, so these tests also exclude busy loops.
func TestNamespacesShareSlots(t *testing.T) {
	for name, startHolders := range map[string]func(*testing.T) *slotHolders{"semaphore": startSemaphoreHolders, "queue": startQueueHolders} {
		t.Run(name+" converges to equal shares", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				holders := startHolders(t)
				holders.request("first", 200)
				holders.assertHeld(t, "first", 16)
				holders.request("second", 200)
				holders.assertHeld(t, "second", 4)
				for range 50 {
					holders.releaseOldest("first")
				}
				holders.assertHeld(t, "first", 8)
				holders.assertHeld(t, "second", 8)
			})
		})
		t.Run(name+" serves 37 namespaces within a bounded total", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				holders := startHolders(t)
				for index, expected := range slices.Concat([]int{16, 4, 4, 4, 4}, slices.Repeat([]int{1}, 32), []int{0}) {
					holders.request(fmt.Sprint(index), 20)
					holders.assertHeld(t, fmt.Sprint(index), expected)
				}
				holders.releaseOldest("0")
				holders.assertHeld(t, "0", 15)
				holders.assertHeld(t, "37", 1)
			})
		})
	}
}

func TestCanceledAcquireHoldsNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		semaphore := NewFairSemaphore(1)
		release, err := semaphore.Acquire(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := semaphore.Acquire(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("error is %v, expected a timeout", err)
		}
		release()
		if semaphore.slots.heldInTotal != 0 || len(semaphore.slots.heldByNamespace) != 0 || semaphore.waiters.Len() != 0 {
			t.Errorf("%+v and %d waiters remain", semaphore.slots, semaphore.waiters.Len())
		}
	})
}

func TestQueueOrdersByPriorityThenAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := newTestQueue(t)
		for _, add := range []struct {
			namespace, name string
			preexisting     bool
		}{
			{"a", "low-1", true}, {"b", "raised", true}, {"b", "low-2", true}, {"a", "new", false},
			{"b", "raised", false}, {"a", "new", true}, {"a", "new", false},
		} {
			queue.AddChanged(reconcile.Request{Namespace: add.namespace, Name: add.name}, Change{Preexisting: add.preexisting})
			synctest.Wait()
		}
		var actual []string
		for queue.Len() > 0 {
			request, priority, _ := queue.GetWithPriority()
			actual = append(actual, fmt.Sprint(request.Name, " ", priority))
			queue.Done(request)
		}
		if expected := []string{"new 0", "raised 0", "low-1 -100", "low-2 -100"}; !slices.Equal(actual, expected) {
			t.Errorf("order is %q, expected %q", actual, expected)
		}
	})
}

func TestQueueDeduplicatesAndDelays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue, request := newTestQueue(t), reconcile.Request{Namespace: "a", Name: "job"}
		assertLength := func(expected int, situation string) {
			t.Helper()
			synctest.Wait()
			if queue.Len() != expected {
				t.Fatalf("%s: length is %d, expected %d", situation, queue.Len(), expected)
			}
		}
		queue.AddWithOpts(priorityqueue.AddOpts{After: time.Second, Priority: new(handler.LowPriority)}, request)
		assertLength(0, "before the delay")
		time.Sleep(time.Second)
		assertLength(1, "after the delay")

		queue.Get()
		queue.Add(request)
		assertLength(0, "while a worker has the request")
		queue.AddAfter(request, time.Second)
		queue.Done(request)
		assertLength(1, "after Done")

		queue.Get()
		queue.Done(request)
		time.Sleep(time.Minute)
		assertLength(0, "after a reconcile that superseded the delayed one")

		queue.AddRateLimited(request)
		assertLength(0, "before the backoff")
		time.Sleep(50 * time.Millisecond)
		assertLength(1, "after the backoff")
	})
}
