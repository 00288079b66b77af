package podspec

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// The limits on a job after expansion. Sizes are in bytes, as estimatePodSize counts them.
const (
	// MaxContainers is the most containers in one pod, init containers included.
	MaxContainers = 256
	// MaxPodSize is etcd's default limit on one request.
	MaxPodSize = 3 << 19
	// MaxJobSize limits the sum of the sizes of a job's pods.
	MaxJobSize = 256 << 20
	// MaxOverridesSize limits the text of a job's replica-overrides annotations, summed over its roles.
	MaxOverridesSize = 1 << 20

	// entryOverhead is added for each variable, and each label or annotation of an override, since
	// a short one takes far more memory than its text.
	entryOverhead = 32
)

var (
	errPodTooLarge = fmt.Errorf("a pod would be larger than the limit of %.1f MiB", float64(MaxPodSize)/(1<<20))
	errJobTooLarge = fmt.Errorf("the job's pods together would be larger than the limit of %d MiB", MaxJobSize>>20)
)

// CheckLimits adds an error to diagnostics if the job is too large, or its replicas' names are invalid.
// The API server cannot be left to do so, since a job may be resized after its creation.
func CheckLimits(spec *jobspec.Spec, diagnostics *jobspec.Diagnostics) {
	if size := spec.Size(); size > jobspec.MaxReplicas {
		diagnostics.AddError(spec.Source.Replicas, "%d replicas are more than the limit of %d", size, jobspec.MaxReplicas)
		return
	}
	for _, role := range spec.Roles {
		lastName := role.Replica(max(role.Replicas-1, 0)).Name()
		if errs := validation.IsDNS1035Label(lastName); len(errs) > 0 {
			diagnostics.AddError(field.NewPath("metadata", "name"), "the derived name %q cannot be a host name: %s", lastName, errs[0])
			return
		}
	}
	// The framework of an invalid job may lack a role that it needs.
	if !diagnostics.HasErrors() {
		checkPodSizes(spec, diagnostics)
	}
}

// checkPodSizes checks the job's pods without their overrides.
func checkPodSizes(spec *jobspec.Spec, diagnostics *jobspec.Diagnostics) {
	var jobSize int64
	for _, role := range spec.Roles {
		if count := countContainers(&role.Template.Spec); count > MaxContainers {
			diagnostics.AddError(role.Path.Child("spec"), "%d containers and initContainers are more than the limit of %d", count, MaxContainers)
			return
		}
		podSize := estimatePodSize(spec, role)
		if podSize > MaxPodSize {
			diagnostics.AddError(role.Path, "with the framework's variables and with $(VAR) references expanded, %v", errPodTooLarge)
			return
		}
		jobSize += podSize * int64(role.Replicas)
		if jobSize > MaxJobSize {
			diagnostics.AddError(spec.Source.Replicas, "with %d %s replicas of %d bytes each, %v", role.Replicas, role.Name, podSize, errJobTooLarge)
			return
		}
	}
}

func countContainers(spec *corev1.PodSpec) int {
	return len(spec.InitContainers) + len(spec.Containers)
}

// estimatePodSize returns the size of a role's pods without building one: the template as protobuf
// without the overrides, the framework's variables, and what $(VAR) references add. It stops counting
// past MaxPodSize, and returns 0 for a role without replicas.
func estimatePodSize(spec *jobspec.Spec, role *jobspec.Role) int64 {
	if role.Replicas == 0 {
		return 0
	}
	size := int64(role.Template.Size() - len(role.Template.Annotations[trainyard.AnnotationReplicaOverrides]))
	for index, container := range jobspec.ListContainers(&role.Template.Spec) {
		if size > MaxPodSize {
			break
		}
		var added []corev1.EnvVar
		if role.EnvFirst || index >= len(role.Template.Spec.InitContainers) {
			added = spec.PreviewEnv(role.Replica(role.Replicas-1), container.Name)
		}
		for _, variable := range added {
			size += int64(len(variable.Name) + len(variable.Value))
		}
		size += int64(len(added)+len(container.Env)) * entryOverhead
		if role.EnvFirst {
			size += measureReferences(container, added, container.Env)
		} else {
			size += measureReferences(container, container.Env, added)
		}
	}
	return size
}

// measureReferences returns the total length of the values that replace the $(VAR) references in
// a container whose variables are envLists, in order. It stops counting past MaxPodSize.
func measureReferences(container *corev1.Container, envLists ...[]corev1.EnvVar) (total int64) {
	lengths := map[string]int64{}
	measureText := func(text string) int64 {
		before := total
		for literal, name := range splitReferences(text) {
			if literal == "" && total <= MaxPodSize {
				total += lengths[name]
			}
		}
		return int64(len(text)) + total - before
	}
	for _, env := range envLists {
		for _, variable := range env {
			lengths[variable.Name] = measureText(variable.Value)
		}
	}
	for _, words := range [][]string{container.Command, container.Args} {
		for _, word := range words {
			measureText(word)
		}
	}
	return total
}

// measureOverrides returns the most that overrides add to one of a role's pods, and what they add
// to all of them. A setting counts even if a later one replaces it, since applying it takes time.
func measureOverrides(role *jobspec.Role, overrides []jobspec.Override) (largest, total int64) {
	// differences[index] is what a replica gains over the one before it.
	differences := make([]int64, role.Replicas+1)
	containerCount := int64(countContainers(&role.Template.Spec))
	for _, override := range overrides {
		if override.First < role.Replicas {
			size := measureSettings(override.Labels) + measureSettings(override.Annotations) + containerCount*measureSettings(override.Env)
			differences[override.First] += size
			differences[min(override.Last+1, role.Replicas)] -= size
		}
	}
	var size int64
	for _, difference := range differences {
		size += difference
		largest, total = max(largest, size), total+size
	}
	return largest, total
}

func measureSettings(settings []jobspec.Setting) (size int64) {
	for _, setting := range settings {
		size += int64(len(setting.Name) + len(setting.Value) + entryOverhead)
	}
	return size
}

// overridesBudget accounts for the overrides of a job's roles against the limits.
type overridesBudget struct {
	textSize int
	// jobSize is 0 until a role has overrides.
	jobSize int64
}

// reserveText must succeed before text is parsed.
func (b *overridesBudget) reserveText(text string) error {
	b.textSize += len(text)
	if b.textSize > MaxOverridesSize {
		return fmt.Errorf("the overrides of all replica types or Jobs together are longer than the limit of %d MiB", MaxOverridesSize>>20)
	}
	return nil
}

// reservePods must succeed before overrides are applied to the role's pods.
func (b *overridesBudget) reservePods(spec *jobspec.Spec, role *jobspec.Role, overrides []jobspec.Override) error {
	if b.jobSize == 0 {
		for _, role := range spec.Roles {
			b.jobSize += estimatePodSize(spec, role) * int64(role.Replicas)
		}
	}
	largest, total := measureOverrides(role, overrides)
	if podSize := estimatePodSize(spec, role) + largest; podSize > MaxPodSize {
		return fmt.Errorf("%w: %d bytes, with env set in each of its %d containers", errPodTooLarge, podSize, countContainers(&role.Template.Spec))
	}
	if b.jobSize+total > MaxJobSize {
		return fmt.Errorf("%w: %d bytes", errJobTooLarge, b.jobSize+total)
	}
	b.jobSize += total
	return nil
}
