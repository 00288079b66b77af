package integration

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

// openCRD installs a CRD that stands in for another project's, and accepts anything.
func openCRD(t *testing.T, group, version, kind string) {
	plural := strings.ToLower(kind) + "s"
	n := testenv.NewNamespace(t, plane)
	n.Must(client.IgnoreAlreadyExists(plane.Create(t.Context(), n.Parse(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: %[1]s.%[2]s}, spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]s},
		versions: [{name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		plural, group, kind, version)))))
	n.WaitUntil(func() error {
		return n.Create(t.Context(), n.Parse(`{apiVersion: `+group+`/`+version+`, kind: `+kind+`, metadata: {name: probe}}`), client.DryRunAll)
	})
}

func newOwnerReferences(job *testenv.Object) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true, blockOwnerDeletion: true}]",
		job.GetAPIVersion(), job.GetKind(), job.GetName(), job.GetUID())
}

func (f *fixture) writeStatusAsUpstream(job *testenv.Object, status string) {
	job.Object["status"] = f.Parse(`{kind: X, status: {` + status + `}}`).Object["status"]
	f.Must(f.Status().Update(f.T.Context(), job.Unstructured, client.FieldOwner("manager")))
}

func TestRunningV1JobIsTakenOverInPlace(t *testing.T) {
	f := setUp(t)
	f.operator.Kill()
	job := f.Submit(formatTFJob(2) + "\n  runPolicy: {schedulingPolicy: {minAvailable: 2}}")
	for index := range 2 {
		labels := fmt.Sprintf(`{training.kubeflow.org/job-name: j, training.kubeflow.org/operator-name: tfjob-controller,
			training.kubeflow.org/replica-type: worker, training.kubeflow.org/replica-index: "%d"}`, index)
		metadata := fmt.Sprintf("metadata: {name: j-worker-%d, labels: %s, %s}", index, labels, newOwnerReferences(job))
		if index == 0 {
			f.Submit(`{apiVersion: v1, kind: Pod, ` + strings.Replace(metadata, "labels: {", "labels: {training.kubeflow.org/job-role: master, ", 1) +
				`, spec: {restartPolicy: Never, containers: [{name: tensorflow, image: i}]}}`)
		} else {
			f.Submit(`{apiVersion: v1, kind: Pod, ` + metadata + `, spec: {restartPolicy: Never, containers: [{name: tensorflow, image: i}]}}`)
		}
		f.Submit(`{apiVersion: v1, kind: Service, ` + metadata + `, spec: {clusterIP: None, selector: ` + labels + `, ports: [{name: tfjob-port, port: 2222}]}}`)
	}
	before := f.runPods("j-worker-0", "j-worker-1")
	f.writeStatusAsUpstream(job, `startTime: "2026-01-01T00:00:00Z", replicaStatuses: {Worker: {active: 2}},
		conditions: [{type: Created, status: "True", reason: TFJobCreated}, {type: Running, status: "True", reason: TFJobRunning}]`)

	f.startOperator()
	assertEqual(t, job.Await(trainyard.Running, "").StartTime.UTC().Year(), 2026)
	f.assertNoWrites(job)
	pods := f.ListPods()
	for name, service := range f.awaitServices("j-worker-0", "j-worker-1") {
		assertEqual(t, pods[name].UID, before[name].UID)
		assertEqual(t, labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pods[name].Labels)), true)
		assertEqual(t, service.Spec.Selector[trainyard.LabelJobUID], "")
	}
	f.Must(f.Delete(t.Context(), pods["j-worker-1"], client.GracePeriodSeconds(0)))
	assertContains(t, f.AwaitSuccessor(pods["j-worker-1"]).Spec.Containers[0].Env, `"j-worker-0.`+f.Name+`.svc:2222"`)
	for _, pod := range f.runPods("j-worker-0", "j-worker-1") {
		f.exitPod(pod, 0)
	}
	job.Await(trainyard.Succeeded, "Completed")
}

func TestTrainJobThatOwnsAJobSetOnlyMirrorsIt(t *testing.T) {
	f := setUp(t)
	openCRD(t, "jobset.x-k8s.io", "v1alpha2", "JobSet")
	f.operator.Kill()
	f.Submit(formatTorchRuntime("", ""))
	const counts = "[{name: node, active: 1, ready: 1, succeeded: 0, failed: 0, suspended: 0}]"
	condition := func(kind, status, reason string) string {
		return fmt.Sprintf(`conditions: [{type: %s, status: "%s", reason: %s, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}]`, kind, status, reason)
	}
	upstream := func(name, fields, jobConditions, jobSetStatus string) (job, jobSet *testenv.Object) {
		job = f.Submit(strings.Replace(formatTrainJob(fields), "name: j}", "name: "+name+"}", 1))
		f.writeStatusAsUpstream(job, "jobsStatus: "+counts+", "+jobConditions)
		return job, f.Submit(`{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: ` + name + `, ` + newOwnerReferences(job) + `}, status: {` + jobSetStatus + `}}`)
	}
	running, jobSet := upstream("running", "", condition("Suspended", "False", "Resumed"), "replicatedJobsStatus: "+counts)
	lost, lostSet := upstream("lost", "", "", "replicatedJobsStatus: "+counts)
	queued, queuedSet := upstream("j", "suspend: true,", condition("Suspended", "True", "Suspended"), condition("Suspended", "True", "SuspendedJobs"))
	unreported := f.Submit(strings.Replace(formatTrainJob(""), "name: j}", "name: unreported}", 1))
	f.Submit(`{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: unreported, ` + newOwnerReferences(unreported) + `}}`)
	f.startOperator()

	unreported.Await(trainyard.Running, "RunsAsJobSet")
	f.awaitJobs(running, "node[active:1 ready:1]")
	lost.Await(trainyard.Running, "RunsAsJobSet")
	queued.Await(trainyard.Suspended, "RunsAsJobSet", "delete that")
	f.assertNoWrites(running)
	jobSet.Edit(`status: {replicatedJobsStatus: [{name: node, succeeded: 1}], ` + condition("Completed", "True", "AllJobsCompleted") + `}`)
	f.awaitJobs(running, "Complete=True/AllJobsCompleted node[succeeded:1]")
	f.Must(f.Delete(t.Context(), jobSet.Unstructured))
	f.Must(f.Delete(t.Context(), lostSet.Unstructured))
	lost.Await(trainyard.Failed, "JobSetDeleted")
	f.AwaitPods()

	f.Must(f.Delete(t.Context(), queuedSet.Unstructured))
	queued.Await(trainyard.Suspended, "Suspended")
	queued.Edit(`spec: {suspend: false}`)
	f.runPods(twoNodes...)
	f.awaitJobs(queued, "node[active:1 ready:1]")
}
