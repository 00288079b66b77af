package kubernetes

import (
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/test/assert"
)

func TestContainsDesiredFields(t *testing.T) {
	service, configMap, autoscaler, podGroup := &corev1.Service{}, &corev1.ConfigMap{}, &autoscalingv2.HorizontalPodAutoscaler{}, &unstructured.Unstructured{}
	for name, test := range map[string]struct {
		template      client.Object
		desired, live string
		expected      bool
	}{
		"added label":         {service, "metadata: {labels: {a: b}}", "metadata: {labels: {a: b, c: d}}", true},
		"changed label":       {service, "metadata: {labels: {a: b}}", "metadata: {labels: {a: c}}", false},
		"narrowed selector":   {service, "spec: {selector: {a: b}}", "spec: {selector: {a: b, c: d}}", false},
		"added port":          {service, "spec: {ports: [{port: 2}]}", "spec: {ports: [{port: 1}, {port: 2, protocol: TCP}]}", true},
		"renumbered port":     {service, "spec: {ports: [{port: 2}]}", "spec: {ports: [{port: 1}]}", false},
		"readiness setting":   {service, "spec: {}", "spec: {publishNotReadyAddresses: true}", false},
		"added key":           {configMap, "data: {a: b}", "data: {a: b, c: d}", true},
		"changed value":       {configMap, "data: {a: b}", "data: {a: c}", false},
		"defaulted minimum":   {autoscaler, "spec: {maxReplicas: 2}", "spec: {maxReplicas: 2, minReplicas: 1}", true},
		"added metric":        {autoscaler, "spec: {}", "spec: {metrics: [{type: Pods}]}", false},
		"defaulted queue":     {podGroup, "spec: {minMember: 2}", "spec: {minMember: 2, queue: default}", true},
		"different gang size": {podGroup, "spec: {minMember: 2}", "spec: {minMember: 3}", false},
	} {
		t.Run(name, func(t *testing.T) {
			desired, live := owned.NewEmptyObject(test.template), owned.NewEmptyObject(test.template)
			assert.NoError(t, yaml.Unmarshal([]byte("{kind: K, "+test.desired+"}"), desired))
			assert.NoError(t, yaml.Unmarshal([]byte("{kind: K, "+test.live+"}"), live))
			assert.Equal(t, containsDesiredFields(desired, live), test.expected)
		})
	}
}
