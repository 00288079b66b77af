package kubeflowv1_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// manifestFields holds additional YAML fields for a PyTorchJob with three workers.
type manifestFields struct{ metadata, spec, podMetadata, status string }

func (f manifestFields) parseObject(t *testing.T) *kube.Object {
	t.Helper()
	object := &kube.Object{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, `{metadata: {name: j, uid: u, %s}, status: {%s}, spec: {pytorchReplicaSpecs: {Worker: {replicas: 3,
		template: {metadata: {%s}, spec: {containers: [{name: pytorch, image: i}]}}}}, %s}}`, f.metadata, f.status, f.podMetadata, f.spec), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func (f manifestFields) loadValidSpec(t *testing.T, cluster adapter.Cluster, options adapter.Options) *jobspec.Spec {
	t.Helper()
	spec := loadSpec(t, "PyTorchJob", f.parseObject(t), cluster, options)
	if spec.HasErrors() {
		t.Fatal(spec.ValidationErrors)
	}
	return spec
}

const queueLabel = "labels: {kueue.x-k8s.io/queue-name: team},"

func TestIneffectiveSettingsAreWarnings(t *testing.T) {
	const priority = "runPolicy: {schedulingPolicy: {priorityClass: high}}"
	for name, c := range map[string]struct {
		manifestFields
		scheduler, expected string
	}{
		"priority without scheduler": {spec: priority, expected: "priorityClass: has no effect"},
		"priority with coscheduling": {spec: priority, scheduler: "plugins", expected: "priorityClass: has no effect"},
		"priority with Volcano":      {spec: priority, scheduler: "volcano"},
		"priority with a queue":      {spec: priority, metadata: queueLabel},
		"priority after admission":   {spec: priority, status: "conditions: [{type: Suspended, status: 'False'}]"},
		"unknown process count":      {spec: "nprocPerNode: gpus", expected: `nprocPerNode: "gpus" is not`},
		"zero process count":         {spec: "nprocPerNode: '0'", expected: `nprocPerNode: "0" is not`},
		"numeric process count":      {spec: "nprocPerNode: '8'"},
		"device process count":       {spec: "nprocPerNode: gpu"},
		"above maxReplicas":          {spec: "elasticPolicy: {minReplicas: 1, maxReplicas: 2}", expected: "at most 2 nodes, and the job has 3"},
		"above implied maxReplicas":  {spec: "elasticPolicy: {minReplicas: 2}", expected: "at most 2 nodes, and the job has 3"},
		"at maxReplicas":             {spec: "elasticPolicy: {minReplicas: 1, maxReplicas: 3}"},
		"pod name":                   {podMetadata: "name: custom", expected: "Worker.template.metadata.name: has no effect"},
		"pod namespace":              {podMetadata: "namespace: other", expected: "Worker.template.metadata.namespace: has no effect"},
		"replaced job label":         {podMetadata: "labels: {training.kubeflow.org/job-name: other}", expected: "job-name]: has no effect"},
		"replaced index label":       {podMetadata: "labels: {training.kubeflow.org/replica-index: '0'}", expected: "replica-index]: has no effect"},
		"effective pod metadata":     {podMetadata: "creationTimestamp: null, finalizers: [a.b/c], labels: {team: a, training.kubeflow.org/job-name: j}"},
	} {
		t.Run(name, func(t *testing.T) {
			job := c.loadValidSpec(t, adapter.EmptyCluster{}, adapter.Options{GangScheduler: c.scheduler})
			if !strings.Contains(fmt.Sprint(job.Warnings), c.expected) || c.expected == "" && len(job.Warnings) > 0 || job.Blocker != nil {
				t.Errorf("Warnings = %q and Blocker = %v, expected only the warning %q", job.Warnings, job.Blocker, c.expected)
			}
		})
	}
}
