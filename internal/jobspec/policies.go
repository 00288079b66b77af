package jobspec

import (
	"regexp"
)

// Dependency makes a role wait for another.
type Dependency struct {
	Role *Role
	// Complete waits for its success. Otherwise its readiness is enough.
	Complete bool
}

// PodRule handles some failures of a role's pods. The first that matches applies.
type PodRule struct {
	// OnInterruption matches evictions and preemptions, and nothing else.
	OnInterruption bool
	// OnKueueTermination matches a pod that Kueue failed in order to move it to another node.
	OnKueueTermination bool
	// Otherwise a rule matches a non-zero exit code, of the named container if there is one.
	Container string
	ExitCodes []int32
	// InvertExitCodes inverts ExitCodes.
	InvertExitCodes bool
	Action          PodAction
}

// PodAction is what a PodRule does.
type PodAction int

// The actions of a PodRule.
const (
	// PodActionCount uses one of the role's retries.
	PodActionCount PodAction = iota
	// PodActionIgnore replaces the pod without using a retry.
	PodActionIgnore
	PodActionFailRole
)

// FailureRule handles some failures of roles. The first that matches applies, and an empty list
// matches everything.
type FailureRule struct {
	Roles    []*Role
	Reasons  []string
	Messages []*regexp.Regexp
	// Restart restarts the whole job; otherwise the job fails.
	Restart bool
	// IgnoreRetryLimit means that the restart does not count against the job's limit.
	IgnoreRetryLimit bool
	// LimitReason, if set, is why the job fails when that limit allows no more restarts.
	LimitReason string
}

// OnFailure says what follows when a replica's pod fails.
type OnFailure int

// The actions for a failed pod.
const (
	OnFailureFailJob OnFailure = iota
	OnFailureReplace
	// OnFailureReplaceIfKilled replaces the pod unless its main container exited with a code below 128.
	OnFailureReplaceIfKilled
	// OnFailureTolerate lets the job go on without the replica.
	OnFailureTolerate
)

// AfterSuccess says how long a replica may outlive its job's success under the default clean-up.
type AfterSuccess int

// The policies for a replica that is still running when its job succeeds.
const (
	// StopAfterGracePeriod leaves it time to finish. The job's result waits for a training replica.
	StopAfterGracePeriod AfterSuccess = iota
	// StopAfterOtherReplicas is for servers, which never finish: they are stopped once no other replica runs.
	StopAfterOtherReplicas
	// StopWhenIdle stops it only once it has stopped printing.
	StopWhenIdle
)

// CleanupPolicy says which pods are removed when the job ends.
type CleanupPolicy int

// The clean-up policies.
const (
	// CleanupDefault stops live pods at once after a failure, and as each role says after success.
	CleanupDefault CleanupPolicy = iota
	CleanupNone
	CleanupRunning
	CleanupAll
)

// SuccessPolicy says which replicas decide that the job has succeeded.
type SuccessPolicy struct {
	Roles    []*Role
	Operator SuccessOperator
}

// SuccessOperator says how many of the deciding roles' replicas must succeed.
type SuccessOperator int

// The success operators.
const (
	AllReplicas SuccessOperator = iota
	AnyReplica
	FirstReplica
	// AnyRole needs all replicas of one role.
	AnyRole
)
