package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/timing"
)

// stuckTerminatingDelay is how long after its grace period a healthy node may take to remove a pod.
const stuckTerminatingDelay = 10 * time.Second

// checkStuckPods requests the state of the nodes of pods that are marked not ready or are past their grace period.
// It force-deletes the latter once their node has been lost for Observation.LostNodeTimeout.
func checkStuckPods(job *jobState, out *output) {
	timeout := job.observation.LostNodeTimeout
	if job.isFinished() && timeout == 0 {
		return
	}
	for _, pod := range job.observation.Pods {
		if pod.MarkedNotReady && pod.Live && !pod.Deleted && !job.isFinished() {
			out.Nodes = append(out.Nodes, pod.Node)
		}
		if pod.DeletionDeadline.IsZero() || pod.Deleted || pod.Node == "" {
			continue
		}
		if !job.isExpired(pod.DeletionDeadline) {
			out.requeueAt(pod.DeletionDeadline)
			continue
		}
		out.requeueAt(pod.DeletionDeadline.Add(stuckTerminatingDelay))
		out.Nodes = append(out.Nodes, pod.Node)
		if lostAt, isLost := job.observation.LostNodes[pod.Node]; isLost && timeout > 0 {
			forceDeleteAt := timing.Latest(pod.DeletionDeadline, lostAt).Add(timeout)
			out.requeueAt(pod.DeletionDeadline.Add(timeout))
			out.requeueAt(forceDeleteAt)
			if job.isExpired(forceDeleteAt) {
				out.ForceDelete = append(out.ForceDelete, pod)
			}
		}
	}
	slices.Sort(out.Nodes)
	out.Nodes = slices.Compact(out.Nodes)
}

// describeStuckPod names a stale pod that is past its grace period, if there is one. One on a lost node comes first.
func describeStuckPod(job *jobState) (blocker jobspec.Blocker) {
	for _, pod := range job.stalePods {
		if pod.DeletionDeadline.IsZero() || pod.Deleted || !job.isExpired(pod.DeletionDeadline) {
			continue
		}
		command := fmt.Sprintf("kubectl delete pod %s -n %s --force --grace-period=0", pod.Name, job.spec.Namespace)
		if _, isLost := job.observation.LostNodes[pod.Node]; isLost {
			advice := "Once the machine is off, so that the old process cannot write checkpoints, run: " + command
			if timeout := job.observation.LostNodeTimeout; timeout > 0 {
				advice = fmt.Sprintf("It is deleted by force after %s", timeout)
			}
			return jobspec.Blocker{Reason: ReasonNodeLost, Message: fmt.Sprintf(
				"the old pod %s cannot finish terminating, because node %s is unreachable. %s", pod.Name, pod.Node, advice)}
		}
		if blocker.Reason == "" && job.isExpired(pod.DeletionDeadline.Add(stuckTerminatingDelay)) {
			blocker = jobspec.Blocker{Reason: ReasonStuckTerminating, Message: fmt.Sprintf(
				"the old pod %s%s is past its grace period. Check the node's kubelet, and once the process is gone, run: %s",
				pod.Name, formatNodeSuffix(pod.Node), command)}
		}
	}
	return blocker
}
