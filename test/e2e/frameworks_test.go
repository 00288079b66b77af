//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter/trainjob"
	"github.com/trainyard/trainyard/internal/manifest"
	"github.com/trainyard/trainyard/test/testenv"
)

// examples maps a manifest to what its replicas print on success, and how many print it.
var examples = map[string]struct {
	expectedOutput string
	expectedCount  int
}{
	"pytorch/ddp.yaml":                 {"of 3, error=", 3},
	"pytorch/elastic.yaml":             {"of 2, error=", 2},
	"tensorflow/multi-worker.yaml":     {"of 2, error=", 2},
	"tensorflow/parameter-server.yaml": {"converged: 2 workers", 1},
	"jax/job.yaml":                     {"gathered [0, 1]", 2},
	"trainjob/torch.yaml":              {"of 3, error=", 3},
	"trainjob/jax.yaml":                {"gathered [0, 1]", 2},
	"trainjob/tensorflow.yaml":         {"of 2, error=", 2},
	"trainjob/mpi.yaml":                {"sum=3 hosts=3", 3},
	"xgboost/job.yaml":                 {"of 3, error=", 3},
}

func getFrameworksPrefix(t *testing.T) string {
	prefix := os.Getenv("TRAINYARD_FRAMEWORKS")
	if prefix == "" {
		t.Skip("TRAINYARD_FRAMEWORKS does not name a Python environment; make test-frameworks sets it")
	}
	return prefix
}

// newIsolatedCommand runs trainyard in its own network namespace, where the frameworks reach nothing but each other.
func newIsolatedCommand(t *testing.T, args ...string) *exec.Cmd {
	// XGBoost needs a default route to work out its own address.
	command := exec.CommandContext(t.Context(), "unshare", append([]string{"--map-root-user", "--net", "sh", "-ec",
		`ip link set lo up; ip route add default dev lo; exec "$@"`, "sh", program}, args...)...)
	command.Dir = testenv.Root()
	command.Env = append(os.Environ(), "PATH="+getFrameworksPrefix(t)+"/bin:"+os.Getenv("PATH"), "OMP_NUM_THREADS=1")
	return command
}

func TestFrameworksAsProcesses(t *testing.T) {
	for name, example := range examples {
		t.Run(name, func(t *testing.T) {
			if name == "trainjob/mpi.yaml" {
				t.Skip("the mpi policy needs pods")
			}
			output, err := newIsolatedCommand(t, "run", filepath.Join("examples", name)).CombinedOutput()
			if err != nil || strings.Count(string(output), example.expectedOutput) != example.expectedCount {
				t.Fatalf("%v\n%s", err, output)
			}
		})
	}
}

func TestFrameworksAsPods(t *testing.T) {
	prefix := getFrameworksPrefix(t)
	for name, example := range examples {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			defer func() {
				if t.Failed() {
					t.Log(f.readLogs())
				}
			}()
			documents, err := manifest.ReadFiles([]string{filepath.Join(testenv.Root(), "examples", name)}, nil)
			f.Must(err)
			var job *testenv.Object
			for _, document := range documents {
				f.useLocalRuntime(&document.Unstructured, prefix)
				mountHostPaths(document.Object, prefix)
				job = f.SubmitObject(&document.Unstructured)
			}
			if run := job.Await(trainyard.Succeeded, "Completed"); run.Restarts > 0 {
				t.Errorf("expected no restarts: %+v", run)
			}
			f.WaitUntil(func() error {
				if count := strings.Count(f.readLogs(), example.expectedOutput); count != example.expectedCount {
					return fmt.Errorf("%d replicas printed %q, expected %d", count, example.expectedOutput, example.expectedCount)
				}
				return nil
			})
		})
	}
}

