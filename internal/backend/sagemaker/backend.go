// Package sagemaker is the backend that runs each attempt of a job as one TrainingJob object, from a
// TrainingJobTemplate. The TrainingJob controller makes the calls to AWS.
package sagemaker

import (
	"context"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/podspec"
)

// Backend implements backend.Backend.
type Backend struct {
	*owned.Manager
	limiter *owned.Limiter
}

// New returns a backend. Validate, Adapt and Render work with a zero config.
func New(config owned.Config) *Backend {
	return &Backend{limiter: config.Limiter, Manager: owned.NewManager(config, owned.ReplicaType{
		NewObject: func() client.Object { return &sagemakerv1.TrainingJob{} },
		NewList:   func() client.ObjectList { return &sagemakerv1.TrainingJobList{} },
		Observe:   func(object client.Object) engine.Pod { return observeTrainingJob(object.(*sagemakerv1.TrainingJob)) },
	})}
}

// Validate implements backend.Backend.
func (*Backend) Validate(spec *jobspec.Spec, run trainyard.Run) jobspec.Diagnostics {
	diagnostics := validateSupport(spec)
	if diagnostics.HasErrors() {
		return diagnostics
	}
	_, buildDiagnostics := buildTrainingJob(spec, run)
	return jobspec.MergeDiagnostics(diagnostics, buildDiagnostics)
}

// Adapt implements backend.Backend. The engine sees one replica, which is the TrainingJob, and
// retries it as often as the template allows.
func (*Backend) Adapt(spec jobspec.Spec) jobspec.Spec {
	if len(spec.Roles) != 1 {
		return spec
	}
	template, _ := decodeTemplate(&spec) // Validate reports the error.
	spec.Roles = []*jobspec.Role{newTrainingJobRole(&spec)}
	spec.SuccessPolicy = jobspec.SuccessPolicy{Roles: spec.Roles, Operator: spec.SuccessPolicy.Operator}
	spec.RetryLimit, spec.FailureRules, spec.SilenceTimeout = &template.BackoffLimit, nil, nil
	spec.Framework, spec.Services, spec.Gang = framework.Injector{}, jobspec.Services{}, nil
	return spec
}

func newTrainingJobRole(spec *jobspec.Spec) *jobspec.Role {
	nodes := spec.Roles[0]
	return &jobspec.Role{
		Name: nodes.Name, Path: nodes.Path, NamePrefix: spec.Name + "-sagemaker", Replicas: 1, MinAvailable: 1,
		OnFailure: jobspec.OnFailureReplace, Deadline: nodes.Deadline,
	}
}

// Render implements backend.Backend.
func (b *Backend) Render(spec *jobspec.Spec) iter.Seq[runtime.Object] {
	trainingJob, _ := buildTrainingJob(spec, trainyard.Run{}) // Validate reports the errors.
	setIdentity(trainingJob, new(b.Adapt(*spec)), trainyard.Run{})
	return slices.Values([]runtime.Object{trainingJob})
}

// setIdentity makes trainingJob the one replica of an adapted spec.
func setIdentity(trainingJob *sagemakerv1.TrainingJob, adapted *jobspec.Spec, run trainyard.Run) {
	trainingJob.Name = adapted.Roles[0].Replica(0).Name()
	podspec.SetOwner(trainingJob, adapted)
	podspec.SetSpecHash(trainingJob, adapted.ComputeHash())
	podspec.SetGenerationLabel(trainingJob, run)
}

// Open implements backend.Backend.
func (b *Backend) Open(_ context.Context, job *backend.Job) (backend.Runner, error) {
	return &runner{job: job, limiter: b.limiter, Objects: b.Manager.Open(job)}, nil
}

// WatchCustomResources registers the watch on TrainingJobs.
func (b *Backend) WatchCustomResources(informers *kube.Informers, enqueue owned.EnqueueFunc) {
	eventHandler := b.NewEventHandler(enqueue)
	informers.Register(kube.NewJobType(trainingJobKind), func(change kube.Change) {
		owned.ForwardChange(change, convertToCachedReplica, eventHandler)
	})
}

func convertToCachedReplica(object *kube.Object) client.Object {
	status, _ := kube.DecodeStatus[sagemakerv1.TrainingJobStatus](object.Status) // A job without a valid status is starting.
	return owned.NewCachedReplica(object, observeTrainingJob(&sagemakerv1.TrainingJob{ObjectMeta: object.ObjectMeta, Status: status}))
}
