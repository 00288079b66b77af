package podspec

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ListFieldsOtherThan names the fields that are set in part of a manifest, apart from those given. A
// backend lists what it supports, so that a field new to Kubernetes is named and not ignored.
func ListFieldsOtherThan(part any, supported ...string) []string {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(part) // API types always convert.
	maps.DeleteFunc(fields, func(name string, value any) bool {
		nested, isObject := value.(map[string]any)
		return slices.Contains(supported, name) || isObject && len(nested) == 0 || value == false
	})
	return slices.Sorted(maps.Keys(fields))
}

// IsSharedMemory reports whether a mount only enlarges /dev/shm, which outside a pod is large anyway.
func IsSharedMemory(spec *corev1.PodSpec, mount corev1.VolumeMount) bool {
	return strings.TrimRight(mount.MountPath, "/") == "/dev/shm" && slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool {
		return v.Name == mount.Name && v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumMemory
	})
}
