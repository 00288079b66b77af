package kubernetes

import (
	"context"
	"fmt"
	"maps"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// maxCreatesPerSync lets a wide launch notice a suspension or a failure before it is complete.
const maxCreatesPerSync = 500

// operations is the requests that a decision needs.
type operations struct {
	deletePods, haltPods, forceDeletePods []engine.Pod
	deleteChildren                        []client.Object
	// releaseService is the job's Service, if someone else has claimed it.
	releaseService *corev1.Service
	// applyRequired must exist before pods are created, and applyOptional need not.
	applyRequired, applyOptional []child
	createPods                   []jobspec.Replica
}

func (o operations) hasCreates() bool {
	return len(o.applyRequired)+len(o.createPods)+len(o.applyOptional) > 0
}

func (o operations) hasDeletes() bool {
	return len(o.deletePods)+len(o.haltPods)+len(o.forceDeletePods)+len(o.deleteChildren) > 0 || o.releaseService != nil
}

// Prepare implements backend.Runner.
func (r *runner) Prepare(decision engine.Decision) backend.Changes {
	planned := r.planOperations(decision)
	isErrorCleared := !planned.hasCreates() && r.CreateGate.ClearError(decision)
	if planned.hasCreates() {
		switch r.CreateGate.CheckBackoff() {
		case owned.CreateRequired:
			planned.applyOptional = nil
		case owned.CreateNone:
			planned.applyRequired, planned.createPods, planned.applyOptional = nil, nil, nil
		}
	}
	r.operations = planned
	return backend.Changes{Creates: planned.hasCreates(), Deletes: planned.hasDeletes(), ClearsCreateError: isErrorCleared}
}

// planOperations compares decision with the cached objects.
func (r *runner) planOperations(decision engine.Decision) operations {
	actions := decision.Actions
	planned := operations{
		deletePods: actions.Delete, haltPods: actions.Halt, forceDeletePods: actions.ForceDelete,
		createPods: actions.Create[:min(len(actions.Create), maxCreatesPerSync)],
	}
	unmatched := r.Children.List()
	if r.claimedService != nil && unmatched[owned.GetChildKey(r.claimedService)] != nil {
		planned.releaseService = r.claimedService
		delete(unmatched, owned.GetChildKey(r.claimedService))
	}
	if actions.ChildResources == engine.EnsureChildResources {
		required, optional := r.builder.BuildChildren()
		for index, desired := range slices.Concat(required, optional) {
			key, isRequired := owned.GetChildKey(desired), index < len(required)
			child := newChild(desired, unmatched[key])
			delete(unmatched, key)
			if r.children.isUpToDate(child) {
				continue
			}
			if isRequired && child.live == nil {
				planned.applyRequired = append(planned.applyRequired, child)
			} else if isRequired || len(planned.createPods) == 0 && !r.job.Writes.DeferWrite() {
				planned.applyOptional = append(planned.applyOptional, child)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unmatched)) {
		if surplus := unmatched[key]; surplus.GetDeletionTimestamp() == nil && isDeletable(surplus, decision) {
			planned.deleteChildren = append(planned.deleteChildren, surplus)
		}
	}
	return planned
}

// isDeletable reports whether a child that decision does not require is to be deleted.
func isDeletable(child client.Object, decision engine.Decision) bool {
	action := decision.Actions.ChildResources
	switch child.(type) {
	case *corev1.Secret, *corev1.PersistentVolumeClaim:
		// These hold data that cannot be recreated, so they are deleted only with the job.
		return false
	case *corev1.ConfigMap:
		// Pods read an earlier peer list again whenever a container restarts.
		return action == engine.DeleteChildResources
	case *autoscalingv2.HorizontalPodAutoscaler, *unstructured.Unstructured:
		// An autoscaler would keep resizing an ended job, and a PodGroup would keep its quota.
		return action != engine.KeepChildResources || decision.Run.Phase.Final()
	}
	return action != engine.KeepChildResources
}

// Execute implements backend.Runner.
func (r *runner) Execute(ctx context.Context, decision engine.Decision) error {
	r.hasExecuted = true
	if err := r.executeDeletes(ctx); err != nil || !r.operations.hasCreates() {
		return err
	}
	if len(r.operations.createPods) > 0 && !r.CreateGate.AdmitUnderQuota(ctx, decision) {
		return ctx.Err()
	}
	err := r.executeCreates(ctx, decision.Run)
	blocksReplicas := err != nil
	if err == nil {
		err = owned.SendBatches(ctx, r.config.Limiter, r.operations.applyOptional, r.children.ensure)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case r.canFallBackToServicePerReplica(err):
		r.setServicePerReplica(true)
	default:
		r.CreateGate.RecordResult(err, blocksReplicas)
	}
	return nil
}

func (r *runner) executeDeletes(ctx context.Context) error {
	planned, limiter := r.operations, r.config.Limiter
	if planned.releaseService != nil {
		if err := releaseService(ctx, r.syncContext, planned.releaseService); err != nil {
			return err
		}
	}
	if err := owned.SendParallel(ctx, limiter, planned.deletePods, r.Replicas.Delete); err != nil {
		return err
	}
	if err := owned.SendParallel(ctx, limiter, planned.haltPods, r.haltPod); err != nil {
		return err
	}
	if err := owned.SendParallel(ctx, limiter, planned.forceDeletePods, r.forceDeletePod); err != nil {
		return err
	}
	return owned.SendParallel(ctx, limiter, planned.deleteChildren, r.children.delete)
}

// executeCreates creates Services first, so that no replica looks up a name that does not exist yet.
func (r *runner) executeCreates(ctx context.Context, run trainyard.Run) error {
	planned, limiter := r.operations, r.config.Limiter
	if err := owned.SendBatches(ctx, limiter, planned.applyRequired, r.children.ensure); err != nil || len(planned.createPods) == 0 {
		return err
	}
	if err := owned.SendParallel(ctx, limiter, r.builder.BuildRetained(), r.children.ensureRetained); err != nil {
		return err
	}
	return owned.SendBatches(ctx, limiter, planned.createPods, func(ctx context.Context, replica jobspec.Replica) error {
		pod := r.builder.BuildPod(replica, run)
		sent := pod.Spec // The client zeroes the pod before it decodes the response, so nothing is shared.
		isCreated, err := r.Replicas.Create(ctx, replica.Role, pod)
		if isCreated {
			r.state.droppedFields.warn(r.syncContext, &sent, &pod.Spec)
		}
		return err
	})
}

// haltPod has the kubelet stop a pod permanently. The pod and its log remain.
func (s *syncContext) haltPod(ctx context.Context, pod engine.Pod) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"activeDeadlineSeconds":%d}}`, pod.UID, engine.HaltDeadlineSeconds)
	target := &corev1.Pod{Namespace: s.job.Key.Namespace, Name: pod.Name}
	err := s.Client.Patch(ctx, target, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(kube.FieldManager))
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("stopping %s: %w", pod.Name, err)
	}
	s.Replicas.RecordHalt(pod)
	return nil
}

func (s *syncContext) forceDeletePod(ctx context.Context, pod engine.Pod) error {
	log.FromContext(ctx).Info("Deleting a pod on a lost node by force", "pod", pod.Name, "node", pod.Node)
	if err := s.Replicas.ForceDelete(ctx, pod); err != nil {
		return err
	}
	s.recordWarning("ForceDeleted", fmt.Sprintf("pod %s was deleted by force, because node %s is unreachable", pod.Name, pod.Node))
	return nil
}

func (s *syncContext) recordWarning(reason, message string) {
	kube.RecordEvent(s.config.Events, s.job.Object, corev1.EventTypeWarning, reason, message)
}
