package integration

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/manifest"
	"github.com/trainyard/trainyard/test/testenv"
)

// formatTorchRuntime is a runtime named r, with further fields for its JobSet and its Job.
func formatTorchRuntime(jobSet, job string) string {
	return fmt.Sprintf(`{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainingRuntime, metadata: {name: r}, spec: {mlPolicy: {torch: {}},
		template: {spec: {%s replicatedJobs: [{name: node, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}},
		spec: {%s template: {spec: {restartPolicy: Never, containers: [{name: node, image: first}]}}}}}]}}}}`, jobSet, job)
}

func formatTrainJob(fields string) string {
	return `{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: j},
		spec: {` + fields + ` runtimeRef: {kind: TrainingRuntime, name: r}, trainer: {numNodes: 2}}}`
}

var twoNodes = []string{"j-node-0-0", "j-node-0-1"}

// installDefault copies one of the default runtimes into the namespace, as r.
func (f *fixture) installDefault(name string) {
	text, err := exec.Command(program, "runtimes").Output()
	f.Must(err)
	documents, err := manifest.ReadFiles([]string{"-"}, strings.NewReader(string(text)))
	f.Must(err)
	runtime := documents[slices.IndexFunc(documents, func(d *manifest.Document) bool { return d.GetName() == name })]
	runtime.SetKind("TrainingRuntime")
	runtime.SetName("r")
	f.SubmitObject(&runtime.Unstructured)
}

// awaitJobs waits for the conditions and counts that the SDK and Kueue read.
func (f *fixture) awaitJobs(job *testenv.Object, expected string) {
	f.T.Helper()
	f.WaitUntil(func() error {
		var status trainerv1.TrainJobStatus
		job.Refresh().DecodeStatus(&status)
		var parts []string
		for _, condition := range status.Conditions {
			parts = append(parts, fmt.Sprintf("%s=%s/%s", condition.Type, condition.Status, condition.Reason))
		}
		for _, s := range status.JobsStatus {
			counts := map[string]int32{"active": s.Active, "ready": s.Ready, "succeeded": s.Succeeded, "failed": s.Failed, "suspended": s.Suspended}
			maps.DeleteFunc(counts, func(_ string, count int32) bool { return count == 0 })
			parts = append(parts, s.Name+strings.TrimPrefix(fmt.Sprint(counts), "map"))
		}
		if actual := strings.Join(parts, " "); actual != expected {
			return fmt.Errorf("the status is %q, expected %q", actual, expected)
		}
		return nil
	})
}

func TestTrainJobWaitsForItsRuntimeAndThenKeepsIt(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatTrainJob(""))
	job.Await(trainyard.Pending, "RuntimeNotFound", `no TrainingRuntime "r"`)
	f.awaitEvent("RuntimeNotFound", "")
	f.awaitServices()

	runtime := f.Submit(formatTorchRuntime("", ""))
	f.awaitJobs(job, "node[active:1]")
	pods := f.runPods(twoNodes...)
	f.awaitJobs(job, "node[active:1 ready:1]")
	f.assertNoWrites(job)

	f.Must(f.Delete(t.Context(), runtime.Unstructured))
	f.Submit(strings.Replace(formatTorchRuntime("", ""), "image: first", "image: second", 1))
	f.restartOperator()
	f.exitPod(pods["j-node-0-1"], 1)
	pods["j-node-0-1"] = f.AwaitSuccessor(pods["j-node-0-1"])
	assertEqual(t, pods["j-node-0-1"].Spec.Containers[0].Image, "first")

	for _, pod := range pods {
		f.exitPod(pod, 0)
	}
	f.awaitJobs(job, "Complete=True/AllJobsCompleted node[succeeded:1]")
}

func TestInvalidRuntimeAnnotationCanBeCorrected(t *testing.T) {
	f := setUp(t)
	runtime := f.Submit(strings.Replace(formatTorchRuntime("", ""), "name: r", "name: r, annotations: {trainyard.dev/pending-timeout: soon}", 1))
	job := f.Submit(formatTrainJob(""))
	job.Await(trainyard.Pending, "InvalidAnnotation", "runtime.metadata.annotations[trainyard.dev/pending-timeout]")
	f.assertNoWrites(job)
	runtime.Edit(`metadata: {annotations: {trainyard.dev/pending-timeout: 1h}}`)
	f.AwaitPods(twoNodes...)
}

