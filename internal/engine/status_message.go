package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// maxWarnings bounds the size of a job's status.
const maxWarnings = 10

// launchProgress summarizes the replicas of the roles whose dependencies are met. Each pointer is the first match, or nil.
type launchProgress struct {
	replicaCount, startedCount int
	unstarted                  *replica
	// blocked has a pod with a Blocker.
	blocked *replica
	// nameInUse waits for its previous pod to terminate.
	nameInUse *replica
	// invalid cannot be created, because its role has invalid overrides. It is the last match.
	invalid *replica
	// waitingRole has an unmet dependency.
	waitingRole *role
}

func getLaunchProgress(roles roleList) (progress launchProgress) {
	for _, role := range roles {
		if roles.findUnmetDependency(role) != nil {
			progress.waitingRole = cmp.Or(progress.waitingRole, role)
			continue
		}
		for _, r := range role.replicas {
			progress.addReplica(r)
		}
	}
	return progress
}

func (p *launchProgress) addReplica(r *replica) {
	p.replicaCount++
	if r.hasStarted() {
		p.startedCount++
	} else if p.unstarted == nil || p.unstarted.incident.failedBeforePeers && !r.incident.failedBeforePeers {
		// A replica that failed before its peers started waits for them, so those are named first.
		p.unstarted = r
	}
	switch {
	case r.pod != nil && !r.isFinished() && r.pod.Blocker.Reason != "":
		p.blocked = cmp.Or(p.blocked, r)
	case r.needsPod() && r.previousPod != nil && !r.previousPod.Deleted:
		p.nameInUse = cmp.Or(p.nameInUse, r)
	case r.needsPod() && r.Role.HasInvalidOverrides:
		p.invalid = r
	}
}

// describeBlocker returns the reason and message of a job that is not suspended or finished, the most actionable first.
func describeBlocker(job *jobState) jobspec.Blocker {
	spec, progress := job.spec, getLaunchProgress(job.roles)
	nodeProblem := cmp.Or(describeStuckPod(job), describeLostNode(job))
	switch {
	case len(spec.ValidationErrors) > 0:
		message := diagnosis.JoinMessage("no pods are created or resized", spec.ValidationErrors.ToAggregate().Error())
		return jobspec.Blocker{Reason: ReasonInvalidSpec, Message: message}
	case progress.invalid != nil:
		message := diagnosis.JoinMessage("cannot create "+progress.invalid.Name(), spec.AnnotationErrors.ToAggregate().Error())
		return jobspec.Blocker{Reason: ReasonInvalidAnnotation, Message: message}
	case job.observation.CreateError != nil:
		return jobspec.Blocker{Reason: job.observation.CreateError.Reason, Message: job.observation.CreateError.Message}
	case nodeProblem.Reason != "":
		return appendLastFailure(job, nodeProblem)
	case progress.blocked != nil:
		blocker := progress.blocked.pod.Blocker
		blocker.Message = diagnosis.JoinMessage(progress.blocked.Name(), cmp.Or(blocker.Message, blocker.Reason))
		return blocker
	case progress.unstarted != nil:
		return appendLastFailure(job, describeLaunch(job, progress))
	case progress.waitingRole != nil:
		return describeDependency(progress.waitingRole, job.roles.findUnmetDependency(progress.waitingRole))
	case progress.replicaCount == 0:
		return jobspec.Blocker{Reason: ReasonNoReplicas, Message: "the job has no replicas"}
	default:
		return describeFinishing(job)
	}
}

// describeLaunch explains why progress.unstarted has not started.
func describeLaunch(job *jobState, progress launchProgress) jobspec.Blocker {
	oldPod := job.findFencedPod()
	if oldPod == nil && progress.nameInUse != nil {
		oldPod = progress.nameInUse.previousPod
	}
	switch {
	case job.run.RetryAt != nil:
		return jobspec.Blocker{Reason: ReasonBackOff, Message: "restarting at " + job.run.RetryAt.UTC().Format(time.RFC3339)}
	case oldPod != nil:
		message := "waiting for the old pod " + oldPod.Name + formatNodeSuffix(oldPod.Node) + " to go"
		return jobspec.Blocker{Reason: ReasonTerminating, Message: message}
	default:
		return jobspec.Blocker{Reason: ReasonStarting, Message: fmt.Sprintf("%d of %d replicas have started; waiting for %s",
			progress.startedCount, progress.replicaCount, progress.unstarted.Name())}
	}
}

