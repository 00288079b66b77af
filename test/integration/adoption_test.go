package integration

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/sagemakertest"
	"github.com/trainyard/trainyard/test/testenv"
)

func buildAdoptedResource(name, aws, fields string) string {
	return `{apiVersion: services.k8s.aws/v1alpha1, kind: AdoptedResource, metadata: {name: ` + name + `},
		spec: {` + fields + ` aws: {` + aws + `}, kubernetes: {group: sagemaker.services.k8s.aws, kind: TrainingJob}}}`
}

func (f awsFixture) waitForAdoption(object *testenv.Object, expected, substring string) (status ack.AdoptedResourceStatus) {
	f.T.Helper()
	f.WaitUntil(func() error {
		status = ack.AdoptedResourceStatus{}
		object.Refresh().DecodeStatus(&status)
		if formatACKConditions(status.Conditions) != expected || !strings.Contains(status.Conditions[0].Message, substring) {
			return fmt.Errorf("the status is %+v, expected %s with the message %q", status, expected, substring)
		}
		return nil
	})
	return status
}

func (f awsFixture) waitForTarget(name string) *testenv.Object {
	f.T.Helper()
	target := f.WrapObject(f.Parse(`{apiVersion: sagemaker.services.k8s.aws/v1alpha1, kind: TrainingJob, metadata: {name: ` + name + `}}`))
	f.WaitUntil(func() error { return f.Get(f.T.Context(), client.ObjectKey{Name: name}, target.Unstructured) })
	return target
}

func (f awsFixture) seedJob(name, status string, tags map[string]string) {
	f.aws.Seed(name, status, time.Now().Add(-time.Hour), tags)
}

func TestAdoptionConditionTracksTarget(t *testing.T) {
	f := setUpAWS(t)
	adoption := f.Submit(buildAdoptedResource("a", `arn: "arn:aws:sagemaker:us-west-2:111111111111:training-job/old"`, ""))
	f.waitForAdoption(adoption, "Adopted=False/JobNotFound", `"old"`)
	f.seedJob("old", "Completed", nil)
	record := f.waitForAdoption(adoption, "Adopted=True/Adopted", "")
	target := f.waitForTarget("a")
	target.Await(trainyard.Succeeded, "Completed")
	assertEqual(t, record.Target.UID, target.GetUID())
	f.assertNoWrites(adoption)

	f.deleteAndWait(target)
	assertEqual(t, f.waitForAdoption(adoption, "Adopted=False/TargetDeleted", "").AdoptedAt, record.AdoptedAt)
	f.assertNoWrites(adoption)

	unrelated := f.Submit(formatTrainingJob("name: a", ""))
	f.waitForAdoption(adoption, "Adopted=False/TargetConflict", "")
	assertEqual(t, unrelated.Refresh().GetGeneration(), 1)
	adoption.Edit(`spec: {kubernetes: {metadata: {name: b}}}`)
	assertEqual(t, f.waitForAdoption(adoption, "Adopted=True/Adopted", "").Target.Name, "b")
}

func TestAdoptionByLowerCaseARN(t *testing.T) {
	f := setUpAWS(t)
	f.seedJob("Mixed-Case", "Completed", nil)
	const lowered = `arn: "arn:aws:sagemaker:us-west-2:111111111111:training-job/mixed-case"`
	f.waitForAdoption(f.Submit(buildAdoptedResource("a", "nameOrID: Mixed-Case, "+lowered, "")), "Adopted=True/Adopted", "")
	f.waitForTarget("a").Await(trainyard.Succeeded, "Completed")
	f.waitForAdoption(f.Submit(buildAdoptedResource("b", "nameOrID: Other, "+lowered, "")), "Adopted=False/InvalidSpec", "names another job")
}

