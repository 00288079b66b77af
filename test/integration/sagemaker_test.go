package integration

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/sagemakertest"
	"github.com/trainyard/trainyard/test/testenv"
)

// awsFixture adds a fake SageMaker, which the controller polls often.
type awsFixture struct {
	*fixture
	aws *sagemakertest.Server
}

func setUpAWS(t *testing.T) awsFixture {
	t.Parallel()
	aws := sagemakertest.Start()
	t.Cleanup(aws.Close)
	return awsFixture{setUpOn(t, plane, aws.URL, "--sagemaker-poll-interval=300ms", "--sagemaker-lag=2s"), aws}
}

// formatTrainingJob is a manifest with the given metadata, and further fields of the spec.
func formatTrainingJob(metadata, fields string) string {
	return `{apiVersion: sagemaker.services.k8s.aws/v1alpha1, kind: TrainingJob, metadata: {` + metadata + `}, spec: {` + fields + `
		roleARN: "arn:aws:iam::111111111111:role/r", outputDataConfig: {s3OutputPath: "s3://b"},
		algorithmSpecification: {trainingImage: i, trainingInputMode: File}}}`
}

func getAWSStatus(job *testenv.Object) (status sagemakerv1.TrainingJobStatus) {
	job.DecodeStatus(&status)
	return status
}

func formatACKConditions(conditions []ack.Condition) string {
	var list []string
	for _, condition := range conditions {
		if condition.Type != ack.ConditionLateInitialized {
			list = append(list, fmt.Sprintf("%s=%s/%s", strings.TrimPrefix(condition.Type, "ACK."), condition.Status, condition.Reason))
		}
	}
	return strings.Join(list, " ")
}

// waitForJobName waits until the object has its job, and returns the job's name.
func (f awsFixture) waitForJobName(job *testenv.Object) string {
	f.T.Helper()
	job.AwaitRun(func(trainyard.Run) bool { return getAWSStatus(job).ACKResourceMetadata != nil })
	return getAWSStatus(job).TrainingJobName
}

func (f awsFixture) deleteAndWait(job *testenv.Object) {
	f.T.Helper()
	f.Must(f.Delete(f.T.Context(), job.Unstructured))
	f.awaitGone(job.Unstructured)
}

func (f awsFixture) awaitAWS(check func([]sagemakertest.Job) bool) []sagemakertest.Job {
	f.T.Helper()
	f.WaitUntil(func() error {
		if jobs := f.aws.Jobs(); !check(jobs) {
			return fmt.Errorf("SageMaker has %+v", jobs)
		}
		return nil
	})
	return f.aws.Jobs()
}

func (f awsFixture) annotateNamespace(annotations map[string]string) {
	f.Must(f.plane.Update(f.T.Context(), &corev1.Namespace{Name: f.Name, Annotations: annotations}))
}

func TestTrainingJobLifecycle(t *testing.T) {
	f := setUpAWS(t)
	assertEqual(t, f.aws.Calls(), 0)
	job := f.Submit(formatTrainingJob("name: "+strings.Repeat("a.b-", 40)+"c", "tags: [{key: team, value: vision}],"))
	name := f.waitForJobName(job)
	assertEqual(t, f.aws.Jobs()[0].Tags, map[string]string{
		"team": "vision", "trainyard.dev/uid": string(job.GetUID()),
		"services.k8s.aws/namespace": f.Name, "services.k8s.aws/controller-version": "sagemaker-trainyard",
	})
	f.aws.Change(name, sagemakertest.Train)
	job.Await(trainyard.Running, "")
	assertEqual(t, formatACKConditions(getAWSStatus(job).Conditions), "ResourceSynced=False/InProgress Ready=False/InProgress")
	f.assertNoWrites(job)

	f.aws.Change(name, sagemakertest.Complete)
	job.Await(trainyard.Succeeded, "Completed")
	status := getAWSStatus(job)
	assertEqual(t, formatACKConditions(status.Conditions), "ResourceSynced=True/Completed Ready=True/Completed")
	assertEqual(t, []any{status.ModelArtifacts.S3ModelArtifacts, *status.BillableTimeInSeconds, status.ACKResourceMetadata.OwnerAccountID, job.GetGeneration()},
		[]any{"s3://models/" + name + "/model.tar.gz", int64(60), sagemakertest.Account, int64(1)})
	f.awaitEvent("TrainingJobSucceeded", "")

	calls := f.aws.Calls()
	f.assertNoWrites(job)
	f.deleteAndWait(job)
	assertEqual(t, f.aws.Calls(), calls)
}

