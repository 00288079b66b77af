package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

const peerGoneLog = "RuntimeError: Connection closed by peer"

func (f *fixture) failWithLog(pod *corev1.Pod, log string) {
	f.T.Helper()
	status := testenv.NewExitedStatus(pod.Spec.Containers[0].Name, 1)
	status.ContainerStatuses[0].State.Terminated.Message = log
	f.setStatus(pod, status)
}

func TestWorkerThatFailsAfterTheMasterSucceedsFailsTheJob(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("Never", ""))
	pods := f.runPods(threePods...)
	f.exitPod(pods["j-master-0"], 0)
	f.failWithLog(pods["j-worker-0"], peerGoneLog)
	job.Await(trainyard.Running, "Finishing", "j-master-0 succeeded", "for j-worker-1 to finish")
	f.restartOperator()
	f.failWithLog(pods["j-worker-1"], "cannot write shard")
	job.Await(trainyard.Failed, "ReplicaFailed", "j-worker-1 on node node-1 exited with code 1")
}

func TestWorkerThatFailsBeforeTheMasterStartsUsesNoRetry(t *testing.T) {
	for _, scope := range []string{"replica", "job"} {
		t.Run(scope, func(t *testing.T) {
			f := setUp(t)
			job := f.Submit(addAnnotations(formatPyTorchJob("Never", "backoffLimit: 0"), "trainyard.dev/restart-scope: "+scope))
			pods := f.AwaitPods(threePods...)
			f.startPod(pods["j-worker-0"])
			f.startPod(pods["j-worker-1"])
			f.exitPod(pods["j-worker-0"], 1)
			job.Await(trainyard.Restarting, "Starting", "waiting for j-master-0", "before its peers had started")
			f.AwaitPods("j-master-0", "j-worker-1")
			f.startPod(pods["j-master-0"])
			successor := f.AwaitSuccessor(pods["j-worker-0"])
			f.startPod(successor)
			assertEqual(t, job.Await(trainyard.Running, "").Retries, 0)
			// Peers that build a rendezvous ID from the attempt must agree on it.
			assertEqual(t, strings.Contains(testenv.FormatEnv(successor.Spec.Containers[0]), "TRAINYARD_ATTEMPT=0 "), scope == "job")
		})
	}
}

func TestLostNodeCostsNoRetry(t *testing.T) {
	for _, scope := range []string{"replica", "job"} {
		t.Run(scope, func(t *testing.T) {
			f := setUp(t)
			job := f.Submit(addAnnotations(formatPyTorchJob("Never", "backoffLimit: 0"), "trainyard.dev/restart-scope: "+scope))
			pods, node := f.AwaitPods(threePods...), f.newNode()
			f.startPod(pods["j-master-0"])
			f.startPod(pods["j-worker-0"])
			f.Must(node.Run(t.Context(), pods["j-worker-1"]))
			job.Await(trainyard.Running, "")
			node.Close()
			f.failWithLog(pods["j-master-0"], peerGoneLog)
			job.Await(trainyard.Running, "NodeUnresponsive", "node "+node.Name)
			f.Must(node.SetReady(t.Context(), corev1.ConditionUnknown))
			run := job.Await(trainyard.Restarting, "Terminating", "j-worker-1 on node "+node.Name+" was interrupted (NodeLost)")
			assertEqual(t, run.Retries, 0)
		})
	}
}

func TestPodThatIsRejectedOnItsNodeUsesNoRetry(t *testing.T) {
	for reason, status := range map[string]corev1.PodStatus{
		"UnexpectedAdmissionError": {Phase: corev1.PodFailed, Reason: "UnexpectedAdmissionError", Message: "Pod was rejected: Allocate failed"},
		"TerminatedByKueue":        {Phase: corev1.PodFailed, Conditions: []corev1.PodCondition{{Type: "TerminatedByKueue", Status: corev1.ConditionTrue}}},
	} {
		t.Run(reason, func(t *testing.T) {
			f := setUp(t)
			job := f.Submit(formatPyTorchJob("Never", ""))
			rejected := f.AwaitPods(threePods...)["j-worker-0"]
			f.setStatus(rejected, status)
			f.AwaitSuccessor(rejected)
			f.runPods(threePods...)
			run := job.Await(trainyard.Running, "")
			assertEqual(t, fmt.Sprint(run.Retries, " ", run.Failures[0].Reason, " ", run.RunningAt != nil), "0 "+reason+" true")
			count, err := f.operator.Sum("trainyard_job_start_seconds", "kind", "PyTorchJob")
			f.Must(err)
			assertEqual(t, count, 1)
		})
	}
}

