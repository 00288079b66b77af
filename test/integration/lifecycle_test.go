package integration

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

func TestSuccessIsFinal(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("Never", ""))
	job.Await(trainyard.Pending, "Starting", "0 of 3")
	assertEqual(t, formatConditions(job), "Created=True/Created")
	f.awaitServices("j", "j-master-0")

	pods := f.runPods(threePods...)
	assertEqual(t, metav1.IsControlledBy(pods["j-worker-1"], job), true)
	job.Await(trainyard.Running, "")
	assertEqual(t, formatConditions(job), "Created=True/Created Running=True/Running")
	assertEqual(t, formatWorkerCounts(job), "active=2 succeeded=0 failed=0")
	f.assertNoWrites(job)

	for _, pod := range pods {
		f.exitPod(pod, 0)
	}
	job.Await(trainyard.Succeeded, "Completed")
	assertEqual(t, formatConditions(job), "Created=True/Created Running=False/Running Succeeded=True/Succeeded")
	assertEqual(t, formatWorkerCounts(job), "active=0 succeeded=2 failed=0")
	f.awaitEvent("PyTorchJobSucceeded", "j-master-0")

	final := getV1Status(job)
	f.Must(f.Delete(t.Context(), pods["j-master-0"]))
	job.Edit(`spec: {runPolicy: {suspend: true}}`)
	f.assertNoWrites(job)
	assertEqual(t, getV1Status(job.Refresh()), final)
	f.AwaitPods("j-worker-0", "j-worker-1")
}

func TestFailureNamesItsCauseAndStopsTheRest(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("ExitCode", ""))
	pods := f.runPods(threePods...)
	job.Await(trainyard.Running, "")
	status := testenv.NewExitedStatus("pytorch", 3)
	status.ContainerStatuses[0].State.Terminated.Message = "ValueError: bad shape"
	f.setStatus(pods["j-worker-1"], status)

	run := job.Await(trainyard.Failed, "ReplicaFailed", "j-worker-1 on node node-1 exited with code 3")
	assertEqual(t, run.Failures[0].LogTail, "ValueError: bad shape")
	assertEqual(t, formatWorkerCounts(job), "active=0 succeeded=0 failed=1")
	assertEqual(t, getV1Status(job).CompletionTime, run.EndTime)
	f.finishDeleting(pods["j-master-0"], pods["j-worker-0"])
	f.AwaitPods("j-worker-1")
}

func TestBackoffLimitOutlivesPodsAndTheOperator(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("OnFailure", "backoffLimit: 3"))
	worker := f.runPods(threePods...)["j-worker-0"]
	restarted := testenv.NewRunningStatus("pytorch")
	restarted.ContainerStatuses[0].RestartCount = 1
	f.setStatus(worker, restarted)
	job.AwaitRun(func(run trainyard.Run) bool { return run.Retries == 1 })

	f.restartOperator()
	f.exitPod(worker, 137)
	worker = f.AwaitSuccessor(worker)
	assertEqual(t, job.Await(trainyard.Restarting, "Starting").Retries, 2)
	assertEqual(t, formatConditions(job), "Created=True/Created Restarting=True/Restarting")
	assertEqual(t, formatWorkerCounts(job), "active=1 succeeded=0 failed=0")
	f.awaitEvent("PyTorchJobRestarting", "code 137")

	f.restartOperator()
	f.startPod(worker)
	f.setStatus(worker, restarted)
	assertEqual(t, job.Await(trainyard.Failed, "BackoffLimitExceeded").Retries, 3)
}

func TestPodThatExitsZeroWhenDeletedIsNoSuccess(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("Never", "backoffLimit: 0"))
	master := f.runPods(threePods...)["j-master-0"]
	job.Await(trainyard.Running, "")
	f.operator.Kill()
	f.Must(f.Delete(t.Context(), master))
	f.exitPod(master, 0)
	f.startOperator()
	job.Await(trainyard.Restarting, "Terminating", "j-master-0")
	f.finishDeleting(master)
	f.startPod(f.AwaitSuccessor(master))
	assertEqual(t, job.Await(trainyard.Running, "").Retries, 0)
}

func TestSucceededPodThatIsCollectedDoesNotRunAgain(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("Never", ""))
	worker := f.runPods(threePods...)["j-worker-0"]
	job.Await(trainyard.Running, "")
	f.exitPod(worker, 0)
	f.Must(f.Delete(t.Context(), worker))
	job.AwaitRun(func(run trainyard.Run) bool { return run.Roles[1].Succeeded == "0" })
	f.assertNoWrites(job)
	f.AwaitPods("j-master-0", "j-worker-1")
}

