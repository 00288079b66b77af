package integration

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/charts"
	"github.com/trainyard/trainyard/test/testenv"
)

func TestCRDsFitAClientSideApply(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Root(), "charts", "trainyard-crds", "definitions", "*_*.yaml"))
	assertEqual(t, len(paths) > 0, true)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		var content json.RawMessage
		if err := errors.Join(err, yaml.Unmarshal(text, &content)); err != nil || len(content) > apivalidation.TotalAnnotationSizeLimitB {
			t.Errorf("%s takes %d bytes: %v", path, len(content), err)
		}
	}
}

func TestKindIsServedOnlyWhileItsCRDIsOurs(t *testing.T) {
	t.Parallel()
	bare, err := testenv.StartControlPlane()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = bare.Stop() })
	f := setUpOn(t, bare, "")
	awaitLog := func(part string) {
		t.Helper()
		f.WaitUntil(func() error {
			if !strings.Contains(f.operator.Log(), part) {
				return errors.New("the log does not say " + part)
			}
			return nil
		})
	}
	submit := func(manifest string) *testenv.Object {
		t.Helper()
		f.WaitUntil(func() error { return f.Create(t.Context(), f.Parse(manifest), client.DryRunAll) })
		return f.Submit(manifest)
	}

	crd, err := charts.CRD(schema.GroupResource{Group: "kubeflow.org", Resource: "tfjobs"})
	f.Must(err)
	foreign := crd.DeepCopy()
	delete(foreign.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["status"].Properties, "run")
	f.Must(bare.Create(t.Context(), foreign))
	awaitLog("another operator's")
	job := submit(formatTFJob(1))
	time.Sleep(settleDelay)
	assertEqual(t, []int{f.countReconciles(), f.countWrites()}, []int{0, 0})

	f.Must(testenv.InstallCRDs(bare.Config))
	job.Await(trainyard.Pending, "Starting")

	f.Must(bare.Delete(t.Context(), &apiextensionsv1.CustomResourceDefinition{ObjectMeta: newObjectMeta(crd.Name)}))
	awaitLog("until its CRD is installed")
	submit(strings.Replace(formatPyTorchJob("Never", ""), "name: j}", "name: k}", 1)).Await(trainyard.Pending, "Starting")

	f.awaitGone(&apiextensionsv1.CustomResourceDefinition{ObjectMeta: newObjectMeta(crd.Name)})
	f.Must(bare.Create(t.Context(), crd))
	submit(strings.Replace(formatTFJob(1), "name: j}", "name: l}", 1)).Await(trainyard.Pending, "Starting")
}

// offline returns what trainyard plan says about a manifest, and its exit code.
func offline(manifest string) (stdout, stderr string, code int) {
	var out, messages strings.Builder
	command := exec.Command(program, "plan", "-")
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(manifest), &out, &messages
	_ = command.Run()
	return out.String(), messages.String(), command.ProcessState.ExitCode()
}

func TestPlanAndAPIServerRejectTheSameManifests(t *testing.T) {
	t.Parallel()
	n := testenv.NewNamespace(t, plane)
	valid := formatPyTorchJob("Never", "")
	edit := func(old, replacement string) string { return strings.Replace(valid, old, replacement, 1) }
	for manifest, cause := range map[string]string{
		edit("replicas: 2", "replica: 2"):                              "spec.pytorchReplicaSpecs.Worker.replica",
		edit("image: i", "image: i, comand: [x]"):                      "containers[0].comand",
		edit("replicas: 2", "replicas: two"):                           "must be of type integer",
		edit("replicas: 2", "replicas: 10001"):                         "less than or equal to 10000",
		edit("replicas: 1", "replicas: 2"):                             "Master.replicas must be 1",
		edit("Worker:", "Chief:"):                                      "the replica types are Master and Worker",
		edit("name: pytorch", "name: main"):                            "a container named pytorch",
		edit(", image: i", ""):                                         "containers[0].image: Required",
		edit("Never", "never"):                                         `Unsupported value: "never"`,
		edit("name: j}", "name: 1st}"):                                 "must start with a letter",
		edit("name: j}", "name: "+strings.Repeat("j", 55)+"}"):         "metadata.name is too long",
		edit("name: j}", "generateName: "+strings.Repeat("j", 50)+"}"): "metadata.name is too long",
		edit("runPolicy: {}", "runPolicy: {managedBy: me}"):            "managedBy",
		formatTFJob(1) + "\n    Chief: &c {template: {spec: {containers: [{name: tensorflow, image: i}]}}}\n    master: *c": "not both",
	} {
		assertContains(t, n.Create(t.Context(), n.Parse(manifest), client.FieldValidation(metav1.FieldValidationStrict)), cause)
		stdout, stderr, code := offline(manifest)
		assertContains(t, stderr, cause)
		assertEqual(t, stdout, "")
		assertEqual(t, code, 2)
	}
	n.Submit(edit("name: j}", "name: "+strings.Repeat("j", 54)+"}"))
}
