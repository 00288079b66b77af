package integration

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/test/assert"
	"github.com/trainyard/trainyard/test/sagemakertest"
	"github.com/trainyard/trainyard/test/testenv"
)

func TestCommands(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("testdata/*.txtar") // The pattern is well formed.
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			f := setUpAWS(t)
			node := f.newNode()
			scripts := testenv.Scripts(program, testenv.Commands{
				"kubelet": func(script *testscript.TestScript, _ bool, args []string) { f.runKubeletCommand(script, node, args) },
				"aws":     f.runAWSCommand,
				"assert-no-finalizers": func(script *testscript.TestScript, _ bool, args []string) {
					var stored corev1.ConfigMap
					script.Check(f.Get(t.Context(), client.ObjectKey{Name: args[0]}, &stored))
					if len(stored.Finalizers) > 0 {
						script.Fatalf("expected no finalizers, got %v", stored.Finalizers)
					}
				},
			}, "KUBECONFIG="+f.copyKubeconfig(plane.Kubeconfig), "READER="+f.copyKubeconfig(f.addReader()),
				"NS="+f.Name, "AWS_ENDPOINT_URL="+f.aws.URL)
			scripts.Files = []string{file}
			testscript.Run(t, scripts)
		})
	}
}

// copyKubeconfig returns a copy of a kubeconfig whose context is in the test's namespace.
func (f *fixture) copyKubeconfig(kubeconfig string) string {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	f.Must(err)
	config.Contexts[config.CurrentContext].Namespace = f.Name
	path := filepath.Join(f.T.TempDir(), "kubeconfig")
	f.Must(clientcmd.WriteToFile(*config, path))
	return path
}

// addReader returns the kubeconfig of a user who may only read PyTorchJobs.
func (f *fixture) addReader() string {
	kubeconfig, err := f.plane.AddUser(f.Name)
	f.Must(errors.Join(err,
		f.Create(f.T.Context(), &rbacv1.Role{ObjectMeta: newObjectMeta("reader"), Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{"kubeflow.org"}, Resources: []string{"pytorchjobs"}, Verbs: []string{"get", "list"},
		}}}),
		f.Create(f.T.Context(), &rbacv1.RoleBinding{
			ObjectMeta: newObjectMeta("reader"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "reader"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: f.Name}},
		})))
	return kubeconfig
}

// runKubeletCommand takes: run POD..., remove POD..., print POD TEXT, or exit POD CODE.
func (f *fixture) runKubeletCommand(script *testscript.TestScript, node *testenv.Node, args []string) {
	ctx, verb, names := f.T.Context(), args[0], args[1:]
	if verb == "print" || verb == "exit" {
		names = names[:1]
	}
	for _, name := range names {
		testenv.WaitInScript(script, func() error {
			pod := &corev1.Pod{}
			switch err := f.Get(ctx, client.ObjectKey{Name: name}, pod); {
			case err != nil:
				return err
			case verb == "run" && pod.Spec.NodeName == "":
				return node.Run(ctx, pod)
			case verb == "remove" && pod.DeletionTimestamp != nil:
				node.End(client.ObjectKeyFromObject(pod))
				return f.Delete(ctx, pod, client.GracePeriodSeconds(0))
			case verb == "print":
				node.Print(client.ObjectKeyFromObject(pod), strings.ReplaceAll(args[2], `\e`, "\x1b"))
				return nil
			case verb == "exit":
				code, err := strconv.ParseInt(args[2], 10, 32)
				return errors.Join(err, node.Exit(ctx, pod, int32(code)))
			}
			return fmt.Errorf("cannot %s %s", verb, name)
		})
	}
}

// runAWSCommand takes: NUMBER print HOST TEXT, NUMBER complete, or NUMBER fail REASON. The number counts jobs from 1.
func (f awsFixture) runAWSCommand(script *testscript.TestScript, _ bool, args []string) {
	number, err := strconv.Atoi(args[0])
	script.Check(err)
	testenv.WaitInScript(script, func() error {
		if len(f.aws.Jobs()) < number {
			return errors.New("there is no such job")
		}
		return nil
	})
	switch name := f.aws.Jobs()[number-1].Name; args[1] {
	case "print":
		f.aws.Print(name, args[2], args[3])
	case "complete":
		f.aws.Change(name, sagemakertest.Complete)
	default:
		f.aws.Change(name, sagemakertest.Fail(args[2]))
	}
}

// awaitCommand runs trainyard until its output contains substring.
func (f *fixture) awaitCommand(substring string, args ...string) {
	f.T.Helper()
	f.WaitUntil(func() error {
		time.Sleep(300 * time.Millisecond)
		command := exec.Command(program, append(args, "--kubeconfig", f.kubeconfig, "-n", f.Name)...)
		command.Env = testenv.AWSEnv(f.awsEndpoint)
		if output, _ := command.CombinedOutput(); !strings.Contains(string(output), substring) {
			return fmt.Errorf("trainyard %v printed:\n%s", args, output)
		}
		return nil
	})
}

func TestCommandsReportMissingCRDsAndController(t *testing.T) {
	t.Parallel()
	emptyPlane, err := testenv.StartControlPlane()
	assert.NoError(t, err)
	t.Cleanup(func() { _ = emptyPlane.Stop() })
	f := &fixture{Namespace: testenv.NewNamespace(t, emptyPlane), plane: emptyPlane, kubeconfig: emptyPlane.Kubeconfig}
	for _, args := range [][]string{{"list"}, {"list", "--watch"}, {"status", "j"}, {"submit", "--image", "i"}} {
		f.awaitCommand("lacks Trainyard's CRDs; an administrator can install them with: trainyard crds", args...)
	}
	f.Must(testenv.InstallCRDs(emptyPlane.Config))
	f.Submit(formatPyTorchJob("Never", ""))
	f.startOperator()
	defer f.operator.Kill()
	pod := f.runPods(threePods...)["j-master-0"]
	f.awaitCommand("PyTorchJob "+f.Name+"/j: Running", "status", "j")
	f.operator.Kill()
	f.exitPod(pod, 0)
	f.Submit(strings.Replace(formatTrainJob(""), "name: j", "name: t", 1))
	f.awaitCommand("no Trainyard controller has acted on this job", "status", "t")
	f.awaitCommand("NoController", "list")
	f.awaitCommand("status.run.phase is Running, but the pods changed state more than 20s ago", "status", "j")
}
