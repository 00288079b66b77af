package kubeflowv1

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kubeflow "github.com/trainyard/trainyard/api/kubeflow/v1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

// ReasonNoGangScheduler is why a job waits whose schedulingPolicy no scheduler would apply.
const ReasonNoGangScheduler = "NoGangScheduler"

// readSchedulingPolicy never makes a job wait for priorityClass, since Kueue reads that too.
func (t *translator) readSchedulingPolicy(policy *kubeflow.SchedulingPolicy, path *field.Path) {
	gang := &jobspec.Gang{SchedulerName: t.input.GangScheduler, MinMember: policy.MinAvailable, MinResources: policy.MinResources}
	var unused []string
	switch t.input.GangScheduler {
	case "":
		gang, unused = nil, podspec.ListFieldsOtherThan(policy, "priorityClass")
	case jobspec.Volcano:
		gang.Volcano, gang.Queue, gang.PriorityClass = true, policy.Queue, policy.PriorityClass
		unused = podspec.ListFieldsOtherThan(policy, "minAvailable", "minResources", "priorityClass", "queue")
	default:
		gang.TimeoutSeconds = policy.ScheduleTimeoutSeconds
		unused = podspec.ListFieldsOtherThan(policy, "minAvailable", "minResources", "priorityClass", "scheduleTimeoutSeconds")
	}
	t.spec.Gang = gang
	// Kueue can also manage a job that has no queue label, and then suspends it.
	mayUseKueue := t.input.Object.Labels[labelQueueName] != "" || t.spec.Suspended || t.input.Status.WasSuspended
	if policy.PriorityClass != "" && t.input.GangScheduler != jobspec.Volcano && !mayUseKueue {
		t.spec.AddWarning(path.Child("priorityClass"),
			"has no effect without Kueue or --gang-scheduler-name=volcano; for pod priority, set priorityClassName in the pod templates")
	}
	for _, name := range unused {
		// The manifest is valid, so a new job waits for the flag, and a started one continues.
		if gang == nil && !t.input.Local && t.input.Status.Run.StartTime == nil {
			t.spec.Blocker = &jobspec.Blocker{Reason: ReasonNoGangScheduler, Message: path.Child(name).String() +
				": needs a gang scheduler, and --gang-scheduler-name is not set"}
		} else {
			t.spec.AddWarning(path.Child(name), "has no effect with this scheduler")
		}
	}
}

// deferGang omits the gang while the job has pods from before --gang-scheduler-name was set or
// changed. A replaced pod would be the PodGroup's only member, and never reach its minMember.
func (t *translator) deferGang() {
	t.spec.Gang = nil
	t.spec.AddWarning(runPolicyPath.Child("schedulingPolicy"),
		"the job's pods predate --gang-scheduler-name=%s, so gang scheduling begins when the whole job restarts or resumes", t.input.GangScheduler)
}

// completeGang gives the PodGroup the job's annotations, and warns of settings that conflict with it.
func (t *translator) completeGang() {
	gang := t.spec.Gang
	if gang == nil {
		return
	}
	gang.Annotations = maps.Clone(t.input.Object.Annotations)
	maps.DeleteFunc(gang.Annotations, func(name, _ string) bool {
		return strings.HasPrefix(name, trainyard.Prefix) || name == corev1.LastAppliedConfigAnnotation
	})
	if size := t.spec.Size(); int(ptr.Deref(gang.MinMember, 0)) > size {
		t.spec.AddWarning(runPolicyPath.Child("schedulingPolicy", "minAvailable"), "the job has only %d replicas, so that is the gang's size", size)
	}
	for _, role := range t.spec.Roles {
		if own := role.Template.Spec.SchedulerName; own != "" && own != gang.SchedulerName {
			t.spec.AddWarning(role.Path.Child("spec", "schedulerName"), "%s is not the gang scheduler, %s", own, gang.SchedulerName)
		}
	}
}
