package trainingjob

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/controller"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

// resource is the Kubernetes side of one reconcile: the decoded TrainingJob, and the writes to it.
type resource struct {
	runtime *ackruntime.Runtime
	key     types.NamespacedName
	// object is replaced after each write.
	object *kube.Object
	spec   *v1alpha1.TrainingJobSpec
	// stored is the status in the API server, and status the one that this reconcile builds.
	stored v1alpha1.TrainingJobStatus
	status *jobStatus

	pendingTimeout *time.Duration
	// annotationErrors concerns the trainyard.dev annotations, and invalidAnnotations ACK's.
	annotationErrors   field.ErrorList
	invalidAnnotations []sagemakerjob.InvalidAnnotation
}

func newResource(runtime *ackruntime.Runtime, object *kube.Object) (*resource, error) {
	r := &resource{runtime: runtime, key: client.ObjectKeyFromObject(object), object: object}
	if err := ackruntime.Decode(object, &r.spec, &r.stored); err != nil {
		return nil, err
	}
	r.status = newJobStatus(r.stored, warmPoolLagFactor*runtime.Options.Lag)
	r.pendingTimeout, r.annotationErrors = sagemakerjob.ReadAnnotations(object)
	r.invalidAnnotations = sagemakerjob.FindInvalidAnnotations(object.Annotations, sagemakerjob.ObjectScope)
	for _, annotation := range r.invalidAnnotations {
		r.status.addWarning(annotation.Message)
	}
	if r.stored.Run == nil && object.Status != nil {
		r.importACKStatus()
	}
	return r, nil
}

// importACKStatus converts a status that ACK wrote. After a name conflict, that holds another job's ARN and results.
func (r *resource) importACKStatus() {
	status := r.status
	hadConflict := slices.ContainsFunc(status.Conditions, func(c ack.Condition) bool {
		return c.Type == ack.ConditionTerminal && c.Status == corev1.ConditionTrue &&
			(strings.Contains(c.Message, "already exists") || strings.Contains(c.Message, "ResourceInUse"))
	})
	jobARN, err := arn.Parse(cmp.Or(status.ACKResourceMetadata, &v1alpha1.ResourceMetadata{}).ARN)
	if err == nil && !hadConflict && (r.hasFinalizer() || r.isReadOnly()) {
		// The ARN names the existing job even if the spec was edited since, but only the spec has the name's case.
		status.TrainingJobName = path.Base(jobARN.Resource)
		if r.spec != nil && strings.EqualFold(r.spec.TrainingJobName, status.TrainingJobName) {
			status.TrainingJobName = r.spec.TrainingJobName
		}
		status.Region, status.LastAppliedDigests = cmp.Or(status.ACKResourceMetadata.Region, jobARN.Region), computeSpecDigests(r.spec)
		status.ReadOnly = !r.hasFinalizer()
		status.applyReport(status.Report, "", r.runtime.Clock.Now())
		return
	}
	status.Report, status.ACKResourceMetadata = v1alpha1.Report{}, nil
	if hadConflict && r.spec != nil && r.object.Annotations[ack.AnnotationAdoptionPolicy] == "" {
		r.failOnConflict(r.spec.TrainingJobName)
	}
}

func (r *resource) hasFinalizer() bool {
	return slices.Contains(r.object.Finalizers, v1alpha1.Finalizer)
}

func (r *resource) isReadOnly() bool { return sagemakerjob.IsReadOnly(r.object) || r.status.ReadOnly }

// getPendingDeadline returns the zero time if no pending timeout applies.
func (r *resource) getPendingDeadline() time.Time {
	isExempt := r.object.DeletionTimestamp != nil || r.status.isBound() && r.isReadOnly()
	if r.pendingTimeout == nil || r.status.Run.Phase != trainyard.Pending || isExempt {
		return time.Time{}
	}
	return engine.PendingTimeout(*r.pendingTimeout).Deadline(*r.status.Run, r.object.CreationTimestamp.Time)
}

func (r *resource) isPendingTimeoutExpired() bool {
	deadline := r.getPendingDeadline()
	return !deadline.IsZero() && !r.runtime.Clock.Now().Before(deadline)
}

func (r *resource) formatPendingTimeoutMessage() string {
	return engine.PendingTimeout(*r.pendingTimeout).FormatMessage(*r.status.Run)
}

// fail ends the object for a cause that SageMaker did not report. It also sets trainingJobStatus, which workflows read.
func (r *resource) fail(reason, message string) {
	status := r.status
	if !status.Run.Phase.Final() {
		*status.Run = engine.Abort(*status.Run, reason, message, r.runtime.Clock.Now())
	}
	if !status.hasEnded() {
		status.TrainingJobStatus, status.SecondaryStatus, status.FailureReason = awsapi.StatusFailed, awsapi.StatusFailed, status.Run.Message
	}
}

