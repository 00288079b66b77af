package resources

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

const (
	// MaxServicePorts is the most distinct ports that the main containers of a job may declare.
	MaxServicePorts = 1000
	// MaxDeclaredPorts limits those ports summed over the roles, or with a Service per replica, over the replicas.
	MaxDeclaredPorts = 100_000
)

// Validate reports a job whose Services or peer list exceed a limit.
func (b *Builder) Validate() (diagnostics jobspec.Diagnostics) {
	b.checkPorts(&diagnostics)
	b.checkPeerVariables(&diagnostics)
	return diagnostics
}

func (b *Builder) checkPorts(diagnostics *jobspec.Diagnostics) {
	distinct, declaredCount := sets.New[corev1.ContainerPort](), 0
	for _, role := range b.spec.Roles {
		container := jobspec.FindContainer(&role.Template.Spec, role.MainContainer)
		if container == nil {
			continue
		}
		serviceCount := 1
		if b.perReplica || b.spec.Services.PerReplica {
			serviceCount = max(1, role.Replicas)
		}
		for _, port := range container.Ports {
			distinct.Insert(corev1.ContainerPort{ContainerPort: port.ContainerPort, Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP)})
		}
		path := role.Path.Child("spec", "containers").Key(role.MainContainer).Child("ports")
		if distinct.Len() > MaxServicePorts {
			diagnostics.AddError(path, "%d distinct ports are more than the limit of %d for one job", distinct.Len(), MaxServicePorts)
			return
		}
		declaredCount += serviceCount * len(container.Ports)
		if declaredCount > MaxDeclaredPorts {
			diagnostics.AddError(path, "%d ports in all of the job's Services are more than the limit of %d", declaredCount, MaxDeclaredPorts)
			return
		}
	}
}

// checkPeerVariables reports a variable that is too large for the job's processes to start.
func (b *Builder) checkPeerVariables(diagnostics *jobspec.Diagnostics) {
	for _, role := range b.spec.Roles {
		if role.Replicas == 0 || b.peers.ListVariable == nil {
			continue
		}
		for _, variable := range b.spec.Framework.BuildEnv(role.Replica(role.Replicas-1), role.MainContainer, b.peers) {
			size := len(variable.Name) + len(strings.Replace(variable.Value, b.peers.List, b.peerList, 1)) + len("=\x00")
			if size > podspec.MaxVariableSize {
				diagnostics.AddError(field.NewPath("spec"), "%d replicas make %s %d bytes long, and one environment variable holds at most %d; "+
					"use fewer replicas or a shorter name", b.spec.Size(), variable.Name, size, podspec.MaxVariableSize)
				return
			}
		}
	}
}
