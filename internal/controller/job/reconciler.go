// Package job is the controller of every kind of job that has an adapter. It translates a job, chooses
// its backend, runs backend.Sync, and stores the status.
package job

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/controller"
	"github.com/trainyard/trainyard/internal/kube"
)

// Cache finds jobs in an informer's cache.
type Cache interface {
	// Get returns an object that must not be modified, or nil if there is none or its kind is not served.
	Get(kind string, name types.NamespacedName) *kube.Object
}

// Backend is a backend that keeps in-memory state for the jobs on a cluster.
type Backend interface {
	backend.Backend
	// Forget discards the state of a deleted job. It reports whether it must be called again after owned.WatchTimeout.
	Forget(key backend.JobKey) (hasUnconfirmed bool)
	// HasLiveReplicas and DeleteReplicas are for a job that runs on another backend.
	HasLiveReplicas(job *backend.Job) bool
	DeleteReplicas(ctx context.Context, job *backend.Job) error
}

// Reconciler brings jobs of every kind to the state that the engine decides.
type Reconciler struct {
	// Client talks to the API server, never to a cache.
	Client   client.Client
	Jobs     Cache
	Adapters adapter.Registry
	// Backends has an entry for each jobspec.Spec.Backend that Adapters can select.
	Backends      map[string]Backend
	Events        record.EventRecorder
	Now           func() time.Time
	GangScheduler string
	// LeadingSince is when this process became the one controller that acts.
	LeadingSince time.Time

	states     kube.StateStore[backend.JobKey, jobState]
	references referenceReader
	launches   launchMonitor
}

// jobState is the in-memory state of one job UID. Losing it costs a few requests and no correctness.
type jobState struct {
	status statusState
	// firstSeenAt is when this process first reconciled the job.
	firstSeenAt time.Time
	// deferringSince is when the job began to postpone writes because of launches.
	deferringSince      time.Time
	lastReconcileFailed bool
	errorEvents         controller.ErrorEvents
}

// Reconcile implements reconcile.TypedReconciler.
func (r *Reconciler) Reconcile(ctx context.Context, key backend.JobKey) (reconcile.Result, error) {
	object := r.Jobs.Get(key.Kind, key.NamespacedName)
	var jobAdapter adapter.Adapter
	if object != nil && object.DeletionTimestamp == nil {
		jobAdapter = r.Adapters.Find(object.GroupVersionKind().GroupKind())
	}
	if jobAdapter == nil {
		return r.forgetJob(key), nil
	}
	state := r.states.Get(key, object)
	state.firstSeenAt = cmp.Or(state.firstSeenAt, r.Now())
	// The event of our own last status write starts another reconcile.
	if kube.IsOlderVersion(object.ResourceVersion, state.status.writtenVersion) {
		return reconcile.Result{}, nil
	}

	result, err := r.syncJob(ctx, key, jobAdapter, object, state)
	if errors.Is(err, kube.ErrStale) {
		return reconcile.Result{}, nil
	}
	// An error that does not recur gets no Event.
	if state.lastReconcileFailed {
		state.errorEvents.RecordError(ctx, r.Events, object, err)
	}
	state.lastReconcileFailed = err != nil
	return result, err
}

// syncJob translates a job, and has its backend move it toward the state that the engine decides.
func (r *Reconciler) syncJob(ctx context.Context, key backend.JobKey, jobAdapter adapter.Adapter, object *kube.Object, state *jobState) (reconcile.Result, error) {
	cluster := &clusterReader{shared: &r.references, client: r.Client, job: object, now: r.Now, startedAt: r.Now()}
	translated, err := adapter.Load(ctx, jobAdapter, object, cluster, adapter.Options{
		GangScheduler: r.GangScheduler, IsNew: r.isNewJob(object), UnsavedRun: state.status.getUnsavedRun(object),
	})
	if err != nil || translated.Spec.ManagedElsewhere {
		return reconcile.Result{}, err
	}
	if delay := r.getKubectlDelay(translated, state.firstSeenAt); delay > 0 {
		return reconcile.Result{RequeueAfter: delay, Priority: new(0)}, nil
	}

	jobBackend, run := r.Backends[translated.Spec.Backend], translated.GetLatestRun()
	writes := newWriteScheduler(&r.launches, &state.deferringSince, r.Now)
	job := &backend.Job{
		Spec: backend.AdaptAndValidate(jobBackend, translated.Spec, run), SourceSpec: translated.Spec, Run: run, Now: r.Now,
		Key: key, Object: object, IsInherited: object.Status != nil && !translated.Status.HasRun, Writes: writes,
	}
	if err := r.deleteReplicasOnOtherBackends(ctx, job, translated.Status.Run); err != nil {
		return reconcile.Result{}, err
	}
	runner, err := jobBackend.Open(ctx, job)
	if err != nil {
		return reconcile.Result{}, err
	}
	if err := backend.Sync(ctx, job, runner, newStatusWriter(r, translated, job, &state.status)); err != nil {
		return reconcile.Result{}, err
	}
	return writes.getResult(job.Requeue), nil
}

// deleteReplicasOnOtherBackends handles this sequence: a controller creates replicas and exits before it
// stores the snapshot, and a user then edits the annotation that selects the backend.
func (r *Reconciler) deleteReplicasOnOtherBackends(ctx context.Context, job *backend.Job, stored trainyard.Run) error {
	isChoiceFinal := stored.RuntimeSnapshot != "" || stored.Phase.Final()
	if !isChoiceFinal && (stored.Phase != trainyard.Suspended || !job.Spec.Suspended) {
		return nil
	}
	for name, other := range r.Backends {
		if name == job.Spec.Backend || !other.HasLiveReplicas(job) {
			continue
		}
		// A cached job may have been resumed since.
		if err := kube.CheckResourceVersion(ctx, r.Client, job.Object); err != nil {
			return err
		}
		if err := other.DeleteReplicas(ctx, job); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reconciler) forgetJob(key backend.JobKey) (result reconcile.Result) {
	r.states.Delete(key)
	for _, jobBackend := range r.Backends {
		if jobBackend.Forget(key) {
			result.RequeueAfter = owned.WatchTimeout
		}
	}
	return result
}

// leaderHandoverTime is less than it takes another controller to win the lease from this one.
const leaderHandoverTime = 10 * time.Second

// isNewJob reports whether the job was created under this leader, and too recently for another to have run it.
func (r *Reconciler) isNewJob(object *kube.Object) bool {
	createdAt := object.CreationTimestamp.Time
	return object.Status == nil && createdAt.After(r.LeadingSince) && r.Now().Sub(createdAt) < leaderHandoverTime
}

// kubectlDelay is how long kubectl gets to create the next objects of the file that held a job.
// One of them may be a Service of the job's name, whose creation would otherwise fail.
const kubectlDelay = 500 * time.Millisecond

// getKubectlDelay returns how much longer the launch of a job that kubectl has just created must wait.
func (r *Reconciler) getKubectlDelay(job *adapter.Job, firstSeenAt time.Time) time.Duration {
	isKubectl := func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "kubectl") }
	if !slices.ContainsFunc(job.Object.ManagedFields, isKubectl) || !job.Spec.Services.BareNames || !r.isNewJob(job.Object) {
		return 0
	}
	return firstSeenAt.Add(kubectlDelay).Sub(r.Now())
}
