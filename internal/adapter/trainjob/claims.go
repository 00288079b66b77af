package trainjob

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// applyNodeClaims adds trainer.resourceClaimsPerNode to the replicated job's pod and main container. Each
// entry replaces a claim of the same name, including the container's selection of one request.
func (t runtimeMerger) applyNodeClaims(job *replicatedJob) {
	resources := &job.getMainContainer().Resources
	for _, claim := range t.getTrainer().ResourceClaimsPerNode {
		setPodClaim(&job.getPodTemplate().Spec, corev1.PodResourceClaim{Name: claim.Name, ResourceClaimTemplateName: &claim.ResourceClaimTemplateName})
		// The slice may be shared with trainer.resourcesPerNode, and so with other replicated jobs.
		resources.Claims = slices.DeleteFunc(slices.Clone(resources.Claims), func(c corev1.ResourceClaim) bool { return c.Name == claim.Name })
		resources.Claims = append(resources.Claims, corev1.ResourceClaim{Name: claim.Name})
	}
}

// setPodClaim replaces the pod's claim of the same name, or else appends claim.
func setPodClaim(pod *corev1.PodSpec, claim corev1.PodResourceClaim) {
	if index := findPodClaim(pod, claim.Name); index >= 0 {
		pod.ResourceClaims[index] = claim
	} else {
		pod.ResourceClaims = append(pod.ResourceClaims, claim)
	}
}

// findPodClaim returns the index of the claim in pod.ResourceClaims, or -1.
func findPodClaim(pod *corev1.PodSpec, name string) int {
	return slices.IndexFunc(pod.ResourceClaims, func(c corev1.PodResourceClaim) bool { return c.Name == name })
}

// checkClaims rejects a container's reference to a claim that its merged pod does not declare.
func (t runtimeMerger) checkClaims() {
	for _, job := range t.replicatedJobs {
		for _, container := range jobspec.ListContainers(&job.getPodTemplate().Spec) {
			for _, claim := range container.Resources.Claims {
				if findPodClaim(&job.getPodTemplate().Spec, claim.Name) < 0 {
					t.addErrorUnlessStored(job.path.Child("template", "spec", "template", "spec", "resourceClaims").Key(claim.Name),
						"required by resources.claims of container "+container.Name+"; declare it in the runtime, a patch or spec.trainer.resourceClaimsPerNode")
				}
			}
		}
	}
}
