//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

// formatPyTorchJob returns a job with one master and one worker, given the fields of their pods' specs.
func formatPyTorchJob(runPolicy, restartPolicy, master, worker string) string {
	return fmt.Sprintf(`{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: j}, spec: {runPolicy: {%s}, pytorchReplicaSpecs: {
		Master: {restartPolicy: %[2]s, template: {spec: {terminationGracePeriodSeconds: 5, %[3]s}}},
		Worker: {restartPolicy: %[2]s, template: {spec: {terminationGracePeriodSeconds: 5, %[4]s}}}}}}`, runPolicy, restartPolicy, master, worker)
}

func formatContainer(script, fields string) string {
	return fmt.Sprintf(`containers: [{name: pytorch, image: IMAGE, command: [sh, -c, %q], %s}]`, script, fields)
}

// TestClusterREADMEDemo runs the README's own command. Repeat it with -count.
func TestClusterREADMEDemo(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	readme, err := os.ReadFile(filepath.Join(testenv.Root(), "README.md"))
	f.Must(err)
	arguments := regexp.MustCompile(`(?m)^trainyard submit (--name demo .*)$`).FindSubmatch(readme)
	if arguments == nil {
		t.Fatal("the README has no demo")
	}
	script := fmt.Sprintf("%s submit -n %s %s", program, f.Name, strings.Replace(string(arguments[1]), "busybox:1.37", image, 1))
	output, err := exec.CommandContext(t.Context(), "sh", "-c", script).CombinedOutput()
	exit, _ := errors.AsType[*exec.ExitError](err)
	if exit == nil || exit.ExitCode() != 1 || !regexp.MustCompile(`First failure.*demo-worker-1 .*\n.*/data/shard-2`).Match(output) {
		t.Fatalf("expected exit code 1 and rank 2 as the cause, got %v:\n%s", err, output)
	}
}

func TestClusterWorkerThatStartsBeforeItsMasterSucceeds(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	run := f.submit(formatPyTorchJob("backoffLimit: 0", "Never",
		`initContainers: [{name: download, image: IMAGE, command: [sleep, "15"]}], `+formatContainer("echo hello | nc -l -p $MASTER_PORT", ""),
		formatContainer("sleep 1; nc -w 2 $MASTER_ADDR $MASTER_PORT </dev/null", ""))).Await(trainyard.Succeeded, "Completed")
	if run.Retries != 0 || len(run.Failures) == 0 || !run.Failures[0].BeforePeersStarted {
		t.Errorf("the run is %+v", run)
	}
}

func TestClusterContainerThatExitsZeroOnAProbeKillFails(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.submit(formatPyTorchJob("", "Never",
		formatContainer("trap 'exit 0' TERM; sleep 600 & wait", `livenessProbe: {exec: {command: ["false"]}, periodSeconds: 2}`),
		formatContainer("true", ""))).Await(trainyard.Failed, "ReplicaFailed", "j-master-0", "liveness or startup probe")
}

func TestClusterCrashingPodOfAFailedJobStopsAndKeepsItsLog(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.submit(formatPyTorchJob("backoffLimit: 1, cleanPodPolicy: None", "OnFailure",
		formatContainer("echo no module named torch; exit 1", ""), formatContainer("sleep 600", ""))).Await(trainyard.Failed, "BackoffLimitExceeded")
	f.WaitUntil(func() error {
		if phase := f.ListPods()["j-master-0"].Status.Phase; phase != corev1.PodFailed {
			return fmt.Errorf("the crashing pod is %s", phase)
		}
		return nil
	})
	f.waitForLog("no module named torch")
}

func TestClusterJobsThatFitAQuotaOneAtATimeAllSucceed(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	quota := &corev1.ResourceQuota{}
	f.Submit(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: "5"}}}`)
	f.WaitUntil(func() error {
		err := f.Get(t.Context(), client.ObjectKey{Name: "q"}, quota)
		if len(quota.Status.Used) == 0 {
			return errors.Join(err, errors.New("the quota is not in force"))
		}
		return nil
	})
	// Each replica ends only once it has reached every other, so a job that is started in part never ends.
	const script = `trap 'exit 143' TERM; httpd -p 6666 -h /etc; for i in 0 1 2 3; do ` +
		`until wget -qO- ${HOSTNAME%-*}-$i:6666/hostname; do sleep 0.5; done; done; sleep 8`
	var jobs []*testenv.Object
	for _, name := range []string{"a", "b", "c"} {
		jobs = append(jobs, f.submit(fmt.Sprintf(`{apiVersion: kubeflow.org/v1, kind: JAXJob, metadata: {name: %s}, spec: {jaxReplicaSpecs: {Worker: {replicas: 4,
			template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: jax, image: IMAGE, command: [sh, -c, %q]}]}}}}}}`, name, script)))
	}
	f.Timeout *= 2
	for _, job := range jobs {
		if run := job.Await(trainyard.Succeeded, "Completed"); run.Retries != 0 {
			t.Errorf("%s: expected no retries: %+v", job.GetName(), run)
		}
	}
}
