package trainjob

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
)

func (t jobSetTranslator) readVolumeClaims() {
	for _, policy := range t.runtime.Template.Spec.VolumeClaimPolicies {
		for _, template := range policy.Templates {
			claim := jobspec.VolumeClaim{
				Name: template.Name + "-" + t.spec.Name, Labels: template.Labels, Annotations: template.Annotations, Spec: template.Spec,
				Retained: policy.RetentionPolicy != nil && policy.RetentionPolicy.WhenDeleted == "Retain",
			}
			if !t.addVolume(corev1.Volume{Name: template.Name,
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}) {
				t.spec.AddError(jobSetPath.Child("volumeClaimPolicies"), "no container mounts a volume named %q", template.Name)
			}
			t.spec.Resources.VolumeClaims = append(t.spec.Resources.VolumeClaims, claim)
		}
	}
}

// addVolume adds a volume to the pods that mount its name, and reports whether any do.
func (t *translation) addVolume(volume corev1.Volume) (mounted bool) {
	for _, job := range t.replicatedJobs {
		if !slices.ContainsFunc(jobspec.ListContainers(&job.getPodTemplate().Spec), func(c *corev1.Container) bool {
			return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name })
		}) {
			continue
		}
		mounted = true
		if slices.ContainsFunc(job.getPodTemplate().Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
			t.spec.AddError(job.path, "has a volume named %q, which the runtime provides itself", volume.Name)
		}
		job.editPods(func(pod *corev1.PodTemplateSpec) { pod.Spec.Volumes = append(pod.Spec.Volumes, volume) })
	}
	return mounted
}
