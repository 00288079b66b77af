// Package owned manages the objects that a job owns on the API server: it caches, creates and deletes
// them, and backs off when creates fail. It serves each backend whose replicas are API objects.
package owned

import (
	"context"
	"slices"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/kube"
)

// Config holds the dependencies that backends on one cluster share.
type Config struct {
	// Client talks to the API server, never to a cache.
	Client  client.Client
	Limiter *Limiter
	Now     func() time.Time
}

// ReplicaType describes the objects that run a backend's replicas.
type ReplicaType struct {
	NewObject func() client.Object
	NewList   func() client.ObjectList
	Observe   func(client.Object) engine.Pod
}

// Manager holds one backend's in-memory state for all jobs. Losing it costs a few requests and no correctness.
type Manager struct {
	config      Config
	replicaType ReplicaType
	tracker     tracker
	quotaQueue  quotaQueue
	states      kube.StateStore[backend.JobKey, jobState]
}

// jobState belongs to one job UID.
type jobState struct {
	// listedGeneration is the job's MinPodGeneration as of the last live list of its replicas.
	listedGeneration int32
	create           createState
}

// NewManager returns a manager of replicas of replicaType.
func NewManager(config Config, replicaType ReplicaType) *Manager {
	return &Manager{
		config: config, replicaType: replicaType,
		tracker:    tracker{now: config.Now, byJob: map[backend.JobKey]*trackedObjects{}},
		quotaQueue: quotaQueue{waiters: map[backend.JobKey]quotaWaiter{}},
	}
}

// NewEventHandler returns the handler for the watch events of replicas and children.
func (m *Manager) NewEventHandler(enqueue EnqueueFunc) toolscache.ResourceEventHandler {
	return m.tracker.newEventHandler(enqueue)
}

// Forget discards the state of a deleted job. It reports whether it must be called again after WatchTimeout.
func (m *Manager) Forget(key backend.JobKey) (hasUnconfirmed bool) {
	m.quotaQueue.remove(key)
	m.states.Delete(key)
	return m.tracker.forget(key)
}

// HasLiveReplicas reports whether the cache holds a replica of job that is neither deleted nor being deleted.
func (m *Manager) HasLiveReplicas(job *backend.Job) bool {
	return m.tracker.hasEntry(job.Key) && len(listUndeleted(m.Open(job).Replicas)) > 0
}

// DeleteReplicas deletes every cached replica of job.
func (m *Manager) DeleteReplicas(ctx context.Context, job *backend.Job) error {
	replicas := m.Open(job).Replicas
	return SendParallel(ctx, m.config.Limiter, listUndeleted(replicas), replicas.Delete)
}

func listUndeleted(replicas *Replicas) []engine.Pod {
	return slices.DeleteFunc(replicas.Observe(), func(pod engine.Pod) bool { return pod.Deleted || pod.Terminating })
}

// Objects gives one Sync access to its job's objects.
type Objects struct {
	Client     Client
	Replicas   *Replicas
	Children   Children
	CreateGate *CreateGate
}

// Open returns the objects of job, for one Sync.
func (m *Manager) Open(job *backend.Job) Objects {
	state := m.states.Get(job.Key, job.Object)
	tracked := m.tracker.lock(job.Key)
	hasDeletion := tracked.hasDeletion
	tracked.reconciledAt, tracked.hasDeletion = job.Now(), false
	tracked.mu.Unlock()
	state.create.refresh(job.Object.Generation, hasDeletion)

	ownerClient := Client{Client: m.config.Client, job: job}
	replicas := &Replicas{client: ownerClient, job: job, replicaType: m.replicaType, tracked: tracked, state: state}
	replicas.prune()
	return Objects{
		Client: ownerClient, Replicas: replicas, Children: Children{job: job, tracked: tracked},
		CreateGate: &CreateGate{client: m.config.Client, job: job, queue: &m.quotaQueue, state: &state.create},
	}
}
