package jobspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// ListContainers returns a pod's init containers and then its regular ones.
func ListContainers(spec *corev1.PodSpec) []*corev1.Container {
	containers := make([]*corev1.Container, 0, len(spec.InitContainers)+len(spec.Containers))
	for i := range spec.InitContainers {
		containers = append(containers, &spec.InitContainers[i])
	}
	for i := range spec.Containers {
		containers = append(containers, &spec.Containers[i])
	}
	return containers
}

// FindContainer returns the container or init container with this name, or nil.
func FindContainer(spec *corev1.PodSpec, name string) *corev1.Container {
	for _, container := range ListContainers(spec) {
		if container.Name == name {
			return container
		}
	}
	return nil
}

// SetEnv sets each variable in place if the container has it, so that later $(VAR) references see
// the new value, and else appends it. Of variables with one name, the last wins. One call takes
// linear time, so pass all variables together.
func SetEnv(container *corev1.Container, variables ...corev1.EnvVar) {
	if len(variables) == 0 {
		return
	}
	lastIndexes := make(map[string]int, len(variables))
	for index, variable := range variables {
		lastIndexes[variable.Name] = index
	}
	isSet := make([]bool, len(variables))
	for index := range container.Env {
		if last, found := lastIndexes[container.Env[index].Name]; found {
			container.Env[index], isSet[last] = variables[last], true
		}
	}
	for _, variable := range variables {
		if last := lastIndexes[variable.Name]; !isSet[last] {
			container.Env, isSet[last] = append(container.Env, variables[last]), true
		}
	}
}

// IsSidecar reports whether an init container runs beside the regular ones.
func IsSidecar(container *corev1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// HasVariable reports whether container defines the environment variable name.
func HasVariable(container *corev1.Container, name string) bool {
	return slices.ContainsFunc(container.Env, func(variable corev1.EnvVar) bool { return variable.Name == name })
}
