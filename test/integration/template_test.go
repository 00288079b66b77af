package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/sagemakertest"
	"github.com/trainyard/trainyard/test/testenv"
)

func (f awsFixture) submitTemplate() *testenv.Object {
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "examples", "sagemaker", "template.yaml"))
	f.Must(err)
	return f.Submit(string(text))
}

func formatSageMakerTrainJob(trainer string) string {
	return addAnnotations(strings.Replace(formatTrainJob(""), "numNodes: 2", "numNodes: 2, command: [torchrun, train.py], "+trainer, 1), "trainyard.dev/sagemaker-template: gpu")
}

func (f awsFixture) awaitAttempt(number int) sagemakertest.Job {
	f.T.Helper()
	return f.awaitAWS(func(jobs []sagemakertest.Job) bool { return len(jobs) == number })[number-1]
}

func getLaunchScript(job sagemakertest.Job) (script string) {
	for _, argument := range job.Fields["AlgorithmSpecification"].(map[string]any)["ContainerArguments"].([]any) {
		script += argument.(string)
	}
	return script
}

func TestTrainingJobIsStoppedIfTheJobLostItsChoiceOfBackend(t *testing.T) {
	f := setUpAWS(t)
	f.Submit(formatTorchRuntime("", ""))
	f.submitTemplate()
	job := f.Submit(formatSageMakerTrainJob(""))
	f.awaitAttempt(1)
	job.Await(trainyard.Pending, "Starting")

	// This is the state after a controller has exited between its create and its first status write.
	f.operator.Kill()
	f.Must(f.Status().Patch(t.Context(), job.Unstructured, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"replace","path":"/status","value":{}}]`))))
	job.Edit(`metadata: {annotations: {trainyard.dev/sagemaker-template: null}}`)
	f.startOperator()
	f.AwaitPods("j-node-0-0", "j-node-0-1")
	f.awaitAWS(func(jobs []sagemakertest.Job) bool { return len(jobs) == 1 && jobs[0].Status == "Stopped" })
}

func TestTrainJobRunsOnSageMakerWithRetries(t *testing.T) {
	f := setUpAWS(t)
	f.Submit(formatTorchRuntime("", ""))
	job := f.Submit(formatSageMakerTrainJob("env: [{name: A, value: b}]"))
	job.Await(trainyard.Pending, "TemplateNotFound", `"gpu"`)
	template := f.submitTemplate()
	first := f.awaitAttempt(1)
	assertContains(t, first.Fields["ResourceConfig"], "InstanceCount:2 InstanceType:ml.g5.12xlarge")
	assertContains(t, first.Fields["AlgorithmSpecification"], "TrainingImage:first")
	assertContains(t, first.Fields["Environment"], "map[A:b]")
	assertContains(t, first.Fields["CheckpointConfig"], "s3://my-bucket/checkpoints/"+f.Name+"/j-"+string(job.GetUID())+"/")
	job.Await(trainyard.Pending, "Starting")
	f.Must(f.Delete(t.Context(), template.Unstructured))

	f.aws.Change(first.Name, sagemakertest.Fail("CapacityError: Unable to provision requested ML compute capacity"))
	second := f.awaitAttempt(2)
	f.restartOperator()
	f.aws.Change(second.Name, sagemakertest.Fail("AlgorithmError: boom"))
	third := f.awaitAttempt(3)
	assertEqual(t, third.Fields["CheckpointConfig"], first.Fields["CheckpointConfig"])
	for number, attempt := range []sagemakertest.Job{first, second, third} {
		assertContains(t, getLaunchScript(attempt), fmt.Sprintf("export TRAINYARD_ATTEMPT='%d';", number))
	}
	f.aws.Change(third.Name, sagemakertest.Train)
	run := job.Await(trainyard.Running, "")
	assertEqual(t, []int32{run.Restarts, run.Retries}, []int32{2, 1})
	f.awaitJobs(job, "node[active:1 ready:1]")
	f.assertNoWrites(job)

	job.Edit(`spec: {suspend: true}`)
	f.awaitJobs(job, "Suspended=True/Suspended node[suspended:1]")
	assertEqual(t, f.awaitAttempt(3).Status, "Stopped")
	job.Edit(`spec: {suspend: false}`)
	f.aws.Change(f.awaitAttempt(4).Name, sagemakertest.Fail("AlgorithmError: boom again"))
	job.Await(trainyard.Failed, "BackoffLimitExceeded", "boom again")
	f.AwaitPods()
	f.awaitServices()
}

func TestTrainJobOnSageMakerSucceedsOrIsStopped(t *testing.T) {
	f := setUpAWS(t)
	f.Submit(formatTorchRuntime("", ""))
	f.submitTemplate()
	job := f.Submit(formatSageMakerTrainJob(""))
	f.aws.Change(f.awaitAttempt(1).Name, sagemakertest.Complete)
	f.awaitJobs(job, "Complete=True/AllJobsCompleted node[succeeded:1]")
	f.deleteAndWait(job)

	job = f.Submit(formatSageMakerTrainJob(""))
	f.aws.Change(f.awaitAttempt(2).Name, func(job *sagemakertest.Job) { job.Enter("Stopped", "Stopped") })
	assertEqual(t, job.Await(trainyard.Failed, "ReplicaFailed", "was stopped").Restarts, 0)
	f.deleteAndWait(job)

	job = f.Submit(formatSageMakerTrainJob(""))
	f.awaitAttempt(3)
	f.deleteAndWait(job)
	f.awaitAWS(func(jobs []sagemakertest.Job) bool { return jobs[2].Status == "Stopped" })
}

func TestFieldsUnsupportedOnSageMakerAreRejected(t *testing.T) {
	f := setUpAWS(t)
	f.submitTemplate()
	f.Submit(strings.Replace(formatTorchRuntime("", ""), "image: first", "image: i, volumeMounts: [{name: data, mountPath: /d}]", 1))
	f.Submit(formatSageMakerTrainJob("env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: s, key: k}}}]")).
		Await(trainyard.Failed, "InvalidSpec", "volumes[data]", "env[TOKEN]")
	assertEqual(t, f.aws.Calls(), 0)
}

func TestTrainJobReportsThatTrainingJobsAreNotServed(t *testing.T) {
	f := setUpAWS(t)
	f.flags = append(f.flags, "--kinds=TrainJob")
	f.restartOperator()
	f.Submit(formatTorchRuntime("", ""))
	f.submitTemplate()
	standalone := f.Submit(formatTrainingJob("name: standalone", ""))
	job := f.Submit(formatSageMakerTrainJob(""))
	job.Await(trainyard.Pending, "NoController", "--kinds=TrainingJob")
	assertEqual(t, f.aws.Calls(), 0)
	assertEqual(t, standalone.Refresh().Object["status"], nil)
	f.deleteAndWait(standalone)

	second, err := testenv.StartOperator(program, f.kubeconfig, f.awsEndpoint, "--namespace="+f.Name, "--kinds=TrainingJob", "--sagemaker-poll-interval=300ms")
	f.Must(err)
	defer second.Kill()
	attempt := f.awaitAttempt(1)
	job.Await(trainyard.Pending, "Starting")
	f.aws.Change(attempt.Name, sagemakertest.Complete)
	job.Await(trainyard.Succeeded, "Completed")
}

func TestTemplateAndJobAreMerged(t *testing.T) {
	f := setUpAWS(t)
	f.submitTemplate().Edit(`spec: {template: {metadata: {annotations: {services.k8s.aws/deletion-policy: retain}},
		spec: {environment: {BUCKET: data, PET_NNODES: "9"}}}}`)
	f.Submit(strings.Replace(formatTorchRuntime("", ""), "spec: {mlPolicy", "spec: {podGroupPolicy: {coscheduling: {}}, mlPolicy", 1))
	job := f.Submit(formatSageMakerTrainJob(`env: [{name: SHARDS, value: "s3://$(BUCKET)/shards"}]`))
	assertContains(t, f.awaitAttempt(1), "SHARDS:s3://data/shards")
	run := job.AwaitRun(func(run trainyard.Run) bool { return len(run.Warnings) > 0 })
	for _, part := range []string{"no effect: podGroupPolicy", "deletion-policy has no effect", "policy sets PET_NNODES"} {
		assertContains(t, run.Warnings, part)
	}
}
