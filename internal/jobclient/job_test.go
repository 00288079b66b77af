package jobclient

import (
	"encoding/json"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/assert"
)

const workersSpec = `{"pytorchReplicaSpecs": {"Worker": {"replicas": 3, "template": {"spec": {"containers": [{"name": "pytorch"}]}}}}}`

func newTime(second int64) *metav1.Time { return new(metav1.Unix(second, 0)) }

// newTestJob returns a job named j that was created at second 100.
func newTestJob(t *testing.T, kindName, spec, status string) *Job {
	t.Helper()
	kinds, name, err := parseReference(kindName + "/j")
	assert.NoError(t, err)
	object := &kube.Object{Name: name, Namespace: "ns", UID: "uid", CreationTimestamp: *newTime(100), Spec: json.RawMessage(spec)}
	if status != "" {
		object.Status = json.RawMessage(status)
	}
	return newJob(kinds[0], object)
}

func TestNewJob(t *testing.T) {
	const roles = `"roles": [{"name": "a", "replicas": 1}, {"name": "b", "replicas": 2}]`
	for name, test := range map[string]struct {
		kind, status string
		phase        trainyard.Phase
		backend      Backend
		replicaCount int
	}{
		"no status":             {"PyTorchJob", "", trainyard.Pending, BackendCluster, 0},
		"own status":            {"PyTorchJob", `{"run": {"phase": "Running", ` + roles + `}}`, trainyard.Running, BackendCluster, 3},
		"upstream's status":     {"PyTorchJob", `{"conditions": [{"type": "Failed", "status": "True"}]}`, trainyard.Failed, BackendCluster, 0},
		"TrainingJob":           {"TrainingJob", `{"run": {"phase": "Running"}}`, trainyard.Running, BackendSageMaker, 0},
		"TrainJob on SageMaker": {"TrainJob", `{"run": {"snapshot": "{\"templateName\":\"t\"}", ` + roles + `}}`, trainyard.Pending, BackendSageMaker, 0},
	} {
		t.Run(name, func(t *testing.T) {
			job := newTestJob(t, test.kind, workersSpec, test.status)
			assert.Equal(t, job.Kind, test.kind)
			assert.Equal(t, job.Phase, test.phase)
			assert.Equal(t, job.Backend, test.backend)
			assert.Equal(t, job.ReplicaCount, test.replicaCount)
		})
	}
}

func TestExplainMissingStatus(t *testing.T) {
	for name, test := range map[string]struct {
		spec, status   string
		age            time.Duration
		expectedReason string
	}{
		"new job":           {workersSpec, "", maxStatusDelay - time.Second, ""},
		"old job":           {workersSpec, "", maxStatusDelay, ReasonNoController},
		"job with a status": {workersSpec, `{"run": {"phase": "Pending"}}`, time.Hour, ""},
		"managedBy":         {`{"runPolicy": {"managedBy": "kueue.x-k8s.io/multikueue"}}`, "", time.Hour, "ManagedElsewhere"},
	} {
		t.Run(name, func(t *testing.T) {
			job := newTestJob(t, "PyTorchJob", test.spec, test.status)
			assert.Equal(t, job.ExplainMissingStatus(job.Created.Add(test.age)).Reason, test.expectedReason)
			assert.Equal(t, job.Reason, "")
		})
	}
}

func TestNewDetailSeparatesCause(t *testing.T) {
	failure := trainyard.Failure{Replica: "j-worker-0", ExitCode: new(int32(1))}
	cause := engine.DescribeFailure(failure)
	for message, expected := range map[string]string{
		"the retry limit is reached: " + cause:    "the retry limit is reached",
		"waiting for j-0; last failure: " + cause: "waiting for j-0",
		cause:              "",
		"waiting for pods": "waiting for pods",
	} {
		job := &Job{Message: message, Object: &kube.Object{}, run: trainyard.Run{Failures: []trainyard.Failure{failure}}}
		assert.Equal(t, newDetail(job).MessageWithoutCause, expected)
	}
}
