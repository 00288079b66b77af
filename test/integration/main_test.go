// Package integration tests the real controller against a real API server. The tests play the kubelet.
package integration

import (
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kubeflowv1 "github.com/trainyard/trainyard/api/kubeflow/v1"
	"github.com/trainyard/trainyard/test/testenv"
)

var (
	program string
	plane   *testenv.ControlPlane
)

func TestMain(m *testing.M) {
	if err := withControlPlane(m); err != nil {
		log.Fatal(err)
	}
}

func withControlPlane(m *testing.M) (err error) {
	// Tests mostly wait, so more of them than there are cores can run together.
	os.Args = slices.Insert(os.Args, 1, "-test.parallel=8")
	dir, err := os.MkdirTemp("", "trainyard-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if program, err = testenv.Build(dir); err != nil {
		return err
	}
	if plane, err = testenv.StartControlPlane(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()
	if err := errors.Join(testenv.InstallCRDs(plane.Config), plane.StartControllers("garbagecollector", "resourcequota")); err != nil {
		return err
	}
	m.Run()
	return nil
}

// fixture is a namespace with a controller of its own, so that a test can restart it and count its writes.
type fixture struct {
	*testenv.Namespace
	plane *testenv.ControlPlane
	flags []string
	// kubeconfig and awsEndpoint are what the controller is started with.
	kubeconfig, awsEndpoint string
	operator                *testenv.Operator
}

func setUp(t *testing.T) *fixture {
	t.Parallel()
	return setUpOn(t, plane, "")
}

func setUpOn(t *testing.T, plane *testenv.ControlPlane, awsEndpoint string, flags ...string) *fixture {
	f := &fixture{Namespace: testenv.NewNamespace(t, plane), plane: plane, flags: flags, kubeconfig: plane.Kubeconfig, awsEndpoint: awsEndpoint}
	f.checkStatuses()
	f.startOperator()
	t.Cleanup(func() {
		f.operator.Kill()
		if t.Failed() {
			t.Log(f.operator.Log())
		}
	})
	return f
}

func (f *fixture) startOperator() {
	var err error
	f.operator, err = testenv.StartOperator(program, f.kubeconfig, f.awsEndpoint, append([]string{"--namespace=" + f.Name}, f.flags...)...)
	f.Must(err)
}

func (f *fixture) restartOperator() {
	f.operator.Kill()
	f.startOperator()
}

func (f *fixture) countWrites() int {
	writes, err := f.operator.CountWrites()
	f.Must(err)
	return writes
}

const (
	// settleDelay is longer than any delay between an event and the controller's response to it.
	settleDelay = 1500 * time.Millisecond
	// countWriteDelay is how much longer the first two status writes that only change a count can be postponed.
	countWriteDelay = 4 * time.Second
)

// assertNoWrites waits for postponed writes. It then checks that the controller reconciles the job without
// a write after an irrelevant edit, and again after its own restart.
func (f *fixture) assertNoWrites(job *testenv.Object) {
	f.T.Helper()
	time.Sleep(countWriteDelay + settleDelay)
	writeCount, reconcileCount := f.countWrites(), f.countReconciles()
	job.Edit(fmt.Sprintf(`metadata: {labels: {edited-at: "%d"}}`, time.Now().UnixNano()))
	f.awaitReconcile(reconcileCount)
	assertEqual(f.T, f.countWrites(), writeCount)
	f.restartOperator()
	f.awaitReconcile(0)
	assertEqual(f.T, f.countWrites(), 0)
}

func (f *fixture) countReconciles() int {
	count, err := f.operator.CountReconciles()
	f.Must(err)
	return count
}

// awaitReconcile waits until the number of reconciles exceeds previousCount, and then for any write that one has postponed.
func (f *fixture) awaitReconcile(previousCount int) {
	f.T.Helper()
	f.WaitUntil(func() error {
		if f.countReconciles() <= previousCount {
			return errors.New("the controller has not reconciled the job")
		}
		return nil
	})
	time.Sleep(time.Second + settleDelay)
}

// formatPyTorchJob is a manifest with a master and two workers.
func formatPyTorchJob(restartPolicy, runPolicy string) string {
	return fmt.Sprintf(`
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: j}
spec:
  runPolicy: {%s}
  pytorchReplicaSpecs:
    Master: {replicas: 1, restartPolicy: %[2]s, template: {spec: {containers: [{name: pytorch, image: i}]}}}
    Worker: {replicas: 2, restartPolicy: %[2]s, template: {spec: {containers: [{name: pytorch, image: i}]}}}`, runPolicy, restartPolicy)
}

func addAnnotations(manifest, annotations string) string {
	return strings.Replace(manifest, "metadata: {name: j}", "metadata: {name: j, annotations: {"+annotations+"}}", 1)
}

var threePods = []string{"j-master-0", "j-worker-0", "j-worker-1"}

func (f *fixture) setStatus(pod *corev1.Pod, status corev1.PodStatus) {
	f.T.Helper()
	f.Must(testenv.SetStatus(f.T.Context(), f, client.ObjectKeyFromObject(pod), status))
}

// runPods waits for exactly these pods, and has them run on a node, so that deleting one takes a kubelet.
func (f *fixture) runPods(names ...string) map[string]*corev1.Pod {
	f.T.Helper()
	pods := f.AwaitPods(names...)
	for _, pod := range pods {
		if pod.Spec.NodeName == "" {
			f.startPod(pod)
		}
	}
	return pods
}

func (f *fixture) startPod(pod *corev1.Pod) {
	f.T.Helper()
	f.Must(f.plane.SubResource("binding").Create(f.T.Context(), pod, &corev1.Binding{Target: corev1.ObjectReference{Name: "node-1"}}))
	f.setStatus(pod, testenv.NewRunningStatus(pod.Spec.Containers[0].Name))
}

func (f *fixture) exitPod(pod *corev1.Pod, code int32) {
	f.T.Helper()
	f.setStatus(pod, testenv.NewExitedStatus(pod.Spec.Containers[0].Name, code))
}

// finishDeleting waits until each pod's deletion has been requested, and completes it.
func (f *fixture) finishDeleting(pods ...*corev1.Pod) {
	f.T.Helper()
	for _, pod := range pods {
		f.WaitUntil(func() error {
			if live := f.ListPods()[pod.Name]; live != nil && live.UID == pod.UID && live.DeletionTimestamp == nil {
				return fmt.Errorf("pod %s is not being deleted", pod.Name)
			}
			return nil
		})
		_ = f.Delete(f.T.Context(), pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID}) // It may be gone already.
	}
}

