package resources_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trainyard/trainyard/internal/backend/kubernetes/resources"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
)

func TestValidatePortLimits(t *testing.T) {
	for _, test := range []struct {
		portCount, replicas int
		servicePerReplica   bool
		expectedError       string
	}{
		{1000, 10_000, false, ""},
		{1001, 1, false, "containers[main].ports: Forbidden: 1001 distinct ports are more than the limit of 1000"},
		{10, 10_000, true, ""},
		{11, 10_000, true, "110000 ports in all of the job's Services are more than the limit of 100000"},
	} {
		container := corev1.Container{Name: "main"}
		for index := range test.portCount {
			container.Ports = append(container.Ports, corev1.ContainerPort{ContainerPort: int32(1 + index)})
		}
		role := &jobspec.Role{Path: field.NewPath("template"), Replicas: test.replicas, MainContainer: container.Name}
		role.Template.Spec.Containers = []corev1.Container{container}
		job := &jobspec.Spec{Roles: []*jobspec.Role{role}, Framework: framework.JAXV1{Worker: role}}
		diagnostics := resources.NewBuilder(job, resources.DefaultClusterDomain, test.servicePerReplica).Validate()
		if (len(diagnostics.ValidationErrors) > 0) != (test.expectedError != "") || !strings.Contains(fmt.Sprint(diagnostics.ValidationErrors), test.expectedError) {
			t.Errorf("%+v: errors are %v", test, diagnostics.ValidationErrors)
		}
	}
}