func TestTrainingJobGeneratedNamesAreUnique(t *testing.T) {
	f := setUpAWS(t)
	for range 5 {
		f.waitForJobName(f.Submit(formatTrainingJob("generateName: train-", "")))
	}
	assertEqual(t, len(f.aws.Jobs()), 5)
}

func TestTrainingJobNameConflict(t *testing.T) {
	f := setUpAWS(t)
	f.waitForJobName(f.Submit(formatTrainingJob("name: first", "trainingJobName: fixed,")))
	second := f.Submit(formatTrainingJob("name: second", "trainingJobName: fixed,"))
	second.Await(trainyard.Failed, "NameConflict", "without spec.trainingJobName")
	f.awaitEvent("NameConflict", `"fixed"`)
	status := getAWSStatus(second)
	assertEqual(t, formatACKConditions(status.Conditions), "ResourceSynced=False/NameConflict Terminal=True/NameConflict Ready=False/ACK.Terminal")
	assertEqual(t, status.TrainingJobStatus, "Failed")
	assertEqual(t, status.ACKResourceMetadata, nil)
	f.restartOperator()
	f.deleteAndWait(second)
	assertEqual(t, f.aws.Calls("StopTrainingJob"), 0)
}

func TestTrainingJobFailureReasons(t *testing.T) {
	f := setUpAWS(t)
	for reason, end := range map[string]func(*sagemakertest.Job){
		"TrainingFailed":    sagemakertest.Fail("AlgorithmError: loss is NaN"),
		"Stopped":           func(job *sagemakertest.Job) { job.Enter("Stopped", "Stopped") },
		"TimeLimitExceeded": func(job *sagemakertest.Job) { job.Enter("Stopped", "MaxRuntimeExceeded") },
	} {
		job := f.Submit(formatTrainingJob("generateName: j-", ""))
		f.aws.Change(f.waitForJobName(job), end)
		job.Await(trainyard.Failed, reason)
		assertContains(t, formatACKConditions(getAWSStatus(job).Conditions), "Terminal=True/"+reason+" Ready=False/ACK.Terminal")
	}
	f.Submit(formatTrainingJob("name: refused", "environment: {A: "+strings.Repeat("a", 513)+"},")).Await(trainyard.Failed, "Refused", "validation error")

	// The name is used again after DeleteTrainingJob.
	job := f.Submit(formatTrainingJob("name: erased", "trainingJobName: erased,"))
	f.aws.Change(f.waitForJobName(job), sagemakertest.Train)
	job.Await(trainyard.Running, "")
	f.aws.Delete("erased")
	f.aws.Seed("erased", "Completed", time.Now().Add(-time.Minute), nil)
	job.Await(trainyard.Failed, "JobNotFound")
	assertEqual(t, getAWSStatus(job).ModelArtifacts, nil)
}

func TestTrainingJobRetryableErrors(t *testing.T) {
	f := setUpAWS(t)
	rejectCreate := func(code, message string) {
		f.aws.SetFaults(sagemakertest.Faults{Errors: map[string]sagemakertest.Error{"CreateTrainingJob": {Code: code, Message: message}}})
	}
	rejectCreate("ThrottlingException", "Rate exceeded")
	job := f.Submit(formatTrainingJob("name: j", ""))
	job.Await(trainyard.Pending, "Throttled")
	rejectCreate("ResourceLimitExceeded", "The account-level service limit is 0 Instances")
	job.Await(trainyard.Pending, "QuotaExceeded", "0 Instances")
	assertContains(t, formatACKConditions(getAWSStatus(job).Conditions), "Recoverable=True/QuotaExceeded Ready=False/ACK.Recoverable")
	f.Submit(formatTrainingJob("name: short-timeout, annotations: {trainyard.dev/pending-timeout: 2s}", "")).Await(trainyard.Failed, "PendingTimeout", "0 Instances")
	rejectCreate("ValidationException", "Could not assume role")
	job.Await(trainyard.Pending, "AccessDenied", "assume role")
	f.aws.SetFaults(sagemakertest.Faults{})
	f.waitForJobName(job)
	assertEqual(t, formatACKConditions(getAWSStatus(job).Conditions), "ResourceSynced=False/InProgress Ready=False/InProgress")

	f.Submit(formatTrainingJob("name: slow, annotations: {trainyard.dev/pending-timeout: 2s}", "")).Await(trainyard.Failed, "PendingTimeout")
	f.awaitAWS(func(jobs []sagemakertest.Job) bool { return len(jobs) == 2 && jobs[1].Status == "Stopped" })
}

