package operator

import (
	"errors"
	"fmt"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trainyard/trainyard/internal/adapter/registry"
	"github.com/trainyard/trainyard/test/assert"
)

func TestNewFixedMapper(t *testing.T) {
	scheme := runtime.NewScheme()
	assert.NoError(t, errors.Join(corev1.AddToScheme(scheme), autoscalingv2.AddToScheme(scheme)))
	mapper, err := newFixedMapper(scheme, registry.New())
	assert.NoError(t, err)
	for kind, expected := range map[string]string{
		"Pod.v1.":                                "pods namespace",
		"Node.v1.":                               "nodes root",
		"ResourceQuota.v1.":                      "resourcequotas namespace",
		"HorizontalPodAutoscaler.v2.autoscaling": "horizontalpodautoscalers namespace",
		"CustomResourceDefinition.v1.apiextensions.k8s.io":     "customresourcedefinitions root",
		"PyTorchJob.v1.kubeflow.org":                           "pytorchjobs namespace",
		"TrainingRuntime.v1alpha1.trainer.kubeflow.org":        "trainingruntimes namespace",
		"ClusterTrainingRuntime.v1alpha1.trainer.kubeflow.org": "clustertrainingruntimes root",
		"JobSet.v1alpha2.jobset.x-k8s.io":                      "jobsets namespace",
		"TrainingJob.v1alpha1.sagemaker.services.k8s.aws":      "trainingjobs namespace",
		"PodGroup.v1beta1.scheduling.volcano.sh":               "podgroups namespace",
		"PodGroup.v1alpha1.scheduling.x-k8s.io":                "podgroups namespace",
	} {
		t.Run(kind, func(t *testing.T) {
			parsed, _ := schema.ParseKindArg(kind)
			mapping, err := mapper.RESTMapping(parsed.GroupKind(), parsed.Version)
			assert.NoError(t, err)
			assert.Equal(t, fmt.Sprint(mapping.Resource.Resource, " ", mapping.Scope.Name()), expected)
		})
	}
}
