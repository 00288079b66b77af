// Package podspec builds a replica's pod from a jobspec.Spec, for any backend. It does no I/O.
package podspec

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// AttemptVariable holds the attempt number, in a job that is configured to restart as a whole.
const AttemptVariable = "TRAINYARD_ATTEMPT"

// Builder builds the pods of one job.
type Builder struct {
	Spec  *jobspec.Spec
	Peers jobspec.Peers
	// Command, if set, replaces the command and arguments of the containers that train.
	Command []string
	// AlwaysRestartsJob means that the backend restarts the job as a whole, whatever Spec says.
	AlwaysRestartsJob bool
}

// Build returns the pod that runs replica in the current attempt of run.
func (b Builder) Build(replica jobspec.Replica, run trainyard.Run) *corev1.Pod {
	role := replica.Role
	template := role.Template.DeepCopy()
	pod := &corev1.Pod{
		Name:        replica.Name(),
		Namespace:   b.Spec.Namespace,
		Labels:      labels.Merge(nil, template.Labels),
		Annotations: labels.Merge(nil, template.Annotations),
		Finalizers:  template.Finalizers,
		Spec:        template.Spec,
	}
	// On every pod, the overrides of all replicas would make a job's size quadratic.
	delete(pod.Annotations, trainyard.AnnotationReplicaOverrides)
	applyOverrides(pod, role.Overrides, replica.Index)

	maps.Copy(pod.Labels, b.Spec.Labels)
	maps.Copy(pod.Labels, replica.BuildLabels())
	SetGenerationLabel(pod, run)
	declareContainers(pod, role.MainContainer)
	b.addFrameworkVariables(pod, replica)
	b.addAttemptVariable(pod, run)
	b.applyConventions(pod, replica, run)
	if !role.Auxiliary {
		b.completeCommand(jobspec.FindContainer(&pod.Spec, role.MainContainer), role)
	}
	return pod
}

// declareContainers records which containers decide the pod's result, unlike those that a webhook injects.
func declareContainers(pod *corev1.Pod, mainContainer string) {
	declared := []string{mainContainer}
	for _, container := range jobspec.ListContainers(&pod.Spec) {
		if container.Name != mainContainer {
			declared = append(declared, container.Name)
		}
		// The kubelet then keeps a failed container's last lines in the pod's status.
		if container.TerminationMessagePolicy == "" {
			container.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
		}
	}
	pod.Annotations[trainyard.AnnotationContainers] = strings.Join(declared, ",")
}

func (b Builder) addFrameworkVariables(pod *corev1.Pod, replica jobspec.Replica) {
	refersToPeerList := func(variable corev1.EnvVar) bool { return strings.Contains(variable.Value, b.Peers.List) }
	for index, container := range jobspec.ListContainers(&pod.Spec) {
		if index < len(pod.Spec.InitContainers) && !replica.Role.EnvFirst {
			continue
		}
		env := b.Spec.Framework.BuildEnv(replica, container.Name, b.Peers)
		if b.Peers.ListVariable != nil && slices.ContainsFunc(env, refersToPeerList) {
			env = slices.Insert(env, 0, *b.Peers.ListVariable)
		}
		if replica.Role.EnvFirst {
			container.Env = append(env, container.Env...)
		} else {
			container.Env = append(container.Env, env...)
		}
	}
}

func (b Builder) addAttemptVariable(pod *corev1.Pod, run trainyard.Run) {
	hasRestartRule := slices.ContainsFunc(b.Spec.FailureRules, func(rule jobspec.FailureRule) bool { return rule.Restart })
	if !b.AlwaysRestartsJob && !hasRestartRule && b.Spec.SilenceTimeout == nil {
		return
	}
	variable := corev1.EnvVar{Name: AttemptVariable, Value: strconv.Itoa(int(run.GetAttemptNumber()))}
	for _, container := range jobspec.ListContainers(&pod.Spec) {
		container.Env = slices.Insert(container.Env, 0, variable)
	}
}

func (b Builder) applyConventions(pod *corev1.Pod, replica jobspec.Replica, run trainyard.Run) {
	conventions := b.Spec.PodConventions
	if conventions.JobRestartsLabel != "" {
		pod.Labels[conventions.JobRestartsLabel] = strconv.Itoa(int(run.JobRestarts))
	}
	if conventions.IndexAnnotation != "" {
		pod.Annotations[conventions.IndexAnnotation] = strconv.Itoa(replica.Index)
	}
	for _, name := range conventions.AnnotatedLabels {
		if value, exists := pod.Labels[name]; exists {
			pod.Annotations[name] = value
		}
	}
	for _, container := range jobspec.ListContainers(&pod.Spec) {
		if conventions.IndexVariable != "" && !jobspec.HasVariable(container, conventions.IndexVariable) {
			container.Env = append(container.Env, corev1.EnvVar{Name: conventions.IndexVariable, Value: b.Peers.FormatRank(replica.Index)})
		}
	}
}

func (b Builder) completeCommand(container *corev1.Container, role *jobspec.Role) {
	if len(b.Command) > 0 {
		container.Command, container.Args = slices.Clone(b.Command), nil
	}
	if role.IsTorchtune {
		container.Command = framework.AddTorchtuneRendezvous(container.Command, framework.FormatAddress(b.Peers, role.Replica(0)))
	}
}
