//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

// allReduceForever needs no data. Its short timeout simulates a peer's detection of an unresponsive node.
const allReduceForever = `
import datetime, time, torch, torch.distributed as dist
dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=300))
group = dist.new_group(timeout=datetime.timedelta(seconds=20))
for step in range(1_000_000):
    dist.all_reduce(torch.ones(1), group=group)
    if step == 3:
        print("training", flush=True)
    time.sleep(0.2)
`

// TestFrameworksLostNodeUsesNoRetry powers a node off, so the cluster has one node less afterwards.
func TestFrameworksLostNodeUsesNoRetry(t *testing.T) {
	prefix, nodeName, powerOff := getFrameworksPrefix(t), os.Getenv("TRAINYARD_SPARE_NODE"), os.Getenv("TRAINYARD_POWER_OFF")
	if nodeName == "" || powerOff == "" {
		t.Skip("TRAINYARD_SPARE_NODE does not name a node, or TRAINYARD_POWER_OFF is no shell command that powers it off")
	}
	formatPodSpec := func(operator string) string {
		return fmt.Sprintf(`affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100,
			preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: %s, values: [%s]}]}}]}},
			containers: [{name: pytorch, image: i, command: [python, -c, %q]}]`, operator, nodeName, allReduceForever)
	}
	type scenario struct {
		fixture
		job *testenv.Object
	}
	scenarios := map[string]scenario{}
	for _, name := range []string{"replica OnFailure", "replica Never", "job OnFailure"} {
		scope, restartPolicy, _ := strings.Cut(name, " ")
		f := setUp(t)
		manifest := f.Parse(formatPyTorchJob("backoffLimit: 0", restartPolicy, formatPodSpec("NotIn"), formatPodSpec("In")))
		manifest.SetAnnotations(map[string]string{trainyard.AnnotationRestartScope: scope})
		mountHostPaths(manifest.Object, prefix)
		scenarios[name] = scenario{f, f.SubmitObject(manifest)}
		f.waitForLog("training")
		if pods := f.ListPods(); pods["j-worker-0"].Spec.NodeName != nodeName || pods["j-master-0"].Spec.NodeName == nodeName {
			t.Fatalf("%s: the worker is not alone on node %s", name, nodeName)
		}
	}
	if output, err := exec.CommandContext(t.Context(), "sh", "-c", powerOff).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", powerOff, err, output)
	}
	for name, s := range scenarios {
		s.job.Await(trainyard.Restarting, "NodeLost", "node "+nodeName+" is unreachable")
		status, err := exec.CommandContext(t.Context(), program, "status", "j", "-n", s.Name).CombinedOutput()
		t.Logf("%s:\n%s", name, status)
		if err != nil || !strings.Contains(string(status), "j-worker-0 on node "+nodeName+" was interrupted (NodeLost)") {
			t.Errorf("%s: the status does not name the node as the cause: %v", name, err)
		}
		s.Must(s.Delete(t.Context(), s.ListPods()["j-worker-0"], client.GracePeriodSeconds(0)))
		s.job.Await(trainyard.Running, "")
		s.WaitUntil(func() error {
			if logs := s.readLogs(); strings.Count(logs, "training\n") < 2 {
				return fmt.Errorf("%s: training has not resumed:\n%s", name, logs)
			}
			return nil
		})
		if run := s.job.Await(trainyard.Running, ""); run.Retries != 0 {
			t.Errorf("%s: expected no retries: %+v", name, run)
		}
	}
}
