package integration

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kubeflowv1 "github.com/trainyard/trainyard/api/kubeflow/v1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/manifest"
	"github.com/trainyard/trainyard/test/testenv"
)

// corpus returns files from a folder of upstream's own manifests.
func corpus(t *testing.T, pattern string) []string {
	root := os.Getenv("TRAINYARD_CORPUS")
	if root == "" {
		t.Skip("TRAINYARD_CORPUS does not name a folder of upstream's manifests")
	}
	paths, _ := filepath.Glob(filepath.Join(root, pattern))
	if len(paths) == 0 {
		t.Fatalf("%s has no %s", root, pattern)
	}
	return paths
}

func TestKubeflowCorpus(t *testing.T) {
	for _, path := range corpus(t, "kubeflow-v1/*.yaml") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			f := setUp(t)
			text, err := os.ReadFile(path)
			f.Must(err)
			documents, err := manifest.ReadFiles([]string{path}, nil)
			f.Must(err)
			job := &documents[0].Unstructured
			job.SetNamespace("")
			planned, messages, code := offline(string(text))

			switch {
			case job.GetKind() == "MPIJob":
				assertContains(t, messages, "MPIJob is not supported")
				assertEqual(t, code, 2)
			case strings.Contains(path, "v1alpha1_rabit"):
				assertContains(t, f.Create(t.Context(), job, client.FieldValidation(metav1.FieldValidationStrict)), "template.apiVersion")
				assertContains(t, messages, "template.apiVersion: unknown field")
				assertEqual(t, code, 2)
			default:
				expected := expectedPods(f, job)
				f.SubmitObject(job)
				var names []string
				for name := range expected {
					names = append(names, name)
					assertContains(t, planned, "\n  name: "+name+"\n")
				}
				assertEqual(t, strings.Count(planned, "\nkind: Pod\n"), len(expected))
				for name, pod := range f.AwaitPods(names...) {
					actual, template := pod.Spec.Containers[0], expected[name].Spec.Containers[0]
					assertEqual(t, fmt.Sprint(actual.Image, actual.Command, actual.Args), fmt.Sprint(template.Image, template.Command, template.Args))
					assertEqual(t, pod.Labels[kubeflowv1.LabelJobName]+"-"+pod.Labels[kubeflowv1.LabelReplicaType]+"-"+pod.Labels[kubeflowv1.LabelReplicaIndex], name)
					if variable := rankVariables[job.GetKind()]; len(expected) > 1 {
						assertContains(t, actual.Env, variable)
					}
				}
			}
		})
	}
}

var rankVariables = map[string]string{
	"TFJob": "TF_CONFIG", "PyTorchJob": "PET_NNODES", "XGBoostJob": "WORKER_ADDRS", "JAXJob": "PROCESS_ID", "PaddleJob": "PADDLE_MASTER",
}

// expectedPods works out each pod's name and template from the manifest alone.
func expectedPods(f *fixture, job *unstructured.Unstructured) map[string]corev1.PodTemplateSpec {
	pods := map[string]corev1.PodTemplateSpec{}
	for field, value := range job.Object["spec"].(map[string]any) {
		if !strings.HasSuffix(field, "ReplicaSpecs") {
			continue
		}
		for replicaType, fields := range value.(map[string]any) {
			var spec kubeflowv1.ReplicaSpec
			f.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(fields.(map[string]any), &spec))
			for index := range *cmp.Or(spec.Replicas, new(int32(1))) {
				pods[fmt.Sprintf("%s-%s-%d", job.GetName(), strings.ToLower(replicaType), index)] = spec.Template
			}
		}
	}
	return pods
}

// trainerOutcomes has, for each of upstream's files, the pods that start first or the cause of the refusal.
var trainerOutcomes = map[string]string{
	"flux-interactive.yaml": "mlPolicy.flux", "flux-runtime.yaml": "mlPolicy.flux",
	"lammps-train-gpus.yaml": "mlPolicy.flux", "lammps-train-job.yaml": "mlPolicy.flux",
	"01-multi-node.yaml":                "node-0-0 node-0-1 node-0-2",
	"02-runtime-patches.yaml":           "node-0-0 node-0-1",
	"03-kueue-integration.yaml":         "node-0-0 node-0-1 node-0-2",
	"04-volcano-integration.yaml":       "node-0-0 node-0-1 node-0-2 node-0-3",
	"05-multi-step.yaml":                "mounts no volume named initializer",
	"torch_distributed_with_cache.yaml": "dataset-initializer-0-0",
	"deepspeed_distributed.yaml":        "launcher-0-0",
	"mlx_distributed.yaml":              "launcher-0-0",
	"jax_distributed.yaml":              "node-0-0",
	"torch_distributed.yaml":            "node-0-0",
	"xgboost_distributed.yaml":          "node-0-0",
	"llama3_2_1B.yaml":                  "dataset-initializer-0-0 model-initializer-0-0",
	"llama3_2_3B.yaml":                  "dataset-initializer-0-0 model-initializer-0-0",
	"qwen2_5_1.5B.yaml":                 "dataset-initializer-0-0 model-initializer-0-0",
}

func TestTrainerCorpus(t *testing.T) {
	paths := corpus(t, "trainer-v2/trainer-v2.3.0*.yaml")
	openCRD(t, "scheduling.volcano.sh", "v1beta1", "PodGroup")
	documents := map[string][]*manifest.Document{}
	for _, path := range paths {
		var err error
		if documents[path], err = manifest.ReadFiles([]string{path}, nil); err != nil {
			t.Fatal(err)
		}
		for _, document := range documents[path] {
			if document.GetKind() == "ClusterTrainingRuntime" {
				if err := plane.Create(t.Context(), &document.Unstructured, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	for _, path := range paths {
		name := path[strings.LastIndex(path, "__")+2:]
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			var job *testenv.Object
			for _, document := range documents[path] {
				if document.GetKind() != "ClusterTrainingRuntime" {
					document.SetNamespace("")
					job = f.SubmitObject(&document.Unstructured)
				}
			}
			if job == nil {
				job = f.Submit(`{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: j}, spec: {runtimeRef: {name: ` + documents[path][0].GetName() + `}}}`)
			}
			job.Edit(`spec: {suspend: false}`)
			outcome, known := trainerOutcomes[name]
			assertEqual(t, known, true)
			if !strings.Contains(outcome, "-0-0") {
				job.Await(trainyard.Failed, "InvalidSpec", outcome)
				f.AwaitPods()
				return
			}
			var pods []string
			for suffix := range strings.FieldsSeq(outcome) {
				pods = append(pods, job.GetName()+"-"+suffix)
			}
			job.Await(trainyard.Pending, "Starting")
			f.AwaitPods(pods...)
		})
	}
}
