package integration

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/sagemakertest"
	"github.com/trainyard/trainyard/test/testenv"
)

// startJobWithKeepAlive returns a running TrainingJob that asks for a warm pool.
func (f awsFixture) startJobWithKeepAlive(errs sagemakertest.Faults) *testenv.Object {
	f.aws.SetFaults(errs)
	job := f.Submit(formatTrainingJob("name: j", "resourceConfig: {keepAlivePeriodInSeconds: 3600},"))
	f.aws.Change(f.waitForJobName(job), sagemakertest.Train)
	job.Await(trainyard.Running, "")
	return job
}

func waitForWarmPool(job *testenv.Object, expected string) {
	job.AwaitRun(func(trainyard.Run) bool {
		pool := getAWSStatus(job).WarmPoolStatus
		return pool == nil && expected == "" || pool != nil && pool.Status == expected
	})
}

func TestWarmPoolReportedLate(t *testing.T) {
	t.Parallel()
	completeJob := func(f awsFixture, job *testenv.Object) {
		f.aws.Change("", sagemakertest.Complete)
		job.Await(trainyard.Succeeded, "Completed")
	}
	for name, terminatePool := range map[string]func(awsFixture, *testenv.Object){
		"deletion of a running job": func(f awsFixture, job *testenv.Object) { f.deleteAndWait(job) },
		"deletion after completion": func(f awsFixture, job *testenv.Object) {
			completeJob(f, job)
			f.deleteAndWait(job)
		},
		"keep-alive edit across a restart": func(f awsFixture, job *testenv.Object) {
			completeJob(f, job)
			job.Edit(`spec: {resourceConfig: {keepAlivePeriodInSeconds: 0}}`)
			f.restartOperator()
			waitForWarmPool(job, "Terminated")
		},
		"deletion with no pool in the stored status": func(f awsFixture, job *testenv.Object) {
			completeJob(f, job)
			f.operator.Kill()
			f.Must(f.Status().Patch(f.T.Context(), job.Unstructured, client.RawPatch(types.MergePatchType, []byte(`{"status":{"warmPoolStatus":null}}`))))
			f.startOperator()
			f.deleteAndWait(job)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUpAWS(t)
			terminatePool(f, f.startJobWithKeepAlive(sagemakertest.Faults{WarmPoolLag: 5 * time.Second}))
			assertEqual(t, f.aws.Jobs()[0].WarmPool, "Terminated")
		})
	}
}

func TestWarmPoolPollingEndsWithoutPool(t *testing.T) {
	f := setUpAWS(t)
	job := f.startJobWithKeepAlive(sagemakertest.Faults{NoWarmPoolQuota: true})
	f.aws.Change("", sagemakertest.Complete)
	waitForWarmPool(job, "Unknown")
	assertEqual(t, formatACKConditions(getAWSStatus(job).Conditions), "ResourceSynced=True/Completed Ready=True/Completed")
	waitForWarmPool(job, "")
	time.Sleep(settleDelay)
	calls := f.aws.Calls()
	f.assertNoWrites(job)
	assertEqual(t, f.aws.Calls(), calls)
}
