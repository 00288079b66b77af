// Package kubernetes is the backend that runs a job's replicas as pods.
package kubernetes

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/backend/kubernetes/resources"
	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/podstatus"
)

// LogReader returns part of a container's log.
type LogReader func(ctx context.Context, pod types.NamespacedName, options *corev1.PodLogOptions) ([]byte, error)

// Config configures the backend. Validate and Render need only ClusterDomain.
type Config struct {
	owned.Config
	ClusterDomain string
	// LostNodeTimeout, unless zero, is how long a pod on a lost node is waited for.
	LostNodeTimeout time.Duration
	Events          record.EventRecorder
	ReadLog         LogReader
	// LogLimiter is separate from Limiter, so that a slow kubelet delays no launch.
	LogLimiter *owned.Limiter
	// RunInBackground runs task without occupying a worker, and then requeues the job.
	RunInBackground func(job backend.JobKey, task func(context.Context))
}

// Backend implements backend.Backend.
type Backend struct {
	*owned.Manager
	config Config
	states kube.StateStore[backend.JobKey, jobState]
}

// jobState is the in-memory state of one job UID. Losing it costs a few requests and no correctness.
type jobState struct {
	mutatedChildren sync.Map // child key to resourceVersion
	droppedFields   droppedFields
	nodes           nodeChecker
	logProber       logProber
	logTails        logTailCache
	probeKills      probeKillCache
}

// New returns a backend.
func New(config Config) *Backend {
	return &Backend{config: config, Manager: owned.NewManager(config.Config, owned.ReplicaType{
		NewObject: func() client.Object { return &corev1.Pod{} },
		NewList:   func() client.ObjectList { return &corev1.PodList{} },
		Observe:   func(pod client.Object) engine.Pod { return podstatus.Observe(pod.(*corev1.Pod)) },
	})}
}

// usesServicePerReplica returns what the job has started with, since its pods rely on that.
func usesServicePerReplica(spec *jobspec.Spec, run trainyard.Run) bool {
	if run.StartTime == nil {
		return spec.Services.PerReplica
	}
	return run.ServicePerReplica
}

// Validate implements backend.Backend.
func (b *Backend) Validate(spec *jobspec.Spec, run trainyard.Run) jobspec.Diagnostics {
	return resources.NewBuilder(spec, b.config.ClusterDomain, usesServicePerReplica(spec, run)).Validate()
}

// Adapt implements backend.Backend. Pods run any spec as it is.
func (*Backend) Adapt(spec jobspec.Spec) jobspec.Spec { return spec }

// Render implements backend.Backend.
func (b *Backend) Render(spec *jobspec.Spec) iter.Seq[runtime.Object] {
	return func(yield func(runtime.Object) bool) {
		builder := resources.NewBuilder(spec, b.config.ClusterDomain, spec.Services.PerReplica)
		required, optional := builder.BuildChildren()
		for _, child := range slices.Concat(builder.BuildRetained(), required, optional) {
			if !yield(child) {
				return
			}
		}
		for _, replica := range spec.ListReplicas() {
			if !yield(builder.BuildPod(replica, trainyard.Run{})) {
				return
			}
		}
	}
}

// Open implements backend.Backend.
func (b *Backend) Open(ctx context.Context, job *backend.Job) (backend.Runner, error) {
	r := newRunner(&syncContext{config: &b.config, job: job, Objects: b.Manager.Open(job)}, b.states.Get(job.Key, job.Object))
	if err := r.detectServiceClaim(ctx); err != nil {
		return nil, err
	}
	if job.IsInherited && !job.Run.Phase.Final() && job.Spec.Mirror == nil {
		if err := takeOverPods(ctx, r.syncContext); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Forget discards the state of a deleted job. It reports whether it must be called again after owned.WatchTimeout.
func (b *Backend) Forget(key backend.JobKey) (hasUnconfirmed bool) {
	b.states.Delete(key)
	return b.Manager.Forget(key)
}