func TestFinishedTrainJobNeverRunsAgain(t *testing.T) {
	f := setUp(t)
	runtime := f.Submit(formatTorchRuntime("", "backoffLimit: 0,"))
	job := f.Submit(formatTrainJob(""))
	f.exitPod(f.runPods(twoNodes...)["j-node-0-1"], 1)
	f.awaitJobs(job, "Failed=True/FailedJobs node[failed:1]")
	f.Must(f.DeleteAllOf(t.Context(), &corev1.Pod{}, client.GracePeriodSeconds(0)))
	f.Must(f.DeleteAllOf(t.Context(), &corev1.Service{}))
	f.Must(f.Delete(t.Context(), runtime.Unstructured))
	job.Edit(`spec: {suspend: true}`)
	job.Edit(`spec: {suspend: false}`)
	f.assertNoWrites(job)
	f.AwaitPods()
	f.awaitJobs(job, "Failed=True/FailedJobs node[failed:1]")

	job.Edit(`spec: {ttlSecondsAfterFinished: 0}`)
	f.awaitGone(job.Unstructured)
}

func TestTrainJobRestartsAsAWhole(t *testing.T) {
	f := setUp(t)
	f.Submit(formatTorchRuntime("failurePolicy: {maxRestarts: 1},", "backoffLimit: 0,"))
	job := f.Submit(formatTrainJob(""))
	old := f.runPods(twoNodes...)
	job.Await(trainyard.Running, "")
	f.exitPod(old["j-node-0-0"], 1)
	job.Await(trainyard.Restarting, "Terminating", "j-node-0-1")
	f.AwaitPods("j-node-0-1")
	f.finishDeleting(old["j-node-0-1"])
	pod := f.AwaitSuccessor(old["j-node-0-1"])
	assertEqual(t, pod.Labels["jobset.sigs.k8s.io/restart-attempt"], "1")
	f.runPods(twoNodes...)
	f.exitPod(pod, 1)
	f.awaitJobs(job, "Failed=True/ReachedMaxRestarts node[failed:1]")
}

func TestTrainJobSuspendPatchAndResumeAsKueueDoes(t *testing.T) {
	f := setUp(t)
	f.Submit(formatTorchRuntime("", ""))
	job := f.Submit(formatTrainJob("suspend: true, runtimePatches: [{manager: kueue.x-k8s.io/manager}],"))
	patch := func(pool string) string {
		return `spec: {runtimePatches: [{manager: kueue.x-k8s.io/manager, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [
			{name: node, template: {spec: {template: {spec: {nodeSelector: {pool: ` + pool + `}}}}}}]}}}}]}`
	}
	for _, pool := range []string{"a", "b"} {
		f.awaitJobs(job, "Suspended=True/Suspended node[suspended:1]")
		job.Edit(`spec: {runtimePatches: [{manager: kueue.x-k8s.io/manager}]}`)
		job.Edit(strings.ReplaceAll(patch(pool), "\t", " "))
		job.Edit(`spec: {suspend: false}`)
		pods := f.runPods(twoNodes...)
		assertEqual(t, pods["j-node-0-0"].Spec.NodeSelector["pool"], pool)
		f.awaitJobs(job, "node[active:1 ready:1]")
		assertContains(t, job.TryEdit(strings.ReplaceAll(patch("c"), "\t", " ")), "only while the job is suspended")
		assertContains(t, job.TryEdit(`spec: {trainer: {numNodes: 3}}`), "cannot be changed")

		job.Edit(`spec: {suspend: true}`)
		f.awaitJobs(job, "Suspended=True/Suspended node[active:1 suspended:1]")
		f.finishDeleting(slices.Collect(maps.Values(pods))...)
	}
}

func TestTrainJobLeavesAForeignServiceAlone(t *testing.T) {
	f := setUp(t)
	foreign := f.Submit(`{apiVersion: v1, kind: Service, metadata: {name: j}, spec: {clusterIP: None}}`)
	version := foreign.GetResourceVersion()
	f.Submit(formatTorchRuntime("", ""))
	f.Submit(formatTrainJob("")).Await(trainyard.Pending, "NameInUse", "Service j")
	assertEqual(t, foreign.Refresh().GetResourceVersion(), version)
	f.AwaitPods()
}

func TestBadTrainJobShowsItsCauseAndCreatesNothing(t *testing.T) {
	f := setUp(t)
	runtime := formatTorchRuntime("", "")
	f.Submit(runtime)
	edit := func(name, old, replacement string) string {
		return strings.NewReplacer("name: j}", "name: "+name+"}", old, replacement).Replace(formatTrainJob(""))
	}
	for manifest, cause := range map[string]string{
		edit("patch", "spec: {", "spec: {runtimePatches: [{manager: m, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: x}]}}}}],"): `no replicated job "x"`,
		edit("reserved", "numNodes: 2", "env: [{name: PET_NODE_RANK}]"):                                                                            "PET_NODE_RANK",
		edit(strings.Repeat("j", 55), "numNodes: 2", ""):                                                                                           "metadata.name",
		edit("kind", "kind: TrainingRuntime", "kind: Other"):                                                                                       "spec.runtimeRef",
	} {
		f.Submit(manifest).Await(trainyard.Failed, "InvalidSpec", cause)
		_, messages, code := offline(strings.ReplaceAll(runtime+"\n---\n"+manifest, "\t", " "))
		assertContains(t, messages, cause)
		assertEqual(t, code, 2)
	}
	f.AwaitPods()
	f.awaitServices()
}

