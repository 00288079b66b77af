package owned

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

const listPageSize = 1000

// Replicas reads and writes the objects that run one job's replicas. Its writes update the cache
// without waiting for the watch, and are safe for concurrent use.
type Replicas struct {
	client      Client
	job         *backend.Job
	replicaType ReplicaType
	tracked     *trackedObjects
	state       *jobState
	// observedDeletions holds the deleted replicas that the last Observe returned.
	observedDeletions sets.Set[types.UID]
	// isListed is set from a live list until the decision that rests on it is final.
	isListed bool
}

// Observe returns the cached replicas, sorted by name.
func (r *Replicas) Observe() []engine.Pod {
	r.tracked.mu.Lock()
	defer r.tracked.mu.Unlock()
	pods := make([]engine.Pod, 0, len(r.tracked.replicas.entries))
	r.observedDeletions = sets.New[types.UID]()
	for _, entry := range r.tracked.replicas.entries {
		if entry.isDeleted {
			r.observedDeletions.Insert(entry.uid)
		}
		if entry.owner == r.job.Object.UID {
			pod := entry.value
			pod.Deleted = entry.isDeleted
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b engine.Pod) int { return strings.Compare(a.Name, b.Name) })
	return pods
}

// DiscardDeletedReplicas implements backend.Runner's method.
func (r *Replicas) DiscardDeletedReplicas() {
	r.tracked.mu.Lock()
	defer r.tracked.mu.Unlock()
	maps.DeleteFunc(r.tracked.replicas.entries, func(_ string, entry *cacheEntry[engine.Pod]) bool {
		return entry.isDeleted && r.observedDeletions.Has(entry.uid)
	})
}

// NeedsLiveList reports whether decision rests on the cache and must not.
func (r *Replicas) NeedsLiveList(decision engine.Decision) bool {
	// Only a live list shows that the replicas of an earlier attempt are gone.
	startsAttempt := len(decision.Actions.Create) > 0 && decision.Run.MinPodGeneration > r.state.listedGeneration
	return !r.isListed && (decision.Requests.LiveList || startsAttempt)
}

// List updates the cache from the API server.
func (r *Replicas) List(ctx context.Context) error {
	owner, listed := r.job.Object, sets.New[types.UID]()
	for continueToken := ""; ; {
		page := r.replicaType.NewList()
		if err := r.client.List(ctx, page, client.InNamespace(owner.Namespace), client.MatchingLabels{trainyard.LabelJobUID: string(owner.UID)},
			client.Limit(listPageSize), client.Continue(continueToken)); err != nil {
			return fmt.Errorf("listing the job's replicas: %w", err)
		}
		_ = meta.EachListItem(page, func(item runtime.Object) error { // It fails only for an object that is no list.
			listed.Insert(item.(client.Object).GetUID())
			r.record(item.(client.Object))
			return nil
		})
		continueToken = page.GetContinue()
		if continueToken == "" {
			r.tracked.mu.Lock()
			defer r.tracked.mu.Unlock()
			r.tracked.replicas.applyList(owner.UID, page.GetResourceVersion(), listed)
			r.isListed = true
			return nil
		}
	}
}

// AcceptDecision is called with each decision that needs no more data. The next one may need a new list.
func (r *Replicas) AcceptDecision(decision engine.Decision) {
	if r.isListed {
		r.state.listedGeneration, r.isListed = decision.Run.MinPodGeneration, false
	}
}

// Create creates a replica of role, and decodes the response into replica. If the job has an object of that
// name already, that is cached instead, and the engine decides whether it belongs to the current attempt.
func (r *Replicas) Create(ctx context.Context, role *jobspec.Role, replica client.Object) (isCreated bool, _ error) {
	r.job.Writes.RecordCreate()
	failure := NewCreateError(replica, nil)
	failure.role = role
	failure.cause = r.client.Create(ctx, replica, client.FieldOwner(kube.FieldManager))
	if failure.cause == nil {
		r.record(replica)
		return true, nil
	}
	if apierrors.IsAlreadyExists(failure.cause) {
		var live client.Object
		if live, failure.cause = r.client.GetOwned(ctx, replica); failure.cause == nil {
			failure.cause = r.Adopt(ctx, live)
		}
	}
	if failure.cause != nil {
		return false, failure
	}
	return false, nil
}

// Adopt caches a live replica that the job owns, and adds the label without which no watch would report it.
func (r *Replicas) Adopt(ctx context.Context, live client.Object) error {
	if jobUID := r.job.Object.UID; live.GetLabels()[trainyard.LabelJobUID] != string(jobUID) {
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"labels":{%q:%q}}}`, live.GetUID(), trainyard.LabelJobUID, jobUID)
		if err := r.client.Patch(ctx, live, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(kube.FieldManager)); err != nil {
			return err
		}
	}
	r.record(live)
	return nil
}

// Delete deletes a replica with its grace period.
func (r *Replicas) Delete(ctx context.Context, pod engine.Pod) error {
	return r.delete(ctx, pod, func(cached *engine.Pod) { cached.Terminating = true })
}

// ForceDelete deletes a replica without confirmation that its processes have stopped.
func (r *Replicas) ForceDelete(ctx context.Context, pod engine.Pod) error {
	return r.delete(ctx, pod, func(cached *engine.Pod) { cached.DeletionDeadline = time.Time{} }, client.GracePeriodSeconds(0))
}

func (r *Replicas) delete(ctx context.Context, pod engine.Pod, applyEffect func(*engine.Pod), options ...client.DeleteOption) error {
	object := r.replicaType.NewObject()
	object.SetNamespace(r.job.Object.Namespace)
	object.SetName(pod.Name)
	object.SetUID(pod.UID)
	wasDeleted, err := r.client.DeleteByUID(ctx, object, options...)
	if err != nil {
		return fmt.Errorf("deleting %s: %w", pod.Name, err)
	}
	r.update(pod, func(entry *cacheEntry[engine.Pod]) {
		applyEffect(&entry.value)
		entry.isDeleted = entry.isDeleted || wasDeleted
	})
	return nil
}

// RecordHalt notes that a replica has been told to stop without being deleted.
func (r *Replicas) RecordHalt(pod engine.Pod) {
	r.update(pod, func(entry *cacheEntry[engine.Pod]) { entry.value.Halted = true })
}

// ScheduleExpiry requeues the job while a watch has yet to confirm one of its objects.
func (r *Replicas) ScheduleExpiry() {
	if r.prune() {
		r.job.Requeue.Schedule(r.job.Now().Add(WatchTimeout))
	}
}

func (r *Replicas) prune() (hasUnconfirmed bool) {
	r.tracked.mu.Lock()
	defer r.tracked.mu.Unlock()
	replicaCount := len(r.tracked.replicas.entries)
	hasUnconfirmed = r.tracked.prune(r.job.Now())
	if len(r.tracked.replicas.entries) < replicaCount {
		// The expired replica may still exist. A quota error would hide AlreadyExists, so this forces a live list.
		r.state.listedGeneration = -1
	}
	return hasUnconfirmed
}

func (r *Replicas) record(replica client.Object) {
	pod := r.replicaType.Observe(replica)
	r.tracked.mu.Lock()
	defer r.tracked.mu.Unlock()
	r.tracked.replicas.put(newObjectID(pod.Name, replica), pod, r.job.Now())
}

func (r *Replicas) update(pod engine.Pod, modify func(*cacheEntry[engine.Pod])) {
	r.tracked.mu.Lock()
	defer r.tracked.mu.Unlock()
	r.tracked.replicas.update(pod.Name, pod.UID, modify)
}
