package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// claimJobService sends what kubectl apply does for a Service named j that exists already.
func (f *fixture) claimJobService() {
	f.T.Helper()
	const spec = `{"selector":{"role":"board"},"ports":[{"name":"board","port":6006}]}`
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}},"spec":%s}`, corev1.LastAppliedConfigAnnotation, `{"spec":`+spec+`}`, spec)
	f.Must(f.Patch(f.T.Context(), &corev1.Service{Name: "j"}, client.RawPatch(types.StrategicMergePatchType, patch), client.FieldOwner("kubectl-client-side-apply")))
}

func (f *fixture) awaitReleasedService() {
	f.T.Helper()
	f.WaitUntil(func() error {
		service := &corev1.Service{}
		f.Must(f.Get(f.T.Context(), client.ObjectKey{Name: "j"}, service))
		actual := fmt.Sprint(service.Spec.Selector, len(service.Spec.Ports), service.Spec.Ports[0].Port, len(service.OwnerReferences), len(service.Labels))
		if expected := "map[role:board] 1 6006 0 0"; actual != expected {
			return fmt.Errorf("the Service has %s, expected %s", actual, expected)
		}
		return nil
	})
}

func TestClaimedJobServiceIsReleased(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("Never", ""))
	pods := f.runPods(threePods...)
	job.Await(trainyard.Running, "")
	f.claimJobService()
	f.awaitReleasedService()
	f.awaitServices("j", "j-master-0", "j-worker-0", "j-worker-1")
	f.awaitEvent("ServiceReleased", "Service j")
	f.assertNoWrites(job)
	assertEqual(t, job.Await(trainyard.Running, "").ServicePerReplica, true)
	assertEqual(t, f.ListPods()["j-master-0"].DeletionTimestamp == nil && f.ListPods()["j-master-0"].UID == pods["j-master-0"].UID, true)
}

func TestClaimedJobServiceRestartsPodsThatUseQualifiedNames(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatTFJob(2))
	old := f.AwaitPods("j-worker-0", "j-worker-1")["j-worker-0"]
	f.claimJobService()
	f.awaitReleasedService()
	assertContains(t, f.AwaitSuccessor(old).Spec.Containers[0].Env, `"j-worker-1.`+f.Name+`.svc:2222"`)
	assertEqual(t, job.Await(trainyard.Pending, "Starting").Retries, 0)
}

func TestKubectlGetsTimeToCreateAServiceOfTheJobsName(t *testing.T) {
	f := setUp(t)
	// The controller treats a job as new only if it was created in a later second than the controller's start.
	f.Submit(formatTFJob(0)).Await(trainyard.Pending, "NoReplicas")
	time.Sleep(time.Second)
	job := f.Parse(strings.Replace(formatTFJob(2), "name: j}", "name: board}", 1))
	f.Must(f.Create(t.Context(), job, client.FieldOwner("kubectl-create")))
	time.Sleep(50 * time.Millisecond)
	f.Submit(`{apiVersion: v1, kind: Service, metadata: {name: board}, spec: {ports: [{port: 6006}]}}`)
	assertEqual(t, f.WrapObject(job).Await(trainyard.Pending, "Starting").ServicePerReplica, true)
}
