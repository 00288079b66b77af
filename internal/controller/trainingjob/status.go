package trainingjob

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/engine"
)

// Reasons in status.run, in addition to those of engine and ackruntime.
const (
	reasonNameConflict       = "NameConflict"
	reasonStopped            = "Stopped"
	reasonWaitingForCapacity = "WaitingForCapacity"
	reasonNoController       = "NoController"
)

// apiStatus is embedded under this name, so that it does not shadow its own field TrainingJobStatus.
type apiStatus = v1alpha1.TrainingJobStatus

// jobStatus is the status that one reconcile builds. Its Run is never nil. Its methods do no I/O and read no clock.
type jobStatus struct {
	apiStatus

	maxWarmPoolLag time.Duration
	// describedKeepAlive is the job's keep-alive period in seconds, if this reconcile has read it from SageMaker.
	describedKeepAlive *int64
}

func newJobStatus(stored v1alpha1.TrainingJobStatus, maxWarmPoolLag time.Duration) *jobStatus {
	s := &jobStatus{apiStatus: *stored.DeepCopy(), maxWarmPoolLag: maxWarmPoolLag}
	s.Run = cmp.Or(s.Run, &trainyard.Run{Phase: trainyard.Pending})
	s.Run.Warnings = nil
	if s.Run.Reason == reasonNoController {
		s.Run.Reason, s.Run.Message = "", ""
	}
	return s
}

// isBound reports whether the status has the ARN of the object's job.
func (s *jobStatus) isBound() bool {
	return s.ACKResourceMetadata != nil && s.ACKResourceMetadata.ARN != ""
}

func (s *jobStatus) hasEnded() bool { return awsapi.HasEnded(s.TrainingJobStatus) }

// mayHaveInstances reports whether the job or its warm pool may still be billed.
func (s *jobStatus) mayHaveInstances() bool {
	return !s.hasEnded() || isWarmPoolActive(getWarmPoolState(s.WarmPoolStatus))
}

func (s *jobStatus) needsPolling() bool { return s.mayHaveInstances() || s.hasRunningRules() }

func (s *jobStatus) hasRunningRules() bool {
	rules := s.DebugRuleEvaluationStatuses
	if s.ProfilingStatus != "Disabled" {
		rules = slices.Concat(rules, s.ProfilerRuleEvaluationStatuses)
	}
	return slices.ContainsFunc(rules, func(rule v1alpha1.RuleStatus) bool {
		return rule.RuleEvaluationStatus == awsapi.StatusInProgress || rule.RuleEvaluationStatus == awsapi.StatusStopping
	})
}

// summarize returns the bound job as List would, for the poller to compare with.
func (s *jobStatus) summarize() awsapi.Summary {
	summary := awsapi.Summarize(s.TrainingJobName, s.ACKResourceMetadata.ARN, s.Report)
	if summary.WarmPool == poolUnknown {
		summary.WarmPool = ""
	}
	return summary
}

// bind records that a job belongs to this object.
func (s *jobStatus) bind(location awsapi.Location, jobName, jobARN string) {
	jobARN = truncateText(jobARN, maxNameLength)
	parsed, _ := arn.Parse(jobARN)
	s.TrainingJobName, s.Region, s.AssumedRole = jobName, location.Region, location.Role
	s.ACKResourceMetadata = &v1alpha1.ResourceMetadata{
		ARN: jobARN, OwnerAccountID: parsed.AccountID, Region: location.Region, Partition: parsed.Partition,
	}
}

func (s *jobStatus) applyJob(job *awsapi.Job, now time.Time) {
	s.describedKeepAlive = cmp.Or(job.Spec.ResourceConfig, &v1alpha1.ResourceConfig{}).KeepAlivePeriodInSeconds
	// SageMaker's reads are eventually consistent, and a stale one must not revert an ended job.
	if !s.hasEnded() || awsapi.HasEnded(job.Report.TrainingJobStatus) {
		s.applyReport(job.Report, job.Message, now)
	}
}

// applyReport copies report into the status, and updates Run from it.
func (s *jobStatus) applyReport(report v1alpha1.Report, message string, now time.Time) {
	report = truncateReport(report)
	report.WarmPoolStatus = resolveWarmPool(report, s.WarmPoolStatus, s.getKeepAlive(), s.maxWarmPoolLag, now)
	s.Report = report
	run := s.Run
	run.StartTime = cmp.Or(run.StartTime, report.CreationTime, &metav1.Time{Time: now})
	if run.Phase.Final() {
		return
	}
	phase, reason, message := mapPhase(report, message, run.Phase)
	if phase == trainyard.Restarting && run.Phase == trainyard.Running {
		run.Restarts++
	}
	run.Phase, run.Reason, run.Message = phase, reason, diagnosis.TruncateMessage(message)
	if phase.Final() {
		run.EndTime = cmp.Or(report.TrainingEndTime, report.LastModifiedTime, &metav1.Time{Time: now})
	}
	if phase == trainyard.Failed {
		run.Failures = []trainyard.Failure{{Replica: s.TrainingJobName, Reason: reason, Message: run.Message, Time: *run.EndTime}}
	}
}