func TestAdoptionRefusedOrIgnored(t *testing.T) {
	f := setUpAWS(t)
	f.seedJob("theirs", "InProgress", map[string]string{"services.k8s.aws/namespace": "other"})
	owned := f.waitForJobName(f.Submit(formatTrainingJob("name: owner", "")))
	f.waitForAdoption(f.Submit(buildAdoptedResource("a", "nameOrID: theirs", "deleteOnSuccess: true,")), "Adopted=False/AdoptionRefused", "another namespace")
	f.waitForAdoption(f.Submit(buildAdoptedResource("b", "nameOrID: "+owned, "")), "Adopted=False/AdoptionRefused", "owner already controls")
	f.waitForAdoption(f.Submit(strings.Replace(buildAdoptedResource("c", "nameOrID: x", ""), "kind: TrainingJob", "kind: TrainingJob, metadata: {namespace: other}", 1)),
		"Adopted=False/InvalidSpec", "metadata.namespace")
	f.Submit(formatTrainingJob("name: d, annotations: {services.k8s.aws/adopted: 'true'}", "trainingJobName: theirs,")).Await(trainyard.Pending, "AdoptionRefused")
	f.seedJob("namesake", "Completed", nil)
	f.Submit(formatTrainingJob(`name: f, annotations: {services.k8s.aws/adopted: 'true', trainyard.dev/adopted-arn: "arn:aws:sagemaker:us-west-2:2:training-job/namesake"}`,
		"trainingJobName: namesake,")).Await(trainyard.Pending, "AdoptionRefused", "another account")
	f.Submit(formatTrainingJob("name: g", "tags: [{key: services.k8s.aws/namespace, value: other}],")).Await(trainyard.Failed, "InvalidSpec", "is set by Trainyard")
	bucket := f.Submit(strings.Replace(buildAdoptedResource("e", "nameOrID: x", ""), "sagemaker.services", "s3.services", 1))
	f.assertNoWrites(bucket)
	assertEqual(t, bucket.Refresh().Object["status"], nil)

	f.flags = append(f.flags, "--adopt-across-namespaces")
	f.Must(f.Delete(t.Context(), f.waitForTarget("d").Unstructured))
	f.restartOperator()
	f.waitForTarget("a").Await(trainyard.Running, "")
}

func TestAdoptionClaimIsExclusive(t *testing.T) {
	f := setUpAWS(t)
	f.seedJob("one", "InProgress", nil)
	var candidates []*testenv.Object
	for range 4 {
		candidates = append(candidates, f.Submit(formatTrainingJob("generateName: j-, annotations: {services.k8s.aws/adopted: 'true'}", "trainingJobName: one,")))
	}
	for range 2 {
		ownerCount := 0
		for _, candidate := range candidates {
			run := candidate.AwaitRun(func(run trainyard.Run) bool { return run.Phase == trainyard.Running || run.Reason == "AdoptionRefused" })
			if run.Phase == trainyard.Running {
				ownerCount++
			}
		}
		assertEqual(t, ownerCount, 1)
		f.assertNoWrites(candidates[0])
	}
}

func TestAdoptionDeleteOnSuccessAcrossCrashes(t *testing.T) {
	for n := range int64(4) {
		t.Run(fmt.Sprint("after write ", n+1), func(t *testing.T) {
			f := setUpAWS(t)
			f.seedJob("old", "InProgress", nil)
			crashed := f.crashAfterWrite(n + 1)
			adoption := f.Submit(buildAdoptedResource("a, finalizers: ["+ack.Finalizer+"]", "nameOrID: old", "deleteOnSuccess: true,"))
			select {
			case <-crashed:
			case <-time.After(f.Timeout):
				t.Fatal("there was no such write")
			}
			f.restartOperator()
			f.awaitGone(adoption.Unstructured)
			f.waitForTarget("a").Await(trainyard.Running, "")
			assertEqual(t, f.aws.Calls("CreateTrainingJob", "StopTrainingJob"), 0)
		})
	}
}

