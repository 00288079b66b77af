package planner

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/trainyard/trainyard/internal/adapter/kubeflowv1"
	"github.com/trainyard/trainyard/internal/adapter/trainjob"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/manifest"
	"github.com/trainyard/trainyard/test/assert"
)

// assertError requires an error that contains expected, or none if expected is empty.
func assertError(t *testing.T, err error, expected string) {
	t.Helper()
	if expected == "" {
		assert.NoError(t, err)
	}
	assert.Contains(t, fmt.Sprint(err), expected)
}

func TestCheckBlocker(t *testing.T) {
	noRuntime := &jobspec.Blocker{Reason: trainjob.ReasonRuntimeNotFound, Message: "no runtime"}
	noScheduler := &jobspec.Blocker{Reason: kubeflowv1.ReasonNoGangScheduler, Message: "no scheduler"}
	for name, test := range map[string]struct {
		blocker                        *jobspec.Blocker
		hasCluster                     bool
		expectedError, expectedWarning string
	}{
		"no blocker":                   {},
		"runtime, offline":             {blocker: noRuntime, expectedError: "no runtime; pass its file"},
		"runtime, on a cluster":        {blocker: noRuntime, hasCluster: true, expectedWarning: "the job may wait: no runtime"},
		"gang scheduler, offline":      {blocker: noScheduler, expectedError: "no scheduler; give plan the same flag"},
		"gang scheduler, on a cluster": {blocker: noScheduler, hasCluster: true},
	} {
		t.Run(name, func(t *testing.T) {
			var warning error
			planner := Planner{Warn: func(err error) { warning = err }}
			if test.hasCluster {
				planner.FindOnCluster = func(context.Context, kube.Type, string, string) (*kube.Object, error) { return nil, nil }
			}
			assertError(t, planner.checkBlocker(JobDocument{Document: &manifest.Document{}}, test.blocker), test.expectedError)
			assertError(t, warning, test.expectedWarning)
		})
	}
}

func TestPlanAllChecksTotalsAndNames(t *testing.T) {
	const job = "---\n{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: %s}, " +
		"spec: {runtimeRef: {name: torch-distributed}, trainer: {numNodes: 2}}}\n"
	for name, test := range map[string]struct {
		// planner holds the totals of earlier jobs.
		planner              Planner
		secondName, expected string
	}{
		"at the replica limit":    {Planner{replicaCount: maxReplicasPerCommand - 4}, "b", ""},
		"above the replica limit": {Planner{replicaCount: maxReplicasPerCommand - 3}, "b", `"b": spec: the jobs up to this one have more than the limit of 100000 replicas`},
		"above the runtime limit": {Planner{runtimeSize: maxRuntimeSizePerCommand}, "b", `"a": spec: the jobs up to this one copy more than the limit of 32 MiB`},
		"repeated name":           {Planner{}, "a", "an earlier job has the same name"},
	} {
		t.Run(name, func(t *testing.T) {
			files := []string{"-"}
			documents, err := manifest.ReadFiles(files, strings.NewReader(fmt.Sprintf(job+job, "a", test.secondName)))
			assert.NoError(t, err)
			planner := test.planner
			planner.SelectBackend = SelectClusterBackend("cluster.local")
			planner.Warn = func(err error) { assert.NoError(t, err) }
			planner.Input, err = NewInput(t.Context(), files, documents, "ns")
			assert.NoError(t, err)
			_, err = planner.PlanAll(t.Context())
			assertError(t, err, test.expected)
		})
	}
}