// mapPhase translates SageMaker's status and secondary status for a job that was in the phase previous.
func mapPhase(report v1alpha1.Report, statusMessage string, previous trainyard.Phase) (phase trainyard.Phase, reason, message string) {
	status, secondary := report.TrainingJobStatus, report.SecondaryStatus
	message = cmp.Or(statusMessage, "SageMaker says "+cmp.Or(secondary, status))
	switch {
	case status == awsapi.StatusCompleted:
		return trainyard.Succeeded, engine.ReasonCompleted, message
	case status == awsapi.StatusFailed:
		message = cmp.Or(report.FailureReason, message)
		if strings.HasPrefix(message, "CapacityError") {
			return trainyard.Failed, v1alpha1.ReasonNoCapacity, message
		}
		return trainyard.Failed, v1alpha1.ReasonTrainingFailed, message
	case status == awsapi.StatusStopped && strings.HasSuffix(secondary, "Exceeded"):
		return trainyard.Failed, v1alpha1.ReasonTimeLimit, "SageMaker stopped the job: " + secondary
	case status == awsapi.StatusStopped:
		return trainyard.Failed, reasonStopped, "the job was stopped"
	}
	// SageMaker's own retries and spot restarts go through Starting again.
	waitingPhase := trainyard.Restarting
	if previous == trainyard.Pending {
		waitingPhase = trainyard.Pending
	}
	switch secondary {
	case "Interrupted", "Restarting":
		return trainyard.Restarting, secondary, message
	case "Pending":
		return waitingPhase, reasonWaitingForCapacity, message
	case "", "Starting", "LaunchingMLInstances", "PreparingTrainingStack":
		return waitingPhase, engine.ReasonStarting, message
	case awsapi.StatusStopping:
		if previous == trainyard.Pending && report.TrainingStartTime == nil {
			return trainyard.Pending, secondary, message
		}
	}
	return trainyard.Running, "", message
}

// build returns the status to store, with conditions that lack their transition times. cause may be nil.
func (s *jobStatus) build(cause *ackruntime.RetryableError) v1alpha1.TrainingJobStatus {
	// Once the job has an ARN, errors with a RetryAfter, such as throttling, are not reported.
	if cause != nil && s.isBound() && cause.RetryAfter > 0 {
		cause = nil
	}
	status := *s.DeepCopy()
	run := status.Run
	if cause != nil && !s.isBound() && !run.Phase.Final() {
		run.Reason, run.Message = cause.Reason, diagnosis.TruncateMessage(cause.Message)
	}

	synced := ack.Condition{Type: ack.ConditionResourceSynced, Status: corev1.ConditionFalse, Reason: run.Reason, Message: run.Message}
	if s.isBound() {
		synced.Reason, synced.Message = s.TrainingJobStatus, "TrainingJob is in "+s.TrainingJobStatus+" status."
		if s.hasEnded() && !s.hasRunningRules() {
			synced.Status = corev1.ConditionTrue
		}
	}
	ready := synced
	ready.Type = ack.ConditionReady
	status.Conditions = []ack.Condition{synced}
	addCondition := func(conditionType, reason, message string) {
		status.Conditions = append(status.Conditions,
			ack.Condition{Type: conditionType, Status: corev1.ConditionTrue, Reason: reason, Message: diagnosis.TruncateMessage(message)})
	}
	if s.isBound() {
		addCondition(ack.ConditionLateInitialized, "NothingToInitialize", "SageMaker's defaults are not written into the spec.")
	}
	if len(run.Warnings) > 0 {
		addCondition(ack.ConditionAdvisory, "NoEffect", strings.Join(run.Warnings, "; "))
	}
	if cause != nil && cause.Reason != engine.ReasonStarting {
		addCondition(ack.ConditionRecoverable, cause.Reason, cause.Message)
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, ack.ConditionRecoverable, diagnosis.TruncateMessage(cause.Message)
	}
	if run.Phase == trainyard.Failed {
		addCondition(ack.ConditionTerminal, run.Reason, run.Message)
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, ack.ConditionTerminal, run.Message
	}
	status.Conditions = append(status.Conditions, ready)
	return status
}
