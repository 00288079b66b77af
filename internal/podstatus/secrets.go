package podstatus

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// findSecretRefs lists the Secrets whose values reach a pod's containers, as variables or as files.
func findSecretRefs(spec *corev1.PodSpec) engine.SecretRefs {
	var refs []string
	add := func(name string, optional *bool) {
		refs = append(refs, name+"="+strconv.FormatBool(ptr.Deref(optional, false)))
	}
	for _, container := range jobspec.ListContainers(spec) {
		for _, variable := range container.Env {
			if source := variable.ValueFrom; source != nil && source.SecretKeyRef != nil {
				add(source.SecretKeyRef.Name, source.SecretKeyRef.Optional)
			}
		}
		for _, source := range container.EnvFrom {
			if source.SecretRef != nil {
				add(source.SecretRef.Name, source.SecretRef.Optional)
			}
		}
	}
	for _, volume := range spec.Volumes {
		if volume.Secret != nil {
			add(volume.Secret.SecretName, volume.Secret.Optional)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				add(source.Secret.Name, source.Secret.Optional)
			}
		}
	}
	slices.Sort(refs)
	return engine.SecretRefs(strings.Join(slices.Compact(refs), ","))
}
