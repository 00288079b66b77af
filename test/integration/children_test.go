package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kubeflowv1 "github.com/trainyard/trainyard/api/kubeflow/v1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

func formatTFJob(workers int) string {
	return fmt.Sprintf(`
apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {name: j}
spec:
  tfReplicaSpecs:
    Worker: {replicas: %d, template: {spec: {containers: [{name: tensorflow, image: i}]}}}`, workers)
}

func TestTakenServiceNameSelectsServicePerReplicaPermanently(t *testing.T) {
	f := setUp(t)
	foreign := f.Submit(`{apiVersion: v1, kind: Service, metadata: {name: j}, spec: {clusterIP: None}}`)
	version := foreign.GetResourceVersion()
	f.Submit(formatTFJob(2))
	worker := f.AwaitPods("j-worker-0", "j-worker-1")["j-worker-1"]
	f.awaitServices("j", "j-worker-0", "j-worker-1")
	assertEqual(t, foreign.Refresh().GetResourceVersion(), version)

	f.Must(f.Delete(t.Context(), foreign.Unstructured))
	f.restartOperator()
	f.Must(f.Delete(t.Context(), worker))
	worker = f.AwaitSuccessor(worker)
	assertContains(t, worker.Spec.Containers[0].Env, `"j-worker-0.`+f.Name+`.svc:2222"`)
	assertEqual(t, worker.Spec.Subdomain, "")
}

func TestFieldsThatTheClusterDropsAreNamedOnce(t *testing.T) {
	f := setUp(t)
	job := f.Submit(strings.Replace(formatTFJob(3), "containers: [{",
		"schedulingGroup: {podGroupName: g}, volumes: [], containers: [{hostCgroupNamespace: false, args: [], resources: {limits: {}}, ", 1))
	stored, expected := f.AwaitPods("j-worker-0", "j-worker-1", "j-worker-2")["j-worker-0"].Spec, map[string]int32{}
	if stored.SchedulingGroup == nil {
		expected["spec.schedulingGroup"] = 1
	}
	if stored.Containers[0].HostCgroupNamespace == nil {
		expected["container tensorflow: hostCgroupNamespace"] = 1
	}
	if len(expected) == 0 {
		t.Skip("this API server keeps both fields")
	}
	// Events are sent in order, so a later one shows that no other is on its way.
	job.Edit(`spec: {runPolicy: {suspend: true}}`)
	f.awaitEvent("TFJobSuspended", "")
	var events corev1.EventList
	f.Must(f.List(t.Context(), &events, client.MatchingFields{"reason": "NoEffect"}))
	named := map[string]int32{}
	for _, event := range events.Items {
		field, _, _ := strings.Cut(event.Message, " did not reach the pod")
		named[field] += event.Count
	}
	assertEqual(t, named, expected)
}

func TestServicePerReplicaOnRequest(t *testing.T) {
	f := setUp(t)
	f.Submit(addAnnotations(formatTFJob(2), `trainyard.dev/service-per-replica: "true"`))
	assertEqual(t, f.awaitServices("j-worker-0", "j-worker-1")["j-worker-1"].Spec.Selector[kubeflowv1.LabelReplicaIndex], "1")
}

func TestLongPeerListIsStoredOnce(t *testing.T) {
	f := setUp(t)
	f.Submit(formatTFJob(150)).Await(trainyard.Pending, "Starting")
	env := f.ListPods()["j-worker-149"].Spec.Containers[0].Env
	source := env[0].ValueFrom.ConfigMapKeyRef
	var peers corev1.ConfigMap
	f.Must(f.Get(t.Context(), client.ObjectKey{Name: source.Name}, &peers))
	var config struct {
		Cluster map[string][]string
		Task    struct{ Index int }
	}
	f.Must(json.Unmarshal([]byte(strings.ReplaceAll(env[1].Value, "$("+env[0].Name+")", peers.Data[source.Key])), &config))
	assertEqual(t, config.Cluster["worker"][config.Task.Index], "j-worker-149.j."+f.Name+".svc:2222")
}

