// Package sagemakerjob interprets TrainingJob objects: their annotations, the request that creates
// their job, and the object for an adopted job. Both the controllers and the CLI use it.
package sagemakerjob

import (
	"errors"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// The types of ACK's API that Trainyard reconciles.
var (
	TrainingJob     = kube.NewJobType(v1alpha1.GroupVersion.WithKind("TrainingJob"))
	AdoptedResource = kube.Type{GroupVersionKind: ack.GroupVersion.WithKind("AdoptedResource"), RequiredStatusField: "adoptedAt"}
)

// ListTypes returns TrainingJob and AdoptedResource.
func ListTypes() []kube.Type { return []kube.Type{TrainingJob, AdoptedResource} }

// IsReadOnly reports whether object has the annotation services.k8s.aws/read-only.
func IsReadOnly(object metav1.Object) bool {
	return strings.EqualFold(object.GetAnnotations()[ack.AnnotationReadOnly], "true")
}

// IsAdopted reports whether object has the annotation services.k8s.aws/adopted.
func IsAdopted(object metav1.Object) bool {
	return strings.EqualFold(object.GetAnnotations()[ack.AnnotationAdopted], "true")
}

// IsAttempt reports whether a TrainJob created object.
func IsAttempt(object metav1.Object) bool { return object.GetLabels()[trainyard.LabelJobUID] != "" }

// ReadAnnotations validates the trainyard.dev annotations of object, and returns its pending timeout if it has one.
func ReadAnnotations(object metav1.Object) (pendingTimeout *time.Duration, errs field.ErrorList) {
	accept := func(string) error { return nil }
	errs = jobspec.AnnotationReaders{
		trainyard.AnnotationPendingTimeout: jobspec.NewDurationReader(&pendingTimeout),
		trainyard.AnnotationSilenceTimeout: func(string) error { return errors.New("not supported on SageMaker") },
		trainyard.AnnotationSpecHash:       accept,
		trainyard.AnnotationAdoptedARN:     accept,
	}.Read(field.NewPath("metadata", "annotations"), object.GetAnnotations())
	return pendingTimeout, errs
}
