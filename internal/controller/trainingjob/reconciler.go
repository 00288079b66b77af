// Package trainingjob reconciles TrainingJobs: it creates or adopts each object's SageMaker job,
// reports its status, and stops it. create_protocol.go ensures that an object has at most one job.
package trainingjob

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trainyard/trainyard/internal/controller"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
	"github.com/trainyard/trainyard/internal/timing"
)

type reconciler struct {
	runtime *ackruntime.Runtime
	poller  *poller
	enqueue func(types.NamespacedName)
	states  kube.StateStore[types.NamespacedName, objectState]
}

// objectState is what this process keeps about one TrainingJob between reconciles.
type objectState struct {
	// resourceVersion is the version with which the last reconcile ended. It is empty before the first.
	resourceVersion string
	protocol        createProtocol
	retry           ackruntime.Retry
	errorEvents     controller.ErrorEvents
	// notFoundSince is when Describe first failed to find the bound job.
	notFoundSince        time.Time
	lastRefreshSucceeded bool
	// rejectedEdits holds SageMaker's error for each edit that it rejected, by "field=digest".
	rejectedEdits map[string]string
}

// Register adds the reconciler to mgr, if the options name TrainingJob.
func Register(mgr manager.Manager, informers *kube.Informers, runtime *ackruntime.Runtime) error {
	if !slices.Contains(runtime.Options.Kinds, sagemakerjob.TrainingJob.Kind) {
		if runtime.Options.ServesTrainJobs {
			return registerUnserved(mgr, informers, runtime)
		}
		return nil
	}
	queue := kube.NewQueue[reconcile.Request]("trainingjobs")
	r := newReconciler(runtime, func(key types.NamespacedName) { queue.Add(reconcile.Request{NamespacedName: key}) })
	informers.Register(sagemakerjob.TrainingJob, func(change kube.Change) {
		runtime.Claims.HandleChange(change)
		queue.AddChanged(reconcile.Request{NamespacedName: change.Name}, change)
	})
	_, err := queue.Serve(mgr, "trainingjobs", r)
	return errors.Join(err, mgr.Add(r.poller))
}

func newReconciler(runtime *ackruntime.Runtime, enqueue func(types.NamespacedName)) *reconciler {
	return &reconciler{runtime: runtime, enqueue: enqueue, poller: newPoller(runtime.Options.PollInterval, runtime.Clock, enqueue)}
}

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, startedAt := request.NamespacedName, r.runtime.Clock.Now()
	object := r.runtime.Cache.Get(sagemakerjob.TrainingJob.Kind, key)
	if object == nil {
		r.states.Delete(key)
		r.poller.untrack(key)
		return reconcile.Result{}, nil
	}
	state := r.states.Get(key, object)
	if kube.IsOlderVersion(object.ResourceVersion, state.resourceVersion) {
		return reconcile.Result{}, nil
	}
	if state.resourceVersion == "" {
		// The poller may still track the job of an earlier object with this name.
		r.poller.untrack(key)
	}
	// The backoff of a failing edit must not delay a status update.
	if r.poller.getResult(key).needsDescribe && state.lastRefreshSucceeded {
		state.retry.At = time.Time{}
	}
	if delay := state.retry.GetDelay(object, startedAt); delay > 0 {
		return reconcile.Result{RequeueAfter: delay}, nil
	}
	resource, err := newResource(r.runtime, object)
	if err != nil {
		state.errorEvents.RecordError(ctx, r.runtime.Events, object, err)
		return reconcile.Result{}, reconcile.TerminalError(err)
	}
	state.protocol = state.protocol.afterStatusRead(resource.status, startedAt)

	remote := &remoteJob{runtime: r.runtime, poller: r.poller, state: state, resource: resource}
	c := &reconcileContext{runtime: r.runtime, state: state, resource: resource, remote: remote, requeue: func() { r.enqueue(key) }}
	outcome, err := c.sync(ctx)
	cause := ackruntime.AsRetryable(err)
	if cause != nil || err == nil && outcome == reportStatus {
		err = c.writeStatus(ctx, cause)
	}
	state.resourceVersion = resource.object.ResourceVersion
	if errors.Is(err, kube.ErrStale) {
		return reconcile.Result{}, nil
	}
	if err != nil || cause == nil && outcome == awaitEvent {
		state.errorEvents.RecordError(ctx, r.runtime.Events, object, err)
		return reconcile.Result{}, err
	}

	var requeue timing.Requeue
	if deadline := resource.getPendingDeadline(); deadline.After(startedAt) {
		requeue.Schedule(deadline)
	}
	now := r.runtime.Clock.Now()
	if cause == nil {
		state.retry = ackruntime.Retry{}
	} else {
		state.retry.Schedule(cause, resource.object, now)
		requeue.Schedule(state.retry.At)
		state.retry.At = requeue.Time()
	}
	return reconcile.Result{RequeueAfter: requeue.Delay(now)}, nil
}
