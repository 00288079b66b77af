package simulation

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/invariant"
)

func (p *pod) getGeneration() int32 {
	generation, _ := strconv.Atoi(p.Labels[trainyard.LabelPodGeneration])
	return int32(generation)
}

func (p *pod) getWorldSize() string {
	env := p.Spec.Containers[0].Env
	return env[slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == "PET_NNODES" })].Value
}

// getRoleRecord returns the stored record of a pod's role, and the pod's index in it.
func (p *pod) getRoleRecord() (trainyard.RoleRecord, int) {
	prefix, index, _ := jobspec.ParseReplicaName(p.Name)
	for _, record := range p.job.status.Run.Roles {
		if strings.EqualFold("j-"+record.Name, prefix) {
			return record, index
		}
	}
	return trainyard.RoleRecord{}, index
}

func (s *simulator) checkCreate(t *task, created *pod) {
	run := created.job.status.Run
	created.isLateCreate = t.version != s.api.get("job", "j").GetResourceVersion() || created.job != s.job
	if created.isLateCreate {
		// The pod may rerun a replica that has succeeded, or run beside the pods of a new attempt.
		created.job.pendingIncidents = append(created.job.pendingIncidents, incident{description: "late create"})
		return
	}
	record, index := created.getRoleRecord()
	s.require(!run.Phase.Final() && !s.job.suspended, "%s is created for a job that is ended or suspended", created.Name)
	s.require(created.getGeneration() == run.PodGeneration, "%s is created for attempt %d, and %d is stored", created.Name, created.getGeneration(), run.PodGeneration)
	s.require(!slices.Contains(slices.Collect(record.Succeeded.Below(index+1)), index), "%s has succeeded, and runs again", created.Name)
	for _, other := range s.pods {
		s.require(other.job != created.job || !other.isAlive || other.isLateCreate || other.getGeneration() >= run.MinPodGeneration,
			"%s is created while %s of an earlier attempt is alive", created.Name, other.Name)
	}
}

// checkDelete requires a stored decision that replaces or stops p.
func (s *simulator) checkDelete(p *pod) {
	run := p.job.status.Run
	record, index := p.getRoleRecord()
	s.require(run.Phase.Final() || run.Phase == trainyard.Suspended || p.getGeneration() < run.PodGeneration || index >= int(record.Replicas) || p.isLateCreate,
		"%s is deleted, and no stored decision says so", p.Name)
}

func (s *simulator) checkForcedDelete(p *pod) {
	s.countEvent("forced delete")
	s.require(s.lostNodeTimeout > 0 && p.DeletionTimestamp != nil && s.now.Sub(p.DeletionTimestamp.Time) >= s.lostNodeTimeout && (s.isLost(p) || !s.injectsFaults),
		"%s is deleted by force too soon", p.Name)
}

func (s *simulator) checkStatus(content []byte) {
	j := s.job
	status, err := invariant.Parse(content)
	err = cmp.Or(err, invariant.Check(s.kind, j.status, status))
	s.require(err == nil, "%v", err)
	before, run := j.status.Run, status.Run
	j.status = status
	s.tracef("status: %s %s, attempt %d, %d restarts, %d retries: %s", run.Phase, run.Reason, run.PodGeneration, run.Restarts, run.Retries, run.Message)

	s.require(run.Restarts <= j.incidentCount, "%d restarts after %d incidents", run.Restarts, j.incidentCount)
	s.require(sumRetries(run) <= j.retryableFaultCount, "%d retries after %d faults", sumRetries(run), j.retryableFaultCount)
	if n := len(run.Failures); n > 0 && run.Failures[n-1].Reason == "Hung" && run.Restarts > before.Restarts {
		s.countEvent("Hung")
	}
	if n := len(run.Failures); n > 0 && run.Failures[n-1].Reason == engine.ReasonNodeLost && !s.restartsWholeJob {
		s.countEvent("lost node named under replica scope")
	}
	if run.Reason == engine.ReasonQuotaExceeded && run.MinPodGeneration > before.MinPodGeneration && run.Restarts == before.Restarts {
		s.countEvent("launch released")
	}
	j.hasRun = j.hasRun || run.Phase == trainyard.Running
	switch {
	case run.Phase == before.Phase:
	case run.Phase == trainyard.Succeeded && s.kind == "TrainJob":
		s.require(len(j.finished) >= int(run.Roles[0].Replicas), "the job succeeds, but not all its nodes did")
	case run.Phase == trainyard.Succeeded:
		s.require(j.finished[masterName], "the job succeeds, but its master did not")
		s.checkWorkersAtSuccess(run)
	case run.Phase == trainyard.Failed && run.Reason == engine.ReasonCreateRejected:
		s.require(!j.hasRun && j.lastDenial.Sub(j.firstDenial) >= engine.AdmissionTimeout, "a transient denial fails the job")
	case run.Phase == trainyard.Failed:
		// For container restarts, reaching retryLimit already fails the job.
		inPlace := s.kind == "PyTorchJob" && s.restartPolicy == "OnFailure" && !s.restartsWholeJob
		s.require(j.hasFatalFailure || j.retryableFaultCount > s.retryLimit || inPlace && j.retryableFaultCount == s.retryLimit && j.retryableFaultCount > 0, "the job fails without a fatal fault or exhausted retries")
	}
}

