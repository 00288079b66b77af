package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/timing"
)

// LogProbesPerTimeout is the maximum number of log probes within one silence timeout.
const LogProbesPerTimeout = 10

// ContainerRef identifies a container of a pod.
type ContainerRef struct {
	Pod       string
	UID       types.UID
	Container string
}

// LogActivity is the result of a backend's log probes.
type LogActivity struct {
	// LastOutputAt is the latest time at which a replica is known to have printed.
	LastOutputAt time.Time
	// SilentUntil is a time up to which no running replica has printed since LastOutputAt. A probe that
	// cannot read a log does not advance it.
	SilentUntil time.Time
	// LastContainer printed last, if any has, and Log holds its last lines.
	LastContainer ContainerRef
	Log           string
	// ReadError is set if a log cannot be read.
	ReadError string
}

// enforceSilenceTimeout ends an attempt in which no replica has printed for Spec.SilenceTimeout.
func enforceSilenceTimeout(job *jobState, out *output, handler *failureHandler) {
	timeout := job.spec.SilenceTimeout
	if timeout == nil || !job.roles.hasMinReplicas() || isSuccessPolicyMet(job) {
		return
	}
	running := job.roles.filterReplicas((*replica).isRunning)
	// An auxiliary role, such as a download, may print nothing.
	trainerIndex := slices.IndexFunc(running, func(r *replica) bool { return isTrainingRole(job.spec, r.Role) })
	if trainerIndex < 0 {
		return
	}
	check := checkSilence(job.observation.LogActivity, getSilenceStart(job), *timeout, job.now)
	if !check.isSilent {
		requestLogProbe(out, check, running, *timeout)
		return
	}
	handleHang(handler, newHangFailure(job, running), running, running[trainerIndex])
}

// getSilenceStart returns the time from which silence counts: the latest start of the job or of any container.
func getSilenceStart(job *jobState) time.Time {
	start := cmp.Or(job.run.StartTime, &metav1.Time{}).Time
	if job.run.RestartedAt != nil {
		start = timing.Latest(start, job.run.RestartedAt.Time)
	}
	for r := range job.roles.allReplicas {
		if r.pod != nil {
			start = timing.Latest(start, r.pod.ActiveAt)
		}
	}
	return start
}

// silenceCheck is the result of checkSilence.
type silenceCheck struct {
	// isSilent means that probes have confirmed a silence of the whole timeout.
	isSilent   bool
	needsProbe bool
	// nextCheckAt is when the result changes without a new probe, or zero.
	nextCheckAt time.Time
}

// checkSilence determines whether activity shows a silence of timeout after start.
func checkSilence(activity LogActivity, start time.Time, timeout time.Duration, now time.Time) silenceCheck {
	deadline := timing.Latest(start, activity.LastOutputAt).Add(timeout)
	// Rotation can be detected only in a log that was seen with content, so probe early until one has been.
	needsContent, firstProbeAt := activity.LastOutputAt.Before(start), start.Add(timeout/LogProbesPerTimeout)
	switch {
	case needsContent && now.Before(firstProbeAt):
		return silenceCheck{nextCheckAt: firstProbeAt}
	case now.Before(deadline):
		return silenceCheck{needsProbe: needsContent, nextCheckAt: deadline}
	case activity.SilentUntil.Before(deadline):
		return silenceCheck{needsProbe: true}
	default:
		return silenceCheck{isSilent: true, needsProbe: needsContent}
	}
}

// requestLogProbe requests the probe of replicas and the requeue that check needs.
func requestLogProbe(out *output, check silenceCheck, replicas []*replica, timeout time.Duration) {
	out.requeueAt(check.nextCheckAt)
	if !check.needsProbe {
		return
	}
	out.LogProbeTargets, out.LogProbeWindow = nil, timeout
	for _, r := range replicas {
		if r.pod.Collector != "" {
			out.LogProbeTargets = append(out.LogProbeTargets, ContainerRef{Pod: r.pod.Name, UID: r.pod.UID, Container: r.pod.Collector})
		}
		spec := &r.Role.Template.Spec
		for i, container := range jobspec.ListContainers(spec) {
			if i >= len(spec.InitContainers) || jobspec.IsSidecar(container) {
				out.LogProbeTargets = append(out.LogProbeTargets, ContainerRef{Pod: r.pod.Name, UID: r.pod.UID, Container: container.Name})
			}
		}
	}
}

// newHangFailure attributes a hang to the replica that printed last, or else to the first running one.
func newHangFailure(job *jobState, running []*replica) replicaFailure {
	activity := job.observation.LogActivity
	message := fmt.Sprintf("no replica printed anything for %s", *job.spec.SilenceTimeout)
	r, termination := running[0], Termination{ExitCode: NoExitCode, Reason: ReasonOutputTimeout, Message: message}
	printedLast := func(r *replica) bool {
		return r.pod.UID == activity.LastContainer.UID && r.Name() == activity.LastContainer.Pod
	}
	if i := slices.IndexFunc(running, printedLast); i >= 0 {
		r = running[i]
		termination.Container, termination.Log = activity.LastContainer.Container, diagnosis.ExtractLogTail(activity.Log)
		termination.Message += "; " + r.Name() + " printed last"
	}
	failure := newReplicaFailure(r, podFailed, termination, job.now)
	failure.isTimeout = true
	return failure
}

// handleHang restarts or fails all running replicas together. The retry is counted for trainer's role.
func handleHang(handler *failureHandler, failure replicaFailure, running []*replica, trainer *replica) {
	handler.recordFailure(failure)
	forbidsRetry := func(r *replica) bool {
		return r.Role.OnFailure == jobspec.OnFailureFailJob || r.Role.OnFailure == jobspec.OnFailureTolerate
	}
	switch {
	case slices.ContainsFunc(running, forbidsRetry):
		failure.replica.markFinished(replicaFailed)
		handler.failJob(ReasonOutputTimeout, "")
	case isRetryLimitReached(handler.job, trainer):
		handler.restartOrFailJob(trainer, newRetryLimitFailure(*getRetryLimit(handler.job.spec, trainer)))
	default:
		if handler.countRetries(trainer, 1) {
			handler.restartJob(resetTraining)
		}
	}
}