func TestMPIKeysAreGeneratedOnceAndWorkersAreDeletedAtTheEnd(t *testing.T) {
	f := setUp(t)
	f.installDefault("deepspeed-distributed")
	job := f.Submit(formatTrainJob(""))
	worker := f.runPods("j-node-0-0")["j-node-0-0"]
	launcher := f.runPods("j-node-0-0", "j-launcher-0-0")["j-launcher-0-0"]
	f.awaitJobs(job, "node[active:1 ready:1] launcher[active:1 ready:1]")

	var keys corev1.Secret
	f.Must(f.Get(t.Context(), client.ObjectKey{Name: "j-mpi-ssh-auth"}, &keys))
	signer, err := ssh.ParsePrivateKey(keys.Data["ssh-privatekey"])
	f.Must(err)
	assertEqual(t, ssh.MarshalAuthorizedKey(signer.PublicKey()), keys.Data["ssh-publickey"])
	hostfile := &corev1.ConfigMap{ObjectMeta: newObjectMeta("j-mpi-hostfile")}
	f.Must(f.Delete(t.Context(), hostfile))
	f.WaitUntil(func() error { return f.Get(t.Context(), client.ObjectKeyFromObject(hostfile), hostfile) })
	f.assertNoWrites(job)

	f.exitPod(launcher, 0)
	f.awaitJobs(job, "Complete=True/AllJobsCompleted node[] launcher[succeeded:1]")
	f.finishDeleting(worker)
}

func TestVolumeClaimsAreDeletedWithTheJobUnlessRetained(t *testing.T) {
	f := setUp(t)
	claim := func(name, retention string) string {
		return `{retentionPolicy: {whenDeleted: ` + retention + `}, templates: [{metadata: {name: ` + name + `},
			spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`
	}
	f.Submit(strings.Replace(formatTorchRuntime("volumeClaimPolicies: ["+claim("scratch", "Delete")+","+claim("kept", "Retain")+"],", ""),
		"image: first", "image: i, volumeMounts: [{name: scratch, mountPath: /a}, {name: kept, mountPath: /b}]", 1))
	job := f.Submit(formatTrainJob(""))
	assertEqual(t, len(f.AwaitPods(twoNodes...)["j-node-0-0"].Spec.Volumes), 2)
	job.Edit(`spec: {suspend: true}`)
	f.AwaitPods()
	job.Edit(`spec: {suspend: false}`)
	f.AwaitPods(twoNodes...)
	f.assertNoWrites(job)
	for name, owners := range map[string]int{"scratch-j": 1, "kept-j": 0} {
		var claim corev1.PersistentVolumeClaim
		f.Must(f.Get(t.Context(), client.ObjectKey{Name: name}, &claim))
		assertEqual(t, len(claim.OwnerReferences), owners)
		assertEqual(t, claim.DeletionTimestamp, nil)
	}
}

func TestSchedulerResourcesAndClaimsAreNotPruned(t *testing.T) {
	f := setUp(t)
	f.Submit(formatTorchRuntime("", ""))
	f.Submit(strings.Replace(formatTrainJob(`runtimePatches: [{manager: test, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node,
		template: {spec: {template: {spec: {schedulerName: custom, resourceClaims: [{name: link, resourceClaimName: shared}],
		containers: [{name: node, resources: {limits: {cpu: 0.5}, claims: [{name: link}]}}]}}}}}]}}}}],`),
		"numNodes: 2", "numNodes: 2, resourceClaimsPerNode: [{name: devices, resourceClaimTemplateName: gpus}]", 1))
	pod := f.AwaitPods(twoNodes...)["j-node-0-1"]
	assertEqual(t, pod.Spec.SchedulerName, "custom")
	assertEqual(t, pod.Spec.ResourceClaims, []corev1.PodResourceClaim{
		{Name: "link", ResourceClaimName: new("shared")}, {Name: "devices", ResourceClaimTemplateName: new("gpus")},
	})
	assertEqual(t, pod.Spec.Containers[0].Resources.Claims, []corev1.ResourceClaim{{Name: "link"}, {Name: "devices"}})
	assertEqual(t, pod.Spec.Containers[0].Resources.Limits.Cpu().String(), "500m")
}
