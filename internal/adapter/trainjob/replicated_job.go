package trainjob

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

const (
	// node names the container that trains, and usually its replicated job.
	node = "node"

	ancestorTrainer = "trainer"
	ancestorDataset = "dataset-initializer"
	ancestorModel   = "model-initializer"

	// maxJobs bounds the status, which has a record for each.
	maxJobs = 500
)

// mainContainers names the container that each ancestor configures.
var mainContainers = map[string]string{ancestorTrainer: node, ancestorDataset: ancestorDataset, ancestorModel: ancestorModel}

// replicatedJob is one of the runtime's replicated jobs.
type replicatedJob struct {
	*trainerv1.ReplicatedJob
	path     *field.Path
	ancestor string
	// jobCount and parallelism are the number of Jobs, and of pods in each.
	jobCount, parallelism int
	// roles has one for each Job.
	roles []*jobspec.Role
	// dependencies is what the replicated job waits for.
	dependencies []jobspec.Dependency
}

func (job *replicatedJob) getPodTemplate() *corev1.PodTemplateSpec {
	return &job.Template.Spec.Template
}

// getMainContainer returns the container that the replicated job's ancestor configures, else node, else the first.
func (job *replicatedJob) getMainContainer() *corev1.Container {
	containers, name := job.getPodTemplate().Spec.Containers, cmp.Or(mainContainers[job.ancestor], node)
	return &containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }))]
}

func (t *translation) findReplicatedJob(name string) *replicatedJob {
	if i := slices.IndexFunc(t.replicatedJobs, func(job *replicatedJob) bool { return job.Name == name }); i >= 0 {
		return t.replicatedJobs[i]
	}
	return nil
}

// listByAncestor returns the replicated jobs that a part of the TrainJob's spec configures.
func (t *translation) listByAncestor(ancestor string) []*replicatedJob {
	return slices.DeleteFunc(slices.Clone(t.replicatedJobs), func(job *replicatedJob) bool { return job.ancestor != ancestor })
}

func (t runtimeMerger) readReplicatedJobs() {
	replicatedJobs := t.runtime.Template.Spec.ReplicatedJobs
	if len(replicatedJobs) == 0 {
		t.spec.AddError(jobSetPath.Child("replicatedJobs"), "at least one is required")
	}
	for i := range replicatedJobs {
		job := &replicatedJob{ReplicatedJob: &replicatedJobs[i], path: jobSetPath.Child("replicatedJobs").Key(replicatedJobs[i].Name)}
		job.ancestor = job.Template.Labels[trainerv1.LabelAncestor]
		job.jobCount = max(0, int(ptr.Deref(job.Replicas, 1)))
		job.parallelism = max(0, int(ptr.Deref(job.Template.Spec.Parallelism, 1)))
		t.replicatedJobs = append(t.replicatedJobs, job)

		containers := job.path.Child("template", "spec", "template", "spec", "containers")
		expected, configurable := mainContainers[job.ancestor]
		switch completions := job.Template.Spec.Completions; {
		case len(job.getPodTemplate().Spec.Containers) == 0:
			t.spec.AddError(containers, "at least one is required")
		case configurable && job.getMainContainer().Name != expected:
			t.spec.AddError(containers, "the step %s needs a container named %s", job.ancestor, expected)
		case configurable && job.jobCount != 1:
			t.spec.AddError(job.path.Child("replicas"), "must be 1 for the step %s", job.ancestor)
		case completions != nil && int(*completions) != job.parallelism && job.ancestor != ancestorTrainer:
			t.spec.AddError(job.path.Child("template", "spec", "completions"), "must equal parallelism, since all of a Job's pods run together")
		}
	}
	t.checkJobMetadata(runtimePath.Child("template", "metadata"), t.runtime.Template.Metadata)
}

// editPods changes the pod template of all of a replicated job's roles.
func (job *replicatedJob) editPods(edit func(*corev1.PodTemplateSpec)) {
	edit(job.getPodTemplate())
	for _, role := range job.roles {
		role.Template = *job.getPodTemplate()
	}
}
