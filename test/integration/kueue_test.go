package integration

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/sagemakertest"
	"github.com/trainyard/trainyard/test/testenv"
)

// setUpKueue starts the real Kueue, with its webhooks, on a control plane of its own.
func setUpKueue(t *testing.T) awsFixture {
	kueue, source := os.Getenv("TRAINYARD_KUEUE"), os.Getenv("TRAINYARD_KUEUE_SOURCE")
	if kueue == "" || source == "" {
		t.Skip("TRAINYARD_KUEUE and TRAINYARD_KUEUE_SOURCE do not name Kueue's program and its module's folder")
	}
	t.Parallel()
	own, err := testenv.StartControlPlane()
	assertEqual(t, err, nil)
	t.Cleanup(func() { _ = own.Stop() })
	aws := sagemakertest.Start()
	t.Cleanup(aws.Close)
	f := awsFixture{setUpOn(t, own, aws.URL, "--sagemaker-poll-interval=300ms"), aws}

	f.Timeout = 30 * time.Second
	stub, err := os.ReadFile(filepath.Join(testenv.Root(), "deploy", "kueue-jobset-stub.yaml"))
	f.Must(err)
	f.Must(own.Create(t.Context(), f.Parse(string(stub))))
	_, err = envtest.InstallCRDs(own.Config, envtest.CRDInstallOptions{Paths: []string{filepath.Join(source, "config", "components", "crd", "bases")}})
	webhooks := &envtest.WebhookInstallOptions{Paths: []string{filepath.Join(source, "config", "components", "webhook", "manifests.yaml")}, LocalServingHost: "127.0.0.1"}
	f.Must(errors.Join(err, testenv.InstallCRDs(own.Config), webhooks.Install(own.Config)))
	t.Cleanup(func() { _ = webhooks.Cleanup() })

	// Kueue's own certificate for its metrics is not needed, but it must find one.
	settings := filepath.Join(t.TempDir(), "kueue.yaml")
	f.Must(os.WriteFile(settings, fmt.Appendf(nil, `---
{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, namespace: default,
  health: {healthProbeBindAddress: "0"}, metrics: {bindAddress: "0"}, leaderElection: {leaderElect: false}, internalCertManagement: {enable: false},
  webhook: {host: 127.0.0.1, port: %d, certDir: %q}, featureGates: {VisibilityOnDemand: false},
  integrations: {frameworks: [kubeflow.org/pytorchjob, trainer.kubeflow.org/trainjob]}}`, webhooks.LocalServingPort, webhooks.LocalServingCertDir), 0o600))
	process, err := testenv.StartProcess("unshare", nil, "--map-root-user", "--mount", "sh", "-ec",
		`mount -t tmpfs tmpfs /etc; mkdir -p /etc/kueue/metrics; ln -s "$0" /etc/kueue/metrics/certs; exec "$@"`,
		webhooks.LocalServingCertDir, kueue, "--kubeconfig="+own.Kubeconfig, "--config="+settings)
	f.Must(err)
	t.Cleanup(func() {
		process.Kill()
		if t.Failed() {
			log := process.Log()
			t.Log(log[max(0, len(log)-6000):])
		}
	})
	for _, object := range []string{
		`kind: ResourceFlavor, metadata: {name: f}, spec: {nodeLabels: {pool: gpu}}`,
		`kind: ClusterQueue, metadata: {name: q}, spec: {namespaceSelector: {}, preemption: {withinClusterQueue: LowerPriority},
			resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 3}]}]}]}`,
		`kind: LocalQueue, metadata: {name: q, namespace: ` + f.Name + `}, spec: {clusterQueue: q}`,
		`kind: WorkloadPriorityClass, metadata: {name: high}, value: 100`,
	} {
		f.WaitUntil(func() error {
			return own.Create(t.Context(), f.Parse(`{apiVersion: kueue.x-k8s.io/v1beta2, `+object+`}`))
		})
	}
	return f
}

