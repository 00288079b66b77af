//go:build e2e

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kubeflowv1 "github.com/trainyard/trainyard/api/kubeflow/v1"
	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

func (f fixture) runCommand(program string, args ...string) {
	f.T.Helper()
	command := exec.CommandContext(f.T.Context(), program, args...)
	command.Dir = testenv.Root()
	output, err := command.CombinedOutput()
	if err != nil {
		f.T.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
}

const sleepJobTemplate = `{apiVersion: kubeflow.org/v1, kind: TFJob, metadata: {name: NAME}, spec: {tfReplicaSpecs: {Worker: {replicas: COUNT,
	template: {spec: {terminationGracePeriodSeconds: 1, nodeSelector: {SELECTOR}, containers: [{name: tensorflow, image: IMAGE, command: [sleep, "SECONDS"]}]}}}}}}`

func formatSleepJob(name, count, seconds, selector string) string {
	return strings.NewReplacer("NAME", name, "COUNT", count, "SECONDS", seconds, "SELECTOR", selector).Replace(sleepJobTemplate)
}

// TestInstall needs a cluster without our CRDs, and removes them after each half.
func TestInstall(t *testing.T) {
	controllerImage := os.Getenv("TRAINYARD_IMAGE")
	if controllerImage == "" {
		t.Skip("TRAINYARD_IMAGE does not name an image that the cluster has; make test-install sets it")
	}
	c, err := testenv.NewClient(config)
	if err != nil {
		t.Fatal(err)
	}
	for _, order := range []string{"controller first, for one namespace", "CRDs first, for all"} {
		t.Run(order, func(t *testing.T) {
			f, system := newFixture(t), testenv.NewNamespace(t, c)
			f.runCommand("kubectl", "label", "namespace", system.Name, "pod-security.kubernetes.io/enforce=restricted")
			controller := []string{"upgrade", "--install", "trainyard", "charts/trainyard", "-n", system.Name, "--wait", "--timeout=2m", "--set", "image=" + controllerImage,
				"--set-json", `env=[{"name":"AWS_EC2_METADATA_DISABLED","value":"true"},{"name":"AWS_ENDPOINT_URL","value":"http://127.0.0.1:1"},` +
					`{"name":"AWS_ACCESS_KEY_ID","value":"dummy"},{"name":"AWS_SECRET_ACCESS_KEY","value":"dummy"}]`}
			crds := []string{"upgrade", "--install", "trainyard-crds", "charts/trainyard-crds", "-n", system.Name, "--take-ownership"}
			steps := [][]string{crds, controller}
			if strings.HasPrefix(order, "controller") {
				controller = append(controller, "--set", "namespaces={"+f.Name+"}")
				steps = [][]string{controller, crds}
			}
			for _, step := range steps {
				f.runCommand("helm", step...)
			}
			f.WaitUntil(func() error {
				// Each CRD reaches discovery at its own time.
				return errors.Join(c.Get(t.Context(), client.ObjectKey{Name: "torch-distributed"}, &trainerv1.ClusterTrainingRuntime{}),
					f.List(t.Context(), &kubeflowv1.TFJobList{}), f.List(t.Context(), &trainerv1.TrainJobList{}))
			})
			f.submit(formatSleepJob("short", "2", "0", "")).Await(trainyard.Succeeded, "Completed")
			f.submit(`{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: train},
				spec: {runtimeRef: {name: torch-distributed}, trainer: {numNodes: 2, image: IMAGE, command: ["true"]}}}`).Await(trainyard.Succeeded, "Completed")
			if strings.HasPrefix(order, "CRDs") {
				f.restartController(system, controller)
				f.checkUserRoles()
			}

			f.runCommand("helm", "uninstall", "trainyard", "trainyard-crds", "-n", system.Name, "--wait")
			f.runCommand("kubectl", "get", "tfjob", "short", "-n", f.Name)
			f.runCommand("kubectl", "delete", "-k", "charts/trainyard-crds/definitions")
		})
	}
}

func (f fixture) restartController(system *testenv.Namespace, install []string) {
	long := f.submit(formatSleepJob("long", "2", "3600", ""))
	long.Await(trainyard.Running, "")
	before := f.ListPods()["long-worker-1"].UID
	f.runCommand("helm", append(install, "--set", "podAnnotations.upgraded=yes")...)
	f.runCommand("helm", "uninstall", "trainyard", "-n", system.Name, "--wait")
	f.runCommand("helm", install...)

	// No node matches the selector, so the pods are created and never run.
	wide := f.submit(formatSleepJob("wide", "600", "1", "pool: none"))
	f.WaitUntil(func() error { return f.Get(f.T.Context(), client.ObjectKey{Name: "wide-worker-0"}, &corev1.Pod{}) })
	var lease coordinationv1.Lease
	f.Must(system.Get(f.T.Context(), client.ObjectKey{Name: "trainyard"}, &lease))
	leader, _, _ := strings.Cut(*lease.Spec.HolderIdentity, "_")
	f.Must(system.Delete(f.T.Context(), system.ListPods()[leader], client.GracePeriodSeconds(0)))
	run := wide.AwaitRun(func(run trainyard.Run) bool { return len(run.Roles) > 0 && run.Roles[0].Created == "0-599" })
	if run.PodGeneration != 0 || long.Await(trainyard.Running, "").PodGeneration != 0 || f.ListPods()["long-worker-1"].UID != before {
		f.T.Errorf("pods were replaced: %+v", run)
	}
	f.Must(f.DeleteAllOf(f.T.Context(), &kubeflowv1.TFJob{}, client.MatchingFields{"metadata.name": "wide"}))
}

func (f fixture) checkUserRoles() {
	f.runCommand("kubectl", "create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor", "-n", f.Name)
	for request, allowed := range map[string]bool{
		"create tfjobs": true, "create trainjobs": true, "list trainingjobs": true, "patch trainjobs --subresource=status": false,
		"create trainingjobs": false, "create trainingjobtemplates": false, "create adoptedresources": false, "create trainingruntimes": false,
	} {
		if err := exec.Command("kubectl", append([]string{"auth", "can-i", "--as=editor", "-n", f.Name}, strings.Fields(request)...)...).Run(); (err == nil) != allowed {
			f.T.Errorf("can-i %s as an editor is %t, expected %t", request, err == nil, allowed)
		}
	}
}
