package trainjob

import (
	corev1 "k8s.io/api/core/v1"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// The limits on the work of translating a TrainJob, which precedes podspec.CheckLimits.
const (
	// maxMergedEntries limits the entries of the lists that patches merge, summed over the patches.
	// A strategic merge takes quadratic time.
	maxMergedEntries = 2000
	// maxPatchedSize limits the bytes of the pod templates that patches rewrite, summed over the patches.
	maxPatchedSize = 4 << 20
	// maxPolicyTargets limits the names in targetReplicatedJobs, each of which expands to its Jobs.
	maxPolicyTargets = 1000
	// maxPatternsLength limits the bytes of onJobFailureMessagePatterns, in which repetitions expand.
	maxPatternsLength = 4 << 10
)

func (t runtimeMerger) checkPatchSizes() {
	path := specPath.Child("runtimePatches")
	entryCount, patchedSize := 0, 0
	// addedEntries counts, by replicated job, the entries that earlier patches may have added.
	addedEntries := map[*replicatedJob]int{}
	for _, patch := range t.source.RuntimePatches {
		if patch.TrainingRuntimeSpec == nil || patch.TrainingRuntimeSpec.Template == nil {
			continue
		}
		for _, change := range patch.TrainingRuntimeSpec.Template.Spec.ReplicatedJobs {
			job := t.findReplicatedJob(change.Name)
			if job == nil {
				continue
			}
			existing, added := countMergedEntries(&job.getPodTemplate().Spec, &change.Template.Spec.Template.Spec)
			addedEntries[job] += added
			if added > 0 {
				entryCount += existing + addedEntries[job]
			}
			if entryCount > maxMergedEntries {
				t.spec.AddError(path, "the patches merge lists with more than the limit of %d entries in all", maxMergedEntries)
				return
			}
			patchedSize += job.getPodTemplate().Size()
			if patchedSize > maxPatchedSize {
				t.spec.AddError(path, "the patches rewrite more than the limit of %d MiB of pod templates in all", maxPatchedSize>>20)
				return
			}
		}
	}
}

// countMergedEntries counts the entries, in pod and in patch, of the lists that patch merges by key.
func countMergedEntries(pod *corev1.PodSpec, patch *trainerv1.PodSpecPatch) (existing, added int) {
	addList := func(podLength, patchLength int) {
		if patchLength > 0 {
			existing, added = existing+podLength, added+patchLength
		}
	}
	addList(len(pod.Volumes), len(patch.Volumes))
	addList(len(pod.ImagePullSecrets), len(patch.ImagePullSecrets))
	addList(len(pod.SchedulingGates), len(patch.SchedulingGates))
	addList(len(pod.InitContainers), len(patch.InitContainers))
	addList(len(pod.Containers), len(patch.Containers))
	for _, changes := range [][]trainerv1.ContainerPatch{patch.InitContainers, patch.Containers} {
		for _, change := range changes {
			if existing+added > maxMergedEntries {
				return existing, added
			}
			if container := jobspec.FindContainer(pod, change.Name); container != nil {
				addList(len(container.Env), len(change.Env))
				addList(len(container.VolumeMounts), len(change.VolumeMounts))
			}
		}
	}
	return existing, added
}

func (t runtimeMerger) checkPolicySizes() {
	spec, targetCount, patternsLength := &t.runtime.Template.Spec, 0, 0
	if spec.SuccessPolicy != nil {
		targetCount = len(spec.SuccessPolicy.TargetReplicatedJobs)
	}
	if spec.FailurePolicy != nil {
		for _, rule := range spec.FailurePolicy.Rules {
			targetCount += len(rule.TargetReplicatedJobs)
			for _, pattern := range rule.OnJobFailureMessagePatterns {
				patternsLength += max(1, len(pattern))
			}
		}
	}
	if targetCount > maxPolicyTargets {
		t.spec.AddError(jobSetPath, "successPolicy and failurePolicy have %d targetReplicatedJobs, more than the limit of %d", targetCount, maxPolicyTargets)
	}
	if patternsLength > maxPatternsLength {
		t.spec.AddError(jobSetPath.Child("failurePolicy", "rules"), "onJobFailureMessagePatterns have %d bytes, more than the limit of %d", patternsLength, maxPatternsLength)
	}
}
