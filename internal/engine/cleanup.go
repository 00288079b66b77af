package engine

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/timing"
)

// EvaluatorTimeout is how long an evaluator may print nothing after its job has succeeded.
const EvaluatorTimeout = time.Hour

// cleanupAction says what to do with one pod of a finished job.
type cleanupAction string

const (
	keepPod                   cleanupAction = "Keep"
	haltPod                   cleanupAction = "Halt"
	deletePod                 cleanupAction = "Delete"
	deletePodAfterGracePeriod cleanupAction = "DeleteAfterGracePeriod"
	stopPodWhenSilent         cleanupAction = "StopWhenSilent"
)

// cleanupFacts holds the values of a finished job that the clean-up policy depends on.
type cleanupFacts struct {
	policy  jobspec.CleanupPolicy
	phase   trainyard.Phase
	endTime time.Time
	// graceStart is when FinishGracePeriod started.
	graceStart time.Time
	// hasAwaitedTrainers means that the training replicas had their grace period before the job finished.
	hasAwaitedTrainers bool
	// hasClients means that a replica other than a server is still starting or running.
	hasClients bool
}

// cleanUpJob stops or deletes the pods of a finished job, and deletes the job once its TTL has expired.
func cleanUpJob(job *jobState, out *output) {
	spec, pods := job.spec, job.observation.Pods
	endTime := cmp.Or(job.run.EndTime, &metav1.Time{Time: job.now})
	facts := cleanupFacts{
		policy: spec.CleanupPolicy, phase: job.run.Phase, endTime: endTime.Time,
		graceStart: cmp.Or(job.run.SuccessRuleMetAt, endTime).Time, hasAwaitedTrainers: job.run.SuccessRuleMetAt != nil,
		hasClients: slices.ContainsFunc(pods, func(pod Pod) bool {
			return !pod.State.IsTerminal() && !pod.Deleted && !isServerRole(findPodRole(spec, pod.Name))
		}),
	}
	if spec.PodTTL != nil {
		out.requeueAt(endTime.Add(*spec.PodTTL))
		if job.isExpired(endTime.Add(*spec.PodTTL)) {
			facts.policy = jobspec.CleanupAll
		}
	}
	if facts.policy == jobspec.CleanupAll || facts.policy == jobspec.CleanupRunning {
		out.ChildResources = DeleteChildResources
	}
	var evaluators []*replica
	for i := range pods {
		pod, role := &pods[i], findPodRole(spec, pods[i].Name)
		switch matchCleanupPolicy(facts, pod, role.AfterSuccess, delaysSuccess(spec, role)) {
		case haltPod:
			out.haltPod(pod)
		case deletePod:
			out.deletePods(pod)
		case deletePodAfterGracePeriod:
			deletePodAt(job, out, pod, facts.graceStart.Add(FinishGracePeriod))
		case stopPodWhenSilent:
			evaluators = append(evaluators, &replica{Role: role, pod: pod})
		}
	}
	stopSilentEvaluators(job, out, evaluators, endTime.Time)
	if spec.TTL != nil && !spec.Suspended {
		out.requeueAt(endTime.Add(*spec.TTL))
		out.DeleteJob = job.isExpired(endTime.Add(*spec.TTL))
	}
}

// matchCleanupPolicy returns the action for one pod. isTrainer means that the job's success waits for the pod's role.
func matchCleanupPolicy(facts cleanupFacts, pod *Pod, afterSuccess jobspec.AfterSuccess, isTrainer bool) cleanupAction {
	switch {
	case facts.policy == jobspec.CleanupAll:
		return deletePod
	case !pod.Live || pod.Terminating || pod.Deleted:
		return keepPod
	case facts.policy == jobspec.CleanupRunning:
		return deletePod
	case pod.Halted || isRestartingAfterEnd(facts, pod, afterSuccess):
		return haltPod
	case facts.policy == jobspec.CleanupNone:
		return keepPod
	case facts.phase == trainyard.Failed:
		return deletePod
	case afterSuccess == jobspec.StopWhenIdle && !pod.State.IsTerminal():
		return stopPodWhenSilent
	case afterSuccess == jobspec.StopAfterOtherReplicas && !facts.hasClients:
		return deletePod
	case isTrainer && facts.hasAwaitedTrainers && !pod.State.IsTerminal():
		return deletePod
	default:
		return deletePodAfterGracePeriod
	}
}

// isRestartingAfterEnd reports whether the kubelet is about to restart a container of pod, or has recently done so.
func isRestartingAfterEnd(facts cleanupFacts, pod *Pod, afterSuccess jobspec.AfterSuccess) bool {
	since := facts.graceStart.Add(-incidentWindow)
	if afterSuccess == jobspec.StopWhenIdle && facts.phase == trainyard.Succeeded {
		since = facts.endTime
	}
	return pod.Crashed || !pod.State.IsTerminal() && pod.Restarts > 0 && pod.LastRestart.Time.After(since)
}

// deletePodAt deletes pod if deadline has expired, and otherwise requeues the job for that time.
func deletePodAt(job *jobState, out *output, pod *Pod, deadline time.Time) {
	out.requeueAt(deadline)
	if job.isExpired(deadline) {
		out.deletePods(pod)
	}
}

// stopSilentEvaluators stops the evaluators after EvaluatorTimeout without output: they wait for a checkpoint
// that will not be written.
func stopSilentEvaluators(job *jobState, out *output, evaluators []*replica, endTime time.Time) {
	var running []*replica
	silenceStart := endTime
	for _, r := range evaluators {
		if r.pod.State == PodRunning {
			running = append(running, r)
			silenceStart = timing.Latest(silenceStart, r.pod.ActiveAt)
		} else {
			deletePodAt(job, out, r.pod, endTime.Add(EvaluatorTimeout))
		}
	}
	if len(running) == 0 {
		return
	}
	check := checkSilence(job.observation.LogActivity, silenceStart, EvaluatorTimeout, job.now)
	requestLogProbe(out, check, running, EvaluatorTimeout)
	if check.isSilent {
		for _, r := range running {
			out.haltPod(r.pod)
		}
	}
}

// findPodRole returns the role of the named pod, or a role with default settings if spec has none for it.
func findPodRole(spec *jobspec.Spec, podName string) *jobspec.Role {
	prefix, _, _ := jobspec.ParseReplicaName(podName)
	for _, role := range spec.Roles {
		if role.NamePrefix == prefix {
			return role
		}
	}
	return &jobspec.Role{}
}
