package trainjob

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

const schedulingErrorMessage = "not supported; for gang scheduling, set the runtime's spec.podGroupPolicy"

func (t jobSetTranslator) readJobSetPolicies() {
	spec := &t.runtime.Template.Spec
	t.readPodGroupPolicy()
	if spec.ManagedBy != nil {
		t.spec.AddError(jobSetPath.Child("managedBy"), "not supported in a runtime; set it on the TrainJob")
	}
	if ptr.Deref(spec.Suspend, false) {
		t.spec.AddError(jobSetPath.Child("suspend"), "not supported in a runtime; set it on the TrainJob")
	}
	if spec.ActiveDeadlineSeconds != nil {
		t.spec.AddError(jobSetPath.Child("activeDeadlineSeconds"), "not supported in a runtime; set it on the TrainJob")
	}
	if t.runtime.Scheduling != nil {
		t.spec.AddError(runtimePath.Child("scheduling"), schedulingErrorMessage)
	}
	if spec.Scheduling != nil {
		t.spec.AddError(jobSetPath.Child("scheduling"), schedulingErrorMessage)
	}
	t.spec.PodTTL = jobspec.ConvertSeconds(spec.TTLSecondsAfterFinished)
	t.readStartOrder(spec.StartupPolicy != nil && spec.StartupPolicy.StartupPolicyOrder == "InOrder")

	t.spec.SuccessPolicy.Roles = t.spec.Roles
	if policy := spec.SuccessPolicy; policy != nil {
		if len(policy.TargetReplicatedJobs) > 0 {
			t.spec.SuccessPolicy.Roles = t.listRoles(policy.TargetReplicatedJobs, jobSetPath.Child("successPolicy", "targetReplicatedJobs"))
		}
		if policy.Operator == "Any" {
			t.spec.SuccessPolicy.Operator = jobspec.AnyRole
		}
	}
	if !t.spec.HasErrors() && !slices.ContainsFunc(t.spec.SuccessPolicy.Roles, func(r *jobspec.Role) bool { return r.Replicas > 0 }) {
		t.spec.AddError(jobSetPath.Child("successPolicy"), "the replicated jobs that decide success have no pods")
	}
	if spec.FailurePolicy != nil {
		t.readFailurePolicy(spec.FailurePolicy, jobSetPath.Child("failurePolicy"))
	}
}

const annotationQueue = "scheduling.volcano.sh/queue-name"

func (t jobSetTranslator) readPodGroupPolicy() {
	switch policy := cmp.Or(t.runtime.PodGroupPolicy, &trainerv1.PodGroupPolicy{}); {
	case policy.Volcano != nil && policy.Coscheduling != nil:
		t.spec.AddError(runtimePath.Child("podGroupPolicy"), "set coscheduling or volcano, not both")
	case policy.Coscheduling != nil:
		t.spec.Gang = &jobspec.Gang{TimeoutSeconds: policy.Coscheduling.ScheduleTimeoutSeconds}
	case policy.Volcano != nil:
		t.spec.Gang = &jobspec.Gang{Volcano: true, SchedulerName: jobspec.Volcano, Queue: t.volcanoQueue, Topology: (*jobspec.Topology)(policy.Volcano.NetworkTopology)}
		for _, job := range t.replicatedJobs {
			if name := job.getPodTemplate().Spec.SchedulerName; name != "" && name != jobspec.Volcano {
				t.spec.AddWarning(job.path.Child("template", "spec", "template", "spec", "schedulerName"), "%s is not the gang scheduler, %s", name, jobspec.Volcano)
			}
		}
	}
}

func (t jobSetTranslator) listRoles(jobs []string, path *field.Path) (roles []*jobspec.Role) {
	for _, name := range jobs {
		if job := t.requireReplicatedJob(name, path); job != nil {
			roles = append(roles, job.roles...)
		}
	}
	return roles
}

func (t jobSetTranslator) readStartOrder(inOrder bool) {
	for i, job := range t.replicatedJobs {
		dependsOn, path := job.DependsOn, job.path.Child("dependsOn")
		if inOrder && len(dependsOn) > 0 {
			t.spec.AddError(path, "cannot be combined with startupPolicy InOrder")
		} else if inOrder && i > 0 {
			dependsOn = []trainerv1.DependsOn{{Name: t.replicatedJobs[i-1].Name}}
		}
		seen := map[jobspec.Dependency]bool{}
		for _, dependency := range dependsOn {
			earlier := t.requireReplicatedJob(dependency.Name, path)
			if earlier == nil {
				continue
			}
			if slices.Index(t.replicatedJobs, earlier) >= i {
				t.spec.AddError(path, "%s must come earlier in the list", dependency.Name)
			}
			for _, dependency := range earlier.listDependencies(dependency.Status == "Complete") {
				if !seen[dependency] {
					job.dependencies, seen[dependency] = append(job.dependencies, dependency), true
				}
			}
		}
		for _, role := range job.roles {
			role.DependsOn = job.dependencies
		}
	}
}

// listDependencies returns the dependencies of a role that waits for this replicated job. One without pods passes on its own.
func (job *replicatedJob) listDependencies(complete bool) (dependencies []jobspec.Dependency) {
	if job.jobCount == 0 || job.parallelism == 0 {
		return job.dependencies
	}
	for _, role := range job.roles {
		dependencies = append(dependencies, jobspec.Dependency{Role: role, Complete: complete})
	}
	return dependencies
}

var jobFailureReasons = []string{
	batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
	batchv1.JobReasonFailedIndexes, batchv1.JobReasonMaxFailedIndexesExceeded,
}

func (t jobSetTranslator) readFailurePolicy(policy *trainerv1.FailurePolicy, path *field.Path) {
	if policy.RestartStrategy == "InPlaceRestart" {
		t.spec.AddError(path.Child("restartStrategy"), "InPlaceRestart is not supported")
	}
	if policy.MaxRestarts < 0 {
		t.spec.AddError(path.Child("maxRestarts"), "must not be negative")
	}
	t.spec.RetryLimit = &policy.MaxRestarts
	for i, declared := range policy.Rules {
		path := path.Child("rules").Index(i)
		rule := jobspec.FailureRule{
			Roles:            t.listRoles(declared.TargetReplicatedJobs, path.Child("targetReplicatedJobs")),
			Reasons:          declared.OnJobFailureReasons,
			Restart:          strings.HasPrefix(declared.Action, "RestartJobSet"),
			IgnoreRetryLimit: strings.HasSuffix(declared.Action, "IgnoreMaxRestarts"),
		}
		if !rule.Restart && declared.Action != "FailJobSet" {
			t.spec.AddError(path.Child("action"), "%s is not supported", declared.Action)
		}
		for _, reason := range rule.Reasons {
			if !slices.Contains(jobFailureReasons, reason) {
				t.spec.AddError(path.Child("onJobFailureReasons"), "%q is not one of %s", reason, strings.Join(jobFailureReasons, ", "))
			}
		}
		for _, pattern := range declared.OnJobFailureMessagePatterns {
			compiled, err := regexp.Compile(pattern)
			if err != nil {
				t.spec.AddError(path.Child("onJobFailureMessagePatterns"), "%v", err)
				continue
			}
			rule.Messages = append(rule.Messages, compiled)
		}
		if len(rule.Roles) > 0 || len(declared.TargetReplicatedJobs) == 0 {
			t.spec.FailureRules = append(t.spec.FailureRules, rule)
		}
	}
	t.spec.FailureRules = append(t.spec.FailureRules, jobspec.FailureRule{Restart: true})
}
