package podspec

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// SetOwner labels object as one of the job's, and makes the job its controller. A job that is only
// being planned has no UID, and so cannot be an owner.
func SetOwner(object metav1.Object, spec *jobspec.Spec) {
	object.SetNamespace(spec.Namespace)
	objectLabels := labels.Merge(object.GetLabels(), spec.Labels)
	if spec.UID != "" {
		objectLabels[trainyard.LabelJobUID] = string(spec.UID)
		owner := metav1.NewControllerRef(&metav1.ObjectMeta{Name: spec.Name, UID: spec.UID}, spec.Kind)
		object.SetOwnerReferences([]metav1.OwnerReference{*owner})
	}
	object.SetLabels(objectLabels)
}

// SetSpecHash records on a replica's object which jobspec.Spec.ComputeHash it was built from.
func SetSpecHash(replica metav1.Object, hash string) {
	replica.SetAnnotations(labels.Merge(replica.GetAnnotations(), labels.Set{trainyard.AnnotationSpecHash: hash}))
}

// SetGenerationLabel records on a replica's object which pod generation it belongs to.
func SetGenerationLabel(replica metav1.Object, run trainyard.Run) {
	replica.SetLabels(labels.Merge(replica.GetLabels(), labels.Set{trainyard.LabelPodGeneration: strconv.Itoa(int(run.PodGeneration))}))
}