func (r *resource) failOnConflict(jobName string) {
	r.fail(reasonNameConflict, fmt.Sprintf("SageMaker already has a training job named %q, which is not this object's, so nothing was run. "+
		"Create the object again without spec.trainingJobName, to get a unique name, or with the annotation %s: %s, to adopt that job.",
		jobName, ack.AnnotationAdoptionPolicy, ack.AdoptionOrCreate))
}

// addAnnotationWarnings reports the annotations that have no effect on a bound job.
func (r *resource) addAnnotationWarnings() {
	status, annotations := r.status, r.object.Annotations
	for _, err := range r.annotationErrors {
		status.addWarning(err.Error())
	}
	if region := annotations[ack.AnnotationRegion]; region != "" && region != status.Region {
		status.addWarning(ack.AnnotationRegion + ": the job is in " + status.Region + ", and cannot move")
	}
	if status.ReadOnly && !sagemakerjob.IsReadOnly(r.object) {
		status.addWarning(ack.AnnotationReadOnly + ": this object stays read-only; to control the job, adopt it with a new object")
	}
	err := sagemakerjob.ValidateDeletionPolicy(ack.AnnotationDeletionPolicy, annotations[ack.AnnotationDeletionPolicy])
	if err != nil && status.mayHaveInstances() && !r.isReadOnly() {
		status.addWarning(err.Error())
	}
}

func (r *resource) addNamespaceWarnings(settings ackruntime.NamespaceSettings) {
	for _, annotation := range settings.InvalidAnnotations {
		r.status.addWarning(annotation.Message)
	}
	err := sagemakerjob.ValidateDeletionPolicy(ack.AnnotationNamespaceDeletionPolicy, settings.DeletionPolicy)
	if err != nil && r.object.Annotations[ack.AnnotationDeletionPolicy] == "" && !r.isReadOnly() {
		r.status.addWarning(err.Error())
	}
}

func (r *resource) setFinalizer(ctx context.Context, present bool) error {
	updated, err := ackruntime.SetFinalizer(ctx, r.runtime.Client, r.object, v1alpha1.Finalizer, present)
	if err == nil {
		r.object = updated
	}
	return err
}

// writeAdoptedSpec replaces the spec and adds the annotation "adopted", unless the object has changed.
// A merge patch would keep the fields of the old spec.
func (r *resource) writeAdoptedSpec(ctx context.Context, spec *v1alpha1.TrainingJobSpec) error {
	encoded, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `[{"op": "add", "path": "/spec", "value": %s},
		{"op": "add", "path": "/metadata/annotations/%s", "value": "true"}, {"op": "add", "path": "/metadata/resourceVersion", "value": %q}]`,
		encoded, strings.ReplaceAll(ack.AnnotationAdopted, "/", "~1"), r.object.ResourceVersion)
	written := kube.NewReference(r.object)
	err = r.runtime.Client.Patch(ctx, written, client.RawPatch(types.JSONPatchType, patch), client.FieldOwner(kube.FieldManager))
	if err != nil {
		return kube.ConvertToStale(err)
	}
	updated := *r.object
	updated.Annotations = labels.Merge(updated.Annotations, labels.Set{ack.AnnotationAdopted: "true"})
	updated.ResourceVersion, updated.Generation = written.ResourceVersion, written.Generation
	r.object, r.spec = &updated, spec
	return nil
}

// writeStatus stores the status if it has changed, and then records Events and metrics. Every phase change is stored here.
func (r *resource) writeStatus(ctx context.Context, cause *ackruntime.RetryableError) error {
	before := r.stored.Run
	engine.RecordPhaseChange(r.status.Run, cmp.Or(before, &trainyard.Run{}).Phase, r.runtime.Clock.Now())
	status := r.status.build(cause)
	status.ObservedGeneration = r.object.Generation
	ackruntime.SetTransitionTimes(status.Conditions, r.stored.Conditions, r.runtime.Clock.Now())
	content, err := kube.MarshalIfChanged(r.stored, status)
	if content == nil {
		return err
	}
	updated, err := kube.ApplyStatus(ctx, r.runtime.Client, r.object, content, before == nil)
	if err != nil {
		return err
	}
	r.object, r.stored = updated, status
	// The first status of an adopted job gets no Event, since thousands of finished jobs can be adopted at once.
	if before != nil || !r.status.isBound() {
		before = cmp.Or(before, &trainyard.Run{})
		controller.RecordTransition(r.runtime.Events, r.object, *before, *status.Run)
		if status.Run.Reason == reasonNameConflict && before.Reason != reasonNameConflict {
			kube.RecordEvent(r.runtime.Events, r.object, corev1.EventTypeWarning, reasonNameConflict, status.Run.Message)
		}
	}
	return nil
}
