package adapter

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

// WarnOfUnusedPodMetadata names the parts of a pod template's metadata, at path, that the role's pods do not get.
func WarnOfUnusedPodMetadata(spec *jobspec.Spec, role *jobspec.Role, path *field.Path) {
	metadata := &role.Template.ObjectMeta
	WarnOfUnusedMetadata(spec, metadata, path)
	if len(metadata.Labels) == 0 {
		return
	}
	// The first and last replicas cover the labels that vary with the index.
	first, last := labels.Merge(spec.Labels, role.Replica(0).BuildLabels()), role.Replica(max(0, role.Replicas-1)).BuildLabels()
	for _, name := range slices.Sorted(maps.Keys(metadata.Labels)) {
		isReplaced := func(generated map[string]string) bool {
			value, exists := generated[name]
			return exists && value != metadata.Labels[name]
		}
		if isReplaced(first) || isReplaced(last) {
			spec.AddWarning(path.Child("labels").Key(name), "has no effect, since the controller sets this label")
		}
	}
}

// WarnOfUnusedMetadata names the fields of a template's metadata other than labels, annotations and finalizers.
func WarnOfUnusedMetadata(spec *jobspec.Spec, metadata *metav1.ObjectMeta, path *field.Path) {
	for _, name := range podspec.ListFieldsOtherThan(metadata, "labels", "annotations", "finalizers") {
		spec.AddWarning(path.Child(name), "has no effect, since pod names and namespaces derive from the job")
	}
}