func TestKueue(t *testing.T) {
	f := setUpKueue(t)
	f.Submit(formatTorchRuntime("", ""))
	queued := func(manifest, name, labels string) *testenv.Object {
		t.Helper()
		object := f.Parse(strings.NewReplacer(
			"metadata: {name: j", "metadata: {name: "+name+", labels: {kueue.x-k8s.io/queue-name: q"+labels+"}",
			"image: i", "image: i, resources: {requests: {cpu: 1}}", "numNodes: 2", "numNodes: 2, resourcesPerNode: {requests: {cpu: 1}}").Replace(manifest))
		f.WaitUntil(func() error { return f.Create(t.Context(), object.DeepCopy(), client.DryRunAll) })
		return f.SubmitObject(object)
	}
	kinds := []struct {
		manifest string
		pods     []string
	}{{formatPyTorchJob("Never", ""), []string{"-master-0", "-worker-0", "-worker-1"}}, {formatTrainJob(""), []string{"-node-0-0", "-node-0-1"}}}
	admitted := func(job *testenv.Object, suffixes []string) []*corev1.Pod {
		t.Helper()
		var names []string
		for _, suffix := range suffixes {
			names = append(names, job.GetName()+suffix)
		}
		pods := slices.Collect(maps.Values(f.runPods(names...)))
		assertEqual(t, pods[0].Spec.NodeSelector["pool"], "gpu")
		assertEqual(t, job.Await(trainyard.Running, "").Retries, 0)
		return pods
	}
	finish := func(job *testenv.Object, pods []*corev1.Pod) {
		t.Helper()
		for _, pod := range pods {
			f.exitPod(pod, 0)
		}
		job.Await(trainyard.Succeeded, "Completed")
		f.Must(f.DeleteAllOf(t.Context(), &corev1.Pod{}, client.MatchingLabels{trainyard.LabelJobUID: string(job.GetUID())}))
	}
	// Each kind is preempted by the other. There is quota for only one, so each admission also
	// shows that the job before it gave its quota back.
	for i, kind := range kinds {
		other := kinds[1-i]
		low := queued(kind.manifest, fmt.Sprint("low", i), "")
		pods := admitted(low, kind.pods)
		high := queued(other.manifest, fmt.Sprint("high", i), ", kueue.x-k8s.io/priority-class: high")
		low.Await(trainyard.Suspended, "Suspended")
		high.Await(trainyard.Suspended, "Suspended")
		f.finishDeleting(pods...)
		finish(high, admitted(high, other.pods))
		finish(low, admitted(low, kind.pods))
	}

	// A job that waits says why, and one that is suspended by hand stays so although there is quota.
	first := queued(kinds[0].manifest, "first", "")
	pods, second := admitted(first, kinds[0].pods), queued(kinds[1].manifest, "second", "")
	f.awaitCommand("in queue q waits: couldn't assign flavors", "status", "second")
	f.awaitCommand("on hold", "suspend", "second")
	f.awaitCommand("on hold", "suspend", "first")
	f.finishDeleting(pods...)
	time.Sleep(2 * settleDelay)
	f.AwaitPods()
	f.awaitCommand("is on hold; trainyard resume", "status", "first")
	f.awaitCommand("when Kueue admits it", "resume", "second")
	finish(second, admitted(second, kinds[1].pods))

	f.submitTemplate()
	remote := queued(formatSageMakerTrainJob(""), "remote", "")
	f.aws.Change(f.awaitAttempt(1).Name, sagemakertest.Complete)
	remote.Await(trainyard.Succeeded, "Completed")
}

// This test has its own control plane, since the Workload CRD would affect other tests.
func TestJobWaitsIfKueueDoesNotManageIt(t *testing.T) {
	t.Parallel()
	controlPlane, err := testenv.StartControlPlane()
	assertEqual(t, err, nil)
	t.Cleanup(func() { _ = controlPlane.Stop() })
	assertEqual(t, testenv.InstallCRDs(controlPlane.Config), nil)
	f := setUpOn(t, controlPlane, "")
	submitQueued := func(name, runPolicy string) *testenv.Object {
		t.Helper()
		return f.Submit(strings.Replace(formatPyTorchJob("Never", runPolicy), "{name: j}", "{name: "+name+", labels: {kueue.x-k8s.io/queue-name: team}}", 1))
	}
	started := submitQueued("j", "")
	f.runPods(threePods...)
	started.Await(trainyard.Running, "")

	f.Must(controlPlane.Create(t.Context(), f.Parse(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: workloads.kueue.x-k8s.io}, spec: {group: kueue.x-k8s.io, scope: Namespaced, names: {kind: Workload, plural: workloads},
		versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)))
	unmanaged := submitQueued("unmanaged", "")
	unmanaged.Await(trainyard.Pending, "NotManagedByKueue", "kubeflow.org/pytorchjob", "integrations.frameworks")
	f.awaitCommand("integrations.frameworks", "status", "unmanaged")
	unmanaged.Edit(`spec: {runPolicy: {backoffLimit: 0}}`)
	f.assertNoWrites(unmanaged)
	f.AwaitPods(threePods...)
	started.Await(trainyard.Running, "")

	// Kueue admits a job while no controller observes its suspension.
	f.operator.Kill()
	admitted := submitQueued("admitted", "suspend: true")
	resume := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"runPolicy":{"suspend":false}}}`))
	f.Must(f.Patch(t.Context(), admitted.Unstructured, resume, client.FieldOwner("kueue")))
	f.startOperator()
	admitted.Await(trainyard.Pending, "Starting")

	unmanaged.Edit(`metadata: {labels: {kueue.x-k8s.io/queue-name: null}}`)
	unmanaged.Await(trainyard.Pending, "Starting")
}
