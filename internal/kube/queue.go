package kube

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// sharedWorkers is the number of workers that one namespace can occupy.
const sharedWorkers = 16

// Queue is a controller's queue, which exists before the controller starts. Namespaces share its
// workers by the policy of canAcquireSlot.
type Queue[R NamespacedRequest] struct{ priorityqueue.PriorityQueue[R] }

// NewQueue returns a queue whose failed items come back after 50 ms at first, and 15 s at most.
func NewQueue[R NamespacedRequest](name string) Queue[R] {
	return Queue[R]{newFairQueue(name, sharedWorkers, workqueue.NewTypedItemExponentialFailureRateLimiter[R](50*time.Millisecond, 15*time.Second))}
}

// AddChanged puts new work ahead of the thousands of objects that need nothing after a restart.
func (q Queue[R]) AddChanged(request R, change Change) {
	priority := 0
	if change.Preexisting {
		priority = handler.LowPriority
	}
	q.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, request)
}

// Serve has a reconciler work through the queue while the manager leads. The context of each
// reconcile carries the request's namespace.
func (q Queue[R]) Serve(mgr manager.Manager, name string, reconciler reconcile.TypedReconciler[R]) (controller.TypedController[R], error) {
	return controller.NewTyped(name, mgr, controller.TypedOptions[R]{
		Reconciler: reconcile.TypedFunc[R](func(ctx context.Context, request R) (reconcile.Result, error) {
			return reconciler.Reconcile(WithNamespace(ctx, getRequestNamespace(request)), request)
		}),
		MaxConcurrentReconciles: maxSlotFactor * sharedWorkers,
		// This frees a worker from a request that never returns.
		ReconciliationTimeout: 5 * time.Minute,
		NewQueue: func(string, workqueue.TypedRateLimiter[R]) workqueue.TypedRateLimitingInterface[R] {
			return q.PriorityQueue
		},
	})
}
