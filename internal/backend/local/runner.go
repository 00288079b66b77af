package local

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
	"uuid"

	"k8s.io/apimachinery/pkg/types"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/podspec"
)

const reasonStartError = "StartError"

// logProbeDuration lets the output be read that accumulated while this process was stopped, as by Ctrl-Z.
const logProbeDuration = 250 * time.Millisecond

// runner implements backend.Runner for a whole run.
type runner struct {
	job        *backend.Job
	podBuilder podspec.Builder
	sources    Sources
	console    *console
	// changed receives a value when a pod's status has changed.
	changed chan struct{}
	pods    map[string]*pod

	// liveCount is the number of pods that had processes at the last Observe, and deletedPods names those that were deleted.
	liveCount   int
	deletedPods []string
	// logProbeStart is when the engine requested the log activity, if it has.
	logProbeStart time.Time
}

// Observe implements backend.Runner.
func (r *runner) Observe(_ context.Context, run trainyard.Run) (observation engine.Observation) {
	r.liveCount, r.deletedPods = 0, nil
	for _, name := range slices.Sorted(maps.Keys(r.pods)) {
		pod, err := r.pods[name].observe()
		observation.Pods = append(observation.Pods, pod)
		if err != nil && observation.CreateError == nil {
			observation.CreateError = &engine.CreateError{Kind: engine.CreateErrorFatal, Reason: reasonStartError, Message: err.Error()}
		}
		if pod.Deleted {
			r.deletedPods = append(r.deletedPods, name)
		} else if pod.Live {
			r.liveCount++
		}
	}
	if r.job.Spec.SilenceTimeout != nil || run.Phase == trainyard.Succeeded {
		now := r.job.Now()
		observation.LogActivity = r.console.getLogActivity(now)
		if now.Sub(r.logProbeStart) >= logProbeDuration {
			observation.LogActivity.SilentUntil, r.logProbeStart = r.logProbeStart, time.Time{}
		}
	}
	return observation
}

// FetchRequestedData implements backend.Runner. Every observation is live, and there are no nodes.
func (*runner) FetchRequestedData(context.Context, engine.Decision) (bool, error) { return false, nil }

// Prepare implements backend.Runner.
func (*runner) Prepare(decision engine.Decision) backend.Changes {
	return backend.Changes{Creates: len(decision.Actions.Create) > 0, Deletes: len(decision.Actions.ListStops()) > 0}
}

// Execute implements backend.Runner. It also deletes the pods to halt, since their output has been printed already.
func (r *runner) Execute(_ context.Context, decision engine.Decision) error {
	for _, pod := range decision.Actions.ListStops() {
		r.pods[pod.Name].delete()
	}
	for _, replica := range decision.Actions.Create {
		object := r.podBuilder.Build(replica, decision.Run)
		object.UID = types.UID(uuid.New().String())
		r.pods[object.Name] = r.startPod(object)
	}
	// The next decision may have actions of its own.
	r.job.Requeue.Schedule(r.job.Now())
	return nil
}

// DiscardDeletedReplicas implements backend.Runner.
func (r *runner) DiscardDeletedReplicas() {
	for _, name := range r.deletedPods {
		delete(r.pods, name)
	}
	r.deletedPods = nil
}

// ScheduleRemainingWork implements backend.Runner.
func (r *runner) ScheduleRemainingWork(decision engine.Decision) {
	if len(decision.Requests.LogProbeTargets) > 0 {
		r.logProbeStart = cmp.Or(r.logProbeStart, r.job.Now())
		r.job.Requeue.Schedule(r.logProbeStart.Add(logProbeDuration))
	}
}

// stopAll deletes every pod. With force, it does not wait for the grace period.
func (r *runner) stopAll(force bool) {
	for _, pod := range r.pods {
		pod.delete()
		if force {
			pod.kill()
		}
	}
	if !force {
		r.console.printMessage("stopping the replicas; interrupt again to kill them")
	}
}
