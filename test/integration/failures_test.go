package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

const wholeJob = "trainyard.dev/restart-scope: job"

func (f *fixture) newNode() *testenv.Node {
	node, err := testenv.StartNode(f.T.Context(), f.plane, f.Name)
	f.Must(err)
	f.T.Cleanup(node.Close)
	return node
}

func (f *fixture) runOn(node *testenv.Node, names ...string) map[string]*corev1.Pod {
	f.T.Helper()
	pods := f.AwaitPods(names...)
	for _, pod := range pods {
		f.Must(node.Run(f.T.Context(), pod))
	}
	return pods
}

func ranks(count int) (manifest string, names []string) {
	for i := range count - 1 {
		names = append(names, fmt.Sprint("j-worker-", i))
	}
	return strings.Replace(formatPyTorchJob("Never", ""), "replicas: 2", fmt.Sprint("replicas: ", count-1), 1), append(names, "j-master-0")
}

func TestWholeJobRestartWaitsForTheLastOldPod(t *testing.T) {
	f := setUp(t)
	job := f.Submit(addAnnotations(formatPyTorchJob("OnFailure", "backoffLimit: 1"), wholeJob))
	old := f.runPods(threePods...)
	assertEqual(t, old["j-master-0"].Spec.RestartPolicy, corev1.RestartPolicyNever)
	assertContains(t, testenv.FormatEnv(old["j-master-0"].Spec.Containers[0]), "TRAINYARD_ATTEMPT=0 ")

	f.exitPod(old["j-worker-1"], 1)
	f.finishDeleting(old["j-worker-0"])
	job.Await(trainyard.Restarting, "Terminating", "j-master-0", "last failure: j-worker-1")
	f.restartOperator()
	time.Sleep(settleDelay)
	f.AwaitPods("j-master-0")
	f.finishDeleting(old["j-master-0"])
	f.AwaitSuccessor(old["j-master-0"])
	pods := f.runPods(threePods...)
	assertContains(t, testenv.FormatEnv(pods["j-worker-0"].Spec.Containers[0]), "TRAINYARD_ATTEMPT=1 ")
	run := job.Await(trainyard.Running, "")
	assertEqual(t, []int32{run.Restarts, run.Retries}, []int32{1, 1})

	f.exitPod(pods["j-worker-0"], 1)
	job.Await(trainyard.Failed, "BackoffLimitExceeded", "j-worker-0")
}

func TestEvictedPodThatExitsZeroRestartsTheJobWithoutARetry(t *testing.T) {
	f := setUp(t)
	job := f.Submit(addAnnotations(formatPyTorchJob("Never", "backoffLimit: 0"), wholeJob))
	old := f.runPods(threePods...)
	job.Await(trainyard.Running, "")
	f.operator.Kill()
	f.Must(f.plane.SubResource("eviction").Create(t.Context(), old["j-master-0"], &policyv1.Eviction{}))
	stopped := testenv.NewExitedStatus("pytorch", 0)
	stopped.Conditions = nil
	f.setStatus(old["j-master-0"], stopped)
	f.exitPod(old["j-worker-0"], 1)
	f.startOperator()
	job.AwaitRun(func(run trainyard.Run) bool { return run.Phase != trainyard.Running })
	f.finishDeleting(slices.Collect(maps.Values(old))...)
	f.AwaitSuccessor(old["j-master-0"])
	f.runPods(threePods...)
	run := job.Await(trainyard.Running, "")
	assertEqual(t, fmt.Sprintf("%d %d %s %s", run.Restarts, run.Retries, run.Failures[0].Replica, run.Failures[0].Reason), "1 0 j-master-0 EvictionByEvictionAPI")
}

func TestRootCauseAmong64ReplicasIsFoundIfReportedLast(t *testing.T) {
	f := setUp(t)
	manifest, names := ranks(64)
	job := f.Submit(manifest)
	pods := f.runPods(names...)
	job.Await(trainyard.Running, "")
	f.operator.Kill()
	at := metav1.Now()
	for _, name := range append(slices.DeleteFunc(names, func(name string) bool { return name == "j-worker-41" }), "j-worker-41") {
		status := testenv.NewExitedStatus("pytorch", 1)
		exit := status.ContainerStatuses[0].State.Terminated
		if exit.FinishedAt, exit.Message = at, "Connection closed by peer"; name == "j-worker-41" {
			exit.ExitCode, exit.Reason, exit.Message = 137, "OOMKilled", "allocating 80 GiB"
			f.startOperator()
			job.AwaitRun(func(run trainyard.Run) bool { return run.FailureReportDeadline != nil })
		}
		f.setStatus(pods[name], status)
	}
	job.Await(trainyard.Failed, "ReplicaFailed", "j-worker-41 on node node-1 exited with code 137 (OOMKilled, SIGKILL), and 63 other replicas followed (the order is a guess)")
	f.Must(f.DeleteAllOf(t.Context(), &corev1.Pod{}))
	f.AwaitPods()
	assertEqual(t, job.Await(trainyard.Failed, "ReplicaFailed").Failures[0].LogTail, "allocating 80 GiB")
}

func TestErrorAboveTorchrunsReportIsFound(t *testing.T) {
	f := setUp(t)
	node, job := f.newNode(), f.Submit(formatPyTorchJob("Never", ""))
	pods := f.runOn(node, threePods...)
	for _, name := range threePods {
		cause := "RuntimeError: Connection reset by peer"
		if name == "j-worker-1" {
			cause = "KeyError: 'label'"
		}
		node.Print(client.ObjectKeyFromObject(pods[name]), cause+"\nE0101 failed (exitcode: 1) local_rank: 0 (pid: 7)\n"+
			strings.Repeat("  File torch/distributed/run.py\n", 80)+"Root Cause (first observed failure):")
		f.Must(node.Exit(t.Context(), pods[name], 1))
	}
	run := job.Await(trainyard.Failed, "ReplicaFailed", "j-worker-1")
	assertEqual(t, run.Failures[0].LogTail, "KeyError: 'label'\nE0101 failed (exitcode: 1) local_rank: 0 (pid: 7)\n")
}