func TestTrainingJobDeletionWithUnreachableAWS(t *testing.T) {
	f := awsFixture{fixture: setUp(t)}
	job := f.Submit(formatTrainingJob("name: j", ""))
	job.Await(trainyard.Pending, "AWSError", "cannot reach AWS")
	f.deleteAndWait(job)
}

func TestTrainingJobDeletionWithoutCredentials(t *testing.T) {
	f := setUpAWS(t)
	f.flags = append(f.flags, "--ack-system-namespace="+f.Name)
	f.annotateNamespace(map[string]string{ack.AnnotationOwnerAccountID: "222222222222"})
	f.Submit(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ack-role-account-map},
		data: {"222222222222": "arn:aws:iam::222222222222:role/` + sagemakertest.DeniedRole + `"}}`)
	f.restartOperator()
	job := f.Submit(formatTrainingJob("name: j", ""))
	job.Await(trainyard.Pending, "AccessDenied", "sts:AssumeRole")
	f.assertNoWrites(job)
	f.deleteAndWait(job)
}

func TestTrainingJobEdits(t *testing.T) {
	f := setUpAWS(t)
	job := f.Submit(formatTrainingJob("name: j", "tags: [{key: old, value: a}], resourceConfig: {keepAlivePeriodInSeconds: 60},"))
	name := f.waitForJobName(job)
	f.aws.Change(name, sagemakertest.Train)
	job.Edit(`spec: {trainingJobName: other, hyperParameters: {rate: "1"}, tags: [{key: new, value: b}], profilerConfig: {s3OutputPath: "s3://p"},
  remoteDebugConfig: {enableRemoteDebug: true}, profilerRuleConfigurations: [{ruleConfigurationName: r, ruleEvaluatorImage: i}]}`)
	f.awaitEvent("NoEffect", "spec.hyperParameters is not applied")
	job.AwaitRun(func(run trainyard.Run) bool { return run.Phase == trainyard.Running && len(run.Warnings) == 2 })
	remote := f.aws.Jobs()[0]
	assertContains(t, []any{remote.Fields["ProfilerConfig"], remote.Fields["RemoteDebugConfig"], remote.Tags["new"], remote.Tags["old"]},
		"[map[S3OutputPath:s3://p] map[EnableRemoteDebug:true] b ]")
	f.assertNoWrites(job)
	assertEqual(t, f.aws.Calls("UpdateTrainingJob"), 3)

	f.aws.Change(name, sagemakertest.Complete)
	job.Await(trainyard.Succeeded, "Completed")
	job.Edit(`spec: {trainingJobName: null, hyperParameters: null}`)
	job.AwaitRun(func(run trainyard.Run) bool { return len(run.Warnings) == 0 })
	f.deleteAndWait(job)
	jobs := f.aws.Jobs()
	assertEqual(t, []any{len(jobs), jobs[0].WarmPool}, []any{1, "Terminated"})
}

func TestTrainingJobDeletionPolicies(t *testing.T) {
	f := setUpAWS(t)
	f.annotateNamespace(map[string]string{ack.AnnotationNamespaceDeletionPolicy: "retain"})
	for annotations, expected := range map[string]string{"": "InProgress", ack.AnnotationDeletionPolicy + ": delete": "Stopped"} {
		job := f.Submit(formatTrainingJob("generateName: j-, annotations: {"+annotations+"}", ""))
		name := f.waitForJobName(job)
		f.deleteAndWait(job)
		f.aws.Change(name, func(job *sagemakertest.Job) { assertEqual(t, job.Status, expected) })
	}
}

func TestTrainingJobInvalidDeletionPolicyBlocksDeletion(t *testing.T) {
	f := setUpAWS(t)
	job := f.Submit(formatTrainingJob("name: j", ""))
	f.waitForJobName(job)
	job.Edit(`metadata: {annotations: {` + ack.AnnotationDeletionPolicy + `: Delete}}`)
	f.awaitEvent("NoEffect", `invalid value "Delete"`)
	f.Must(f.Delete(t.Context(), job.Unstructured))
	job.AwaitRun(func(trainyard.Run) bool {
		return strings.Contains(formatACKConditions(getAWSStatus(job).Conditions), "Misconfigured")
	})
	assertContains(t, getAWSStatus(job).Run.Warnings, `invalid value "Delete"`)
	assertEqual(t, f.aws.Jobs()[0].Status, "InProgress")
	job.Edit(`metadata: {annotations: {` + ack.AnnotationDeletionPolicy + `: delete}}`)
	f.awaitGone(job.Unstructured)
	assertEqual(t, f.aws.Jobs()[0].Status, "Stopped")
}

func TestTrainingJobStoppedWhilePending(t *testing.T) {
	f := setUpAWS(t)
	job := f.Submit(formatTrainingJob("name: j", ""))
	f.aws.Change(f.waitForJobName(job), func(job *sagemakertest.Job) { job.Enter("Stopping", "Stopping") })
	job.Await(trainyard.Pending, "Stopping")
}

func TestTrainingJobRegionAndAccountMapping(t *testing.T) {
	f := setUpAWS(t)
	f.flags = append(f.flags, "--ack-system-namespace="+f.Name)
	f.annotateNamespace(map[string]string{ack.AnnotationOwnerAccountID: "222222222222", ack.AnnotationDefaultRegion: "eu-west-1"})
	f.restartOperator()
	job := f.Submit(formatTrainingJob("name: j", "trainingJobName: j,"))
	job.Await(trainyard.Pending, "Misconfigured", "IAM Role is not available")
	f.Submit(formatTrainingJob("name: short-timeout, annotations: {trainyard.dev/pending-timeout: 2s}", "")).Await(trainyard.Failed, "PendingTimeout", "IAM Role")
	assertEqual(t, f.aws.Calls(), 0)
	f.Submit(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ack-role-account-map}, data: {"222222222222": "arn:aws:iam::222222222222:role/ack"}}`)
	f.waitForJobName(job)
	f.waitForJobName(f.Submit(formatTrainingJob("name: k, annotations: {services.k8s.aws/region: ap-south-1}", "trainingJobName: j,")))
	jobs := f.aws.Jobs()
	assertEqual(t, jobs[0].ARN+" "+jobs[1].ARN, "arn:aws:sagemaker:eu-west-1:222222222222:training-job/j arn:aws:sagemaker:ap-south-1:222222222222:training-job/j")

	// In the controller's own account the job would seem to be gone.
	f.annotateNamespace(nil)
	job.AwaitRun(func(trainyard.Run) bool {
		return strings.Contains(formatACKConditions(getAWSStatus(job).Conditions), "Misconfigured")
	})
	assertEqual(t, getAWSStatus(job).TrainingJobStatus, "InProgress")
}