func describeDependency(r *role, dependency *jobspec.Dependency) jobspec.Blocker {
	condition := "be ready"
	if dependency.Complete {
		condition = "complete"
	}
	return jobspec.Blocker{Reason: ReasonDependency, Message: fmt.Sprintf("%s waits for %s to %s", r.Name, dependency.Role.Name, condition)}
}

// describeFinishing explains the wait for unfinished replicas after the success policy is met, if there is one.
func describeFinishing(job *jobState) jobspec.Blocker {
	if job.run.SuccessRuleMetAt == nil {
		return jobspec.Blocker{}
	}
	succeeded, _ := findSucceededTargets(job)
	unfinished := listUnfinishedReplicas(job)
	if succeeded == nil || len(unfinished) == 0 {
		return jobspec.Blocker{}
	}
	return jobspec.Blocker{Reason: ReasonFinishing, Message: fmt.Sprintf("%s; waiting until %s for %s to finish",
		formatSuccessMessage(succeeded), getFinishDeadline(job).UTC().Format(time.RFC3339), formatReplicaNames(unfinished))}
}

// appendLastFailure adds the last incident's root cause to the message of a job that is Restarting.
func appendLastFailure(job *jobState, blocker jobspec.Blocker) jobspec.Blocker {
	if rootCause := job.getLastFailure(); rootCause != nil && job.run.Phase == trainyard.Restarting {
		blocker.Message += "; last failure: " + DescribeFailure(*rootCause)
	}
	return blocker
}

// listWarnings returns the spec's warnings, and the errors that the reason and message do not report in this phase.
func listWarnings(job *jobState) []string {
	spec := job.spec
	warnings := slices.Clone(spec.Warnings)
	if spec.Suspended {
		for _, err := range spec.ValidationErrors {
			warnings = append(warnings, err.Error())
		}
	}
	if job.hasStarted() || spec.Suspended {
		for _, err := range spec.AnnotationErrors {
			warnings = append(warnings, err.Error())
		}
	}
	if readError := job.observation.LogActivity.ReadError; readError != "" && spec.SilenceTimeout != nil {
		warnings = append(warnings, trainyard.AnnotationSilenceTimeout+": "+readError)
	}
	warnings = warnings[:min(len(warnings), maxWarnings)]
	for i, warning := range warnings {
		warnings[i] = diagnosis.TruncateMessage(warning)
	}
	return warnings
}

// DescribeFailure returns a one-line description of failure.
func DescribeFailure(failure trainyard.Failure) string {
	if failure.Reason == ReasonOutputTimeout {
		return "the job hung: " + failure.Message
	}
	description := failure.Replica + formatNodeSuffix(failure.Node)
	switch {
	case failure.Interrupted:
		description += " was interrupted"
	case failure.ExitCode != nil:
		description += fmt.Sprintf(" exited with code %d", *failure.ExitCode)
	default:
		description += " failed"
	}
	isUninformative := func(detail string) bool { return detail == "" || detail == "Error" }
	details := slices.DeleteFunc([]string{failure.Reason, failure.Signal}, isUninformative)
	if len(details) > 0 {
		description += " (" + strings.Join(details, ", ") + ")"
	}
	if failure.BeforePeersStarted {
		description += " before its peers had started"
	}
	switch {
	case failure.SecondaryFailureCount == 1:
		description += ", and 1 other replica followed"
	case failure.SecondaryFailureCount > 1:
		description += fmt.Sprintf(", and %d other replicas followed", failure.SecondaryFailureCount)
	}
	if failure.RootCauseInferred {
		description += " (the order is a guess)"
	}
	return diagnosis.JoinMessage(description, failure.Message)
}

func formatSuccessMessage(succeeded []*replica) string {
	if len(succeeded) == 1 {
		return succeeded[0].Name() + " succeeded"
	}
	return fmt.Sprintf("%d replicas succeeded", len(succeeded))
}

func formatReplicaNames(replicas []*replica) string {
	if len(replicas) == 1 {
		return replicas[0].Name()
	}
	return fmt.Sprintf("%s and %d more", replicas[0].Name(), len(replicas)-1)
}

func formatNodeSuffix(node string) string {
	if node == "" {
		return ""
	}
	return " on node " + node
}
