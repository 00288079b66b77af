package trainjob

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/jobspec"
)

func (t runtimeMerger) applyPatches() {
	for _, job := range t.replicatedJobs {
		t.checkJobMetadata(job.path.Child("template", "metadata"), job.Template.ObjectMeta)
	}
	for _, patch := range t.source.RuntimePatches {
		if patch.TrainingRuntimeSpec == nil || patch.TrainingRuntimeSpec.Template == nil {
			continue
		}
		template := patch.TrainingRuntimeSpec.Template
		path := specPath.Child("runtimePatches").Key(patch.Manager).Child("trainingRuntimeSpec", "template")
		t.checkJobMetadata(path.Child("metadata"), template.Metadata)
		for _, change := range template.Spec.ReplicatedJobs {
			path := path.Child("spec", "replicatedJobs").Key(change.Name)
			t.checkJobMetadata(path.Child("template", "metadata"), change.Template.Metadata)
			job := t.requireReplicatedJob(change.Name, path)
			if job == nil {
				continue
			}
			if step, patched := change.Template.Metadata.Labels[trainerv1.LabelAncestor]; patched && step != job.ancestor {
				t.spec.AddWarning(path.Child("template", "metadata", "labels").Key(trainerv1.LabelAncestor), "only the runtime decides a replicated job's step")
			}
			if err := patchPod(job.getPodTemplate(), change.Template.Spec.Template); err != nil {
				t.spec.AddError(path, "%v", err)
			}
		}
	}
}

func (t *translation) requireReplicatedJob(name string, path *field.Path) *replicatedJob {
	job := t.findReplicatedJob(name)
	if job == nil {
		var names []string
		for _, job := range t.replicatedJobs {
			names = append(names, job.Name)
		}
		t.spec.AddError(path, "the runtime has no replicated job %q; it has %s", name, strings.Join(names, ", "))
	}
	return job
}

func patchPod(pod *corev1.PodTemplateSpec, patch trainerv1.PodPatch) error {
	for _, list := range []struct {
		changes    []trainerv1.ContainerPatch
		containers []corev1.Container
	}{{patch.Spec.InitContainers, pod.Spec.InitContainers}, {patch.Spec.Containers, pod.Spec.Containers}} {
		for _, change := range list.changes {
			if !slices.ContainsFunc(list.containers, func(c corev1.Container) bool { return c.Name == change.Name }) {
				return fmt.Errorf("the runtime has no container %q there", change.Name)
			}
		}
	}
	// A claim has exactly one source, and a merge would keep the runtime's beside the patch's.
	for _, claim := range patch.Spec.ResourceClaims {
		if claim.ResourceClaimName != nil || claim.ResourceClaimTemplateName != nil {
			setPodClaim(&pod.Spec, claim)
		}
	}
	before, err := json.Marshal(pod)
	if err != nil {
		return err
	}
	changes, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	after, err := strategicpatch.StrategicMergePatch(before, changes, corev1.PodTemplateSpec{})
	if err != nil {
		return err
	}
	*pod = corev1.PodTemplateSpec{}
	return json.Unmarshal(after, pod)
}

// checkJobMetadata deals with labels and annotations meant for a JobSet or Job.
func (t runtimeMerger) checkJobMetadata(path *field.Path, meta metav1.ObjectMeta) {
	adapter.WarnOfUnusedMetadata(t.spec, &meta, path)
	unused := slices.Clone(meta.Finalizers)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(meta.Labels)), slices.Sorted(maps.Keys(meta.Annotations))) {
		switch {
		case name == "alpha.jobset.sigs.k8s.io/exclusive-topology":
			t.spec.AddError(path.Child("annotations").Key(name), "exclusive placement is not supported")
		case name == annotationQueue && meta.Annotations[name] != "" && t.runtime.PodGroupPolicy != nil && t.runtime.PodGroupPolicy.Volcano != nil:
			t.volcanoQueue = meta.Annotations[name]
		case name != trainerv1.LabelAncestor:
			unused = append(unused, name)
		}
	}
	if len(unused) > 0 {
		t.spec.AddWarning(path, "there is no JobSet or Job to carry %s; only a pod template's metadata reaches pods", strings.Join(unused, ", "))
	}
}

func (t runtimeMerger) applyInitializers() {
	if initializer := t.source.Initializer; initializer != nil {
		t.applyInitializer(ancestorDataset, initializer.Dataset, specPath.Child("initializer", "dataset"))
		t.applyInitializer(ancestorModel, initializer.Model, specPath.Child("initializer", "model"))
	}
}

