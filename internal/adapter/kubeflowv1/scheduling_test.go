package kubeflowv1_test

import (
	"context"
	"testing"

	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/adapter/kubeflowv1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

const startTime = "startTime: '2026-01-01T00:00:00Z'"

// fakeCluster has pods of generation 0 that are outside any gang.
type fakeCluster struct {
	hasKueue bool
	liveJob  *kube.Object
}

func (c fakeCluster) Get(context.Context, kube.Type, string) (*kube.Object, error) {
	return c.liveJob, nil
}

func (c fakeCluster) HasCRD(_ context.Context, name string) (bool, error) {
	return c.hasKueue && name == "workloads.kueue.x-k8s.io", nil
}

func (fakeCluster) HasPodOutsideGang(_ context.Context, _ map[string]string, _ string, minGeneration int32) (bool, error) {
	return minGeneration == 0, nil
}

func TestQueueLabelWithoutKueueManagement(t *testing.T) {
	const edited = queueLabel + "generation: 2,"
	for name, c := range map[string]struct {
		manifestFields
		// liveMetadata is the job's metadata on the API server.
		liveMetadata            string
		isKueueAbsent, mustWait bool
	}{
		"new job":               {metadata: queueLabel, mustWait: true},
		"no Kueue":              {metadata: queueLabel, isKueueAbsent: true},
		"no label":              {},
		"suspended":             {metadata: queueLabel, spec: "runPolicy: {suspend: true}"},
		"resumed":               {metadata: queueLabel, status: "conditions: [{type: Suspended, status: 'True'}]"},
		"started":               {metadata: queueLabel, status: "run: {phase: Pending, " + startTime + "}"},
		"started by upstream":   {metadata: queueLabel, status: startTime},
		"controller owner":      {metadata: queueLabel + "ownerReferences: [{name: parent, controller: true}]"},
		"other owner":           {metadata: queueLabel + "ownerReferences: [{name: parent}]", mustWait: true},
		"edited by a user":      {metadata: edited, liveMetadata: edited + "managedFields: [{manager: kubectl}]", mustWait: true},
		"admitted unobserved":   {metadata: edited, liveMetadata: edited + "managedFields: [{manager: kueue}]"},
		"suspended after cache": {metadata: edited, liveMetadata: "generation: 3, managedFields: [{manager: kueue}]", mustWait: true},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := fakeCluster{hasKueue: !c.isKueueAbsent, liveJob: manifestFields{metadata: c.liveMetadata}.parseObject(t)}
			job := c.loadValidSpec(t, cluster, adapter.Options{})
			if (job.Blocker != nil) != c.mustWait || c.mustWait && job.Blocker.Reason != kubeflowv1.ReasonNotManagedByKueue {
				t.Errorf("Blocker = %v, expected a wait: %t", job.Blocker, c.mustWait)
			}
		})
	}
}

func TestGangIsDeferredForEarlierPods(t *testing.T) {
	for name, c := range map[string]struct {
		manifestFields
		expectsGang bool
	}{
		"new job":             {expectsGang: true},
		"running":             {status: "run: {phase: Running, " + startTime + "}"},
		"started by upstream": {status: startTime},
		"restarted":           {status: "run: {phase: Restarting, minAttempt: 1, " + startTime + "}", expectsGang: true},
	} {
		t.Run(name, func(t *testing.T) {
			job := c.loadValidSpec(t, fakeCluster{}, adapter.Options{GangScheduler: jobspec.Volcano})
			if (job.Gang != nil) != c.expectsGang || (len(job.Warnings) == 0) != c.expectsGang {
				t.Errorf("Gang = %v and Warnings = %q, expected a gang: %t", job.Gang, job.Warnings, c.expectsGang)
			}
		})
	}
}
