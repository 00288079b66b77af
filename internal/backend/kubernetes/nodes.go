package kubernetes

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/timing"
)

const (
	// nodeCheckInterval is how often the nodes that may be lost are read or probed. No node is watched.
	nodeCheckInterval = 5 * time.Second
	// kubeletTimeout limits the wait for one kubelet, and kubeletRoundTimeout that for all.
	kubeletTimeout      = 2 * time.Second
	kubeletRoundTimeout = 4 * time.Second
)

// nodeChecker finds out which of a job's nodes are lost or do not respond.
type nodeChecker struct {
	// lost holds since when each node among checked has been unreachable, as of checkedAt.
	lost      map[string]time.Time
	checked   sets.Set[string]
	checkedAt time.Time
	// responsive holds when each node's kubelet last responded to a probe.
	responsive map[string]time.Time
	probedAt   time.Time
}

func (c *nodeChecker) needsKubeletProbe(decision engine.Decision, now time.Time) bool {
	return len(decision.Requests.KubeletProbeTargets) > 0 && now.Sub(c.probedAt) >= nodeCheckInterval
}

// probeKubelets requests one byte of a log from each node. Kubernetes itself takes most of a minute
// to mark a node as unreachable.
func (c *nodeChecker) probeKubelets(ctx context.Context, s *syncContext, targets map[string]engine.ContainerRef) {
	var mu sync.Mutex
	startedAt := s.job.Now()
	if c.responsive == nil {
		c.responsive = map[string]time.Time{}
	}
	ctx, cancel := context.WithTimeout(ctx, kubeletRoundTimeout)
	defer cancel()
	// A node that is not reached in this round is probed in the next.
	_ = owned.SendParallel(ctx, s.config.LogLimiter, slices.Sorted(maps.Keys(targets)), func(ctx context.Context, node string) error {
		ctx, cancel := context.WithTimeout(ctx, kubeletTimeout)
		defer cancel()
		target := targets[node]
		_, err := s.config.ReadLog(ctx, client.ObjectKey{Namespace: s.job.Key.Namespace, Name: target.Pod},
			&corev1.PodLogOptions{Container: target.Container, TailLines: new(int64(1)), LimitBytes: new(int64(1))})
		// BadRequest is the kubelet's own response for a container that has no log.
		if err == nil || apierrors.IsBadRequest(err) {
			mu.Lock()
			defer mu.Unlock()
			c.responsive[node] = startedAt
		}
		return nil
	})
	c.probedAt = s.job.Now()
}

// needsRead reports whether decision requests nodes whose state is unknown or too old. A failure is
// attributed, or a pod deleted by force, only on states that were read since syncStartedAt.
func (c *nodeChecker) needsRead(decision engine.Decision, syncStartedAt, now time.Time) bool {
	requests := decision.Requests
	if len(requests.Nodes) == 0 {
		return false
	}
	if requests.LiveList || len(decision.Actions.ForceDelete) > 0 {
		return c.checkedAt.Before(syncStartedAt) || !c.checked.HasAll(requests.Nodes...)
	}
	return now.Sub(c.checkedAt) >= nodeCheckInterval
}

// read finds out which of these nodes are lost. One that cannot be read does not count as lost.
func (c *nodeChecker) read(ctx context.Context, s *syncContext, names []string) error {
	var mu sync.Mutex
	lost := map[string]time.Time{}
	err := owned.SendParallel(ctx, s.config.Limiter, names, func(ctx context.Context, name string) error {
		var node corev1.Node
		if err := s.Client.Get(ctx, client.ObjectKey{Name: name}, &node); client.IgnoreNotFound(err) != nil {
			log.FromContext(ctx).Error(err, "Cannot tell whether a node is lost", "node", name)
			return nil
		}
		if since, isLost := findNodeLoss(&node); isLost {
			mu.Lock()
			defer mu.Unlock()
			lost[name] = since
		}
		return nil
	})
	c.lost, c.checked, c.checkedAt = lost, sets.New(names...), s.job.Now()
	return err
}

// findNodeLoss counts a deleted node as lost. A kubelet that reports NotReady is alive, and so may its pods be.
func findNodeLoss(node *corev1.Node) (since time.Time, isLost bool) {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.LastTransitionTime.Time, cmp.Or(condition.Status, corev1.ConditionUnknown) == corev1.ConditionUnknown
		}
	}
	return time.Time{}, true
}

// schedule requeues the job for the next read, and discards the results that decision no longer needs.
func (c *nodeChecker) schedule(decision engine.Decision, requeue *timing.Requeue) {
	if len(decision.Requests.Nodes) > 0 {
		requeue.Schedule(c.checkedAt.Add(nodeCheckInterval))
	} else {
		c.lost, c.checked = nil, nil
	}
	if decision.Run.FailureReportDeadline == nil {
		c.responsive, c.probedAt = nil, time.Time{}
	}
}
