package kubernetes

import (
	"reflect"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// droppedFields holds the pod fields that the API server has dropped, so that each gets one Event.
type droppedFields struct{ reported sync.Map }

// warn names the fields that did not reach a pod. The CRDs accept those of the latest Kubernetes,
// and an API server that lacks one, or has it disabled, drops it silently.
func (d *droppedFields) warn(s *syncContext, sent, stored *corev1.PodSpec) {
	names := listDroppedFields("spec.", sent, stored)
	for _, container := range jobspec.ListContainers(sent) {
		if kept := jobspec.FindContainer(stored, container.Name); kept != nil {
			names = append(names, listDroppedFields("container "+container.Name+": ", container, kept)...)
		}
	}
	for _, name := range names {
		if _, isReported := d.reported.LoadOrStore(name, true); !isReported {
			s.recordWarning(kube.ReasonNoEffect,
				name+" did not reach the pod: this cluster lacks the field, has its feature gate off, or has a webhook that removes it")
		}
	}
}

func listDroppedFields[Part corev1.PodSpec | corev1.Container](prefix string, sent, stored *Part) (names []string) {
	before, after := reflect.ValueOf(*sent), reflect.ValueOf(*stored)
	for i := range before.NumField() {
		if isSet(before.Field(i)) && !isSet(after.Field(i)) {
			name, _, _ := strings.Cut(before.Type().Field(i).Tag.Get("json"), ",")
			names = append(names, prefix+name)
		}
	}
	return names
}

// isSet follows the wire format, which omits an empty list and never omits a struct.
func isSet(field reflect.Value) bool {
	switch field.Kind() {
	case reflect.Slice, reflect.Map:
		return field.Len() > 0
	case reflect.Struct:
		return true
	default:
		return !field.IsZero()
	}
}
