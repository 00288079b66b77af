// Package local is the backend that runs a job's replicas as processes on this machine.
package local

import (
	"context"
	"fmt"
	"io"
	"iter"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

// Backend implements backend.Backend for one run.
type Backend struct {
	// Command, if set, replaces the command and arguments of each replica's main container.
	Command []string
	// IgnoreMounts runs containers without their volumes.
	IgnoreMounts bool
	Sources      Sources
	// Stdout gets the replicas' output, and Stderr the run's own messages.
	Stdout, Stderr io.Writer
}

// Adapt implements backend.Backend.
func (*Backend) Adapt(spec jobspec.Spec) jobspec.Spec {
	// No process outlives the run, and there is no job object to delete.
	if spec.CleanupPolicy == jobspec.CleanupNone {
		spec.CleanupPolicy = jobspec.CleanupDefault
	}
	spec.Backend, spec.TTL = trainyard.BackendLocal, nil
	return spec
}

// Render implements backend.Backend. Ports are allocated only by Open, and are 0 here.
func (b *Backend) Render(spec *jobspec.Spec) iter.Seq[runtime.Object] {
	return func(yield func(runtime.Object) bool) {
		builder := b.newPodBuilder(spec, loopback{})
		for _, replica := range spec.ListReplicas() {
			if !yield(builder.Build(replica, trainyard.Run{})) {
				return
			}
		}
	}
}

func (b *Backend) newPodBuilder(spec *jobspec.Spec, network loopback) podspec.Builder {
	builder := podspec.Builder{Spec: spec, Peers: jobspec.Peers{Network: network, List: spec.Framework.BuildPeerList(network)}}
	for _, word := range b.Command {
		// $(VAR) works as in a manifest, but a shell's $$ must reach the shell.
		builder.Command = append(builder.Command, strings.ReplaceAll(word, "$$", "$$$$"))
	}
	return builder
}

// Open implements backend.Backend.
func (b *Backend) Open(_ context.Context, job *backend.Job) (backend.Runner, error) {
	return b.newRunner(job)
}

func (b *Backend) newRunner(job *backend.Job) (*runner, error) {
	network, err := newLoopback(job.Spec)
	if err != nil {
		return nil, fmt.Errorf("finding free ports: %w", err)
	}
	return &runner{
		job: job, podBuilder: b.newPodBuilder(job.Spec, network), sources: b.Sources,
		console: newConsole(job.Spec, b.Stdout, b.Stderr), changed: make(chan struct{}, 1), pods: map[string]*pod{},
	}, nil
}