func TestTrainingJobPollingIsBounded(t *testing.T) {
	for name, errs := range map[string]sagemakertest.Faults{
		"with many other jobs": {},
		"without List":         {Errors: map[string]sagemakertest.Error{"ListTrainingJobs": {Code: "AccessDeniedException"}}},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUpAWS(t)
			f.aws.SetFaults(errs)
			f.aws.Seed("old", "InProgress", time.Now().Add(-30*24*time.Hour), nil)
			for i := range 20_000 {
				f.aws.Seed(fmt.Sprint("other-", i), "Completed", time.Now().Add(time.Duration(i-20_010)*time.Minute), nil)
			}
			jobs := []*testenv.Object{f.Submit(formatTrainingJob("name: old, annotations: {services.k8s.aws/adopted: 'true'}", "trainingJobName: old,"))}
			for range 5 {
				jobs = append(jobs, f.Submit(formatTrainingJob("generateName: j-", "")))
			}
			for _, job := range jobs {
				f.waitForJobName(job)
			}
			start, before := time.Now(), f.aws.Calls()
			time.Sleep(settleDelay)
			// Listing all jobs would take 200 pages a round.
			if calls, rounds := f.aws.Calls()-before, int(time.Since(start)/(300*time.Millisecond))+2; calls > 4*rounds {
				t.Errorf("%d calls in %d rounds", calls, rounds)
			}
			f.aws.Change("", sagemakertest.Complete)
			for _, job := range jobs {
				job.Await(trainyard.Succeeded, "Completed")
			}
		})
	}
}

