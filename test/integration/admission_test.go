package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

func (f *fixture) createPodQuota(podCount int) *testenv.Object {
	f.T.Helper()
	quota := f.Submit(fmt.Sprintf(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: "%d"}}}`, podCount))
	f.WaitUntil(func() error {
		if _, found, _ := unstructured.NestedMap(quota.Refresh().Object, "status", "used"); !found {
			return fmt.Errorf("the quota is not in force")
		}
		return nil
	})
	return quota
}

// denyPods has an admission policy deny the namespace's new pods, until the returned function is called.
func (f *fixture) denyPods() (allowPods func()) {
	f.T.Helper()
	binding := f.Parse(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: ` + f.Name + `},
		spec: {policyName: ` + f.Name + `, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ` + f.Name + `}}}}}`)
	f.Must(f.plane.Create(f.T.Context(), f.Parse(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: `+f.Name+`},
		spec: {matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
		validations: [{expression: "false", message: over budget}]}}`)))
	f.Must(f.plane.Create(f.T.Context(), binding))
	f.WaitUntil(func() error {
		pod := &corev1.Pod{Name: "probe", Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i"}}}}
		if err := f.Create(f.T.Context(), pod, client.DryRunAll); err == nil {
			return fmt.Errorf("the policy is not in force")
		}
		return nil
	})
	return func() { f.Must(f.plane.Delete(f.T.Context(), binding)) }
}

func TestAdmissionDenialIsAWait(t *testing.T) {
	f := setUp(t)
	allowPods := f.denyPods()
	job := f.Submit(formatPyTorchJob("OnFailure", ""))
	job.Await(trainyard.Pending, "AdmissionDenied", "over budget")
	allowPods()
	pods := f.runPods(threePods...)
	job.Await(trainyard.Running, "")

	job.Edit(`spec: {pytorchReplicaSpecs: {Worker: {template: {spec: {containers: [{name: pytorch, image: i, volumeMounts: [{name: missing, mountPath: /m}]}]}}}}}`)
	f.exitPod(pods["j-worker-0"], 1)
	job.Await(trainyard.Restarting, "Refused", `Not found: "missing"`)
	job.Edit(`spec: {pytorchReplicaSpecs: {Worker: {template: {spec: {containers: [{name: pytorch, image: i}]}}}}}`)
	assertEqual(t, f.runPods(threePods...)["j-master-0"].UID, pods["j-master-0"].UID)
	job.Await(trainyard.Running, "")
}

func TestJobsThatFitAQuotaOneAtATimeRunOldestFirst(t *testing.T) {
	f := setUp(t)
	f.createPodQuota(5)
	names := []string{"c", "b", "a"}
	var jobs []*testenv.Object
	for i, name := range names {
		jobs = append(jobs, f.Submit(strings.Replace(formatTFJob(3), "name: j}", "name: "+name+"}", 1)))
		if i == 0 {
			f.AwaitPods("c-worker-0", "c-worker-1", "c-worker-2")
		} else {
			jobs[i].Await(trainyard.Pending, "QuotaExceeded", "needs pods=3 at once")
		}
		// Creation times have whole seconds.
		time.Sleep(time.Second)
	}
	for i, name := range names {
		for _, pod := range f.runPods(name+"-worker-0", name+"-worker-1", name+"-worker-2") {
			f.exitPod(pod, 0)
		}
		assertEqual(t, jobs[i].Await(trainyard.Succeeded, "Completed").Restarts, 0)
		f.Must(f.DeleteAllOf(t.Context(), &corev1.Pod{}, client.MatchingLabels{trainyard.LabelJobUID: string(jobs[i].GetUID())}))
	}
}