func (t runtimeMerger) applyInitializer(ancestor string, source *trainerv1.InitializerSource, path *field.Path) {
	if source == nil {
		return
	}
	jobs := t.listByAncestor(ancestor)
	if len(jobs) == 0 {
		t.spec.AddError(path, "the runtime has no step %s", ancestor)
	}
	for _, job := range jobs {
		container := job.getMainContainer()
		// A cache streams its data to the nodes; anything else is downloaded.
		if !strings.HasPrefix(source.StorageURI, "cache://") &&
			!slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == "initializer" }) {
			t.spec.AddError(path, "container %s of the runtime mounts no volume named initializer, so what it fetches would be lost", ancestor)
		}
		if source.StorageURI != "" {
			jobspec.SetEnv(container, corev1.EnvVar{Name: "STORAGE_URI", Value: source.StorageURI})
		}
		for _, variable := range source.Env {
			jobspec.SetEnv(container, variable)
		}
		if source.SecretRef != nil {
			container.EnvFrom = append(container.EnvFrom, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: *source.SecretRef}})
		}
	}
}

func (t *translation) getTrainer() *trainerv1.Trainer {
	return cmp.Or(t.source.Trainer, &trainerv1.Trainer{})
}

func (t *translation) getMLPolicy() *trainerv1.MLPolicy {
	return cmp.Or(t.runtime.MLPolicy, &trainerv1.MLPolicy{})
}

// getNodeCount returns the number of training nodes, or the fallback if neither object sets one.
func (t *translation) getNodeCount(fallback int) int {
	if count := cmp.Or(t.getTrainer().NumNodes, t.getMLPolicy().NumNodes); count != nil {
		return max(1, int(*count))
	}
	return fallback
}

// checkNumNodes reports a count below 1, which the schemas admit because Kubeflow Trainer's do.
func (t runtimeMerger) checkNumNodes() {
	switch jobCount, runtimeCount := t.getTrainer().NumNodes, t.getMLPolicy().NumNodes; {
	case jobCount != nil && *jobCount < 1:
		t.addErrorUnlessStored(trainerPath.Child("numNodes"), "must be at least 1; to create a job without pods, set spec.suspend")
	case jobCount == nil && runtimeCount != nil && *runtimeCount < 1:
		t.spec.AddWarning(policyPath.Child("numNodes"), "%d is treated as 1", *runtimeCount)
	}
}

func (t runtimeMerger) applyTrainer() {
	trainer, jobs := t.getTrainer(), t.listByAncestor(ancestorTrainer)
	if len(jobs) == 0 && t.source.Trainer != nil {
		t.spec.AddError(trainerPath, "the runtime has no replicated job labelled %s: %s", trainerv1.LabelAncestor, ancestorTrainer)
	}
	t.checkNumNodes()
	if t.getMLPolicy().MPI != nil {
		t.configureMPIWorkers()
	} else if len(jobs) == 0 && t.getNodeCount(1) > 1 {
		t.spec.AddWarning(policyPath.Child("numNodes"), "has no effect, since no replicated job is labelled %s: %s", trainerv1.LabelAncestor, ancestorTrainer)
	}
	for _, job := range jobs {
		switch {
		case t.getMLPolicy().MPI != nil:
		case t.runtime.MLPolicy != nil:
			if trainer.NumNodes == nil && job.parallelism > 1 && job.parallelism != t.getNodeCount(1) {
				t.spec.AddWarning(job.path.Child("template", "spec", "parallelism"), "is overridden by mlPolicy.numNodes, which is %d", t.getNodeCount(1))
			}
			job.parallelism = t.getNodeCount(1)
		default:
			job.parallelism = t.getNodeCount(job.parallelism)
		}
		container := job.getMainContainer()
		t.applyTrainerOverrides(container)
		// A launcher that does not train must not allocate a node's devices.
		if mpi := t.getMLPolicy().MPI; mpi == nil || mpi.RunLauncherAsNode || job.Name != launcher {
			t.applyNodeClaims(job)
		}
		container.Image = cmp.Or(trainer.Image, container.Image)
		if trainer.Command != nil && !t.isTorchtune() {
			container.Command = trainer.Command
		}
		if trainer.Args != nil {
			container.Args = trainer.Args
		}
	}
}

// applyTrainerOverrides gives a training container the job's environment and resources.
func (t runtimeMerger) applyTrainerOverrides(container *corev1.Container) {
	for _, variable := range t.getTrainer().Env {
		jobspec.SetEnv(container, variable)
	}
	if resources := t.getTrainer().ResourcesPerNode; resources != nil {
		container.Resources.Requests = mergeResources(container.Resources.Requests, resources.Requests)
		container.Resources.Limits = mergeResources(container.Resources.Limits, resources.Limits)
		if resources.Claims != nil {
			container.Resources.Claims = resources.Claims
		}
	}
}

func mergeResources(base, over corev1.ResourceList) corev1.ResourceList {
	if base == nil {
		return over
	}
	merged := maps.Clone(base)
	maps.Copy(merged, over)
	return merged
}
