// Package trainjob is the adapter of Kubeflow Trainer's TrainJob. It interprets a runtime's JobSet
// template itself: each Job that JobSet would create becomes a role.
package trainjob

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	"github.com/trainyard/trainyard/internal/kube"
)

var (
	namespacedRuntime = kube.Type{GroupVersionKind: trainerv1.GroupVersion.WithKind("TrainingRuntime")}
	clusterRuntime    = kube.Type{GroupVersionKind: trainerv1.GroupVersion.WithKind("ClusterTrainingRuntime"), ClusterScoped: true}

	specPath    = field.NewPath("spec")
	trainerPath = specPath.Child("trainer")
	// runtimePath starts the paths of the runtime's fields, which are in another object.
	runtimePath = field.NewPath("runtime", "spec")
	jobSetPath  = runtimePath.Child("template", "spec")
)

// Adapter implements adapter.Adapter for TrainJob.
type Adapter struct{}

// Type implements adapter.Adapter.
func (Adapter) Type() kube.Type { return kube.NewJobType(trainerv1.GroupVersion.WithKind("TrainJob")) }

// ReferencedTypes implements adapter.Adapter.
func (Adapter) ReferencedTypes() []kube.Type {
	return []kube.Type{namespacedRuntime, clusterRuntime, backendTemplate, JobSet}
}

// BuildSuspendPatch implements adapter.Adapter.
func (Adapter) BuildSuspendPatch(suspend bool) string { return fmt.Sprintf(`{"suspend":%t}`, suspend) }

// Resize implements adapter.Adapter.
func (Adapter) Resize(manifest *unstructured.Unstructured, role string, replicas int64) error {
	if !strings.EqualFold(role, node) {
		return fmt.Errorf("only the number of nodes can be set, as in %s=2", node)
	}
	return unstructured.SetNestedField(manifest.Object, replicas, "spec", "trainer", "numNodes")
}
