// Package adapter defines what it takes to serve a kind of job. Its subpackages implement one API each.
package adapter

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// Adapter converts between one kind of job and the types that the engine uses. Only Resolve does I/O.
type Adapter interface {
	// Type returns the kind's type.
	Type() kube.Type
	// ReferencedTypes returns the types of the objects that Resolve reads, other than the job's own.
	ReferencedTypes() []kube.Type

	// ReadStatus decodes the object's status, which may be absent or another operator's.
	ReadStatus(object *kube.Object) (Status, error)
	// Resolve reads the objects that the job refers to. An error means that one could not be read.
	Resolve(ctx context.Context, input Input, cluster Cluster) (References, error)
	// Translate converts the job. What is invalid in it is recorded in the spec's diagnostics.
	Translate(input Input, references References) (*jobspec.Spec, StatusBuilder)

	// BuildSuspendPatch returns the merge patch of a spec that suspends or resumes a job.
	BuildSuspendPatch(suspend bool) string
	// Resize sets the number of replicas of one role in a manifest.
	Resize(manifest *unstructured.Unstructured, role string, replicas int64) error
}

// StatusBuilder builds the status of one translated job.
type StatusBuilder interface {
	// BuildStatus returns the status that reports decision, or nil if stored does so already.
	// spec is the one that the decision was made for.
	BuildStatus(stored json.RawMessage, spec *jobspec.Spec, decision engine.Decision, now time.Time) (json.RawMessage, error)
}

// Status is what the statuses of all kinds have in common.
type Status struct {
	// Run is the stored state. For a status that another operator wrote, it is derived from the conditions.
	Run trainyard.Run
	// HasRun is false if there is no status, or another operator wrote it.
	HasRun bool
	// WasSuspended is true if the status records a present or past suspension.
	WasSuspended bool
}

// Options are the settings that a job is resolved and translated with.
type Options struct {
	// GangScheduler, if set, is the scheduler of jobs whose own kind does not choose one.
	GangScheduler string
	// Local selects the local backend, whichever the job asks for.
	Local bool
	// IsNew means that no other operator can have started the job.
	IsNew bool
	// UnsavedRun, if set, is a later state than the one in the status.
	UnsavedRun *trainyard.Run
}

// Input is a job and its decoded status.
type Input struct {
	Object *kube.Object
	Status Status
	Options
}

// GetLatestRun returns the unsaved state if there is one, and otherwise the stored one.
func (i Input) GetLatestRun() trainyard.Run {
	if i.UnsavedRun != nil {
		return *i.UnsavedRun
	}
	return i.Status.Run
}

// References is what Resolve has found out.
type References struct {
	// Snapshot is the job's copy of the objects that it refers to. Once stored, it never changes.
	Snapshot string
	// Blocker, if set, is why the job must wait, such as a runtime that does not exist.
	Blocker *jobspec.Blocker
	// Diagnostics holds the references that are invalid.
	Diagnostics jobspec.Diagnostics
	// HasPodOutsideGang means that running pods were created without the present gang scheduler.
	HasPodOutsideGang bool
	// Mirror, if set, is the state of the object through which another operator still runs the
	// job. MirrorStatus is that object's own status.
	Mirror       *trainyard.Run
	MirrorStatus json.RawMessage
}

// Cluster is what Resolve reads from, for one job.
type Cluster interface {
	// Get returns an object of the job's namespace or of the cluster, or nil if there is none.
	Get(ctx context.Context, kind kube.Type, name string) (*kube.Object, error)
	// HasCRD reports whether the cluster has the CRD of this name.
	HasCRD(ctx context.Context, name string) (bool, error)
	// HasPodOutsideGang reports whether a pod of the job that matches selector, and whose generation is
	// at least minGeneration, is no member of a gang of scheduler.
	HasPodOutsideGang(ctx context.Context, selector map[string]string, scheduler string, minGeneration int32) (bool, error)
}

// EmptyCluster is a Cluster that has no objects.
type EmptyCluster struct{}

// Get implements Cluster.
func (EmptyCluster) Get(context.Context, kube.Type, string) (*kube.Object, error) { return nil, nil }

// HasCRD implements Cluster.
func (EmptyCluster) HasCRD(context.Context, string) (bool, error) { return false, nil }

// HasPodOutsideGang implements Cluster.
func (EmptyCluster) HasPodOutsideGang(context.Context, map[string]string, string, int32) (bool, error) {
	return false, nil
}

// Job is a translated job.
type Job struct {
	Input
	Spec *jobspec.Spec
	StatusBuilder
}

// Load reads the status of object, resolves its references and translates it.
func Load(ctx context.Context, adapter Adapter, object *kube.Object, cluster Cluster, options Options) (*Job, error) {
	status, err := adapter.ReadStatus(object)
	if err != nil {
		return nil, fmt.Errorf("status: %w", err)
	}
	job := &Job{Object: object, Status: status, Options: options}
	references, err := adapter.Resolve(ctx, job.Input, cluster)
	if err != nil {
		return nil, err
	}
	job.Spec, job.StatusBuilder = adapter.Translate(job.Input, references)
	if !options.Local && job.GetLatestRun().StartTime == nil {
		checkStoredSize(object, job.Spec)
	}
	return job, nil
}

// Registry is a set of adapters, in the order in which their kinds are listed to users.
type Registry []Adapter

// Find returns the adapter of kind, or nil.
func (r Registry) Find(kind schema.GroupKind) Adapter {
	for _, adapter := range r {
		if adapter.Type().GroupKind() == kind {
			return adapter
		}
	}
	return nil
}

// ListTypes returns the types of the adapters' jobs.
func (r Registry) ListTypes() (types []kube.Type) {
	for _, adapter := range r {
		types = append(types, adapter.Type())
	}
	return types
}

// ListReferencedTypes returns the types of the objects that the adapters' jobs refer to.
func (r Registry) ListReferencedTypes() (types []kube.Type) {
	for _, adapter := range r {
		types = append(types, adapter.ReferencedTypes()...)
	}
	return types
}
