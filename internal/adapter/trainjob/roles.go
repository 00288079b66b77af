package trainjob

import (
	"crypto/sha1"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/google/uuid"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

const (
	jobSetPrefix        = "jobset.sigs.k8s.io/"
	labelRestartAttempt = jobSetPrefix + "restart-attempt"
	defaultBackoffLimit = 6
)

// clientLabels are those that Kubeflow's SDK, Kueue and Katib select on, or that people do.
var clientLabels = []string{jobSetPrefix + "replicatedjob-name", jobSetPrefix + "job-index", labelRestartAttempt, batchv1.JobNameLabel}

// labelReferences finds out which of JobSet's labels and annotations a job or its runtime may use.
// Pods get only those and clientLabels, since all thirty make each pod half again as slow to create.
type labelReferences struct {
	manifests []string
	cache     map[string]bool
}

func (t jobSetTranslator) newLabelReferences() labelReferences {
	return labelReferences{manifests: []string{t.spec.Snapshot, string(t.input.Object.Spec)}, cache: map[string]bool{}}
}

func (r labelReferences) contains(name string) bool {
	return slices.ContainsFunc([]string{name, `"metadata.labels"`, `"metadata.annotations"`}, func(text string) bool {
		if _, isCached := r.cache[text]; !isCached {
			r.cache[text] = slices.ContainsFunc(r.manifests, func(manifest string) bool { return strings.Contains(manifest, text) })
		}
		return r.cache[text]
	})
}

func (t jobSetTranslator) buildRoles() {
	allJobs, jobsByGroupName := 0, map[string]int{}
	for _, job := range t.replicatedJobs {
		allJobs += job.jobCount
		jobsByGroupName[job.GroupName] += job.jobCount
	}
	if allJobs > maxJobs {
		t.spec.AddError(jobSetPath.Child("replicatedJobs"), "%d Jobs are more than the limit of %d", allJobs, maxJobs)
		return
	}
	indexInGroupName, references := map[string]int{}, t.newLabelReferences()
	for _, job := range t.replicatedJobs {
		baseRole := t.readJobSpec(job)
		for index := range job.jobCount {
			role := new(baseRole)
			role.Name = job.Name + "-" + strconv.Itoa(index)
			role.NamePrefix = t.spec.Name + "-" + role.Name
			key := sha1.Sum([]byte(t.spec.Namespace + "/" + role.NamePrefix))
			// There is no Job, so its UID is derived from the TrainJob's.
			uid := uuid.NewSHA1(uuid.Nil, []byte(string(t.spec.UID)+role.Name)).String()
			labels := map[string]string{
				jobSetPrefix + "jobset-uid":             string(t.spec.UID),
				jobSetPrefix + "replicatedjob-name":     job.Name,
				jobSetPrefix + "replicatedjob-replicas": strconv.Itoa(job.jobCount),
				jobSetPrefix + "global-replicas":        strconv.Itoa(allJobs),
				jobSetPrefix + "job-index":              strconv.Itoa(index),
				jobSetPrefix + "job-global-index":       strconv.Itoa(len(t.spec.Roles)),
				jobSetPrefix + "job-key":                hex.EncodeToString(key[:]),
				jobSetPrefix + "group-name":             job.GroupName,
				jobSetPrefix + "group-replicas":         strconv.Itoa(jobsByGroupName[job.GroupName]),
				jobSetPrefix + "job-group-index":        strconv.Itoa(indexInGroupName[job.GroupName]),
				labelRestartAttempt:                     "0",
				batchv1.JobNameLabel:                    role.NamePrefix,
				"job-name":                              role.NamePrefix,
				batchv1.ControllerUidLabel:              uid,
				"controller-uid":                        uid,
			}
			maps.DeleteFunc(labels, func(name, _ string) bool { return !slices.Contains(clientLabels, name) && !references.contains(name) })
			role.Labels, role.IndexLabel = labels, batchv1.JobCompletionIndexAnnotation
			indexInGroupName[job.GroupName]++
			job.roles, t.spec.Roles = append(job.roles, role), append(t.spec.Roles, role)
		}
		// A backend without pods warns of all pod metadata itself.
		if len(job.roles) > 0 && t.usesPods() {
			adapter.WarnOfUnusedPodMetadata(t.spec, job.roles[0], job.path.Child("template", "spec", "template", "metadata"))
		}
	}
	podspec.CheckLimits(t.spec, &t.spec.Diagnostics)
}

// setPodConventions has pods get the metadata and variables that JobSet and the Job controller would add.
func (t jobSetTranslator) setPodConventions() {
	names := sets.KeySet(t.spec.Labels)
	for _, job := range t.replicatedJobs {
		if len(job.roles) > 0 {
			names.Insert(slices.Collect(maps.Keys(job.roles[0].Labels))...)
			names.Insert(slices.Collect(maps.Keys(job.roles[0].Template.Labels))...)
		}
	}
	for _, role := range t.spec.Roles {
		for _, override := range role.Overrides {
			for _, label := range override.Labels {
				names.Insert(label.Name)
			}
		}
	}
	references := t.newLabelReferences()
	t.spec.PodConventions = jobspec.PodConventions{
		JobRestartsLabel: labelRestartAttempt,
		IndexAnnotation:  batchv1.JobCompletionIndexAnnotation,
		IndexVariable:    "JOB_COMPLETION_INDEX",
		AnnotatedLabels: slices.DeleteFunc(sets.List(names), func(name string) bool {
			return !strings.HasPrefix(name, jobSetPrefix) || !references.contains(name)
		}),
	}
}
