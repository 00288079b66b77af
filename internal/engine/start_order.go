package engine

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/timing"
)

const (
	// timestampResolution is the resolution of Kubernetes' timestamps.
	timestampResolution = time.Second
	// dnsLag is how long after a peer's start its name may still not resolve: CoreDNS caches a miss for 30 s.
	dnsLag = 35 * time.Second
	// A peer's init container may itself wait for the failed replica, so the wait for it is limited: to
	// initTimeout, or to connectionInitTimeout if the replica's log ends with a peer connection error.
	initTimeout           = 10 * time.Minute
	connectionInitTimeout = time.Hour
)

// peerQuery selects the peers whose absence exempts a failure from the retry limit.
type peerQuery struct {
	serversOnly bool
	// skipFailedBeforePeers keeps two replicas from exempting each other in an endless loop.
	skipFailedBeforePeers bool
	// keepLeader overrides skipFailedBeforePeers for the leader.
	keepLeader bool
	// initTimeout excludes peers that have been initializing for this long.
	initTimeout time.Duration
}

// peerStatus summarizes the peers that a peerQuery selects.
type peerStatus struct {
	// unstarted is the first that has not started, or nil.
	unstarted *replica
	// latest holds the pods of the two that started last, the last first.
	latest [2]*Pod
}

// peerIndex caches the results of peerQuery values, so that checking all replicas takes linear time.
// It is valid only while no replica changes state.
type peerIndex struct {
	job   *jobState
	cache map[peerQuery]peerStatus
	// initDeadlines holds the times at which a cached result changes, because a peerQuery.initTimeout expires.
	initDeadlines timing.Requeue
}

func newPeerIndex(job *jobState) *peerIndex {
	return &peerIndex{job: job, cache: map[peerQuery]peerStatus{}}
}

// connectsToTrainers reports whether role's replicas communicate with the training replicas.
func connectsToTrainers(spec *jobspec.Spec, role *jobspec.Role) bool {
	return isServerRole(role) || isTrainingRole(spec, role)
}

// isLeader reports whether the other training replicas connect to r, and not the reverse.
func isLeader(spec *jobspec.Spec, r *replica) bool {
	if leader := spec.Services.Leader; leader != nil {
		return *leader == r.Replica
	}
	first := slices.IndexFunc(spec.Roles, func(role *jobspec.Role) bool { return delaysSuccess(spec, role) })
	return r.Index == 0 && first >= 0 && spec.Roles[first] == r.Role
}

func (p *peerIndex) getStatus(query peerQuery) peerStatus {
	status, isCached := p.cache[query]
	if isCached {
		return status
	}
	spec := p.job.spec
	for _, role := range p.job.roles {
		isSelected := connectsToTrainers(spec, role.Role) && (!query.serversOnly || isServerRole(role.Role))
		hasElasticMinimum := role.Elastic && role.countReplicas((*replica).hasStarted) >= role.MinAvailable
		if !isSelected || hasElasticMinimum || p.job.roles.findUnmetDependency(role) != nil {
			continue
		}
		for _, peer := range role.replicas {
			if !query.skipFailedBeforePeers || !peer.incident.failedBeforePeers || query.keepLeader && isLeader(spec, peer) {
				p.addPeer(&status, peer, query.initTimeout)
			}
		}
	}
	p.cache[query] = status
	return status
}

func (p *peerIndex) addPeer(status *peerStatus, peer *replica, timeout time.Duration) {
	pod, isUnstarted := peer.pod, false
	switch {
	case peer.incident.failedBeforePeers && peer.isCrashed():
		isUnstarted = true
	case pod == nil:
		isUnstarted = !peer.isCreated()
	case pod.State == PodStarting:
		// A peer whose init container keeps failing, or has timed out, may never start.
		initDeadline := pod.ActiveAt.Add(timeout)
		hasTimedOut := pod.Initializing && p.job.isExpired(initDeadline)
		isUnstarted = pod.Restarts == 0 && !hasTimedOut
		if pod.Initializing && !hasTimedOut {
			p.initDeadlines.Schedule(initDeadline)
		}
	case status.latest[0] == nil || pod.StartedAt.After(status.latest[0].StartedAt):
		status.latest = [2]*Pod{pod, status.latest[0]}
	case status.latest[1] == nil || pod.StartedAt.After(status.latest[1].StartedAt):
		status.latest[1] = pod
	}
	if isUnstarted {
		status.unstarted = cmp.Or(status.unstarted, peer)
	}
}

// isFailureBeforePeers reports whether a replica failed while a peer that it needs had not started.
func (p *peerIndex) isFailureBeforePeers(failure replicaFailure) bool {
	r, spec, rootCause := failure.replica, p.job.spec, p.job.getLastFailure()
	rule, _ := failure.findPodRule()
	isInit := slices.ContainsFunc(r.Role.Template.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == failure.Container })
	needsPeers := !isInit && !failure.pod.External && connectsToTrainers(spec, r.Role)
	if rule != nil || failure.isAfterSuccess || !needsPeers || !failure.getClass().mayBeConsequence() {
		return false
	}
	// A replica that was running when its peer failed belongs to that incident.
	if rootCause != nil && !rootCause.BeforePeersStarted && !r.incident.isAffected && isWithinIncident(failure.toStatus(), *rootCause) {
		return false
	}
	isConnectionError, leads := diagnosis.IsPeerConnectionError(failure.Log), isLeader(spec, r)
	query := peerQuery{serversOnly: leads, skipFailedBeforePeers: r.incident.failedBeforePeers, keepLeader: !leads, initTimeout: initTimeout}
	if isConnectionError || rootCause != nil && rootCause.Interrupted && rootCause.RecoveredAt == nil {
		query.serversOnly, query.initTimeout = false, connectionInitTimeout
	}
	peers := p.getStatus(query)
	if peers.unstarted != nil && peers.unstarted != r {
		return true
	}
	latest := peers.latest[0]
	if latest == r.pod {
		latest = peers.latest[1]
	}
	if latest == nil || failure.isTimeUnknown {
		return false
	}
	isUnresolved := isConnectionError && diagnosis.IsUnreachableError(failure.Log) && failure.Time.Before(latest.StartedAt.Add(dnsLag))
	return isUnresolved || !latest.StartedAt.Before(failure.Time.Add(timestampResolution))
}

// mustAwaitPeers reports whether r failed before its peers had started, and its new pod must still wait for them.
func (p *peerIndex) mustAwaitPeers(r *replica) bool {
	if !r.incident.failedBeforePeers {
		return false
	}
	spec := p.job.spec
	peer := p.getStatus(peerQuery{skipFailedBeforePeers: true, keepLeader: !isLeader(spec, r), initTimeout: initTimeout}).unstarted
	// A gang scheduler schedules no pod until all exist.
	isGang := spec.Gang != nil || cmp.Or(r.Role.Template.Spec.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName
	return peer != nil && (!isGang || peer.pod != nil && peer.pod.Node != "")
}