// crashAfterWrite kills the controller right after its nth write from now on, to Kubernetes or to
// SageMaker, before it sees the response. It reports through the channel when that has happened.
func (f awsFixture) crashAfterWrite(n int64) <-chan struct{} {
	var writes, pid atomic.Int64
	crashed := make(chan struct{})
	countWrite := func() {
		if writes.Add(1) == n {
			_ = syscall.Kill(int(pid.Load()), syscall.SIGKILL)
			close(crashed)
		}
	}
	f.aws.AfterWrite(countWrite)
	target, err := url.Parse(f.plane.Config.Host)
	f.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(f.plane.Config)
	f.Must(err)
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.Request.Method != http.MethodGet {
			countWrite()
		}
		return nil
	}
	proxyServer := httptest.NewServer(proxy)
	f.T.Cleanup(func() { f.operator.Kill(); proxyServer.CloseClientConnections(); proxyServer.Close() })
	f.kubeconfig = filepath.Join(f.T.TempDir(), "kubeconfig")
	f.Must(os.WriteFile(f.kubeconfig, []byte(`{clusters: [{name: c, cluster: {server: "`+proxyServer.URL+`"}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}`), 0o600))
	f.restartOperator()
	pid.Store(int64(f.operator.PID()))
	return crashed
}

func TestTrainingJobCreatesOneJobAcrossCrashes(t *testing.T) {
	// An object's lifecycle has nine writes, and each throttled or lost call can add some.
	const writes = 16
	for n := range int64(writes) {
		for _, deleteEarly := range []bool{false, true} {
			if deleteEarly && n > 4 {
				continue
			}
			t.Run(fmt.Sprintf("crash after write %d, delete early %t", n+1, deleteEarly), func(t *testing.T) {
				f := setUpAWS(t)
				f.aws.SetFaults(sagemakertest.Faults{Throttle: 0.5, LoseResponse: 0.5 * float64(n%3), Lag: 300 * time.Millisecond})
				crashed := f.crashAfterWrite(n + 1)
				job := f.Submit(formatTrainingJob("name: j", ""))
				waitAcrossCrash := func(condition func() bool) {
					t.Helper()
					f.WaitUntil(func() error {
						select {
						case <-crashed:
							crashed = nil
							if deleteEarly {
								f.Must(f.Delete(t.Context(), job.Unstructured))
							}
							f.restartOperator()
						default:
						}
						if !condition() {
							return fmt.Errorf("the object is %v, and SageMaker has %+v", job.Object, f.aws.Jobs())
						}
						return nil
					})
				}
				isGone := func() bool {
					return apierrors.IsNotFound(f.Get(t.Context(), client.ObjectKeyFromObject(job), job.Unstructured))
				}
				waitAcrossCrash(func() bool { return isGone() || getAWSStatus(job).ACKResourceMetadata != nil })
				if !deleteEarly {
					assertEqual(t, len(f.aws.Jobs()), 1)
				}
				deleteEarly = false
				f.Must(client.IgnoreNotFound(f.Delete(t.Context(), job.Unstructured)))
				waitAcrossCrash(isGone)
				for i, remote := range f.aws.Jobs() {
					assertEqual(t, []any{i, remote.Status}, []any{0, "Stopped"})
				}
			})
		}
	}
}

// createWithStatus creates an object with a status, while the controller is down.
func (f awsFixture) createWithStatus(object *unstructured.Unstructured) *testenv.Object {
	status, hasStatus := object.Object["status"]
	stored := f.SubmitObject(object)
	if hasStatus {
		stored.Object["status"] = status
		f.Must(f.Status().Update(f.T.Context(), stored.Unstructured, client.FieldValidation(metav1.FieldValidationStrict), client.FieldOwner("controller")))
	}
	return stored
}

