package integration

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

func TestQuotaIsAWaitThatCostsFewRequests(t *testing.T) {
	f := setUp(t)
	quota := f.createPodQuota(1)
	job := f.Submit(strings.Replace(formatPyTorchJob("Never", ""), "replicas: 2", "replicas: 60", 1))
	job.Await(trainyard.Pending, "QuotaExceeded", "exceeded quota: q")
	if writes := f.countWrites(); writes < 3 || writes > 30 {
		t.Errorf("the rejection cost %d writes, expected a Service, a pod and a status at least, and at most 30", writes)
	}
	f.awaitEvent("QuotaExceeded", "exceeded quota")
	quota.Edit(`spec: {hard: {pods: "61"}}`)
	job.Await(trainyard.Pending, "Starting")
	assertEqual(t, len(f.ListPods()), 61)
}

func TestPodOfANewJobIsRefused(t *testing.T) {
	t.Run("invalid", func(t *testing.T) {
		f := setUp(t)
		job := f.Submit(strings.Replace(formatPyTorchJob("Never", ""), "image: i", "image: i, volumeMounts: [{name: missing, mountPath: /m}]", 1))
		job.Await(trainyard.Failed, "Refused", `volumeMounts[0].name: Not found: "missing"`)
	})
	t.Run("by pod security", func(t *testing.T) {
		f := setUp(t)
		f.Must(f.plane.Update(t.Context(), &corev1.Namespace{
			Name: f.Name, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}))
		f.Submit(formatPyTorchJob("Never", "")).Await(trainyard.Pending, "AdmissionDenied", "violates PodSecurity")
	})
}

func TestMissingPriorityClassIsAWait(t *testing.T) {
	f := setUp(t)
	job := f.Submit(strings.Replace(formatPyTorchJob("Never", ""), "containers:", "priorityClassName: later, containers:", 1))
	job.Await(trainyard.Pending, "CreateFailed", "no PriorityClass with name later")
}

func TestPendingTimeoutSaysWhatTheJobWaitedFor(t *testing.T) {
	f := setUp(t)
	job := f.Submit(addAnnotations(formatPyTorchJob("Never", ""), "trainyard.dev/pending-timeout: 1h"))
	pods := f.AwaitPods(threePods...)
	f.startPod(pods["j-master-0"])
	f.setStatus(pods["j-worker-1"], corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
		Name: "pytorch", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "no such image"}},
	}}})
	job.Await(trainyard.Pending, "ImagePullFailed", "j-worker-1: no such image")
	assertEqual(t, formatConditions(job), "Created=True/Created Running=True/Running")
	f.setStatus(pods["j-worker-0"], corev1.PodStatus{Conditions: []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", Message: "Insufficient nvidia.com/gpu",
	}}})
	job.Await(trainyard.Pending, "Unschedulable", "Insufficient")
	job.Edit(`metadata: {annotations: {trainyard.dev/pending-timeout: 1s}}`)
	job.Await(trainyard.Failed, "PendingTimeout", "Insufficient nvidia.com/gpu")
}

func TestPodNameInUse(t *testing.T) {
	f := setUp(t)
	squatter := f.Submit(`{apiVersion: v1, kind: Pod, metadata: {name: j-master-0}, spec: {containers: [{name: c, image: i}]}}`)
	job := f.Submit(formatPyTorchJob("Never", ""))
	job.Await(trainyard.Pending, "NameInUse", "j-master-0")
	version := squatter.GetResourceVersion()
	assertEqual(t, squatter.Refresh().GetResourceVersion(), version)
	f.Must(f.Delete(t.Context(), squatter.Unstructured))
	f.AwaitPods(threePods...)
}

func TestRecreatedJobIgnoresItsPredecessorsPods(t *testing.T) {
	f := setUp(t)
	first := f.Submit(formatPyTorchJob("Never", ""))
	old := f.runPods(threePods...)
	first.Await(trainyard.Running, "")
	f.Must(f.Delete(t.Context(), first.Unstructured, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	second := f.Submit(formatPyTorchJob("Never", ""))
	second.Await(trainyard.Pending, "NameInUse", "earlier job")
	for _, pod := range old {
		f.finishDeleting(pod)
	}
	for _, pod := range old {
		assertEqual(t, metav1.IsControlledBy(f.AwaitSuccessor(pod), second), true)
	}
	assertEqual(t, second.Await(trainyard.Pending, "Starting").ServicePerReplica, false)
}

func TestInvalidAnnotationBlocksOnlyANewJob(t *testing.T) {
	f := setUp(t)
	job := f.Submit(addAnnotations(formatPyTorchJob("Never", ""), "trainyard.dev/pending-timeot: 1h"))
	job.Await(trainyard.Pending, "InvalidAnnotation", "pending-timeot", "unknown annotation")
	f.AwaitPods()
	job.Edit(`metadata: {annotations: {trainyard.dev/pending-timeot: null}}`)
	f.runPods(threePods...)
	job.Edit(`metadata: {annotations: {trainyard.dev/pending-timeout: soon}}`)
	f.awaitEvent("NoEffect", `"soon" is not a positive duration`)
	job.Await(trainyard.Running, "")
}

func TestUndecodableJobBlocksNoOther(t *testing.T) {
	f := setUp(t)
	bad := f.Submit(strings.NewReplacer("name: j}", "name: bad}", "image: i", `image: i, resources: {limits: {cpu: "1e1.5"}}`).Replace(formatPyTorchJob("Never", "")))
	bad.Await(trainyard.Failed, "InvalidSpec", "quantit")
	f.Submit(formatPyTorchJob("Never", ""))
	f.AwaitPods(threePods...)
}
