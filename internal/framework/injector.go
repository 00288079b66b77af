package framework

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// Injector gives a framework's variables only to some containers. Its zero value gives none.
type Injector struct {
	Framework jobspec.Framework
	Targets   map[Target]bool
	// IsOverridable lets a container's own variables take precedence. OverridableNames does so for single variables.
	IsOverridable    bool
	OverridableNames []string
}

// Target is one container of a role.
type Target struct {
	Role      *jobspec.Role
	Container string
}

// AddTargets adds the container of this name in each of roles.
func (i Injector) AddTargets(roles []*jobspec.Role, container string) {
	for _, role := range roles {
		i.Targets[Target{role, container}] = true
	}
}

// BuildPeerList implements jobspec.Framework.
func (i Injector) BuildPeerList(network jobspec.Network) string {
	if i.Framework == nil {
		return ""
	}
	return i.Framework.BuildPeerList(network)
}

// BuildEnv implements jobspec.Framework.
func (i Injector) BuildEnv(self jobspec.Replica, container string, peers jobspec.Peers) []corev1.EnvVar {
	if !i.Targets[Target{self.Role, container}] {
		return nil
	}
	return slices.DeleteFunc(i.Framework.BuildEnv(self, container, peers), func(variable corev1.EnvVar) bool {
		isOverridable := i.IsOverridable || slices.Contains(i.OverridableNames, variable.Name)
		return isOverridable && jobspec.HasVariable(jobspec.FindContainer(&self.Role.Template.Spec, container), variable.Name)
	})
}