func TestTrainingJobTakeoverFromACK(t *testing.T) {
	f := setUpAWS(t)
	f.operator.Kill()
	created := time.Now().Add(-time.Hour)
	stored := func(name, finalizers, fields string) *testenv.Object {
		f.aws.Seed(name, "InProgress", created, nil)
		object := f.Parse(formatTrainingJob("name: "+name+", finalizers: ["+finalizers+"]", "trainingJobName: "+name+","))
		object.Object["status"] = f.Parse(`{kind: X, status: {` + fields + `, creationTime: "` + created.UTC().Format(time.RFC3339) + `", ackResourceMetadata:
			{arn: "arn:aws:sagemaker:us-west-2:111111111111:training-job/` + name + `", ownerAccountID: "111111111111", region: us-west-2}}}`).Object["status"]
		return f.createWithStatus(object)
	}
	const results = `trainingJobStatus: Completed, modelArtifacts: {s3ModelArtifacts: "s3://theirs"}, `
	running := stored("running", sagemakerv1.Finalizer, `trainingJobStatus: InProgress, conditions: [{type: ACK.Terminal, status: "True", message: only Warm Pool or Profiler can be updated}]`)
	conflicts := []*testenv.Object{
		stored("clash", "", results+`conditions: [{type: ACK.Terminal, status: "True", message: Resource already exists}]`),
		stored("race", sagemakerv1.Finalizer, results+`conditions: [{type: ACK.Terminal, status: "True", message: "ResourceInUse: names must be unique"}]`),
	}
	elsewhere := stored("elsewhere", sagemakerv1.Finalizer, "trainingJobStatus: InProgress")
	f.Must(f.Status().Patch(t.Context(), elsewhere.Unstructured, client.RawPatch(types.MergePatchType, []byte(`{"status":{"ackResourceMetadata":
		{"arn":"arn:aws:sagemaker:us-west-2:222222222222:training-job/elsewhere","ownerAccountID":"222222222222"}}}`))))
	f.startOperator()
	elsewhere.AwaitRun(func(trainyard.Run) bool {
		return strings.Contains(formatACKConditions(getAWSStatus(elsewhere).Conditions), "Misconfigured")
	})
	for _, conflict := range conflicts {
		conflict.Await(trainyard.Failed, "NameConflict")
		status := getAWSStatus(conflict)
		assertEqual(t, []any{status.TrainingJobStatus, status.ModelArtifacts == nil, status.ACKResourceMetadata == nil}, []any{"Failed", true, true})
		f.deleteAndWait(conflict)
	}
	running.Await(trainyard.Running, "")
	f.aws.Change("running", sagemakertest.Complete)
	running.Await(trainyard.Succeeded, "Completed")
	assertEqual(t, formatACKConditions(getAWSStatus(running).Conditions), "ResourceSynced=True/Completed Ready=True/Completed")
	assertEqual(t, f.aws.Calls("CreateTrainingJob", "StopTrainingJob"), 0)
}

func TestTrainingJobACKCorpusRoundTrips(t *testing.T) {
	paths := slices.Concat(corpus(t, "ack/unit/*/*/*.yaml"), corpus(t, "ack/e2e/*.yaml"), corpus(t, "ack/samples/*.yaml"))
	f := setUpAWS(t)
	f.operator.Kill()
	placeholder := regexp.MustCompile(`\$[A-Z_]+|<YOUR[^>]*>`)
	var objects []*testenv.Object
	for i, path := range paths {
		text, err := os.ReadFile(path)
		f.Must(err)
		written := &unstructured.Unstructured{}
		f.Must(yaml.Unmarshal(placeholder.ReplaceAll(text, []byte("filled")), written))
		written.Object["metadata"] = map[string]any{"name": fmt.Sprint("j", i), "finalizers": []any{sagemakerv1.Finalizer}}
		var expected, actual sagemakerv1.TrainingJob
		f.Must(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(written.DeepCopy().Object, &expected, true))
		object := f.createWithStatus(written)
		f.Must(f.Get(t.Context(), client.ObjectKeyFromObject(object), &actual))
		if !equality.Semantic.DeepEqual([]any{expected.Spec, expected.Status}, []any{actual.Spec, actual.Status}) {
			t.Errorf("%s lost fields when it was stored", path)
		}
		objects = append(objects, object)
	}
	f.startOperator()
	for _, object := range objects {
		object.AwaitRun(func(run trainyard.Run) bool { return run.Phase != "" })
	}
}