func TestAdoptionAnnotations(t *testing.T) {
	f := setUpAWS(t)
	f.seedJob("old", "Completed", nil)
	bare := f.Submit(`{apiVersion: sagemaker.services.k8s.aws/v1alpha1, kind: TrainingJob, metadata: {name: bare, annotations:
		{services.k8s.aws/adoption-policy: adopt, services.k8s.aws/adoption-fields: '{"trainingJobName": "old"}'}}}`)
	bare.Await(trainyard.Succeeded, "Completed")
	assertContains(t, bare.Object["spec"], "role/seeded")

	f.Submit(formatTrainingJob("name: missing, annotations: {services.k8s.aws/adopted: 'true'}", "trainingJobName: none,")).Await(trainyard.Pending, "JobNotFound")
	const orCreate = ", annotations: {services.k8s.aws/adoption-policy: adopt-or-create, services.k8s.aws/deletion-policy: retain}"
	f.Submit(formatTrainingJob("name: nameless"+orCreate, "")).Await(trainyard.Pending, "InvalidAnnotation", "spec.trainingJobName")

	// The second iteration reapplies the manifest, as after the loss of a cluster.
	for range 2 {
		job := f.Submit(formatTrainingJob("name: j"+orCreate, "trainingJobName: once,"))
		f.waitForJobName(job)
		f.deleteAndWait(job)
	}
	readOnly := f.Submit(formatTrainingJob("name: read-only, annotations: {services.k8s.aws/read-only: 'true'}", "trainingJobName: once,"))
	f.waitForJobName(readOnly)
	f.aws.Change("once", sagemakertest.Train)
	readOnly.Await(trainyard.Running, "")
	readOnly.Edit(`metadata: {annotations: {services.k8s.aws/read-only: "false"}}`)
	f.awaitEvent("NoEffect", "stays read-only")
	f.deleteAndWait(readOnly)
	assertEqual(t, []int{f.aws.Calls("CreateTrainingJob"), f.aws.Calls("StopTrainingJob")}, []int{1, 0})
}

func (f awsFixture) runAdopt(expectedCode int, args ...string) (stdout, stderr string) {
	f.T.Helper()
	var out, messages strings.Builder
	command := exec.Command(program, append([]string{"adopt", "--kubeconfig", f.plane.Kubeconfig, "-n", f.Name}, args...)...)
	command.Env, command.Stdout, command.Stderr = testenv.AWSEnv(f.aws.URL), &out, &messages
	_ = command.Run() // The exit code is checked below.
	if command.ProcessState.ExitCode() != expectedCode {
		f.T.Fatalf("the exit code is %d: %s", command.ProcessState.ExitCode(), &messages)
	}
	return out.String(), messages.String()
}

func TestAdoptCommand(t *testing.T) {
	for name, errs := range map[string]sagemakertest.Faults{
		"with-search":    {Throttle: 0.1, Outages: 1},
		"without-search": {Errors: map[string]sagemakertest.Error{"Search": {Code: "AccessDeniedException"}}},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUpAWS(t)
			f.aws.SetFaults(errs)
			ours := map[string]string{"team": "vision"}
			for i := range 120 {
				f.seedJob(fmt.Sprint(name, "-", i), "Completed", ours)
			}
			f.seedJob("Live-"+name, "InProgress", ours)
			f.seedJob("theirs", "Completed", map[string]string{"team": "vision", "services.k8s.aws/namespace": "other"})
			f.seedJob("speech", "Completed", map[string]string{"team": "speech"})
			f.aws.Seed("ancient", "Completed", time.Date(2019, 1, 1, 0, 0, 0, 0, time.UTC), ours)
			f.runAdopt(2)

			manifests, _ := f.runAdopt(0, "--status", "InProgress", "--dry-run", "-o", "yaml")
			assertContains(t, manifests, "deletion-policy: retain")
			_, _, code := offline(manifests)
			assertEqual(t, code, 0)
			_, messages := f.runAdopt(1, "Live-"+name, "none")
			assertContains(t, messages, "1 adopted, 0 skipped, 1 failed")
			for _, expected := range []string{"120 adopted, 2 skipped, 0 failed", "0 adopted, 122 skipped, 0 failed"} {
				_, messages = f.runAdopt(0, "--tag", "team=vision", "--created-after", "2020-01-01")
				assertContains(t, messages, expected)
			}
			var list sagemakerv1.TrainingJobList
			f.WaitUntil(func() error {
				f.Must(f.List(t.Context(), &list))
				if slices.ContainsFunc(list.Items, func(j sagemakerv1.TrainingJob) bool { return j.Status.ACKResourceMetadata == nil }) {
					return errors.New("some objects have no ARN in their status")
				}
				return nil
			})
			f.deleteAndWait(f.waitForTarget(list.Items[0].Name))
			assertEqual(t, f.aws.Calls("CreateTrainingJob", "StopTrainingJob"), 0)
		})
	}
}
