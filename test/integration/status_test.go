package integration

import (
	"fmt"
	"math/bits"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

func newRuntimeAndTrainJob(runtimeValue, jobValue string) (runtime, job string) {
	return fmt.Sprintf(`{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainingRuntime, metadata: {name: r}, spec: {template: {spec: {replicatedJobs: [{name: node,
			template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}},
			spec: {template: {spec: {containers: [{name: node, image: i, args: ["%s"]}]}}}}}]}}}}`, runtimeValue),
		fmt.Sprintf(`{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: j},
			spec: {runtimeRef: {kind: TrainingRuntime, name: r}, trainer: {command: ["%s"]}}}`, jobValue)
}

func TestAnyCharacterInALogCanBeStored(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatTFJob(1))
	f.failWithLog(f.runPods("j-worker-0")["j-worker-0"], "a\x00\x7f\u0080\u0085b\u2028\ufeff\ufffe\uffff\U0001F600")
	assertEqual(t, job.Await(trainyard.Failed, "ReplicaFailed").Failures[0].LogTail, "ab\u2028\ufeff\ufffe\uffff\U0001F600")
	f.assertNoWrites(job)
}

func TestAnyCharacterInARuntimeReachesLaterPods(t *testing.T) {
	f := setUp(t)
	runtime, manifest := newRuntimeAndTrainJob(`a\x7f\u0080\u0085b`, "train")
	f.Submit(runtime)
	job := f.Submit(manifest)
	pod := f.runPods("j-node-0-0")["j-node-0-0"]
	job.Await(trainyard.Running, "")
	f.restartOperator()
	f.exitPod(pod, 1)
	assertEqual(t, f.AwaitSuccessor(pod).Spec.Containers[0].Args, []string{"a\x7f\u0080\u0085b"})
}

func TestJobWhoseStatusWouldNotFitIsRefusedBeforeAnyPod(t *testing.T) {
	f := setUp(t)
	runtime, manifest := newRuntimeAndTrainJob(strings.Repeat("r", 800_000), strings.Repeat("j", 800_000))
	f.Submit(runtime)
	f.Submit(manifest).Await(trainyard.Failed, "InvalidSpec", "more than the limit of 1024 KiB")
	f.AwaitPods()
}

func TestSecretValuesAreMaskedInTheStoredLog(t *testing.T) {
	for name, c := range map[string]struct{ secret, expected string }{
		"readable": {"token", "+ login ***\n"},
		"deleted":  {"absent", "the log is not shown"},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.Must(f.Create(t.Context(), &corev1.Secret{Name: "token", StringData: map[string]string{"TOKEN": "hf_0123456789"}}))
			job := f.Submit(strings.Replace(formatTFJob(1), "image: i", "image: i, envFrom: [{secretRef: {name: "+c.secret+"}}]", 1))
			f.failWithLog(f.runPods("j-worker-0")["j-worker-0"], "+ login hf_0123456789\n")
			assertContains(t, job.Await(trainyard.Failed, "ReplicaFailed").Failures[0].LogTail, c.expected)
			assertEqual(t, strings.Contains(fmt.Sprint(job.Object), "hf_0123456789"), false)
		})
	}
}

func TestErrorThatStopsAReconcileIsShown(t *testing.T) {
	f := setUp(t)
	f.operator.Kill()
	var err error
	f.kubeconfig, err = f.plane.AddUser(f.Name)
	f.Must(err)
	// This role lacks only get on runtimes.
	f.Must(f.plane.Create(t.Context(), &rbacv1.ClusterRole{Name: f.Name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"list", "watch", "create", "patch"}},
		{APIGroups: []string{"*"}, Resources: []string{"customresourcedefinitions", "trainjobs", "jobsets"}, Verbs: []string{"get"}},
	}}))
	f.Must(f.plane.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		Name: f.Name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: f.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: f.Name}},
	}))
	f.startOperator()
	_, manifest := newRuntimeAndTrainJob("", "train")
	f.Submit(manifest)
	f.awaitEvent(trainyard.ReasonReconcileError, `cannot get resource "trainingruntimes"`)
	f.awaitCommand("s ago: reading TrainingRuntime", "status", "j")
}

// This is also the positive control of the write counter, with which other tests expect no writes.
func TestWriteCountOfAJobWhosePodsStartOneByOne(t *testing.T) {
	f := setUp(t)
	const workerCount, startInterval = 19, 300 * time.Millisecond
	job := f.Submit(strings.Replace(formatPyTorchJob("Never", ""), "replicas: 2", fmt.Sprint("replicas: ", workerCount), 1))
	job.Await(trainyard.Pending, "Starting")
	f.awaitServices("j", "j-master-0")
	startedAt := time.Now()
	for _, pod := range f.ListPods() {
		f.startPod(pod)
		time.Sleep(startInterval)
	}
	job.Await(trainyard.Running, "")

	// Each pod, two Services, and the statuses Pending and Running.
	const required = 1 + workerCount + 2 + 2
	// Each role's first active replica, and its readiness, can take a write. Other counts are written after 2 s, 4 s more and so on.
	allowed := required + 3 + bits.Len(uint(time.Since(startedAt)/(2*time.Second))+1) - 1
	if writes := f.countWrites(); writes < required || writes > allowed {
		t.Errorf("the job cost %d writes, expected %d to %d", writes, required, allowed)
	}
}
