package kubeflowv1

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// ReasonNotManagedByKueue is why a job waits that names a queue which it would bypass.
const ReasonNotManagedByKueue = "NotManagedByKueue"

const (
	labelQueueName    = "kueue.x-k8s.io/queue-name"
	kueueWorkloadCRD  = "workloads.kueue.x-k8s.io"
	kueueFieldManager = "kueue"
)

// checkQueue returns a blocker for a new, unsuspended job that names a queue which it would bypass. Kueue
// suspends every job that it manages on creation, except one that is queued through its controller owner.
func (c kindConfig) checkQueue(ctx context.Context, object *kube.Object, cluster adapter.Cluster) (*jobspec.Blocker, error) {
	if metav1.GetControllerOfNoCopy(object) != nil {
		return nil, nil
	}
	if isInstalled, err := cluster.HasCRD(ctx, kueueWorkloadCRD); err != nil || !isInstalled {
		return nil, err
	}
	if isAdmitted, err := c.isAdmittedByKueue(ctx, object, cluster); err != nil || isAdmitted {
		return nil, err
	}
	return &jobspec.Blocker{Reason: ReasonNotManagedByKueue, Message: fmt.Sprintf(
		"Kueue did not suspend this job, so it would run outside the quota of queue %q; add kubeflow.org/%s to Kueue's "+
			"integrations.frameworks and restart Kueue, use a TrainJob, or remove the label %s",
		object.Labels[labelQueueName], strings.ToLower(c.kind), labelQueueName)}, nil
}

// isAdmittedByKueue detects a job that Kueue resumed before the controller observed its suspension.
func (c kindConfig) isAdmittedByKueue(ctx context.Context, object *kube.Object, cluster adapter.Cluster) (bool, error) {
	// Resuming changes the spec, which increments the generation.
	if object.Generation <= 1 {
		return false, nil
	}
	// Cached objects have no managedFields.
	live, err := cluster.Get(ctx, c.Type(), object.Name)
	if err != nil || live == nil || live.UID != object.UID || live.Generation != object.Generation {
		return false, err
	}
	return slices.ContainsFunc(live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == kueueFieldManager }), nil
}
