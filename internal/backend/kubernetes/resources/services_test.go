package resources_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend/kubernetes/resources"
	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func newRole(name string, replicas int, ports ...corev1.ContainerPort) *jobspec.Role {
	container := corev1.Container{Name: "main", Ports: ports}
	container.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}
	return &jobspec.Role{
		Name: name, NamePrefix: "j-" + name, Replicas: replicas, MinAvailable: replicas, MainContainer: "main", IndexLabel: "index",
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}},
	}
}

func newSpec(roles ...*jobspec.Role) *jobspec.Spec {
	return &jobspec.Spec{Name: "j", Namespace: "ns", UID: "u", Roles: roles, Framework: framework.Injector{}}
}

func formatServices(objects []client.Object) (lines []string) {
	for _, object := range objects {
		line := fmt.Sprint(object.GetName(), " ", object.(*corev1.Service).Spec.Selector)
		lines = append(lines, strings.ReplaceAll(line, trainyard.LabelJobUID, "uid"))
	}
	return lines
}

func TestBuildChildrenServices(t *testing.T) {
	worker := newRole("worker", 2)
	shared := []string{"j map[uid:u]"}
	perReplica := []string{"j-worker-0 map[index:0 uid:u]", "j-worker-1 map[index:1 uid:u]"}
	for name, test := range map[string]struct {
		services           jobspec.Services
		servicePerReplica  bool
		required, optional []string
	}{
		"no subdomain":                {},
		"one for the job":             {services: jobspec.Services{Subdomain: "j"}, required: shared},
		"leader":                      {jobspec.Services{Subdomain: "j", Leader: new(worker.Replica(0))}, false, shared, perReplica[:1]},
		"leader of an empty role":     {jobspec.Services{Subdomain: "j", Leader: new(newRole("master", 0).Replica(0))}, false, shared, nil},
		"per replica":                 {jobspec.Services{Subdomain: "j", PerReplica: true}, true, perReplica, nil},
		"per replica after the start": {jobspec.Services{Subdomain: "j", PerReplica: true}, false, shared, perReplica},
		"inherited job":               {jobspec.Services{Subdomain: "j"}, true, []string{"j-worker-0 map[index:0]", "j-worker-1 map[index:1]"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			spec := newSpec(worker)
			spec.Services = test.services
			required, optional := resources.NewBuilder(spec, resources.DefaultClusterDomain, test.servicePerReplica).BuildChildren()
			assert.Equal(t, formatServices(required), test.required)
			assert.Equal(t, formatServices(optional), test.optional)
		})
	}
}

func TestBuildChildrenServicePortsAreUnique(t *testing.T) {
	spec := newSpec(
		newRole("master", 1, corev1.ContainerPort{Name: "rpc", ContainerPort: 1}),
		newRole("worker", 1, corev1.ContainerPort{Name: "other", ContainerPort: 1}, corev1.ContainerPort{Name: "rpc", ContainerPort: 2},
			corev1.ContainerPort{ContainerPort: 1, Protocol: corev1.ProtocolUDP}),
	)
	spec.Services.Subdomain = "j"
	required, _ := resources.NewBuilder(spec, resources.DefaultClusterDomain, false).BuildChildren()
	var ports []string
	for _, port := range required[0].(*corev1.Service).Spec.Ports {
		ports = append(ports, fmt.Sprintf("%s %d/%s", port.Name, port.Port, port.Protocol))
	}
	assert.Equal(t, ports, []string{"rpc 1/TCP", "tcp-2 2/TCP", "udp-1 1/UDP"})
}
