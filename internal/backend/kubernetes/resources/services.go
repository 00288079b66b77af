package resources

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// buildServices returns the Services through which replicas find each other, and those for outside callers.
func (b *Builder) buildServices() (required, optional []client.Object) {
	var replicas []jobspec.Replica
	if leader := b.spec.Services.Leader; b.perReplica || b.spec.Services.PerReplica {
		replicas = b.spec.ListReplicas()
	} else if leader != nil && leader.Index < leader.Role.Replicas {
		replicas = []jobspec.Replica{*leader}
	}
	var perReplica []client.Object
	for _, replica := range replicas {
		perReplica = append(perReplica, b.buildService(replica.Name(), replica.BuildLabels(), replica.Role))
	}
	if b.perReplica || b.spec.Services.Subdomain == "" {
		return perReplica, nil
	}
	return []client.Object{b.buildService(b.spec.Services.Subdomain, nil, b.spec.Roles...)}, perReplica
}

// buildService selects on the job's UID too, so that it never leads to an earlier job of the same name.
func (b *Builder) buildService(name string, replicaLabels map[string]string, roles ...*jobspec.Role) *corev1.Service {
	meta := b.buildMetadata(name, replicaLabels)
	selector := maps.Clone(meta.Labels)
	if b.perReplica && !b.spec.Services.PerReplica {
		// The job did not ask for these, so it may be inherited, and go back to an operator whose pods lack this label.
		delete(selector, trainyard.LabelJobUID)
	}
	return &corev1.Service{
		APIVersion: "v1", Kind: "Service",
		ObjectMeta: meta,
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone,
			// Replicas must find each other before any of them can be ready.
			PublishNotReadyAddresses: !b.spec.Services.OnlyReady,
			Selector:                 selector,
			Ports:                    buildServicePorts(roles),
		},
	}
}

// buildServicePorts declares the main containers' ports, which a service mesh needs.
func buildServicePorts(roles []*jobspec.Role) []corev1.ServicePort {
	var ports []corev1.ServicePort
	for _, role := range roles {
		for _, declared := range jobspec.FindContainer(&role.Template.Spec, role.MainContainer).Ports {
			port := corev1.ServicePort{
				Name:       declared.Name,
				Protocol:   cmp.Or(declared.Protocol, corev1.ProtocolTCP),
				Port:       declared.ContainerPort,
				TargetPort: intstr.FromInt32(declared.ContainerPort),
			}
			if slices.ContainsFunc(ports, func(p corev1.ServicePort) bool { return p.Port == port.Port && p.Protocol == port.Protocol }) {
				continue
			}
			if port.Name == "" || slices.ContainsFunc(ports, func(p corev1.ServicePort) bool { return p.Name == port.Name }) {
				port.Name = fmt.Sprintf("%s-%d", strings.ToLower(string(port.Protocol)), port.Port)
			}
			ports = append(ports, port)
		}
	}
	return ports
}
