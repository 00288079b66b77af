package jobclient

import (
	"context"
	"encoding/json"

	"github.com/trainyard/trainyard/internal/adapter/registry"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/adapter/trainjob"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// kind reads the stored objects of one kind of job. Its methods do no I/O.
type kind interface {
	getType() kube.Type
	// translate returns an empty spec if the object cannot be translated.
	translate(object *kube.Object) *jobspec.Spec
	// readRun returns the zero value if the object has no readable status.
	readRun(object *kube.Object) trainyard.Run
	getBackend(run trainyard.Run) Backend
	// buildSuspendPatch returns a merge patch of the object's spec.
	buildSuspendPatch(suspend bool) (json.RawMessage, error)
}

func listKinds() (kinds []kind) {
	for _, jobAdapter := range registry.New() {
		kinds = append(kinds, adapterKind{jobAdapter})
	}
	return append(kinds, trainingJobKind{})
}

// adapterKind is a kind that has an adapter.
type adapterKind struct{ adapter adapter.Adapter }

func (k adapterKind) getType() kube.Type { return k.adapter.Type() }

// translate resolves no references, so it uses only the snapshot in the object's status.
func (k adapterKind) translate(object *kube.Object) *jobspec.Spec {
	job, err := adapter.Load(context.Background(), k.adapter, object, adapter.EmptyCluster{}, adapter.Options{Local: true})
	if err != nil {
		return &jobspec.Spec{}
	}
	return job.Spec
}

func (k adapterKind) readRun(object *kube.Object) trainyard.Run {
	status, _ := k.adapter.ReadStatus(object) // A job without a readable status is shown as pending.
	return status.Run
}

func (adapterKind) getBackend(run trainyard.Run) Backend {
	return Backend(trainjob.FindBackend(run.RuntimeSnapshot))
}

func (k adapterKind) buildSuspendPatch(suspend bool) (json.RawMessage, error) {
	return json.RawMessage(k.adapter.BuildSuspendPatch(suspend)), nil
}
