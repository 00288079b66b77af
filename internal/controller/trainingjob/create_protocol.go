package trainingjob

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

// createState is what this process knows about the existence of a TrainingJob's SageMaker job.
type createState int

const (
	// stateNotCreated: no job name is stored, so no CreateTrainingJob request has been sent.
	stateNotCreated createState = iota
	// stateNameStored: the finalizer and the name are stored, and no request has created a job.
	stateNameStored
	// stateCreateUnconfirmed: a request may have created the job, and its ARN is not stored.
	stateCreateUnconfirmed
	// stateBound: the ARN of the object's job is stored.
	stateBound
	// stateStopping: SageMaker has accepted StopTrainingJob.
	stateStopping
	// stateFinished: the stored status says that the job has ended, or that the object failed without one.
	stateFinished
)

// createProtocol ensures that a TrainingJob has at most one job, and only its own. CreateTrainingJob has
// no idempotency token, so the job's name serves as one: it is stored before the first request, and it
// does not change in stateCreateUnconfirmed. The tag sagemakerjob.TagUID proves ownership.
//
// The methods whose names start with "after" are the transitions. They are pure.
type createProtocol struct {
	state createState
	// unconfirmedAt is when a request may last have created the job. It is zero if none can have.
	unconfirmedAt time.Time
	// hasSeenConflict is set once SageMaker has reported that the name is taken.
	hasSeenConflict bool
}

// createAction is the step that follows a CreateTrainingJob request.
type createAction int

const (
	actionBind              createAction = iota // Record the returned ARN.
	actionRetry                                 // Report the error, and retry with backoff.
	actionClearNameAndRetry                     // The same, and remove the stored name.
	actionAwaitConfirmation                     // Requeue, and look the job up then.
	actionCheckOwner                            // Look up at once who owns the job that has the name.
	actionFailOnConflict                        // Fail with reasonNameConflict.
	actionFailAsRejected                        // Fail with engine.ReasonCreateRejected.
)

// ownership is the result of looking up the stored name.
type ownership int

const (
	// ownerUnknown means that the job, or its tags, are not visible.
	ownerUnknown ownership = iota
	ownerSelf
	ownerOther
)

// getOwnership tells whether object created job, which is nil if Describe found none.
func getOwnership(job *awsapi.Job, object metav1.Object) ownership {
	switch {
	case job == nil:
		return ownerUnknown
	case job.Tags[sagemakerjob.TagUID] == string(object.GetUID()):
		return ownerSelf
	case len(job.Tags) > 0, job.Summary().Created.Add(maxClockSkew).Before(object.GetCreationTimestamp().Time):
		return ownerOther
	}
	return ownerUnknown
}

// needsJob reports whether the object has yet to create or adopt its job.
func (p createProtocol) needsJob() bool {
	return p.state == stateNotCreated || p.state == stateNameStored || p.state == stateCreateUnconfirmed
}

func (p createProtocol) isCreateUnconfirmed() bool { return p.state == stateCreateUnconfirmed }

func (p createProtocol) toUnconfirmed(now time.Time) createProtocol {
	p.state, p.unconfirmedAt = stateCreateUnconfirmed, now
	return p
}

// afterStatusRead is the transition at the start of each reconcile.
func (p createProtocol) afterStatusRead(status *jobStatus, now time.Time) createProtocol {
	switch {
	case status.isBound() && status.hasEnded(), !status.isBound() && status.Run.Phase.Final():
		p.state = stateFinished
	case status.isBound():
		if p.state != stateStopping {
			p.state = stateBound
		}
	// Only a failed status write or an edit of the status removes the ARN.
	case !p.needsJob() && !p.unconfirmedAt.IsZero():
		p.state = stateCreateUnconfirmed
	case p.state == stateNotCreated || !p.needsJob():
		p.state = stateNotCreated
		// Another process stored the name, and may have created the job just now.
		if status.TrainingJobName != "" {
			return p.toUnconfirmed(now)
		}
	}
	return p
}

// afterNameStored is the transition before each CreateTrainingJob request.
func (p createProtocol) afterNameStored() createProtocol {
	if p.state == stateNotCreated {
		p.state = stateNameStored
	}
	return p
}

// afterCreate is the transition after a CreateTrainingJob request that returned err.
func (p createProtocol) afterCreate(err error, adoptIfTaken bool, now time.Time) (createProtocol, createAction) {
	isTaken, isInvalid := awsapi.IsNameTaken(err), awsapi.IsInvalid(err)
	switch {
	case err == nil:
		// The status write that records the ARN can still fail.
		return p.toUnconfirmed(now), actionBind
	case awsapi.IsNoSuchHost(err) && !p.isCreateUnconfirmed():
		// After a restart, a stored name would be unconfirmed, and a mistyped region can confirm nothing.
		return p, actionClearNameAndRetry
	case !awsapi.HadNoEffect(err):
		return p.toUnconfirmed(now), actionRetry
	case (isTaken || isInvalid) && p.isCreateUnconfirmed(), isTaken && adoptIfTaken:
		return p, actionAwaitConfirmation
	case isTaken && !p.hasSeenConflict:
		// During a change of leader, the other controller may have created this object's job.
		p.hasSeenConflict = true
		return p.toUnconfirmed(now), actionCheckOwner
	case isTaken:
		return p, actionFailOnConflict
	case isInvalid:
		return p, actionFailAsRejected
	}
	return p, actionRetry
}

// afterLookup is the transition after a lookup of the stored name in stateCreateUnconfirmed. A job
// of this object would be visible to a lookup that starts at least lag after unconfirmedAt.
func (p createProtocol) afterLookup(owner ownership, startedAt time.Time, lag time.Duration) createProtocol {
	if owner == ownerOther || owner == ownerUnknown && startedAt.Sub(p.unconfirmedAt) >= lag {
		p.state, p.unconfirmedAt = stateNameStored, time.Time{}
	}
	return p
}

// afterStop is the transition after a successful StopTrainingJob request.
func (p createProtocol) afterStop() createProtocol {
	p.state = stateStopping
	return p
}