func TestServerSideApply(t *testing.T) {
	f := setUp(t)
	job := f.Submit(strings.Replace(formatTFJob(2), "image: i", "image: i, ports: [{name: board, containerPort: 6006}]", 1))
	service := f.awaitServices("j", "j-worker-0")["j"]
	selector := maps.Clone(service.Spec.Selector)
	await := func(check func() bool) {
		t.Helper()
		f.WaitUntil(func() error {
			*service = corev1.Service{}
			if err := f.Get(t.Context(), client.ObjectKey{Name: "j"}, service); err != nil || !check() {
				return fmt.Errorf("the Service is %+v: %w", service, err)
			}
			return nil
		})
	}

	f.Must(f.Patch(t.Context(), service, client.RawPatch(types.MergePatchType,
		[]byte(`{"metadata":{"labels":{"theirs":"x"},"annotations":{"theirs":"y"}},"spec":{"publishNotReadyAddresses":false}}`))))
	await(func() bool {
		return service.Spec.PublishNotReadyAddresses && maps.Equal(service.Spec.Selector, selector)
	})

	job.Edit(`spec: {tfReplicaSpecs: {Worker: {template: {spec: {containers: [{name: tensorflow, image: i}]}}}}}`)
	await(func() bool { return len(service.Spec.Ports) == 1 })
	assertEqual(t, service.Labels["theirs"]+service.Annotations["theirs"], "xy")
	f.Must(f.Patch(t.Context(), service, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"replace","path":"/spec/ports/0/port","value":1}]`))))
	await(func() bool { return len(service.Spec.Ports) == 1 && service.Spec.Ports[0].Port == 2222 })
	f.assertNoWrites(job)

	uid := service.UID
	f.Must(f.Delete(t.Context(), service))
	await(func() bool { return service.UID != uid })
}

func TestElasticJobScalesAndKeepsItsOverrides(t *testing.T) {
	f := setUp(t)
	job := f.Submit(`
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: j}
spec:
  elasticPolicy:
    minReplicas: 1
    maxReplicas: 3
    metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template:
        metadata:
          annotations: {trainyard.dev/replica-overrides: "{0: {labels: {id: first}}, 2: {labels: {id: third}}}"}
        spec: {containers: [{name: pytorch, image: i}]}`)
	first := f.runPods("j-worker-0", "j-worker-1")["j-worker-0"]
	job.Await(trainyard.Running, "")
	f.awaitEvent("NoEffect", `entry "2" matches none`)
	autoscaler := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: newObjectMeta("j")}
	f.WaitUntil(func() error { return f.Get(t.Context(), client.ObjectKey{Name: "j"}, autoscaler) })
	assertEqual(t, autoscaler.Spec.MaxReplicas, 3)
	f.assertNoWrites(job)

	scale := f.Parse(`{apiVersion: autoscaling/v1, kind: Scale}`)
	f.Must(f.plane.SubResource("scale").Patch(t.Context(), job.Unstructured, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":3}}`)),
		client.WithSubResourceBody(scale)))
	assertContains(t, scale.Object["status"], "replicas:2 selector:training.kubeflow.org/job-name=j,")
	pods := f.runPods("j-worker-0", "j-worker-1", "j-worker-2")
	assertEqual(t, pods["j-worker-0"].UID, first.UID)
	assertEqual(t, pods["j-worker-2"].Labels["id"], "third")

	job.Edit(`spec: {pytorchReplicaSpecs: {Worker: {replicas: 1}}, elasticPolicy: {metrics: [{type: Resource}]}}`)
	job.Await(trainyard.Running, "Refused", "HorizontalPodAutoscaler")
	f.finishDeleting(pods["j-worker-1"], pods["j-worker-2"])
	f.exitPod(first, 1)
	first = f.AwaitSuccessor(first)
	assertEqual(t, first.Labels["id"], "first")

	f.exitPod(first, 0)
	assertEqual(t, job.Await(trainyard.Succeeded, "Completed").Restarts, 1)
	f.awaitGone(autoscaler)
}
