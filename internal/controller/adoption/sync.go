package adoption

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

// Reasons of the condition ACK.Adopted, in addition to those of a TrainingJob.
const (
	reasonAdopted        = "Adopted"
	reasonTargetDeleted  = "TargetDeleted"
	reasonTargetConflict = "TargetConflict"
)

// reconcileContext is one reconcile of one AdoptedResource.
type reconcileContext struct {
	runtime *ackruntime.Runtime
	state   *objectState
	requeue func()

	object         *kube.Object
	spec           ack.AdoptedResourceSpec
	stored, status ack.AdoptedResourceStatus
	targetKey      types.NamespacedName
	job            jobReference
}

func (c *reconcileContext) sync(ctx context.Context) (requeueAfter time.Duration, err error) {
	if c.object.DeletionTimestamp != nil {
		_, err := ackruntime.SetFinalizer(ctx, c.runtime.Client, c.object, ack.Finalizer, false)
		return 0, err
	}
	c.status, c.targetKey = *cmp.Or(c.state.unwrittenStatus, &c.stored).DeepCopy(), getTargetKey(c.object, c.spec)
	target, requeueAfter, err := c.ensureTarget(ctx)
	if err == nil {
		if target == nil {
			return requeueAfter, nil
		}
		err = c.verifyTarget(target)
	}
	cause := ackruntime.AsRetryable(err)
	if err != nil && cause == nil {
		return 0, err
	}
	if err == nil && c.spec.DeleteOnSuccess {
		err := kube.Delete(ctx, c.runtime.Client, c.object)
		c.state.deleted = err == nil
		return 0, err
	}
	if err := c.writeStatus(ctx, cause); err != nil {
		return 0, err
	}
	// These causes end only with a change to the object or its target, whose watch event requeues it.
	if cause == nil || slices.Contains([]string{engine.ReasonInvalidSpec, reasonTargetDeleted, reasonTargetConflict}, cause.Reason) {
		return 0, nil
	}
	now := c.runtime.Clock.Now()
	c.state.retry.Schedule(cause, c.object, now)
	return c.state.retry.GetDelay(c.object, now), nil
}

// ensureTarget returns the TrainingJob that has the target's name, and creates it if necessary. It returns
// neither a target nor an error if the creation has to wait: for retryAfter, or else until c.requeue is called.
func (c *reconcileContext) ensureTarget(ctx context.Context) (target *v1alpha1.TrainingJob, retryAfter time.Duration, err error) {
	if c.job, err = parseSpec(c.object, c.spec); err != nil {
		return nil, 0, ackruntime.NewRetryableError(engine.ReasonInvalidSpec, "%v", err)
	}
	// ACK recorded an adoption only in its condition.
	if c.status.Target == nil && c.stored.ObservedGeneration == 0 && slices.ContainsFunc(c.stored.Conditions, isAdoptedCondition) {
		c.recordTarget("")
		c.status.AdoptedAt = &c.object.CreationTimestamp
	}
	wasAdopted := c.status.Target != nil && c.status.Target.Generation == c.object.Generation

	target = &v1alpha1.TrainingJob{}
	switch cached := c.runtime.Cache.Get(sagemakerjob.TrainingJob.Kind, c.targetKey); {
	// Deleting this object, or reporting the target as deleted, requires a live read.
	case cached != nil && c.spec.DeleteOnSuccess, cached == nil && wasAdopted:
		err = c.runtime.Client.Get(ctx, c.targetKey, target)
		if apierrors.IsNotFound(err) && wasAdopted {
			err = ackruntime.NewRetryableError(reasonTargetDeleted,
				"TrainingJob %s was deleted; change this object's spec to adopt the job again", c.targetKey.Name)
		}
	case cached != nil:
		target.ObjectMeta = cached.ObjectMeta
		err = ackruntime.Decode(cached, &target.Spec, &target.Status)
	default:
		if delay := c.state.retry.GetDelay(c.object, c.runtime.Clock.Now()); delay > 0 {
			return nil, delay, nil
		}
		target, err = c.createTarget(ctx)
	}
	return target, 0, err
}

func isAdoptedCondition(condition ack.Condition) bool {
	return condition.Type == ack.ConditionAdopted && condition.Status == corev1.ConditionTrue
}

