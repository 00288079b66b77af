package trainingjob

import (
	"context"
	"maps"
	"reflect"
	"strings"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

// ensureJob binds the object to a job: one that an earlier request created, an adopted one, or a new one.
func (c *reconcileContext) ensureJob(ctx context.Context) (syncOutcome, error) {
	resource, isUnconfirmed := c.resource, c.state.protocol.isCreateUnconfirmed()
	if resource.isPendingTimeoutExpired() && !isUnconfirmed {
		resource.fail(engine.ReasonPendingTimeout, resource.formatPendingTimeoutMessage())
		return reportStatus, nil
	}
	if len(resource.annotationErrors) > 0 && !isUnconfirmed {
		return reportStatus, ackruntime.NewRetryableError(engine.ReasonInvalidAnnotation, "%v", resource.annotationErrors.ToAggregate())
	}
	adoption, err := sagemakerjob.ReadAdoption(resource.object, resource.spec)
	if err != nil {
		return reportStatus, ackruntime.NewRetryableError(engine.ReasonInvalidAnnotation, "%v", err)
	}
	aws, err := c.remote.getClient(ctx)
	if err == nil && isUnconfirmed {
		err = c.remote.confirmCreate(ctx, aws)
	}
	if err != nil || resource.status.isBound() {
		return reportStatus, err
	}
	if adoption.JobName != "" {
		job, pending, err := c.runtime.ClaimJob(ctx, aws, ackruntime.AdoptionRequest{
			JobName: adoption.JobName, Adopter: resource.key, ReadOnly: resource.isReadOnly(), Requeue: c.requeue,
		})
		switch {
		case err != nil:
			return reportStatus, err
		case pending:
			return awaitEvent, nil
		case job != nil:
			return reportStatus, c.adoptJob(ctx, aws, adoption, job)
		case !adoption.CreateIfMissing:
			return reportStatus, ackruntime.NewJobNotFoundError(adoption.JobName, aws.Region)
		}
	}
	return reportStatus, c.createJob(ctx, aws, adoption.CreateIfMissing)
}

// adoptJob binds the object to a job that it has claimed.
func (c *reconcileContext) adoptJob(ctx context.Context, aws *awsapi.Client, adoption sagemakerjob.Adoption, job *awsapi.Job) error {
	resource := c.resource
	if expected := resource.object.Annotations[trainyard.AnnotationAdoptedARN]; expected != "" && !strings.EqualFold(expected, job.ARN) {
		c.runtime.Claims.Release(resource.key)
		return ackruntime.NewRetryableError(ackruntime.ReasonAdoptionRefused,
			"annotation %s is %s, but the namespace's jobs are in another account or region", trainyard.AnnotationAdoptedARN, expected)
	}
	if adoption.CopySpec {
		if err := resource.writeAdoptedSpec(ctx, job.Spec.DeepCopy()); err != nil {
			return err
		}
	}
	resource.status.bind(aws.Location, adoption.JobName, job.ARN)
	resource.status.LastAppliedDigests, resource.status.ReadOnly = computeSpecDigests(resource.spec), sagemakerjob.IsReadOnly(resource.object)
	c.remote.applyDescription(job)
	return nil
}

// createJob stores the job's name, and then sends CreateTrainingJob.
func (c *reconcileContext) createJob(ctx context.Context, aws *awsapi.Client, adoptIfTaken bool) error {
	resource, status := c.resource, c.resource.status
	name, digests := sagemakerjob.GetJobName(resource.object, resource.spec), computeSpecDigests(resource.spec)
	request, err := sagemakerjob.BuildCreateRequest(resource.object, resource.spec, c.runtime.Options.Tags)
	timedOut := resource.isPendingTimeoutExpired()
	specChanged := status.LastAppliedDigests != nil && !maps.Equal(digests.Digests, status.LastAppliedDigests.Digests)
	edited := status.TrainingJobName != "" && (name != status.TrainingJobName || specChanged)
	switch {
	case (err != nil || timedOut || edited) && c.state.protocol.isCreateUnconfirmed():
		return c.newUnconfirmedError()
	case err != nil:
		resource.fail(engine.ReasonInvalidSpec, err.Error())
		return nil
	case timedOut:
		resource.fail(engine.ReasonPendingTimeout, resource.formatPendingTimeoutMessage())
		return nil
	}

	// After a restart a stored name is unconfirmed, and confirming it requires credentials.
	if err := aws.Authenticate(ctx); err != nil {
		return err
	}
	status.TrainingJobName, status.Region, status.AssumedRole, status.LastAppliedDigests = name, aws.Region, aws.Role, digests
	if status.Run.Reason == "" {
		status.Run.Reason, status.Run.Message = engine.ReasonStarting, "creating the job in SageMaker"
	}
	if err := c.storeName(ctx); err != nil {
		return err
	}
	c.state.protocol = c.state.protocol.afterNameStored()

	jobARN, err := aws.Create(ctx, request)
	var action createAction
	c.state.protocol, action = c.state.protocol.afterCreate(err, adoptIfTaken, c.runtime.Clock.Now())
	switch action {
	case actionBind:
		status.bind(aws.Location, name, jobARN)
		status.applyReport(v1alpha1.Report{TrainingJobStatus: awsapi.StatusInProgress, SecondaryStatus: "Starting"}, "", c.runtime.Clock.Now())
	case actionRetry:
		return err
	case actionClearNameAndRetry:
		status.TrainingJobName = ""
		return err
	case actionAwaitConfirmation:
		return c.newUnconfirmedError()
	case actionCheckOwner:
		if err := c.remote.confirmCreate(ctx, aws); err != nil || status.isBound() {
			return err
		}
		if c.state.protocol.isCreateUnconfirmed() {
			return c.newUnconfirmedError()
		}
		resource.failOnConflict(name)
	case actionFailOnConflict:
		resource.failOnConflict(name)
	case actionFailAsRejected:
		resource.fail(engine.ReasonCreateRejected, err.Error())
	}
	return nil
}

// storeName writes the finalizer, and the job's name and location. If they are already stored, it
// checks that the object is the latest version, so that a stale cache never causes a request.
func (c *reconcileContext) storeName(ctx context.Context) error {
	version := c.resource.object.ResourceVersion
	if err := c.resource.setFinalizer(ctx, true); err != nil {
		return err
	}
	stored, status := c.resource.stored, c.resource.status
	if stored.Run == nil || stored.TrainingJobName != status.TrainingJobName || stored.Region != status.Region ||
		stored.AssumedRole != status.AssumedRole || !reflect.DeepEqual(stored.LastAppliedDigests, status.LastAppliedDigests) {
		if err := c.writeStatus(ctx, nil); err != nil {
			return err
		}
	}
	if c.resource.object.ResourceVersion == version {
		return kube.CheckResourceVersion(ctx, c.runtime.Client, c.resource.object)
	}
	return nil
}

func (c *reconcileContext) newUnconfirmedError() error {
	return &ackruntime.RetryableError{
		Reason: engine.ReasonStarting, Message: "checking whether an earlier request created the job", RetryAfter: c.runtime.Options.Lag / 10,
	}
}
