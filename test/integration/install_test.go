package integration

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/test/testenv"
)

// installFixture is an empty control plane, on which kubectl and helm run from the repository's root.
type installFixture struct {
	*testenv.Namespace
	plane *testenv.ControlPlane
}

// TestInstallation runs its steps in order on one control plane of its own, since they change cluster-scoped objects.
func TestInstallation(t *testing.T) {
	skipWithoutProgram(t, "kubectl")
	t.Parallel()
	own, err := testenv.StartControlPlane()
	assertEqual(t, err, nil)
	t.Cleanup(func() { _ = own.Stop() })
	runStep := func(name string, step func(*testing.T, installFixture)) {
		t.Run(name, func(t *testing.T) { step(t, installFixture{testenv.NewNamespace(t, own), own}) })
	}
	runStep("kustomize", testKustomizeInstallation)
	runStep("SDK ConfigMap from the chart", testChartSDKConfigMap)
	runStep("SDK ConfigMap from deploy", testPlainSDKConfigMap)
}

func skipWithoutProgram(t *testing.T, name string) {
	if _, err := exec.LookPath(name); err != nil {
		t.Skipf("%s is not on the PATH", name)
	}
}

// tryCommand runs a command line whose arguments contain no spaces.
func (f installFixture) tryCommand(line string) (output string, err error) {
	words := strings.Fields(line)
	command := exec.CommandContext(f.T.Context(), words[0], append(words[1:], "--kubeconfig="+f.plane.Kubeconfig)...)
	command.Dir = testenv.Root()
	command.Env = append(command.Environ(), "KUBECACHEDIR="+f.T.TempDir())
	content, err := command.CombinedOutput()
	if err != nil {
		err = errors.Join(err, errors.New(line+": "+string(content)))
	}
	return string(content), err
}

func (f installFixture) runCommand(line string) string {
	f.T.Helper()
	output, err := f.tryCommand(line)
	f.Must(err)
	return output
}

// waitForCommand retries a command, since RBAC changes take effect asynchronously.
func (f installFixture) waitForCommand(line string) (output string) {
	f.T.Helper()
	f.WaitUntil(func() (err error) {
		output, err = f.tryCommand(line)
		return err
	})
	return output
}

// listCRDsAndNamespaces returns the names of those that are not being deleted.
func (f installFixture) listCRDsAndNamespaces() (names []string) {
	var crds apiextensionsv1.CustomResourceDefinitionList
	var namespaces corev1.NamespaceList
	f.Must(errors.Join(f.plane.List(f.T.Context(), &crds), f.plane.List(f.T.Context(), &namespaces)))
	for _, crd := range crds.Items {
		if crd.DeletionTimestamp == nil {
			names = append(names, crd.Name)
		}
	}
	for _, namespace := range namespaces.Items {
		if namespace.DeletionTimestamp == nil {
			names = append(names, namespace.Name)
		}
	}
	return names
}

const readSDKVersion = "kubectl get configmap kubeflow-trainer-public -n kubeflow-system -o jsonpath={.data.kubeflow_trainer_version}"

func testKustomizeInstallation(t *testing.T, f installFixture) {
	f.runCommand("kubectl apply -k charts/trainyard-crds/definitions")
	f.runCommand("kubectl apply -f deploy/namespace.yaml")
	f.runCommand("kubectl apply -k deploy")
	for _, request := range []string{"list events", "get resourcequotas"} {
		f.waitForCommand("kubectl auth can-i " + request + " --as=system:serviceaccount:trainyard:trainyard -n " + f.Name)
	}
	before := f.listCRDsAndNamespaces()
	assertContains(t, before, "pytorchjobs.kubeflow.org")

	assertContains(t, f.runCommand("kubectl delete -k deploy --wait=false"), `deployment.apps "trainyard" deleted`)
	assertEqual(t, f.listCRDsAndNamespaces(), before)
}

func testPlainSDKConfigMap(t *testing.T, f installFixture) {
	f.Must(client.IgnoreAlreadyExists(f.plane.Create(t.Context(), &corev1.Namespace{Name: "kubeflow-system"})))
	f.runCommand("kubectl create -f deploy/kubeflow-sdk.yaml")
	assertContains(t, f.waitForCommand(readSDKVersion+" --as=scientist"), "v2.")
}

func testChartSDKConfigMap(t *testing.T, f installFixture) {
	skipWithoutProgram(t, "helm")
	install, uninstall := "helm upgrade --install trainyard charts/trainyard -n "+f.Name, "helm uninstall trainyard -n "+f.Name

	// The second run is an upgrade, which finds the objects of the first.
	for range 2 {
		f.runCommand(install)
		assertContains(t, f.waitForCommand(readSDKVersion+" --as=scientist"), "v2.")
	}
	before := f.listCRDsAndNamespaces()
	f.runCommand(uninstall)
	assertEqual(t, f.listCRDsAndNamespaces(), before)

	// Another installation's ConfigMap is neither changed nor deleted.
	f.runCommand("kubectl create configmap kubeflow-trainer-public -n kubeflow-system --from-literal=kubeflow_trainer_version=upstream")
	f.runCommand(install)
	f.runCommand(uninstall)
	assertEqual(t, f.runCommand(readSDKVersion), "upstream")
	f.runCommand("kubectl delete configmap kubeflow-trainer-public -n kubeflow-system")

	// Another installation's namespace gets the ConfigMap, and is not taken over.
	f.runCommand("kubectl create namespace shared")
	f.runCommand(install + " --set kubeflowSDKNamespace=shared")
	f.runCommand("kubectl get configmap kubeflow-trainer-public -n shared")
	f.runCommand(uninstall)
	assertContains(t, f.listCRDsAndNamespaces(), "shared")
}