func TestDeadlineAndTTLFireAfterAnOperatorRestart(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("Never", "activeDeadlineSeconds: 4, ttlSecondsAfterFinished: 4"))
	job.Await(trainyard.Pending, "Starting")
	f.restartOperator()
	run := job.Await(trainyard.Failed, "DeadlineExceeded")
	assertEqual(t, run.EndTime.Sub(run.StartTime.Time) >= 4*time.Second, true)
	f.restartOperator()
	f.awaitGone(job.Unstructured)
	assertEqual(t, time.Since(run.EndTime.Time) >= 4*time.Second, true)
	f.awaitServices()
}

func TestSuspendAndResumeAsKueueDoes(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("Never", "suspend: true"))
	assertEqual(t, job.Await(trainyard.Suspended, "Suspended").StartTime, nil)
	f.AwaitPods()

	for _, pool := range []string{"a", "b"} {
		job.Edit(fmt.Sprintf(`spec: {runPolicy: {suspend: false}, pytorchReplicaSpecs: {Worker: {template: {spec: {nodeSelector: {pool: %s}}}}}}`, pool))
		pods := f.runPods(threePods...)
		assertEqual(t, pods["j-worker-0"].Spec.NodeSelector["pool"], pool)
		assertEqual(t, job.Await(trainyard.Running, "").Restarts, 0)
		assertEqual(t, formatConditions(job), "Created=True/Created Suspended=False/Resumed Running=True/Running")

		job.Edit(`spec: {runPolicy: {suspend: true}}`)
		job.Await(trainyard.Suspended, "Suspended")
		assertEqual(t, formatConditions(job), "Created=True/Created Running=False/Suspended Suspended=True/Suspended")
		assertEqual(t, formatWorkerCounts(job), "active=2 succeeded=0 failed=0")
		f.finishDeleting(slices.Collect(maps.Values(pods))...)
		f.WaitUntil(func() error {
			if actual := formatWorkerCounts(job.Refresh()); actual != "active=0 succeeded=0 failed=0" {
				return fmt.Errorf("the counts are %s", actual)
			}
			return nil
		})
		f.awaitServices()
	}
}

func TestCleanPodPolicyAll(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("Never", "cleanPodPolicy: All"))
	f.exitPod(f.AwaitPods(threePods...)["j-master-0"], 0)
	job.Await(trainyard.Succeeded, "Completed")
	f.AwaitPods()
	f.awaitServices()
	f.assertNoWrites(job)
}

func TestJobOfAnotherManagerIsUntouched(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("Never", "managedBy: kueue.x-k8s.io/multikueue"))
	f.assertNoWrites(job)
	assertEqual(t, job.Refresh().Object["status"], nil)
	assertContains(t, job.TryEdit(`spec: {runPolicy: {managedBy: null}}`), "cannot be changed")
}

func TestJobThatUpstreamFinishedStaysFinished(t *testing.T) {
	f := setUp(t)
	f.operator.Kill()
	job := f.Submit(formatPyTorchJob("Never", ""))
	job.Object["status"] = f.Parse(`{kind: X, status: {replicaStatuses: {Worker: {failed: 1}},
		conditions: [{type: Failed, status: "True", reason: PyTorchJobFailed, message: it broke, lastTransitionTime: "2020-01-01T00:00:00Z"}]}}`).Object["status"]
	f.Must(f.Status().Update(t.Context(), job.Unstructured))
	f.startOperator()
	assertEqual(t, job.Await(trainyard.Failed, "ReplicaFailed", "it broke").EndTime.UTC().Year(), 2020)
	assertEqual(t, formatWorkerCounts(job), "active=0 succeeded=0 failed=1")
	f.AwaitPods()
}

func TestPodThatLostOurLabelIsNotDuplicated(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("Never", ""))
	f.runPods(threePods...)
	job.Await(trainyard.Running, "")
	worker := f.ListPods()["j-worker-0"]
	delete(worker.Labels, trainyard.LabelJobUID)
	f.Must(f.Update(t.Context(), worker))
	f.finishDeleting(worker)
	assertEqual(t, f.AwaitSuccessor(worker).Status.Phase, corev1.PodPending)
}
