package podspec

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// GetQuotaUsage returns what one of a role's pods uses, under the names that a ResourceQuota limits.
// Admission can add to it, as a LimitRange or an injected sidecar does.
func GetQuotaUsage(role *jobspec.Role) corev1.ResourceList {
	one := *resource.NewQuantity(1, resource.DecimalSI)
	usage := corev1.ResourceList{corev1.ResourcePods: one, "count/pods": one}
	for name, amount := range GetRequests(role) {
		usage[name], usage["requests."+name] = amount, amount
	}
	for name, amount := range resourcehelper.PodLimits(&corev1.Pod{Spec: role.Template.Spec}, resourcehelper.PodResourcesOptions{}) {
		usage["limits."+name] = amount
	}
	return usage
}

// GetRequests returns what one of a role's pods requests. It takes a limit for a missing request, as the API server will.
func GetRequests(role *jobspec.Role) corev1.ResourceList {
	pod := &corev1.Pod{Spec: *role.Template.Spec.DeepCopy()}
	for _, container := range jobspec.ListContainers(&pod.Spec) {
		requests := corev1.ResourceList{}
		maps.Copy(requests, container.Resources.Limits)
		maps.Copy(requests, container.Resources.Requests)
		container.Resources.Requests = requests
	}
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}
