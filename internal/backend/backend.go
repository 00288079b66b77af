// Package backend defines what it takes to run a job's replicas somewhere, and the loop that drives
// any backend with the engine's decisions. Its subpackages are the implementations.
package backend

import (
	"context"
	"iter"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/timing"
)

// Backend runs jobs in one kind of environment. Only Open does I/O, and no method modifies a spec.
type Backend interface {
	// Validate reports the fields of a valid spec that the backend does not support.
	Validate(spec *jobspec.Spec, run trainyard.Run) jobspec.Diagnostics
	// Adapt returns the spec as the engine must see it, such as with one replica for a whole managed job.
	Adapt(spec jobspec.Spec) jobspec.Spec
	// Render returns the objects that the first attempt of a supported spec creates.
	Render(spec *jobspec.Spec) iter.Seq[runtime.Object]
	// Open returns the runner with which Sync observes the job and executes decisions.
	Open(ctx context.Context, job *Job) (Runner, error)
}

// Runner observes one job's replicas, and executes the engine's decisions on them. Sync calls its methods.
type Runner interface {
	// Observe returns what is known of the replicas, and the data that FetchRequestedData has fetched.
	Observe(ctx context.Context, run trainyard.Run) engine.Observation
	// FetchRequestedData fetches some of the data in decision.Requests. It reports whether it fetched any, and
	// must eventually report false.
	FetchRequestedData(ctx context.Context, decision engine.Decision) (fetched bool, err error)
	// Prepare works out the operations that decision.Actions need now.
	Prepare(decision engine.Decision) Changes
	// Execute performs the operations of the last Prepare. A create that fails is no error: it
	// becomes the next observation's CreateError.
	Execute(ctx context.Context, decision engine.Decision) error
	// DiscardDeletedReplicas discards the deleted replicas of the last observation, whose results are now in the job's state.
	DiscardDeletedReplicas()
	// ScheduleRemainingWork starts background probes for the last decision, and requeues the job for the work that is left.
	ScheduleRemainingWork(decision engine.Decision)
}

// Changes summarizes what Execute is about to do.
type Changes struct {
	Creates, Deletes bool
	// ClearsCreateError means that the observation has changed, and so the engine must decide again.
	ClearsCreateError bool
}

// JobKey identifies a job on a cluster.
type JobKey struct {
	Kind string
	types.NamespacedName
}

// Job is a job for the duration of one Sync.
type Job struct {
	// Spec is what the engine decides on. SourceSpec is the one that AdaptAndValidate derived it from.
	Spec, SourceSpec *jobspec.Spec
	// Run is the state at the start of the Sync.
	Run trainyard.Run
	Now func() time.Time
	// Requeue collects the times at which the job needs another Sync.
	Requeue timing.Requeue

	// The remaining fields are set only on a cluster.
	Key    JobKey
	Object *kube.Object
	// IsInherited means that another operator wrote the job's status, and may have created pods.
	IsInherited bool
	Writes      WriteScheduler
}

// WriteScheduler gives the creation of replicas priority over other writes to the API server.
type WriteScheduler interface {
	// RecordCreate is called before each request that creates a replica. It is safe for concurrent use.
	RecordCreate()
	// DeferWrite reports whether a write that no replica waits for should be postponed. If so, it requeues the job.
	DeferWrite() bool
}

// AdaptAndValidate returns spec as backend runs it, with the backend's diagnostics added.
func AdaptAndValidate(backend Backend, spec *jobspec.Spec, run trainyard.Run) *jobspec.Spec {
	prepared := backend.Adapt(*spec)
	if !spec.HasErrors() && !run.Phase.Final() {
		prepared.Diagnostics = jobspec.MergeDiagnostics(spec.Diagnostics, backend.Validate(spec, run))
	}
	return &prepared
}