func (f *fixture) awaitServices(names ...string) map[string]*corev1.Service {
	f.T.Helper()
	services := map[string]*corev1.Service{}
	f.WaitUntil(func() error {
		var list corev1.ServiceList
		f.Must(f.List(f.T.Context(), &list))
		var actual []string
		for i, service := range list.Items {
			actual, services[service.Name] = append(actual, service.Name), &list.Items[i]
		}
		if !slices.Equal(actual, names) {
			return fmt.Errorf("the Services are %v, expected %v", actual, names)
		}
		return nil
	})
	return services
}

func (f *fixture) awaitEvent(reason, part string) {
	f.T.Helper()
	f.WaitUntil(func() error {
		var events corev1.EventList
		f.Must(f.List(f.T.Context(), &events))
		if !slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			return e.Reason == reason && strings.Contains(e.Message, part) && !e.FirstTimestamp.IsZero()
		}) {
			return fmt.Errorf("no %s Event says %q", reason, part)
		}
		return nil
	})
}

func (f *fixture) awaitGone(object client.Object) {
	f.T.Helper()
	f.WaitUntil(func() error {
		if err := f.Get(f.T.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("%s still exists", object.GetName())
	})
}

func newObjectMeta(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func getV1Status(job *testenv.Object) (status kubeflowv1.JobStatus) {
	job.DecodeStatus(&status)
	return status
}

func formatConditions(job *testenv.Object) string {
	var list []string
	for _, condition := range getV1Status(job).Conditions {
		list = append(list, fmt.Sprintf("%s=%s/%s", condition.Type, condition.Status, strings.TrimPrefix(condition.Reason, job.GetKind())))
	}
	return strings.Join(list, " ")
}

func formatWorkerCounts(job *testenv.Object) string {
	status := getV1Status(job).ReplicaStatuses[kubeflowv1.Worker]
	return fmt.Sprintf("active=%d succeeded=%d failed=%d", status.Active, status.Succeeded, status.Failed)
}

func assertEqual[T any](t *testing.T, actual, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Fatalf("(-expected +actual)\n%s", diff)
	}
}

func assertContains(t *testing.T, actual any, part string) {
	t.Helper()
	if text := fmt.Sprint(actual); !strings.Contains(text, part) {
		t.Fatalf("got %s, expected it to hold %q", text, part)
	}
}
