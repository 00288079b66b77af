package kubernetes

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/backend/kubernetes/resources"
	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/engine"
)

// reportLag covers the second between two polls of a kubelet, and its status write.
const reportLag = 2 * time.Second

// syncContext is what all parts of one Sync share.
type syncContext struct {
	config *Config
	job    *backend.Job
	owned.Objects
}

// runner implements backend.Runner for one Sync.
type runner struct {
	*syncContext
	state    *jobState
	children childWriter
	// builder is nil for a job that is invalid or has ended.
	builder           *resources.Builder
	servicePerReplica bool
	// claimedService is the job's Service, if someone else has written a selector into it.
	claimedService *corev1.Service
	// addressesChanged is set until a decision has processed that the pods' peer addresses no longer resolve.
	addressesChanged bool

	startedAt time.Time
	// fetched bounds the requests that are fulfilled for one decision.
	fetched struct{ kubelets, nodes bool }
	secrets map[types.UID]engine.SecretValues
	// operations is the result of Prepare.
	operations  operations
	hasExecuted bool
}

func newRunner(s *syncContext, state *jobState) *runner {
	r := &runner{
		syncContext: s, state: state, children: childWriter{syncContext: s, mutatedVersions: &state.mutatedChildren},
		startedAt: s.job.Now(), secrets: map[types.UID]engine.SecretValues{},
	}
	state.logProber.start(s.job.Now())
	r.setServicePerReplica(usesServicePerReplica(s.job.Spec, s.job.Run))
	return r
}

func (r *runner) setServicePerReplica(perReplica bool) {
	r.servicePerReplica = perReplica
	if !r.job.Spec.HasErrors() && !r.job.Run.Phase.Final() {
		r.builder = resources.NewBuilder(r.job.Spec, r.config.ClusterDomain, perReplica)
	}
}

// Observe implements backend.Runner. It completes the pods' statuses with their Events and logs where those hide a result.
func (r *runner) Observe(ctx context.Context, run trainyard.Run) engine.Observation {
	pods := r.Replicas.Observe()
	if !run.Phase.Final() {
		r.state.logTails.extend(ctx, r.syncContext, pods)
		r.state.probeKills.markKilledPods(ctx, r.syncContext, pods)
	}
	return engine.Observation{
		Pods: pods, CreateError: r.CreateGate.GetError(), ReportLag: reportLag,
		LogActivity: r.state.logProber.getActivity(), Secrets: r.secrets,
		AddressesChanged: r.addressesChanged, ServicePerReplica: r.servicePerReplica,
		LostNodes: r.state.nodes.lost, ResponsiveNodes: r.state.nodes.responsive, LostNodeTimeout: r.config.LostNodeTimeout,
	}
}

// FetchRequestedData implements backend.Runner. Log probes are slow, so ScheduleRemainingWork starts them in the background instead.
func (r *runner) FetchRequestedData(ctx context.Context, decision engine.Decision) (bool, error) {
	nodes, requests := &r.state.nodes, decision.Requests
	switch {
	case !r.fetched.kubelets && nodes.needsKubeletProbe(decision, r.job.Now()):
		r.fetched.kubelets = true
		nodes.probeKubelets(ctx, r.syncContext, requests.KubeletProbeTargets)
		return true, nil
	case !r.fetched.nodes && nodes.needsRead(decision, r.startedAt, r.job.Now()):
		r.fetched.nodes = true
		return true, nodes.read(ctx, r.syncContext, requests.Nodes)
	case r.Replicas.NeedsLiveList(decision):
		// The list can show pods on other nodes than those that were read.
		r.fetched.nodes = false
		return true, r.Replicas.List(ctx)
	case len(requests.Secrets) > 0:
		return true, readSecrets(ctx, r.syncContext, requests.Secrets, r.secrets)
	}
	r.Replicas.AcceptDecision(decision)
	r.fetched.kubelets, r.fetched.nodes, r.addressesChanged = false, false, false
	return false, nil
}

// DiscardDeletedReplicas implements backend.Runner.
func (r *runner) DiscardDeletedReplicas() { r.Replicas.DiscardDeletedReplicas() }

// ScheduleRemainingWork implements backend.Runner.
func (r *runner) ScheduleRemainingWork(decision engine.Decision) {
	if r.hasExecuted {
		if remaining := r.planOperations(decision); remaining.hasDeletes() {
			r.job.Requeue.Schedule(r.job.Now())
		} else if remaining.hasCreates() {
			r.CreateGate.ScheduleRetry()
		}
	}
	r.CreateGate.UpdateQuotaQueue(decision, len(r.operations.createPods) > 0)
	if requests := decision.Requests; len(requests.LogProbeTargets) > 0 {
		r.state.logProber.scheduleProbe(r.syncContext, requests.LogProbeTargets, requests.LogProbeWindow)
	}
	r.state.nodes.schedule(decision, &r.job.Requeue)
	r.Replicas.ScheduleExpiry()
}
