package kubeflowv1

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	kubeflow "github.com/trainyard/trainyard/api/kubeflow/v1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

var runPolicyPath = specPath.Child("runPolicy")

var cleanupPolicies = map[kubeflow.CleanPodPolicy]jobspec.CleanupPolicy{
	"":                    jobspec.CleanupDefault,
	kubeflow.CleanNone:    jobspec.CleanupNone,
	kubeflow.CleanRunning: jobspec.CleanupRunning,
	kubeflow.CleanAll:     jobspec.CleanupAll,
}

func (t *translator) readRunPolicy(policy kubeflow.RunPolicy) {
	t.spec.ManagedElsewhere = isManagedElsewhere(policy)
	t.spec.Suspended = ptr.Deref(policy.Suspend, false)
	t.spec.RetryLimit = policy.BackoffLimit
	t.spec.Deadline = jobspec.ConvertSeconds(policy.ActiveDeadlineSeconds)
	t.spec.TTL = jobspec.ConvertSeconds(policy.TTLSecondsAfterFinished)

	cleanup, known := cleanupPolicies[policy.CleanPodPolicy]
	if !known {
		t.spec.AddError(runPolicyPath.Child("cleanPodPolicy"), "%q is not All, Running or None", policy.CleanPodPolicy)
	}
	t.spec.CleanupPolicy = cleanup

	t.readSchedulingPolicy(cmp.Or(policy.SchedulingPolicy, &kubeflow.SchedulingPolicy{}), runPolicyPath.Child("schedulingPolicy"))
}

func isManagedElsewhere(policy kubeflow.RunPolicy) bool {
	return policy.ManagedBy != nil && *policy.ManagedBy != kubeflow.ManagedByOperator
}

// checkBackoffLimit warns of a backoffLimit in a job that never retries.
func (t *translator) checkBackoffLimit() {
	retries := slices.ContainsFunc(t.spec.Roles, func(role *jobspec.Role) bool {
		return role.OnFailure == jobspec.OnFailureReplace || role.OnFailure == jobspec.OnFailureReplaceIfKilled
	})
	if ptr.Deref(t.spec.RetryLimit, 0) > 0 && !retries {
		t.spec.AddWarning(runPolicyPath.Child("backoffLimit"), "has no effect, since every restartPolicy is Never")
	}
}
