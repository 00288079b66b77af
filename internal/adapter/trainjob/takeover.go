package trainjob

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// JobSet is the type of the object through which Kubeflow Trainer runs a TrainJob.
var JobSet = kube.Type{Group: "jobset.x-k8s.io", Version: "v1alpha2", Kind: "JobSet"}

type jobSetStatus struct {
	Conditions     []metav1.Condition    `json:"conditions"`
	Restarts       int32                 `json:"restarts"`
	ReplicatedJobs []trainerv1.JobStatus `json:"replicatedJobsStatus"`
}

// resolveJobSet returns the state of the JobSet that Kubeflow Trainer created for the job, if it created one.
func resolveJobSet(ctx context.Context, input adapter.Input, cluster adapter.Cluster) (references adapter.References, _ error) {
	// Even a job with no status may own one: Kubeflow Trainer creates the JobSet before it writes a status.
	if input.IsNew || input.Status.HasRun && input.Status.Run.Reason != engine.ReasonMirrored {
		return references, nil
	}
	jobSet, err := cluster.Get(ctx, JobSet, input.Object.Name)
	if err != nil {
		return references, err
	}
	if jobSet != nil && metav1.IsControlledBy(jobSet, input.Object) {
		references.MirrorStatus = jobSet.Status
		references.Mirror, err = convertJobSetStatus(jobSet)
		return references, err
	}
	status, err := kube.DecodeStatus[trainerv1.TrainJobStatus](input.Object.Status)
	if len(status.JobsStatus) > 0 && !meta.IsStatusConditionTrue(status.Conditions, trainerv1.ConditionSuspended) {
		references.Mirror = &trainyard.Run{
			Phase: trainyard.Failed, Reason: "JobSetDeleted", Message: "the JobSet that ran the job was deleted before its result was seen",
		}
	}
	return references, err
}

func convertJobSetStatus(jobSet *kube.Object) (*trainyard.Run, error) {
	status, err := kube.DecodeStatus[jobSetStatus](jobSet.Status)
	if err != nil {
		return nil, fmt.Errorf("the JobSet's status: %w", err)
	}
	mirror := &trainyard.Run{
		Phase: trainyard.Running, Reason: engine.ReasonMirrored, Restarts: status.Restarts, StartTime: &jobSet.CreationTimestamp,
		Message: "Kubeflow Trainer started this job, so its JobSet runs it to the end",
	}
	for _, state := range []struct {
		condition string
		phase     trainyard.Phase
	}{{"Suspended", trainyard.Suspended}, {"Completed", trainyard.Succeeded}, {"Failed", trainyard.Failed}} {
		if c := meta.FindStatusCondition(status.Conditions, state.condition); c != nil && c.Status == metav1.ConditionTrue {
			mirror.Phase, mirror.Message = state.phase, "its JobSet is suspended; delete that, and Trainyard runs the job itself"
			if state.phase.Final() {
				mirror.Reason, mirror.Message, mirror.EndTime = c.Reason, c.Message, &c.LastTransitionTime
			}
		}
	}
	return mirror, nil
}

// translateMirror makes spec report its JobSet's state, and do nothing else.
func translateMirror(spec *jobspec.Spec, references adapter.References) statusBuilder {
	spec.Mirror = new(*references.Mirror)
	if spec.Mirror.Phase == trainyard.Running && (spec.Suspended || spec.Deadline != nil) {
		spec.Mirror.Warnings = []string{"spec.suspend and spec.activeDeadlineSeconds do not reach the JobSet"}
	}
	status, _ := kube.DecodeStatus[jobSetStatus](references.MirrorStatus) // convertJobSetStatus has decoded it before.
	return statusBuilder{mirroredJobs: status.ReplicatedJobs}
}