// useLocalRuntime points a TrainJob at a copy of its default runtime that mounts the host's paths.
func (f fixture) useLocalRuntime(job *unstructured.Unstructured, prefix string) {
	unstructured.RemoveNestedField(job.Object, "spec", "trainer", "image")
	name, _, _ := unstructured.NestedString(job.Object, "spec", "runtimeRef", "name")
	for _, builtin := range trainjob.DefaultRuntimes() {
		if builtin.Name == name {
			builtin.Kind = "TrainingRuntime"
			fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(builtin)
			f.Must(err)
			mountHostPaths(fields, prefix)
			f.SubmitObject(&unstructured.Unstructured{Object: fields})
			f.Must(unstructured.SetNestedField(job.Object, builtin.Kind, "spec", "runtimeRef", "kind"))
		}
	}
}

// mountHostPaths gives every pod template the node's own Python and this repository, in place of an
// image that holds them. The node must therefore be this machine.
func mountHostPaths(node any, prefix string, writable ...string) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			mountHostPaths(item, prefix, writable...)
		}
	case map[string]any:
		containers, isPod := node["containers"].([]any)
		if !isPod {
			for _, value := range node {
				mountHostPaths(value, prefix, writable...)
			}
			return
		}
		var volumes, mounts []any
		for i, path := range append([]string{"/usr", prefix, testenv.Root()}, writable...) {
			name := fmt.Sprint("host-", i)
			volumes = append(volumes, map[string]any{"name": name, "hostPath": map[string]any{"path": path}})
			mounts = append(mounts, map[string]any{"name": name, "mountPath": path, "readOnly": !slices.Contains(writable, path)})
		}
		node["volumes"], node["terminationGracePeriodSeconds"] = volumes, int64(1)
		container := containers[0].(map[string]any)
		container["image"], container["workingDir"], container["volumeMounts"] = image, testenv.Root(), mounts
		env, _ := container["env"].([]any)
		container["env"] = append(env,
			map[string]any{"name": "PATH", "value": prefix + "/bin:/bin:/usr/bin"},
			map[string]any{"name": "OMP_NUM_THREADS", "value": "1"},
		)
	}
}

// The command that SageMaker would be sent runs here once for each host, under its own /opt/ml.
func TestFrameworksSageMakerLaunchCommand(t *testing.T) {
	prefix := getFrameworksPrefix(t)
	job, err := os.ReadFile(filepath.Join(testenv.Root(), "examples", "trainjob", "torch.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	planCommand := exec.Command(program, "plan", "-", filepath.Join(testenv.Root(), "examples", "sagemaker", "template.yaml"))
	planCommand.Stdin = strings.NewReader(strings.NewReplacer(
		"metadata:", "metadata:\n  annotations: {trainyard.dev/sagemaker-template: gpu}", "numNodes: 3", "numNodes: 2\n    numProcPerNode: 1").Replace(string(job)))
	planned, err := planCommand.Output()
	var remote sagemakerv1.TrainingJob
	if err = errors.Join(err, yaml.UnmarshalStrict(planned, &remote)); err != nil {
		t.Fatal(err)
	}
	const hosts = `ip link set lo up
for host in algo-1 algo-2; do
	unshare --mount sh -ec '
		mount -t tmpfs tmpfs /opt; mkdir -p /opt/ml/input/config
		printf "127.0.0.1 localhost algo-1\n127.0.0.2 algo-2\n" >/opt/hosts; mount --bind /opt/hosts /etc/hosts
		echo "{\"current_host\": \"$0\", \"hosts\": [\"algo-1\", \"algo-2\"], \"network_interface_name\": \"lo\"}" >/opt/ml/input/config/resourceconfig.json
		exec "$@"' $host "$@" &
done
wait`
	algorithm := remote.Spec.AlgorithmSpecification
	command := exec.CommandContext(t.Context(), "unshare", slices.Concat(
		[]string{"--map-root-user", "--net", "sh", "-ec", hosts, "sh"}, algorithm.ContainerEntrypoint, algorithm.ContainerArguments)...)
	command.Dir, command.Env = testenv.Root(), append(os.Environ(), "PATH="+prefix+"/bin:"+os.Getenv("PATH"))
	output, err := command.CombinedOutput()
	if text := string(output); err != nil || !strings.Contains(text, "converged: rank 0 of 2") || !strings.Contains(text, "converged: rank 1 of 2") {
		t.Fatalf("%v\n%s", err, output)
	}
}