func TestExitZeroAfterAProbeKillIsAFailure(t *testing.T) {
	f := setUp(t)
	job := f.Submit(strings.ReplaceAll(formatPyTorchJob("Never", ""), "image: i", "image: i, livenessProbe: {exec: {command: [check]}}"))
	pods := f.runPods(threePods...)
	killed := pods["j-master-0"]
	f.Must(f.Create(t.Context(), &corev1.Event{
		GenerateName: "kill-", Reason: "Killing", Message: "Container pytorch failed liveness probe", LastTimestamp: metav1.Now(),
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: f.Name, Name: killed.Name, UID: killed.UID},
	}))
	for _, name := range []string{"j-worker-0", "j-worker-1", "j-master-0"} {
		f.exitPod(pods[name], 0)
	}
	run := job.Await(trainyard.Failed, "ReplicaFailed", "j-master-0", "liveness or startup probe")
	assertEqual(t, run.Roles[1].Succeeded, "0-1")
}

func TestCrashLoopEndsAJobWithNoLimitAndItsPodsStopRestarting(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("OnFailure", "cleanPodPolicy: None"))
	pods := f.runPods(threePods...)
	job.Await(trainyard.Running, "")
	crash := func(restartCount int32) {
		status := testenv.NewRunningStatus("pytorch")
		status.ContainerStatuses[0].RestartCount = restartCount
		status.ContainerStatuses[0].LastTerminationState = testenv.NewExitedStatus("pytorch", 1).ContainerStatuses[0].State
		status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		f.setStatus(pods["j-master-0"], status)
	}
	crash(4)
	job.Await(trainyard.Restarting, "CrashLoopBackOff", "j-master-0", "exited with code 1")
	f.awaitCommand("1 Restarting: master-0", "status", "j")
	crash(5)
	job.Await(trainyard.Failed, "BackoffLimitExceeded", "6 failures in a row")
	f.awaitHalt("j-master-0")
	assertEqual(t, f.AwaitPods(threePods...)["j-worker-0"].Spec.ActiveDeadlineSeconds, nil)
	f.assertNoWrites(job)
}

func TestRestartRulesOfAContainer(t *testing.T) {
	for name, c := range map[string]struct {
		podPolicy       string
		expectedRetries int32
	}{"pod policy Never": {"Never", 0}, "pod policy OnFailure": {"OnFailure", 1}} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			job := f.Submit(strings.NewReplacer("replicas: 1,", "replicas: 1, restartPolicy: "+c.podPolicy+",", "containers: [{", `initContainers: [{name: init, image: i}],
				containers: [{restartPolicy: Never, restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [42]}}], `).Replace(formatTFJob(1)))
			pod := f.runPods("j-worker-0")["j-worker-0"]
			status := testenv.NewRunningStatus("tensorflow")
			status.InitContainerStatuses = testenv.NewExitedStatus("init", 0).ContainerStatuses
			for _, container := range []*corev1.ContainerStatus{&status.InitContainerStatuses[0], &status.ContainerStatuses[0]} {
				container.RestartCount = 1
				container.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "RestartingAllContainers"}
			}
			f.setStatus(pod, status)
			run := job.AwaitRun(func(run trainyard.Run) bool { return run.Restarts > 0 })
			assertEqual(t, []int32{run.Restarts, run.Retries}, []int32{1, c.expectedRetries})
			assertEqual(t, run.Failures[0].ExitCode, nil)
		})
	}
}

func TestPendingTimeoutEndsARestartThatWaits(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("OnFailure", ""))
	pods := f.runPods(threePods...)
	job.Await(trainyard.Running, "")
	job.Edit(`metadata: {annotations: {trainyard.dev/pending-timeout: 2s}}`)
	f.exitPod(pods["j-worker-0"], 1)
	job.Await(trainyard.Failed, "PendingTimeout", "did not restart within 2s")
}

