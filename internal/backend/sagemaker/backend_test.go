package sagemaker

import (
	"context"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/adapter/trainjob"
	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/assert"
)

var testTime = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// fakeReferences holds a runtime that has a failurePolicy, and a template that allows three retries.
type fakeReferences struct{ adapter.EmptyCluster }

func (fakeReferences) Get(_ context.Context, kind kube.Type, _ string) (*kube.Object, error) {
	spec := `{mlPolicy: {torch: {}}, template: {spec: {failurePolicy: {maxRestarts: 9}, replicatedJobs: [{name: node, template: {
		metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}},
		spec: {template: {spec: {containers: [{name: node, image: i, command: [train]}]}}}}}]}}}`
	if kind.Kind == "TrainingJobTemplate" {
		spec = "{backoffLimit: 3, template: {spec: {}}}"
	}
	content, err := yaml.YAMLToJSON([]byte(spec))
	return &kube.Object{Spec: content}, err
}

// loadJob translates a TrainJob of two nodes that runs on SageMaker.
func loadJob(t *testing.T) *adapter.Job {
	t.Helper()
	object := &kube.Object{
		Name: "j", Namespace: "ns", UID: "job", Annotations: map[string]string{trainyard.AnnotationSageMakerTemplate: "gpu"},
		Spec: []byte(`{"runtimeRef":{"name":"r"},"trainer":{"numNodes":2}}`),
	}
	job, err := adapter.Load(t.Context(), trainjob.Adapter{}, object, fakeReferences{}, adapter.Options{IsNew: true})
	assert.NoError(t, err)
	assert.NoError(t, job.Spec.ValidationErrors.ToAggregate())
	return job
}

func TestAdapt(t *testing.T) {
	spec := loadJob(t).Spec
	spec.Gang, spec.SilenceTimeout, spec.Roles[0].Deadline = &jobspec.Gang{}, new(time.Minute), new(time.Hour)
	adapted := New(owned.Config{}).Adapt(*spec)

	assert.Equal(t, adapted.Size(), 1)
	role := adapted.Roles[0]
	assert.Equal(t, role.Replica(0).Name(), "j-sagemaker-0")
	assert.Equal(t, role.OnFailure, jobspec.OnFailureReplace)
	assert.Equal(t, role.Deadline, new(time.Hour))
	assert.Equal(t, slices.Equal(adapted.SuccessPolicy.Roles, adapted.Roles), true)
	assert.Equal(t, adapted.RetryLimit, new(int32(3)))
	assert.Equal(t, len(adapted.FailureRules), 0)
	assert.Equal(t, adapted.SilenceTimeout, nil)
	assert.Equal(t, adapted.Gang, nil)
	assert.Equal(t, adapted.Services, jobspec.Services{})
}

func TestAdaptKeepsSpecOfUnresolvedJob(t *testing.T) {
	spec := jobspec.Spec{Name: "j", Blocker: &jobspec.Blocker{Reason: "RuntimeNotFound"}}
	assert.Equal(t, New(owned.Config{}).Adapt(spec), spec)
}
