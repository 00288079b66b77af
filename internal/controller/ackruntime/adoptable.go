package ackruntime

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

// AdoptionRequest asks for a job on behalf of the TrainingJob Adopter, which need not exist yet.
type AdoptionRequest struct {
	JobName string
	Adopter types.NamespacedName
	// ReadOnly requests the job without claiming it.
	ReadOnly bool
	// Requeue is called when a pending request should be repeated.
	Requeue func()
}

// ClaimJob returns the requested job and claims it for the adopter. It returns no job if the request
// is pending or if the job does not exist, and a RetryableError if the adoption is not allowed.
func (r *Runtime) ClaimJob(ctx context.Context, aws *awsapi.Client, request AdoptionRequest) (job *awsapi.Job, pending bool, err error) {
	// The claims are incomplete until the informer has delivered every TrainingJob.
	if !r.Cache.HasSynced(sagemakerjob.TrainingJob.Kind) {
		if r.Clock.Since(r.startedAt) > time.Minute {
			return nil, false, NewRetryableError(ReasonMisconfigured, "TrainingJobs are not served; install their CRD")
		}
		r.Clock.AfterFunc(200*time.Millisecond, request.Requeue)
		return nil, true, nil
	}
	job, pending, err = r.batcher.findJob(ctx, aws, request.JobName, request.Requeue)
	if job == nil {
		return nil, pending, err
	}
	if sagemakerjob.BelongsToOtherNamespace(job, request.Adopter.Namespace) && !r.Options.AdoptAcrossNamespaces {
		return nil, false, NewRetryableError(ReasonAdoptionRefused, "the tag %s of job %q names another namespace; "+
			"an administrator can allow this with --adopt-across-namespaces", sagemakerjob.TagNamespace, request.JobName)
	}
	if request.ReadOnly {
		return job, false, nil
	}
	switch owner := r.Claims.claim(job, aws.Region, request.Adopter); {
	case owner == request.Adopter:
		return job, false, nil
	case owner.Namespace == request.Adopter.Namespace:
		return nil, false, NewRetryableError(ReasonAdoptionRefused, "TrainingJob %s already controls job %q", owner.Name, request.JobName)
	}
	return nil, false, NewRetryableError(ReasonAdoptionRefused, "a TrainingJob in another namespace already controls job %q", request.JobName)
}

// NewJobNotFoundError reports that the job to adopt does not exist.
func NewJobNotFoundError(jobName, region string) error {
	return NewRetryableError(ReasonJobNotFound, "SageMaker has no training job %q in %s", jobName, region)
}
