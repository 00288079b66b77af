package integration

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// firstFormat is a status.run with only the fields that every release has written, for a job that has restarted once.
const firstFormat = `{"phase":"Running","startTime":"2026-12-01T00:00:00Z","restarts":1,"retries":1,"attempt":1,
	"failures":[{"replica":"j-worker-0","container":"pytorch","node":"n","exitCode":137,"reason":"OOMKilled","time":"2026-12-01T00:10:00Z","logTail":"bye","followers":1}],
	"roles":[{"name":"Master","replicas":1,"launched":"0"},{"name":"Worker","replicas":2,"launched":"0","succeeded":"1","inLastIncident":"0"}]}`

func TestJobStoredInTheFirstFormatContinues(t *testing.T) {
	f := setUp(t)
	job := f.Submit(formatPyTorchJob("ExitCode", "backoffLimit: 2"))
	pods := f.runPods(threePods...)
	job.Await(trainyard.Running, "")
	f.operator.Kill()
	f.exitPod(pods["j-worker-1"], 0)
	f.Must(f.Delete(t.Context(), pods["j-worker-1"]))
	for _, name := range []string{"j-master-0", "j-worker-0"} {
		f.Must(f.Patch(t.Context(), pods[name], client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"`+trainyard.AnnotationSpecHash+`":null}}}`))))
	}
	f.Must(f.Status().Patch(t.Context(), job.Unstructured, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"replace","path":"/status/run","value":`+firstFormat+`}]`))))
	f.startOperator()
	f.awaitCommand("j-worker-0 on node n exited with code 137 (OOMKilled), and 1 other replica followed", "status", "j")

	f.exitPod(pods["j-worker-0"], 137)
	f.AwaitSuccessor(pods["j-worker-0"])
	assertEqual(t, f.runPods("j-master-0", "j-worker-0")["j-master-0"].UID, pods["j-master-0"].UID)
	run := job.Await(trainyard.Running, "")
	assertEqual(t, []int32{run.Restarts, run.Retries, int32(len(run.Failures))}, []int32{2, 2, 2})
	assertEqual(t, run.Failures[0].LogTail, "bye")
}
