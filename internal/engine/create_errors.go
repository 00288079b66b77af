package engine

import (
	"fmt"
	"time"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// AdmissionTimeout is how long the pods of a job that has never run may be denied. Webhooks deny
// pods for transient causes too, such as a cache that lacks the job.
const AdmissionTimeout = 5 * time.Minute

// CreateError is an error that keeps a backend from creating a job's objects.
type CreateError struct {
	Kind            CreateErrorKind
	Reason, Message string
	// FirstSeen and LastSeen span the consecutive requests that failed with an error of this kind.
	FirstSeen, LastSeen time.Time
}

// CreateErrorKind determines how long a CreateError is retried.
type CreateErrorKind int

// The values of CreateErrorKind.
const (
	// CreateErrorTransient is retried without limit.
	CreateErrorTransient CreateErrorKind = iota
	// CreateErrorQuota means that a replica would exceed a ResourceQuota. It is retried without limit.
	CreateErrorQuota
	// CreateErrorDenied is a denial by an admission plugin, policy or webhook. See AdmissionTimeout.
	CreateErrorDenied
	// CreateErrorInvalid is a validation error of the API server. It fails a job that has never run.
	CreateErrorInvalid
	// CreateErrorFatal fails the job in any phase.
	CreateErrorFatal
)

// RoleCount is a number of replicas of one role.
type RoleCount struct {
	Role  *jobspec.Role
	Count int
}

// matchCreateError reports whether err, which can be nil, fails the job, and with which reason and message.
func matchCreateError(err *CreateError, hasRun bool) (failure jobspec.Blocker, isPermanent bool) {
	switch {
	case err == nil:
		return jobspec.Blocker{}, false
	case err.Kind == CreateErrorFatal, err.Kind == CreateErrorInvalid && !hasRun:
		return jobspec.Blocker{Reason: err.Reason, Message: err.Message}, true
	case err.Kind == CreateErrorDenied && !hasRun && err.LastSeen.Sub(err.FirstSeen) >= AdmissionTimeout:
		message := fmt.Sprintf("admission was denied for %s: %s", AdmissionTimeout, err.Message)
		return jobspec.Blocker{Reason: ReasonCreateRejected, Message: message}, true
	}
	return jobspec.Blocker{}, false
}

// releasePartialLaunch deletes the pods of a launch that a quota has stopped halfway. Otherwise two such
// launches could deadlock. The attempt continues, since its replicas have not run together.
func releasePartialLaunch(job *jobState, out *output) {
	if err := job.observation.CreateError; err == nil || err.Kind != CreateErrorQuota {
		return
	}
	holdsPods := job.roles.containsReplica(func(r *replica) bool { return r.pod != nil && !r.isFinished() })
	if holdsPods && isLaunching(&job.run) && job.run.SuccessRuleMetAt == nil && len(countRequiredPods(job.roles)) > 0 {
		job.resetReplicas(resetUnsucceeded, "")
	}
	out.RequiredPods = countRequiredPods(job.roles)
}

// countRequiredPods returns how many more pods each role needs to reach MinAvailable. It skips the roles
// that start only after others have completed.
func countRequiredPods(roles roleList) (required []RoleCount) {
	for _, role := range roles {
		existing := len(role.replicas) - role.countReplicas((*replica).needsPod)
		count := min(role.MinAvailable, len(role.replicas)) - existing
		if count > 0 && !roles.awaitsCompletion(role) {
			required = append(required, RoleCount{role.Role, count})
		}
	}
	return required
}