// createTarget returns neither a target nor an error while the lookup of the job is pending.
func (c *reconcileContext) createTarget(ctx context.Context) (*v1alpha1.TrainingJob, error) {
	settings, err := c.runtime.GetNamespaceSettings(ctx, c.object.Namespace)
	if err != nil {
		return nil, err
	}
	aws, err := c.runtime.GetAWSClient(ctx, settings, c.job.region)
	if err != nil {
		return nil, err
	}
	requested := c.spec.Kubernetes.Metadata
	meta := metav1.ObjectMeta{
		Namespace: c.targetKey.Namespace, Name: c.targetKey.Name,
		Labels: requested.Labels, Annotations: requested.Annotations, OwnerReferences: requested.OwnerReferences,
	}
	job, pending, err := c.runtime.ClaimJob(ctx, aws, ackruntime.AdoptionRequest{
		JobName: c.job.name, Adopter: c.targetKey, ReadOnly: sagemakerjob.IsReadOnly(&meta), Requeue: c.requeue,
	})
	switch {
	case err != nil || pending:
		return nil, err
	case job == nil:
		return nil, ackruntime.NewJobNotFoundError(c.job.name, aws.Region)
	case c.spec.AWS.ARN != "" && !strings.EqualFold(job.ARN, c.spec.AWS.ARN):
		c.runtime.Claims.Release(c.targetKey)
		return nil, ackruntime.NewRetryableError(ackruntime.ReasonJobNotFound, "spec.aws.arn: this namespace's jobs are in another account")
	}

	target := sagemakerjob.NewAdoptingObject(meta, job, aws.Region)
	err = c.runtime.Client.Create(ctx, target, client.FieldOwner(kube.FieldManager))
	switch {
	case err == nil:
		c.recordTarget(target.UID)
		c.state.unwrittenStatus = c.status.DeepCopy()
		return target, nil
	case apierrors.IsAlreadyExists(err):
		target = &v1alpha1.TrainingJob{}
		err = c.runtime.Client.Get(ctx, c.targetKey, target)
		if err == nil && !c.job.matchesName(target) {
			c.runtime.Claims.Release(c.targetKey)
		}
		return target, err
	}
	c.runtime.Claims.Release(c.targetKey)
	return nil, ackruntime.NewRetryableError(engine.ReasonCreateFailed, "cannot create TrainingJob %s: %v", c.targetKey.Name, err)
}

// verifyTarget records the adoption if target adopts the job and is not being deleted.
func (c *reconcileContext) verifyTarget(target *v1alpha1.TrainingJob) error {
	region := cmp.Or(target.Status.Region, target.Annotations[ack.AnnotationRegion], c.job.region)
	if !sagemakerjob.IsAdopted(target) || !c.job.matchesName(target) || region != cmp.Or(c.job.region, region) {
		return ackruntime.NewRetryableError(reasonTargetConflict,
			"TrainingJob %s exists and is not an adoption of job %q; give the target another name", c.targetKey.Name, c.job.name)
	}
	if target.DeletionTimestamp != nil {
		return ackruntime.NewRetryableError(reasonTargetDeleted, "TrainingJob %s is being deleted", c.targetKey.Name)
	}
	c.recordTarget(target.UID)
	return nil
}

func (c *reconcileContext) recordTarget(uid types.UID) {
	if old := c.status.Target; old == nil || old.Name != c.targetKey.Name || cmp.Or(old.UID, uid) != uid {
		c.status.AdoptedAt = &metav1.Time{Time: c.runtime.Clock.Now()}
	}
	c.status.Target = &ack.AdoptedTarget{Name: c.targetKey.Name, UID: uid, Generation: c.object.Generation}
}

// writeStatus stores the status if it has changed. ACK.Adopted is True if cause is nil.
func (c *reconcileContext) writeStatus(ctx context.Context, cause *ackruntime.RetryableError) error {
	condition := ack.Condition{Type: ack.ConditionAdopted, Status: corev1.ConditionTrue, Reason: reasonAdopted,
		Message: fmt.Sprintf("TrainingJob %s has adopted job %q", c.targetKey.Name, c.job.name)}
	if cause != nil {
		condition.Status, condition.Reason, condition.Message = corev1.ConditionFalse, cause.Reason, diagnosis.TruncateMessage(cause.Message)
	}
	c.status.Conditions, c.status.ObservedGeneration = []ack.Condition{condition}, c.object.Generation
	ackruntime.SetTransitionTimes(c.status.Conditions, c.stored.Conditions, c.runtime.Clock.Now())
	content, err := kube.MarshalIfChanged(c.stored, c.status)
	if content == nil {
		return err
	}
	if c.object, err = kube.ApplyStatus(ctx, c.runtime.Client, c.object, content, c.stored.ObservedGeneration == 0); err != nil {
		return err
	}
	c.state.writtenVersion, c.state.unwrittenStatus = c.object.ResourceVersion, nil
	return nil
}
