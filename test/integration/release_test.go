package integration

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

// releasedCommit is the earliest release whose stored objects every later one must open.
const releasedCommit = "a933e16"

// buildRelease returns the released commit's source directory and program.
func buildRelease(t *testing.T) (sourceDir, releasedProgram string) {
	sourceDir = t.TempDir()
	archive := filepath.Join(sourceDir, "source.tar")
	if output, err := exec.Command("git", "-C", testenv.Root(), "archive", "-o", archive, releasedCommit).CombinedOutput(); err != nil {
		t.Skipf("commit %s is not in this checkout's history: %v: %s", releasedCommit, err, output)
	}
	releasedProgram = filepath.Join(sourceDir, "trainyard")
	for _, args := range [][]string{{"tar", "-xf", archive, "-C", sourceDir}, {"go", "-C", sourceDir, "build", "-o", releasedProgram, "./cmd/trainyard"}} {
		if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
	}
	return sourceDir, releasedProgram
}

func TestUpgradeFromTheReleaseKeepsPodsAndStatus(t *testing.T) {
	sourceDir, releasedProgram := buildRelease(t)
	t.Parallel()
	ownPlane, err := testenv.StartControlPlane()
	assertEqual(t, err, nil)
	t.Cleanup(func() { assertEqual(t, ownPlane.Stop(), nil) })
	assertEqual(t, testenv.InstallCRDsFrom(ownPlane.Config, filepath.Join(sourceDir, "charts", "trainyard-crds", "definitions")), nil)
	f := &fixture{Namespace: testenv.NewNamespace(t, ownPlane), plane: ownPlane, kubeconfig: ownPlane.Kubeconfig}
	f.checkStatuses()
	f.operator, err = testenv.StartOperator(releasedProgram, f.kubeconfig, "", "--namespace="+f.Name)
	f.Must(err)
	t.Cleanup(func() { f.operator.Kill() })

	rename := func(manifest, name string) string { return strings.Replace(manifest, "{name: j", "{name: "+name, 1) }
	runtime, trainJob := newRuntimeAndTrainJob("arg", "train")
	f.Submit(runtime)
	jobs := map[string]*testenv.Object{
		"j":         f.Submit(addAnnotations(formatPyTorchJob("ExitCode", "backoffLimit: 2"), wholeJob)),
		"train":     f.Submit(rename(trainJob, "train")),
		"done":      f.Submit(rename(formatTFJob(2), "done")),
		"suspended": f.Submit(rename(formatPyTorchJob("Never", "suspend: true"), "suspended")),
	}
	names := append([]string{"train-node-0-0", "done-worker-0", "done-worker-1"}, threePods...)
	pods := f.runPods(names...)
	jobs["j"].Await(trainyard.Running, "")
	f.exitPod(pods["done-worker-0"], 0)
	f.exitPod(pods["j-worker-0"], 137)
	f.finishDeleting(pods["j-master-0"], pods["j-worker-1"])
	f.AwaitSuccessor(pods["j-master-0"])
	pods = f.runPods(names...)
	jobs["j"].AwaitRun(func(run trainyard.Run) bool { return run.Phase == trainyard.Running && run.Restarts == 1 })
	jobs["train"].Await(trainyard.Running, "")
	jobs["done"].Await(trainyard.Succeeded, "Completed")
	jobs["suspended"].Await(trainyard.Suspended, "Suspended")
	time.Sleep(settleDelay)
	f.operator.Kill()

	listVersions := func() map[string]string {
		versions := map[string]string{}
		for name, job := range jobs {
			versions["job "+name] = job.Refresh().GetResourceVersion()
		}
		for name, pod := range f.ListPods() {
			versions[name] = pod.ResourceVersion
		}
		return versions
	}
	versions, status := listVersions(), jobs["j"].DeepCopy().Object["status"]
	f.Must(testenv.InstallCRDs(ownPlane.Config))
	f.startOperator()
	f.WaitUntil(func() error {
		if count, err := f.operator.Sum("controller_runtime_reconcile_total", "controller", "jobs"); count < len(jobs) {
			return errors.Join(err, errors.New("the jobs have not been reconciled"))
		}
		return nil
	})
	time.Sleep(settleDelay)
	assertEqual(t, listVersions(), versions)
	assertEqual(t, jobs["j"].Object["status"], status)

	// The stored retry counts against the limit, and the jobs run to their end.
	f.exitPod(pods["j-worker-1"], 137)
	f.finishDeleting(pods["j-master-0"], pods["j-worker-0"])
	f.AwaitSuccessor(pods["j-master-0"])
	for _, pod := range f.runPods(names...) {
		if !strings.HasPrefix(pod.Name, "done-") {
			f.exitPod(pod, 0)
		}
	}
	run := jobs["j"].Await(trainyard.Succeeded, "Completed")
	assertEqual(t, []int{int(run.Retries), len(run.Failures)}, []int{2, 2})
	jobs["train"].Await(trainyard.Succeeded, "Completed")
}
