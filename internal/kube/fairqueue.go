package kube

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"k8s.io/utils/third_party/forked/golang/btree"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
)

// NamespacedRequest is a request that embeds types.NamespacedName, and so prints as namespace/name.
type NamespacedRequest interface {
	comparable
	String() string
}

func getRequestNamespace[R NamespacedRequest](request R) string {
	namespace, _, _ := strings.Cut(request.String(), string(types.Separator))
	return namespace
}

// fairQueue is a priority queue that hands out a request only when its namespace can have a worker.
// A request passes through two stages: delayed until it is due, and then ready.
type fairQueue[R NamespacedRequest] struct {
	delayed priorityqueue.PriorityQueue[R]

	// mu guards every call of ready, and with it scheduler, which ready calls.
	mu      sync.Mutex
	changed *sync.Cond
	// ready deduplicates requests, keeps one from two workers at once, and reports the metrics.
	ready     *workqueue.Typed[R]
	scheduler *scheduler[R]
}

func newFairQueue[R NamespacedRequest](name string, sharedWorkers int, backoff workqueue.TypedRateLimiter[R]) *fairQueue[R] {
	q := &fairQueue[R]{
		delayed: priorityqueue.New(name+"_delayed", func(o *priorityqueue.Opts[R]) { o.RateLimiter = backoff }),
		scheduler: &scheduler[R]{
			workers: newSlotCounter(sharedWorkers), priorities: map[R]int{},
			entries: map[R]queueEntry[R]{}, byNamespace: map[string]*btree.BTree[queueEntry[R]]{},
		},
	}
	q.changed = sync.NewCond(&q.mu)
	q.ready = workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[R]{Name: name, Queue: q.scheduler})
	go q.forwardDueRequests()
	return q
}

func (q *fairQueue[R]) forwardDueRequests() {
	for {
		request, priority, shutdown := q.delayed.GetWithPriority()
		if shutdown {
			return
		}
		q.mu.Lock()
		q.addReady(request, priority)
		q.mu.Unlock()
		q.delayed.Done(request)
	}
}

func (q *fairQueue[R]) addReady(request R, priority int) {
	if previous, pending := q.scheduler.priorities[request]; pending && previous >= priority {
		return
	}
	q.scheduler.priorities[request] = priority
	q.ready.Add(request)
	q.changed.Signal()
}

func (q *fairQueue[R]) AddWithOpts(options priorityqueue.AddOpts, requests ...R) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, request := range requests {
		// The reconcile that is already due also serves a request for a later one.
		if _, pending := q.scheduler.priorities[request]; pending {
			q.addReady(request, ptr.Deref(options.Priority, 0))
		} else {
			q.delayed.AddWithOpts(options, request)
		}
	}
}

func (q *fairQueue[R]) Add(request R) { q.AddWithOpts(priorityqueue.AddOpts{}, request) }

func (q *fairQueue[R]) AddAfter(request R, delay time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{After: delay}, request)
}

func (q *fairQueue[R]) AddRateLimited(request R) {
	q.AddWithOpts(priorityqueue.AddOpts{RateLimited: true}, request)
}

func (q *fairQueue[R]) GetWithPriority() (request R, priority int, shutdown bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.ready.ShuttingDown() {
		if next, found := q.scheduler.findNextEntry(); found {
			request, shutdown = q.ready.Get()
			// One release can make several requests eligible.
			q.changed.Signal()
			return request, next.priority, shutdown
		}
		q.changed.Wait()
	}
	return request, 0, true
}

func (q *fairQueue[R]) Get() (request R, shutdown bool) {
	request, _, shutdown = q.GetWithPriority()
	return request, shutdown
}

func (q *fairQueue[R]) Done(request R) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.scheduler.workers.release(getRequestNamespace(request))
	q.ready.Done(request)
	q.changed.Signal()
}

func (q *fairQueue[R]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.ready.Len()
}

func (q *fairQueue[R]) ShutDown() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.ready.ShuttingDown() {
		q.delayed.ShutDown()
		q.ready.ShutDown()
		q.changed.Broadcast()
	}
}

// ShutDownWithDrain does not drain, like that of controller-runtime's priority queue.
func (q *fairQueue[R]) ShutDownWithDrain()        { q.ShutDown() }
func (q *fairQueue[R]) ShuttingDown() bool        { return q.delayed.ShuttingDown() }
func (q *fairQueue[R]) Forget(request R)          { q.delayed.Forget(request) }
func (q *fairQueue[R]) NumRequeues(request R) int { return q.delayed.NumRequeues(request) }

// scheduler is the workqueue.Queue that orders ready requests.
type scheduler[R NamespacedRequest] struct {
	workers slotCounter
	// priorities holds every pending request. entries lacks those that a worker is still reconciling.
	priorities   map[R]int
	entries      map[R]queueEntry[R]
	byNamespace  map[string]*btree.BTree[queueEntry[R]]
	lastSequence uint64
}

type queueEntry[R NamespacedRequest] struct {
	request   R
	namespace string
	priority  int
	sequence  uint64
}

func (e queueEntry[R]) precedes(other queueEntry[R]) bool {
	return cmp.Or(cmp.Compare(other.priority, e.priority), cmp.Compare(e.sequence, other.sequence)) < 0
}

// findNextEntry chooses among the namespaces that can have a worker: by priority, then by the
// fewest workers held, then by age.
func (s *scheduler[R]) findNextEntry() (next queueEntry[R], found bool) {
	for namespace, entries := range s.byNamespace {
		if !s.workers.canAcquire(namespace) {
			continue
		}
		first, _ := entries.Min()
		if !found || cmp.Or(
			cmp.Compare(next.priority, first.priority),
			cmp.Compare(s.workers.heldByNamespace[namespace], s.workers.heldByNamespace[next.namespace]),
			cmp.Compare(first.sequence, next.sequence),
		) < 0 {
			next, found = first, true
		}
	}
	return next, found
}

func (s *scheduler[R]) Push(request R) {
	const btreeDegree = 16
	s.lastSequence++
	entry := queueEntry[R]{request: request, namespace: getRequestNamespace(request), priority: s.priorities[request], sequence: s.lastSequence}
	if s.byNamespace[entry.namespace] == nil {
		s.byNamespace[entry.namespace] = btree.New(btreeDegree, queueEntry[R].precedes)
	}
	s.byNamespace[entry.namespace].ReplaceOrInsert(entry)
	s.entries[request] = entry
}

// Touch reorders a request whose priority has been raised.
func (s *scheduler[R]) Touch(request R) {
	s.removeEntry(s.entries[request])
	s.Push(request)
}

// Pop requires that findNextEntry finds an entry.
func (s *scheduler[R]) Pop() R {
	next, _ := s.findNextEntry()
	s.removeEntry(next)
	delete(s.priorities, next.request)
	s.workers.acquire(next.namespace)
	return next.request
}

func (s *scheduler[R]) Len() int { return len(s.entries) }

func (s *scheduler[R]) removeEntry(entry queueEntry[R]) {
	delete(s.entries, entry.request)
	entries := s.byNamespace[entry.namespace]
	entries.Delete(entry)
	if entries.Len() == 0 {
		delete(s.byNamespace, entry.namespace)
	}
}