// checkWorkersAtSuccess requires each worker to have ended without an error of its own, or FinishGracePeriod to have expired.
func (s *simulator) checkWorkersAtSuccess(run trainyard.Run) {
	j := s.job
	masterEnd := j.exits[masterName].at
	// A master that ran twice has its first success recorded as the end of the wait.
	if run.SuccessRuleMetAt != nil && run.SuccessRuleMetAt.Before(&metav1.Time{Time: masterEnd}) {
		masterEnd = run.SuccessRuleMetAt.Time
	}
	if s.now.Sub(masterEnd) >= engine.FinishGracePeriod-time.Second {
		return
	}
	for index := range int(run.Roles[1].Replicas) {
		name := "j-worker-" + strconv.Itoa(index)
		exit, hasExited := j.exits[name]
		s.require(hasExited || j.finished[name], "the job succeeds while %s runs", name)
		s.require(!exit.crashed || j.finished[name] || run.Roles[1].Disconnected != "", "the job succeeds, but %s failed", name)
	}
	s.countEvent("success after the workers")
}

// checkQuotaWait requires a job whose first launch waits for a quota to hold no pod.
func (s *simulator) checkQuotaWait() {
	j := s.job
	if run := j.status.Run; j.hasRun || run.Reason != engine.ReasonQuotaExceeded || run.SuccessRuleMetAt != nil || s.requestFaultRate > 0 || len(s.controllers) > 1 {
		return
	}
	podCount := len(slices.DeleteFunc(slices.Clone(s.pods), func(p *pod) bool { return p.job != j }))
	s.require(len(s.listRunningPods()) == 0 || podCount+len(j.finished) >= j.size, "a launch that waits for its quota holds %d pods", len(s.listRunningPods()))
}

func sumRetries(run trainyard.Run) int32 {
	sum := run.Retries
	for _, role := range run.Roles {
		sum += role.Retries
	}
	return sum
}

// checkCounts requires one incident between two steady states to be counted once, and attributed to the right replica.
func (s *simulator) checkCounts() {
	j, running := s.job, s.listRunningPods()
	run := j.status.Run
	isIdle := !slices.ContainsFunc(s.controllers, func(c *controller) bool { return !c.dueAt.IsZero() && c.dueAt.Sub(s.now) <= 15*time.Second })
	if !isIdle || run.Phase != trainyard.Running || len(running) != j.size || slices.ContainsFunc(running, func(p *pod) bool { return p.isSilent }) {
		return
	}
	for _, p := range running {
		s.require(p.getWorldSize() == strconv.Itoa(j.size), "%s has PET_NNODES=%s, expected %d", p.Name, p.getWorldSize(), j.size)
	}
	if len(j.pendingIncidents) == 1 && j.steadyRun.Phase != "" && j.pendingIncidents[0].replica != "" && j.pendingIncidents[0].description != "node lost" {
		// Replicas that fail alone, one soon after another, count as one incident.
		if i, old := j.pendingIncidents[0], j.steadyRun; s.restartsWholeJob || len(old.Failures) == 0 {
			s.countEvent("exact count")
			s.require(run.Restarts == old.Restarts+1, "one %s takes the restarts from %d to %d", i.description, old.Restarts, run.Restarts)
			s.require(sumRetries(run) == sumRetries(old)+1 && i.usesRetry || sumRetries(run) == sumRetries(old) && !i.usesRetry,
				"one %s takes the retries from %d to %d", i.description, sumRetries(old), sumRetries(run))
			s.require(len(run.Failures) > 0 && run.Failures[len(run.Failures)-1].Replica == i.replica, "the %s of %s is attributed to another replica", i.description, i.replica)
		}
	}
	j.pendingIncidents, j.steadyRun = nil, run
}
