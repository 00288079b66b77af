package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

func (f *fixture) getPodGroup(apiVersion, name string) *unstructured.Unstructured {
	f.T.Helper()
	group := f.Parse(`{apiVersion: ` + apiVersion + `, kind: PodGroup, metadata: {name: ` + name + `}}`)
	f.WaitUntil(func() error { return f.Get(f.T.Context(), client.ObjectKey{Name: name}, group) })
	return group
}

func TestVolcanoGangOfAV1Job(t *testing.T) {
	t.Parallel()
	openCRD(t, "scheduling.volcano.sh", "v1beta1", "PodGroup")
	f := setUpOn(t, plane, "", "--gang-scheduler-name=volcano")
	job := f.Submit(strings.ReplaceAll(addAnnotations(formatPyTorchJob("Never", "schedulingPolicy: {queue: q, priorityClass: high}"), "sla-waiting-time: 1h"),
		"image: i", "image: i, resources: {requests: {cpu: 500m}, limits: {nvidia.com/gpu: 2}}"))
	pod := f.AwaitPods(threePods...)["j-master-0"]
	assertEqual(t, pod.Spec.SchedulerName+" "+pod.Annotations["scheduling.k8s.io/group-name"], "volcano j")
	group := f.getPodGroup("scheduling.volcano.sh/v1beta1", "j")
	assertEqual(t, fmt.Sprint(group.Object["spec"]), "map[minMember:3 minResources:map[cpu:1500m nvidia.com/gpu:6] priorityClassName:high queue:q]")
	assertEqual(t, group.GetAnnotations()["sla-waiting-time"], "1h")
	f.assertNoWrites(job)
	for _, pod := range f.ListPods() {
		f.exitPod(pod, 0)
	}
	f.awaitGone(group)
}

func TestEachStepOfATrainJobIsAGangOfItsOwn(t *testing.T) {
	f := setUp(t)
	openCRD(t, "scheduling.x-k8s.io", "v1alpha1", "PodGroup")
	f.Submit(strings.NewReplacer(
		"spec: {mlPolicy", "spec: {podGroupPolicy: {coscheduling: {}}, mlPolicy",
		"[{name: node, template", "[{name: fetch, template: {spec: {template: {spec: {containers: [{name: c, image: i}]}}}}}, "+
			"{name: node, dependsOn: [{name: fetch, status: Complete}], template").Replace(formatTorchRuntime("", "")))
	job := f.Submit(strings.Replace(formatTrainJob(""), "numNodes: 2", "numNodes: 2, resourcesPerNode: {requests: {cpu: 3}}", 1))
	f.exitPod(f.AwaitPods("j-fetch-0-0")["j-fetch-0-0"], 0)
	name := f.AwaitPods("j-fetch-0-0", "j-node-0-0", "j-node-0-1")["j-node-0-1"].Labels["scheduling.x-k8s.io/pod-group"]
	group := f.getPodGroup("scheduling.x-k8s.io/v1alpha1", name)
	assertEqual(t, fmt.Sprint(group.Object["spec"]), "map[minMember:2 minResources:map[cpu:6] scheduleTimeoutSeconds:60]")
	assertContains(t, f.getPodGroup("scheduling.x-k8s.io/v1alpha1", "j").Object["spec"], "minMember:1")
	job.Edit(`spec: {suspend: true}`)
	f.awaitGone(group)
}

func TestGangFieldsNeedAScheduler(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("Never", "schedulingPolicy: {minAvailable: 2}"))
	job.Await(trainyard.Pending, "NoGangScheduler", "minAvailable", "--gang-scheduler-name")
	f.assertNoWrites(job)
	f.AwaitPods()
	job.Edit(`spec: {runPolicy: {schedulingPolicy: null}}`)
	f.AwaitPods(threePods...)
}

func TestGangSchedulerSetUnderRunningJob(t *testing.T) {
	f := setUp(t)
	openCRD(t, "scheduling.volcano.sh", "v1beta1", "PodGroup")
	job := f.Submit(formatPyTorchJob("ExitCode", ""))
	pods := f.runPods(threePods...)
	job.Await(trainyard.Running, "")
	replaceWorker := func() *corev1.Pod {
		t.Helper()
		f.exitPod(pods["j-worker-0"], 137)
		replacement := f.AwaitSuccessor(pods["j-worker-0"])
		pods = f.runPods(threePods...)
		job.Await(trainyard.Running, "")
		return replacement
	}
	formatScheduling := func(pod *corev1.Pod) string {
		return pod.Spec.SchedulerName + "/" + pod.Annotations["scheduling.k8s.io/group-name"]
	}

	f.flags = []string{"--gang-scheduler-name=volcano"}
	f.restartOperator()
	assertEqual(t, formatScheduling(replaceWorker()), "default-scheduler/")
	assertContains(t, job.Await(trainyard.Running, "").Warnings, "predate --gang-scheduler-name=volcano")
	group := f.Parse(`{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: j}}`)
	assertEqual(t, apierrors.IsNotFound(f.Get(t.Context(), client.ObjectKey{Name: "j"}, group)), true)

	// The next start of all replicas forms the gang, which a later controller keeps.
	job.Edit(`spec: {runPolicy: {suspend: true}}`)
	f.finishDeleting(slices.Collect(maps.Values(pods))...)
	job.Await(trainyard.Suspended, "Suspended")
	job.Edit(`spec: {runPolicy: {suspend: false}}`)
	pods = f.runPods(threePods...)
	for _, pod := range pods {
		assertEqual(t, formatScheduling(pod), "volcano/j")
	}
	assertContains(t, f.getPodGroup("scheduling.volcano.sh/v1beta1", "j").Object["spec"], "minMember:3")
	assertEqual(t, len(job.Await(trainyard.Running, "").Warnings), 0)
	f.restartOperator()
	assertEqual(t, formatScheduling(replaceWorker()), "volcano/j")
}
