package planner

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/adapter/kubeflowv1"
	"github.com/trainyard/trainyard/internal/adapter/trainjob"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/backend/kubernetes"
	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/backend/sagemaker"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/manifest"
)

// The limits on all jobs of one command, which holds every spec in memory until all are valid.
const (
	maxReplicasPerCommand    = 100_000
	maxRuntimeSizePerCommand = 32 << 20
)

// Planner plans the jobs of one Input.
type Planner struct {
	Input   *Input
	Options adapter.Options
	// SelectBackend returns the backend that validates a job with this jobspec.Spec.Backend.
	SelectBackend func(name string) backend.Backend
	// FindOnCluster, if set, finds what the files lack. A job may then wait for what is still missing.
	FindOnCluster func(ctx context.Context, kind kube.Type, namespace, name string) (*kube.Object, error)
	// Warn receives each warning.
	Warn func(error)

	// replicaCount and runtimeSize are summed over the jobs that have been planned.
	replicaCount, runtimeSize int
}

// Job is a valid job.
type Job struct {
	// Spec is the result of backend.AdaptAndValidate for SourceSpec.
	Spec, SourceSpec *jobspec.Spec
	Backend          backend.Backend
}

// SelectClusterBackend returns a value for Planner.SelectBackend that selects as the controller does.
func SelectClusterBackend(clusterDomain string) func(name string) backend.Backend {
	backends := map[string]backend.Backend{
		trainyard.BackendKubernetes: kubernetes.New(kubernetes.Config{ClusterDomain: clusterDomain}),
		trainyard.BackendSageMaker:  sagemaker.New(owned.Config{}),
	}
	return func(name string) backend.Backend { return backends[name] }
}

// PlanAll plans every job, and returns the errors of all.
func (p *Planner) PlanAll(ctx context.Context) (jobs []Job, _ error) {
	var errs []error
	for _, document := range p.Input.Jobs {
		job, err := p.Plan(ctx, document)
		jobs, errs = append(jobs, job), append(errs, err)
	}
	return jobs, errors.Join(append(errs, p.Input.checkUniqueNames())...)
}

// Plan checks a job against its schema, translates it, and has its backend validate it.
func (p *Planner) Plan(ctx context.Context, document JobDocument) (Job, error) {
	spec, err := p.translate(ctx, document)
	if err != nil {
		return Job{}, err
	}
	if err := p.checkBlocker(document, spec.Blocker); err != nil {
		return Job{}, err
	}
	job := Job{SourceSpec: spec, Backend: p.SelectBackend(spec.Backend)}
	job.Spec = backend.AdaptAndValidate(job.Backend, spec, trainyard.Run{})
	for _, warning := range job.Spec.Warnings {
		p.Warn(document.Errorf("%s", warning))
	}
	return job, errors.Join(document.JoinFieldErrors(job.Spec.ValidationErrors), document.JoinFieldErrors(job.Spec.AnnotationErrors))
}

func (p *Planner) translate(ctx context.Context, document JobDocument) (*jobspec.Spec, error) {
	if err := p.checkTotals(document); err != nil {
		return nil, err
	}
	if err := document.Admit(ctx, document.Adapter.Type().Resource(), p.Input.Namespace); err != nil {
		return nil, err
	}
	object := &kube.Object{}
	if err := document.Decode(object); err != nil {
		return nil, err
	}
	job, err := adapter.Load(ctx, document.Adapter, object, inputCluster{planner: p, namespace: object.Namespace}, p.Options)
	if err != nil {
		return nil, document.Errorf("%w", err)
	}
	p.runtimeSize += len(job.Spec.Snapshot)
	if !job.Spec.HasErrors() {
		for _, role := range job.Spec.Roles {
			// A role without replicas takes memory too.
			p.replicaCount += max(1, role.Replicas)
		}
	}
	return job.Spec, p.checkTotals(document)
}

func (p *Planner) checkTotals(document JobDocument) error {
	const advice = "split the jobs among several commands"
	switch {
	case p.replicaCount > maxReplicasPerCommand:
		return document.Errorf("spec: the jobs up to this one have more than the limit of %d replicas; %s", maxReplicasPerCommand, advice)
	case p.runtimeSize > maxRuntimeSizePerCommand:
		return document.Errorf("spec: the jobs up to this one copy more than the limit of %d MiB from their runtimes; %s", maxRuntimeSizePerCommand>>20, advice)
	}
	return nil
}

// checkBlocker returns an error for a job that would wait, unless a cluster may yet resolve the blocker.
func (p *Planner) checkBlocker(document JobDocument, blocker *jobspec.Blocker) error {
	if blocker == nil {
		return nil
	}
	needsGangScheduler := blocker.Reason == kubeflowv1.ReasonNoGangScheduler
	if p.FindOnCluster == nil && needsGangScheduler {
		return document.Errorf("%s; give plan the same flag as the controller", blocker.Message)
	}
	if p.FindOnCluster == nil {
		return document.Errorf("%s; pass its file as another argument", blocker.Message)
	}
	// Only the controller knows its gang scheduler.
	if !needsGangScheduler {
		p.Warn(document.Errorf("the job may wait: %s", blocker.Message))
	}
	return nil
}

// inputCluster implements adapter.Cluster for a job that does not exist yet.
type inputCluster struct {
	adapter.EmptyCluster
	planner   *Planner
	namespace string
}

// Get looks in the files, last first, and then on the cluster or among the default runtimes.
func (c inputCluster) Get(ctx context.Context, kind kube.Type, name string) (*kube.Object, error) {
	object := &kube.Object{}
	for _, document := range slices.Backward(c.planner.Input.Known) {
		if document.GetKind() == kind.Kind && document.GetName() == name && (kind.ClusterScoped || document.GetNamespace() == c.namespace) {
			return object, document.Decode(object)
		}
	}
	if c.planner.FindOnCluster != nil {
		return c.planner.FindOnCluster(ctx, kind, c.namespace, name)
	}
	for _, builtin := range trainjob.DefaultRuntimes() {
		if builtin.Kind != kind.Kind || builtin.Name != name {
			continue
		}
		document := &manifest.Document{File: "the default runtimes"}
		var err error
		document.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(builtin)
		return object, errors.Join(err, document.Admit(ctx, kind.Resource(), c.namespace), document.Decode(object))
	}
	return nil, nil
}
