package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	masterName        = "j-master-0"
	peerDisconnectLog = "RuntimeError: Connection closed by peer"
	quotaLimit        = 6
)

// incident is an injected event that affects a job.
type incident struct {
	description string
	// replica is the root cause, if the controller is expected to identify it.
	replica string
	// mayRestart and usesRetry say whether it can cause a restart, and count as a retry.
	mayRestart, usesRetry bool
	hasSecondaryFailures  bool
}

func (s *simulator) recordIncident(i incident) {
	j := s.job
	if i.mayRestart {
		j.incidentCount++
	}
	if i.usesRetry {
		j.retryableFaultCount++
	}
	// After a further incident, the pods may no longer show that earlier failures were secondary.
	if slices.ContainsFunc(j.pendingIncidents, func(earlier incident) bool { return earlier.hasSecondaryFailures }) {
		s.allowRetry()
	}
	j.pendingIncidents = append(j.pendingIncidents, i)
}

// allowRetry lets one more failure count as a retry, since the controller cannot tell that its cause was external.
func (s *simulator) allowRetry() {
	j := s.job
	j.incidentCount, j.retryableFaultCount, j.hasFatalFailure = j.incidentCount+1, j.retryableFaultCount+1, j.hasFatalFailure || s.restartPolicy != "OnFailure"
}

// listRunningPods returns the job's pods whose process is alive, reachable and not being stopped.
func (s *simulator) listRunningPods() []*pod {
	return slices.DeleteFunc(slices.Clone(s.pods), func(p *pod) bool {
		return p.job != s.job || !p.isAlive || p.isStopping() || s.isLost(p)
	})
}

// injectPodFault calls inject for one running pod. If the job was in a steady state, its peers may fail as a result.
func (s *simulator) injectPodFault(i incident, inject func(*pod)) {
	running := s.listRunningPods()
	if len(running) == 0 {
		return
	}
	target := pickRandom(s, running)
	i.mayRestart, i.replica, i.hasSecondaryFailures = true, target.Name, s.job.steadyRun.Phase != "" && len(s.job.pendingIncidents) == 0 && s.sampleBool(0.6)
	s.tracef("%s: %s", i.description, target.Name)
	s.recordIncident(i)
	inject(target)
	for _, peer := range running {
		if peer != target && i.hasSecondaryFailures {
			s.exitProcess(peer, 1, peerDisconnectLog)
			s.job.hasFatalFailure = s.job.hasFatalFailure || s.restartPolicy != "OnFailure" && !s.restartsWholeJob && i.usesRetry
		}
	}
}

func (s *simulator) crashPod() {
	s.injectPodFault(incident{description: "crash", usesRetry: true}, s.crashProcess)
}

func (s *simulator) crashProcess(p *pod) {
	code := pickRandom(s, []int32{3, 137, 137})
	s.job.hasFatalFailure = s.job.hasFatalFailure || s.restartPolicy == "Never" || s.restartPolicy == "ExitCode" && code < 128
	s.exitProcess(p, code, s.generateLog())
}

// generateLog returns nothing, or arbitrary characters of which many are not printable.
func (s *simulator) generateLog() string {
	if s.sampleBool(0.7) {
		return ""
	}
	s.countEvent("unprintable log")
	log := make([]rune, 1+s.IntN(20))
	for i := range log {
		log[i] = pickRandom(s, []rune{rune(s.IntN(0x100)), 0x2028, 0xfeff, 0xfffe, 0xffff, rune(s.IntN(0x110000))})
	}
	return string(log)
}

// failAfterMaster lets the master succeed, and a worker fail then or later.
func (s *simulator) failAfterMaster() {
	running := s.listRunningPods()
	master := slices.IndexFunc(running, func(p *pod) bool { return p.Name == masterName })
	if master < 0 || len(running) < 2 {
		return
	}
	s.countEvent("late failure")
	s.finishProcess(running[master])
	s.advanceClock(pickRandom(s, []time.Duration{0, 100 * time.Millisecond, 3 * time.Second}))
	s.recordIncident(incident{description: "late failure", mayRestart: true, usesRetry: true})
	s.crashProcess(pickRandom(s, slices.Delete(running, master, master+1)))
}

func (s *simulator) denyPods() {
	s.deniedUntil = s.now.Add(pickRandom(s, []time.Duration{4 * time.Second, time.Minute}))
	s.tracef("a webhook denies pods until %s", s.deniedUntil.Format(time.TimeOnly))
}

// changeQuota simulates other jobs that use or release part of a quota.
func (s *simulator) changeQuota() {
	s.quotaCapacity = new(s.IntN(quotaLimit + 1))
	s.tracef("the quota has room for %d pods", *s.quotaCapacity)
}

func (s *simulator) evictPod() {
	s.injectPodFault(incident{description: "eviction"}, func(p *pod) { s.terminatePod(p, "EvictionByEvictionAPI") })
}

func (s *simulator) deletePod() {
	s.injectPodFault(incident{description: "deletion"}, func(p *pod) { s.terminatePod(p, "") })
}

func (s *simulator) loseNode() {
	s.injectPodFault(incident{description: "node lost"}, func(p *pod) { s.lostNodes[p.Spec.NodeName] = s.now })
}

func (s *simulator) hangJob() {
	if running := s.listRunningPods(); s.hasSilenceTimeout && len(running) > 0 {
		s.tracef("the job hangs")
		s.recordIncident(incident{description: "hang", mayRestart: true, usesRetry: true})
		s.job.hasFatalFailure = s.job.hasFatalFailure || s.restartPolicy == "Never"
		for _, p := range running {
			p.isSilent = true
		}
	}
}

func (s *simulator) finishPod() {
	if running := s.listRunningPods(); len(running) > 0 {
		s.finishProcess(pickRandom(s, running))
	}
}

func (s *simulator) finishProcess(p *pod) {
	// A worker that was restarted alone just before the master's end makes the whole job restart.
	s.recordIncident(incident{description: "finish", mayRestart: p.Name == masterName && s.job.incidentCount > 0})
	s.job.finished[p.Name] = true
	s.exitProcess(p, 0, "")
}

// collectPod removes a pod that has succeeded. If the controller never saw it so, it runs again.
func (s *simulator) collectPod() {
	if i := slices.IndexFunc(s.pods, func(p *pod) bool { return p.job == s.job && p.Status.Phase == corev1.PodSucceeded }); i >= 0 {
		s.recordIncident(incident{description: "collection", mayRestart: true})
		s.terminatePod(s.pods[i], "")
	}
}