func TestSilenceIsAHangButAnUnreadableLogIsNot(t *testing.T) {
	f := setUp(t)
	node := f.newNode()
	node.BreakLogs(true)
	job := f.Submit(addAnnotations(formatPyTorchJob("OnFailure", "backoffLimit: 1"), "trainyard.dev/silence-timeout: 1s"))
	old := f.runOn(node, threePods...)
	node.Print(client.ObjectKeyFromObject(old["j-worker-0"]), "step=7")
	job.AwaitRun(func(run trainyard.Run) bool { return len(run.Warnings) > 0 })
	time.Sleep(2 * time.Second)
	assertContains(t, job.Await(trainyard.Running, "").Warnings, "cannot read the log of j-")

	node.BreakLogs(false)
	hang := job.Await(trainyard.Restarting, "Terminating", "the job hung").Failures[0]
	assertEqual(t, []string{hang.Reason, hang.Replica, hang.LogTail}, []string{"Hung", "j-worker-0", "step=7\n"})
	f.finishDeleting(slices.Collect(maps.Values(old))...)
	f.AwaitSuccessor(old["j-master-0"])
	f.runOn(node, threePods...)
	job.Await(trainyard.Failed, "BackoffLimitExceeded", "no replica printed anything for 1s")
}

func TestLogProbeCountIsIndependentOfJobSize(t *testing.T) {
	f := setUp(t)
	manifest, names := ranks(40)
	node, job := f.newNode(), f.Submit(addAnnotations(manifest, "trainyard.dev/silence-timeout: 4s"))
	speaker := client.ObjectKeyFromObject(f.runOn(node, names...)["j-worker-30"])
	talkUntil := func(done func() bool) {
		f.WaitUntil(func() error {
			node.Print(speaker, "step")
			if !done() {
				return fmt.Errorf("there were %d requests for logs", node.Requests())
			}
			return nil
		})
	}
	// The first look has to find the one replica that prints.
	talkUntil(func() bool { return node.Requests() > 60 })
	start := time.Now()
	talkUntil(func() bool { return time.Since(start) > 2*time.Second })
	before := node.Requests()
	talkUntil(func() bool { return time.Since(start) > 10*time.Second && node.Requests() > before })
	if requests := node.Requests() - before; requests > 5 {
		t.Errorf("%d requests for two or three looks", requests)
	}
	assertEqual(t, job.Await(trainyard.Running, "").Restarts, 0)
}

func TestPodThatNeverFinishesTerminating(t *testing.T) {
	f := setUp(t)
	manifest := strings.ReplaceAll(addAnnotations(formatPyTorchJob("OnFailure", "backoffLimit: 1"), wholeJob), "spec: {containers", "spec: {terminationGracePeriodSeconds: 1, containers")
	node, job := f.newNode(), f.Submit(manifest)
	old := f.runOn(node, threePods...)
	job.Await(trainyard.Running, "")
	f.exitPod(old["j-master-0"], 1)
	f.finishDeleting(old["j-worker-0"])
	f.flags = []string{"--lost-node-timeout=1s"}
	f.restartOperator()
	// A node that is ready may yet stop the pod, so it is not forced.
	assertEqual(t, job.Await(trainyard.Restarting, "StuckTerminating", "j-worker-1 on node "+node.Name).Retries, 1)

	f.flags = nil
	f.restartOperator()
	f.Must(node.SetReady(t.Context(), corev1.ConditionUnknown))
	run := job.Await(trainyard.Restarting, "NodeLost", "node "+node.Name+" is unreachable", "kubectl delete pod j-worker-1 -n "+f.Name+" --force")
	assertEqual(t, fmt.Sprintf("%d %s %s", run.Retries, run.Failures[0].Replica, run.Failures[0].Reason), "0 j-worker-1 NodeLost")
	f.assertNoWrites(job)
	f.AwaitPods("j-worker-1")

	f.flags = []string{"--lost-node-timeout=1s"}
	f.restartOperator()
	f.AwaitSuccessor(old["j-worker-1"])
	f.awaitEvent("ForceDeleted", "j-worker-1")
}

func TestInjectedSidecarThatNeverEndsDelaysNoResult(t *testing.T) {
	f := setUp(t)
	job := f.Submit(addAnnotations(formatPyTorchJob("OnFailure", ""), wholeJob))
	planned := f.AwaitPods(threePods...)["j-master-0"]
	// A pod cannot gain a container, so this makes it again as a webhook would have let it through.
	f.operator.Kill()
	f.Must(f.Delete(t.Context(), planned))
	planned.ResourceVersion, planned.Spec.Containers = "", append(planned.Spec.Containers, corev1.Container{Name: "proxy", Image: "i"})
	f.Must(f.Create(t.Context(), planned))
	f.startOperator()
	pods := f.runPods(threePods...)
	f.exitPod(pods["j-worker-0"], 0)
	f.exitPod(pods["j-worker-1"], 0)
	status := testenv.NewRunningStatus("pytorch", "proxy")
	status.ContainerStatuses[0] = testenv.NewExitedStatus("pytorch", 0).ContainerStatuses[0]
	f.setStatus(planned, status)
	assertEqual(t, job.Await(trainyard.Succeeded, "Completed").Restarts, 0)
}