func (f *fixture) awaitHalt(podName string) {
	f.T.Helper()
	f.WaitUntil(func() error {
		if f.ListPods()[podName].Spec.ActiveDeadlineSeconds == nil {
			return fmt.Errorf("pod %s has not been stopped", podName)
		}
		return nil
	})
}

func TestSilentEvaluatorIsStoppedAfterSuccess(t *testing.T) {
	f := setUp(t)
	node := f.newNode()
	job := f.Submit(formatTFJob(1) + "\n    Evaluator: {template: {spec: {containers: [{name: tensorflow, image: i}]}}}")
	evaluator := f.runOn(node, "j-worker-0", "j-evaluator-0")["j-evaluator-0"]
	job.Await(trainyard.Running, "")

	// The job succeeded, and the evaluator last printed, two hours ago.
	f.operator.Kill()
	past, status := metav1.NewTime(time.Now().Add(-2*time.Hour)), testenv.NewRunningStatus("tensorflow")
	status.ContainerStatuses[0].State.Running.StartedAt = past
	f.setStatus(evaluator, status)
	node.PrintAt(client.ObjectKeyFromObject(evaluator), past.Time, "waiting for a checkpoint")
	f.Must(f.Status().Patch(t.Context(), job.Unstructured, client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
		`{"status":{"conditions":[{"type":"Succeeded","status":"True"}],`+
			`"run":{"phase":"Succeeded","reason":"Completed","message":"done","endTime":%q,"attempts":null,"phaseChanges":null}}}`,
		past.UTC().Format(time.RFC3339)))))
	f.startOperator()
	f.awaitHalt("j-evaluator-0")
}

const katibCollector = "metrics-logger-and-collector"

// startKatibTrial runs a job of one pod, whose output only the injected collector's log holds.
func (f *fixture) startKatibTrial(node *testenv.Node, annotations string) (*testenv.Object, *corev1.Pod) {
	job := f.Submit(addAnnotations(formatTFJob(1), annotations))
	pod := f.AwaitPods("j-worker-0")["j-worker-0"]
	// A pod cannot gain a container, so this creates it again as Katib's webhook would have changed it.
	f.operator.Kill()
	f.Must(f.Delete(f.T.Context(), pod))
	pod.ResourceVersion, pod.Spec.Containers = "", append(pod.Spec.Containers, corev1.Container{Name: katibCollector, Image: "i"})
	f.Must(f.Create(f.T.Context(), pod))
	f.Must(node.Run(f.T.Context(), pod))
	node.RedirectOutput(client.ObjectKeyFromObject(pod), katibCollector)
	f.startOperator()
	job.Await(trainyard.Running, "")
	return job, pod
}

func newKatibStatus(trainerExitCode int32) corev1.PodStatus {
	status := testenv.NewRunningStatus("tensorflow", katibCollector)
	status.ContainerStatuses[0] = testenv.NewExitedStatus("tensorflow", trainerExitCode).ContainerStatuses[0]
	return status
}

func TestKatibTrialEndsOnlyWithItsCollector(t *testing.T) {
	f := setUp(t)
	job, pod := f.startKatibTrial(f.newNode(), "")
	status := newKatibStatus(0)
	f.setStatus(pod, status)
	time.Sleep(settleDelay)
	job.Await(trainyard.Running, "")
	status.Phase, status.ContainerStatuses[1] = corev1.PodSucceeded, testenv.NewExitedStatus(katibCollector, 0).ContainerStatuses[0]
	f.setStatus(pod, status)
	job.Await(trainyard.Succeeded, "Completed")
}

func TestKatibTrialIsProbedThroughItsCollector(t *testing.T) {
	f := setUp(t)
	node := f.newNode()
	job, pod := f.startKatibTrial(node, "trainyard.dev/silence-timeout: 1h")
	node.Print(client.ObjectKeyFromObject(pod), "step")
	job.Edit(`metadata: {annotations: {trainyard.dev/silence-timeout: 4s}}`)
	for range 90 {
		node.Print(client.ObjectKeyFromObject(pod), "step")
		time.Sleep(100 * time.Millisecond)
	}
	job.Await(trainyard.Running, "")
	node.Print(client.ObjectKeyFromObject(pod), "ValueError: bad rate")
	f.setStatus(pod, newKatibStatus(1))
	assertContains(t, job.Await(trainyard.Failed, "ReplicaFailed").Failures[0].LogTail, "ValueError: bad rate\n")
}
