package kubernetes

import (
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/test/assert"
)

func TestIsDeletable(t *testing.T) {
	decisions := []engine.Decision{
		{ChildResources: engine.KeepChildResources},
		{ChildResources: engine.KeepChildResources, Run: trainyard.Run{Phase: trainyard.Failed}},
		{ChildResources: engine.EnsureChildResources},
		{ChildResources: engine.DeleteChildResources},
	}
	for name, test := range map[string]struct {
		child client.Object
		// expected has an entry for each of decisions.
		expected []bool
	}{
		"Secret":     {&corev1.Secret{}, []bool{false, false, false, false}},
		"claim":      {&corev1.PersistentVolumeClaim{}, []bool{false, false, false, false}},
		"ConfigMap":  {&corev1.ConfigMap{}, []bool{false, false, false, true}},
		"Service":    {&corev1.Service{}, []bool{false, false, true, true}},
		"autoscaler": {&autoscalingv2.HorizontalPodAutoscaler{}, []bool{false, true, true, true}},
		"PodGroup":   {&unstructured.Unstructured{}, []bool{false, true, true, true}},
	} {
		t.Run(name, func(t *testing.T) {
			var actual []bool
			for _, decision := range decisions {
				actual = append(actual, isDeletable(test.child, decision))
			}
			assert.Equal(t, actual, test.expected)
		})
	}
}
