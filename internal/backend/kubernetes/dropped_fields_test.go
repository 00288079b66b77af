package kubernetes

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/test/assert"
)

func TestListDroppedFields(t *testing.T) {
	for name, test := range map[string]struct {
		sent, stored corev1.PodSpec
		expected     []string
	}{
		"pointer to false": {sent: corev1.PodSpec{HostUsers: new(false)}, expected: []string{"spec.hostUsers"}},
		"list and string":  {sent: corev1.PodSpec{Volumes: []corev1.Volume{{}}, Hostname: "h"}, expected: []string{"spec.volumes", "spec.hostname"}},
		"empty list":       {sent: corev1.PodSpec{Volumes: []corev1.Volume{}, NodeSelector: map[string]string{}}},
		"changed value":    {sent: corev1.PodSpec{Hostname: "a"}, stored: corev1.PodSpec{Hostname: "b"}},
		"defaulted field":  {stored: corev1.PodSpec{SchedulerName: "default-scheduler"}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, listDroppedFields("spec.", &test.sent, &test.stored), test.expected)
		})
	}
}
