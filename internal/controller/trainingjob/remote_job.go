package trainingjob

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
)

// ruleDescribeInterval is how often a job is described while its rules run, since List omits their status.
const ruleDescribeInterval = time.Minute

// remoteJob is the SageMaker side of one reconcile. It copies what it reads into resource.status.
type remoteJob struct {
	runtime  *ackruntime.Runtime
	poller   *poller
	state    *objectState
	resource *resource
	// description is nil until this reconcile has described the job.
	description *awsapi.Job
}

// getClient returns the client for the job's region and account, which are fixed once the job may exist.
func (j *remoteJob) getClient(ctx context.Context) (*awsapi.Client, error) {
	status, region := j.resource.status, j.resource.object.Annotations[ack.AnnotationRegion]
	mayExist := status.isBound() || j.state.protocol.isCreateUnconfirmed()
	if mayExist {
		region = cmp.Or(status.Region, region)
	}
	settings, err := j.runtime.GetNamespaceSettings(ctx, j.resource.key.Namespace)
	if err != nil {
		return nil, err
	}
	j.resource.addNamespaceWarnings(settings)
	aws, err := j.runtime.GetAWSClient(ctx, settings, region)
	if err != nil || !mayExist {
		return aws, err
	}
	jobAccount := getAccountID(status.AssumedRole)
	if status.isBound() && aws.Role != "" {
		jobAccount = status.ACKResourceMetadata.OwnerAccountID
	}
	if getAccountID(aws.Role) != jobAccount {
		return nil, ackruntime.NewRetryableError(ackruntime.ReasonMisconfigured,
			"the namespace is now mapped to another account than the job's, %s", cmp.Or(jobAccount, "which is the controller's own"))
	}
	return aws, nil
}

// getAccountID returns "" for an empty roleARN, which means the controller's own account.
func getAccountID(roleARN string) string {
	parsed, _ := arn.Parse(roleARN)
	return parsed.AccountID
}

// confirmCreate looks up the stored name, and binds the job if this object created it.
func (j *remoteJob) confirmCreate(ctx context.Context, aws *awsapi.Client) error {
	status, startedAt := j.resource.status, j.runtime.Clock.Now()
	job, err := aws.DescribeWithTags(ctx, status.TrainingJobName)
	if err != nil {
		return err
	}
	owner := getOwnership(job, j.resource.object)
	j.state.protocol = j.state.protocol.afterLookup(owner, startedAt, j.runtime.Options.Lag)
	if owner == ownerSelf {
		status.bind(aws.Location, status.TrainingJobName, job.ARN)
		j.applyDescription(job)
	}
	return nil
}

// refreshStatus has the poller track the job, and describes it only if the poller has seen a change.
func (j *remoteJob) refreshStatus(ctx context.Context) error {
	status, stored := j.resource.status, j.resource.stored
	if !status.needsPolling() {
		return nil
	}
	aws, err := j.getClient(ctx)
	if err != nil {
		return err
	}
	polled := j.poller.getResult(j.resource.key)
	if status.CreationTime == nil && !polled.creationTime.IsZero() {
		status.CreationTime = &metav1.Time{Time: polled.creationTime}
	}
	// A status that ACK wrote may be outdated, or lack the job's state.
	writtenByACK := stored.Run == nil && stored.ACKResourceMetadata != nil
	if polled.needsDescribe && j.description == nil || writtenByACK {
		if err := j.describe(ctx, aws); err != nil {
			return err
		}
	}
	var describeInterval time.Duration
	if getWarmPoolState(status.WarmPoolStatus) == poolUnknown {
		describeInterval = min(j.runtime.Options.Lag, ruleDescribeInterval)
	} else if status.hasRunningRules() {
		describeInterval = ruleDescribeInterval
	}
	estimatedCreation := cmp.Or(status.Run.StartTime, &j.resource.object.CreationTimestamp).Time
	j.poller.track(j.resource.key, aws, status.summarize(), estimatedCreation, describeInterval)
	return nil
}

// updatePoller is called once the status is stored.
func (j *remoteJob) updatePoller() {
	if status := j.resource.status; status.isBound() && !status.needsPolling() {
		j.poller.untrack(j.resource.key)
	} else if j.description != nil {
		j.poller.markDescribed(j.resource.key, status.summarize())
	}
}

// describeOnce describes the job, unless this reconcile already has.
func (j *remoteJob) describeOnce(ctx context.Context) (*awsapi.Client, error) {
	aws, err := j.getClient(ctx)
	if err == nil && j.description == nil {
		err = j.describe(ctx, aws)
	}
	return aws, err
}

// describe updates the status from DescribeTrainingJob, and fails the object if its job was deleted.
func (j *remoteJob) describe(ctx context.Context, aws *awsapi.Client) error {
	status, lag := j.resource.status, j.runtime.Options.Lag
	job, err := aws.Describe(ctx, status.TrainingJobName)
	if err != nil {
		return err
	}
	// After DeleteTrainingJob, another job can have the same name and ARN.
	if job != nil && strings.EqualFold(job.ARN, status.ACKResourceMetadata.ARN) && job.Report.TrainingJobStatus != "Deleting" &&
		(status.CreationTime == nil || job.Summary().Created.Unix() == status.CreationTime.Unix()) {
		j.applyDescription(job)
		return nil
	}
	account, err := aws.Account(ctx)
	if err != nil {
		return err
	}
	if owner := status.ACKResourceMetadata.OwnerAccountID; account != owner {
		return ackruntime.NewRetryableError(ackruntime.ReasonMisconfigured,
			"the job is in account %s; map the namespace to it with %s", owner, ack.AnnotationOwnerAccountID)
	}
	j.state.notFoundSince = cmp.Or(j.state.notFoundSince, j.runtime.Clock.Now())
	if job == nil && j.runtime.Clock.Since(j.state.notFoundSince) < lag {
		return &ackruntime.RetryableError{Reason: status.Run.Reason, Message: status.Run.Message, RetryAfter: lag / 5}
	}
	status.WarmPoolStatus, status.DebugRuleEvaluationStatuses, status.ProfilerRuleEvaluationStatuses = nil, nil, nil
	j.resource.fail(ackruntime.ReasonJobNotFound, "the job was deleted from SageMaker before its result was seen")
	return nil
}

func (j *remoteJob) applyDescription(job *awsapi.Job) {
	j.description, j.state.notFoundSince = job, time.Time{}
	j.resource.status.applyJob(job, j.runtime.Clock.Now())
}

// stop stops the job, after checking that its name still refers to it.
func (j *remoteJob) stop(ctx context.Context) error {
	status := j.resource.status
	if j.state.protocol.state == stateStopping || status.TrainingJobStatus != awsapi.StatusInProgress {
		return nil
	}
	aws, err := j.describeOnce(ctx)
	if err != nil || status.TrainingJobStatus != awsapi.StatusInProgress {
		return err
	}
	if err := aws.Stop(ctx, status.TrainingJobName); err != nil {
		return err
	}
	j.state.protocol = j.state.protocol.afterStop()
	return nil
}
