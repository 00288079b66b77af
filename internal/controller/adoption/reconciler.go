// Package adoption reconciles the AdoptedResources whose target is a TrainingJob.
package adoption

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	"github.com/trainyard/trainyard/internal/controller"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

type reconciler struct {
	runtime *ackruntime.Runtime
	queue   kube.Queue[reconcile.Request]
	states  kube.StateStore[types.NamespacedName, objectState]

	mu sync.Mutex
	// namesByTarget holds the names of the AdoptedResources that refer to each TrainingJob.
	namesByTarget map[types.NamespacedName]sets.Set[string]
}

// objectState is what this process keeps about one AdoptedResource between reconciles.
type objectState struct {
	// writtenVersion is the resource version after our last write.
	writtenVersion string
	// deleted is set once deleteOnSuccess has deleted the object, which the cache may still hold.
	deleted     bool
	retry       ackruntime.Retry
	errorEvents controller.ErrorEvents
	// unwrittenStatus records a target that was created, until the status write succeeds.
	unwrittenStatus *ack.AdoptedResourceStatus
}

// Register adds the reconciler to mgr, if the options name AdoptedResource.
func Register(mgr manager.Manager, informers *kube.Informers, runtime *ackruntime.Runtime) error {
	if !slices.Contains(runtime.Options.Kinds, sagemakerjob.AdoptedResource.Kind) {
		return nil
	}
	queue := kube.NewQueue[reconcile.Request]("adoptedresources")
	r := &reconciler{runtime: runtime, queue: queue, namesByTarget: map[types.NamespacedName]sets.Set[string]{}}
	informers.Register(sagemakerjob.AdoptedResource, func(change kube.Change) {
		r.updateIndex(change)
		queue.AddChanged(reconcile.Request{NamespacedName: change.Name}, change)
	})
	informers.Register(sagemakerjob.TrainingJob, func(change kube.Change) {
		r.mu.Lock()
		defer r.mu.Unlock()
		for name := range r.namesByTarget[change.Name] {
			queue.AddChanged(reconcile.Request{Namespace: change.Name.Namespace, Name: name}, change)
		}
	})
	_, err := queue.Serve(mgr, "adoptedresources", r)
	return err
}

func (r *reconciler) updateIndex(change kube.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	decodeTargetKey := func(object *kube.Object) types.NamespacedName {
		var spec ack.AdoptedResourceSpec
		_ = json.Unmarshal(object.Spec, &spec) // Reconcile reports a spec that cannot be decoded.
		return getTargetKey(object, spec)
	}
	if change.Before != nil {
		key := decodeTargetKey(change.Before)
		r.namesByTarget[key].Delete(change.Name.Name)
		if len(r.namesByTarget[key]) == 0 {
			delete(r.namesByTarget, key)
		}
	}
	if change.After != nil {
		key := decodeTargetKey(change.After)
		r.namesByTarget[key] = sets.New(change.Name.Name).Union(r.namesByTarget[key])
	}
}

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object := r.runtime.Cache.Get(sagemakerjob.AdoptedResource.Kind, request.NamespacedName)
	if object == nil {
		r.states.Delete(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	state := r.states.Get(request.NamespacedName, object)
	if object.DeletionTimestamp == nil && (state.deleted || kube.IsOlderVersion(object.ResourceVersion, state.writtenVersion)) {
		return reconcile.Result{}, nil
	}
	c := &reconcileContext{runtime: r.runtime, state: state, object: object, requeue: func() { r.queue.Add(request) }}
	if err := ackruntime.Decode(object, &c.spec, &c.stored); err != nil {
		state.errorEvents.RecordError(ctx, r.runtime.Events, object, err)
		return reconcile.Result{}, reconcile.TerminalError(err)
	}
	if c.spec.Kubernetes.Group != sagemakerjob.TrainingJob.Group || c.spec.Kubernetes.Kind != sagemakerjob.TrainingJob.Kind {
		return reconcile.Result{}, nil
	}
	requeueAfter, err := c.sync(ctx)
	if errors.Is(err, kube.ErrStale) {
		err = nil
	}
	state.errorEvents.RecordError(ctx, r.runtime.Events, object, err)
	return reconcile.Result{RequeueAfter: requeueAfter}, err
}
