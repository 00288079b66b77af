package trainjob

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

// readJobSpec returns what all of a replicated job's roles have in common.
func (t jobSetTranslator) readJobSpec(job *replicatedJob) jobspec.Role {
	spec, path := &job.Template.Spec, job.path.Child("template", "spec")
	pod := job.getPodTemplate()
	pod.Spec.RestartPolicy = cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyOnFailure)
	if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		t.spec.AddError(path.Child("template", "spec", "restartPolicy"), "must be OnFailure or Never")
	}
	for _, container := range jobspec.ListContainers(&pod.Spec) {
		if container.Image == "" {
			t.spec.AddError(path.Child("template", "spec"), "container %s has no image", container.Name)
		}
	}
	if ptr.Deref(spec.BackoffLimit, 0) < 0 {
		t.spec.AddError(path.Child("backoffLimit"), "must not be negative")
	}
	if ptr.Deref(spec.ActiveDeadlineSeconds, 0) < 0 {
		t.spec.AddError(path.Child("activeDeadlineSeconds"), "must not be negative")
	}
	// A pod is replaced only once it is gone, which both policies allow.
	if policy := ptr.Deref(spec.PodReplacementPolicy, batchv1.Failed); policy != batchv1.Failed && policy != batchv1.TerminatingOrFailed {
		t.spec.AddError(path.Child("podReplacementPolicy"), "must be Failed or TerminatingOrFailed")
	}
	for _, name := range podspec.ListFieldsOtherThan(spec, "template", "parallelism", "completions", "backoffLimit", "activeDeadlineSeconds", "podFailurePolicy", "podReplacementPolicy") {
		if name != "completionMode" || *spec.CompletionMode != batchv1.IndexedCompletion {
			t.spec.AddError(path.Child(name), "not supported")
		}
	}
	return jobspec.Role{
		Path:          path.Child("template"),
		Replicas:      job.parallelism,
		MinAvailable:  job.parallelism,
		Template:      *pod,
		MainContainer: job.getMainContainer().Name,
		Auxiliary:     job.ancestor != ancestorTrainer,
		EnvFirst:      true,
		OnFailure:     jobspec.OnFailureReplace,
		RetryLimit:    cmp.Or(spec.BackoffLimit, new(int32(defaultBackoffLimit))),
		Deadline:      jobspec.ConvertSeconds(spec.ActiveDeadlineSeconds),
		PodRules:      t.readPodFailurePolicy(spec, path.Child("podFailurePolicy")),
	}
}

var podActions = map[batchv1.PodFailurePolicyAction]jobspec.PodAction{
	batchv1.PodFailurePolicyActionCount:   jobspec.PodActionCount,
	batchv1.PodFailurePolicyActionIgnore:  jobspec.PodActionIgnore,
	batchv1.PodFailurePolicyActionFailJob: jobspec.PodActionFailRole,
}

func (t jobSetTranslator) readPodFailurePolicy(spec *batchv1.JobSpec, path *field.Path) (rules []jobspec.PodRule) {
	if spec.PodFailurePolicy == nil {
		return nil
	}
	if spec.Template.Spec.RestartPolicy != corev1.RestartPolicyNever {
		t.spec.AddError(path, "needs the pod's restartPolicy to be Never")
	}
	for i, declared := range spec.PodFailurePolicy.Rules {
		path := path.Child("rules").Index(i)
		action, known := podActions[declared.Action]
		if !known {
			t.spec.AddError(path.Child("action"), "%s is not supported; the actions are FailJob, Ignore and Count", declared.Action)
		}
		rule, codes := jobspec.PodRule{Action: action}, declared.OnExitCodes
		for _, pattern := range declared.OnPodConditions {
			switch isTrue := cmp.Or(pattern.Status, corev1.ConditionTrue) == corev1.ConditionTrue; {
			case isTrue && pattern.Type == corev1.DisruptionTarget:
				rule.OnInterruption = true
			case isTrue && pattern.Type == engine.ReasonTerminatedByKueue:
				rule.OnKueueTermination = true
			default:
				t.spec.AddError(path.Child("onPodConditions"), "only DisruptionTarget and %s are supported, with status True", engine.ReasonTerminatedByKueue)
			}
		}
		switch {
		case len(declared.OnPodConditions) > 0 == (codes != nil):
			t.spec.AddError(path, "needs either onExitCodes or onPodConditions")
		case codes == nil:
		case codes.Operator != batchv1.PodFailurePolicyOnExitCodesOpIn && codes.Operator != batchv1.PodFailurePolicyOnExitCodesOpNotIn:
			t.spec.AddError(path.Child("onExitCodes", "operator"), "must be In or NotIn")
		case codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn && slices.Contains(codes.Values, 0):
			t.spec.AddError(path.Child("onExitCodes", "values"), "0 is no failure, and cannot match")
		case codes.ContainerName != nil && jobspec.FindContainer(&spec.Template.Spec, *codes.ContainerName) == nil:
			t.spec.AddError(path.Child("onExitCodes", "containerName"), "there is no container %q", *codes.ContainerName)
		default:
			rule.Container, rule.ExitCodes = ptr.Deref(codes.ContainerName, ""), codes.Values
			rule.InvertExitCodes = codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpNotIn
		}
		rules = append(rules, rule)
	}
	return rules
}
