package local

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestValidate(t *testing.T) {
	const mounts = "containers: [{name: main, command: [c], volumeMounts: [{name: v, mountPath: /dev/shm}]}]"
	for name, test := range map[string]struct {
		backend Backend
		edit    func(*jobspec.Spec)
		podSpec string
		// expected is part of the only error, or empty if there is none.
		expected string
	}{
		"at the replica limit":    {edit: func(s *jobspec.Spec) { s.Roles[0].Replicas = MaxReplicas }},
		"above the replica limit": {edit: func(s *jobspec.Spec) { s.Roles[0].Replicas = MaxReplicas + 1 }, expected: "257 replicas"},
		"no replicas":             {edit: func(s *jobspec.Spec) { s.Roles[0].Replicas = 0 }, expected: "no replicas"},
		"suspended":               {edit: func(s *jobspec.Spec) { s.Suspended = true }, expected: "suspend is true"},
		"managed elsewhere":       {edit: func(s *jobspec.Spec) { s.ManagedElsewhere = true }, expected: "managedBy"},
		"field needs pods":        {edit: func(s *jobspec.Spec) { s.Source.ClusterOnlyField = field.NewPath("mpi") }, expected: "mpi: Forbidden"},
		"no command":              {podSpec: "containers: [{name: main}]", expected: "give it after --"},
		"command from arguments":  {backend: Backend{Command: []string{"c"}}, podSpec: "containers: [{name: main}]"},
		"init container without command": {
			backend: Backend{Command: []string{"c"}}, podSpec: "initContainers: [{name: i}], containers: [{name: main}]", expected: "pod.spec.initContainers[0].command",
		},
		"pod deadline":   {podSpec: "activeDeadlineSeconds: 1, containers: [{name: main, command: [c]}]", expected: "pod.spec.activeDeadlineSeconds"},
		"lifecycle":      {podSpec: "containers: [{name: main, command: [c], lifecycle: {}}]", expected: "pod.spec.containers[0].lifecycle"},
		"mount":          {podSpec: mounts, expected: "pod.spec.containers[0].volumeMounts[0]"},
		"ignored mount":  {backend: Backend{IgnoreMounts: true}, podSpec: mounts},
		"shared memory":  {podSpec: "volumes: [{name: v, emptyDir: {medium: Memory}}], " + mounts},
		"missing Secret": {podSpec: "containers: [{name: main, command: [c], envFrom: [{secretRef: {name: s}}]}]", expected: `Secret "s" is not in the given files`},
	} {
		t.Run(name, func(t *testing.T) {
			role := &jobspec.Role{Name: "worker", Path: field.NewPath("pod"), Replicas: 1, MainContainer: "main"}
			spec := &jobspec.Spec{Roles: []*jobspec.Role{role}, Framework: framework.Injector{}}
			podSpec := test.podSpec
			if podSpec == "" {
				podSpec = "containers: [{name: main, command: [c]}]"
			}
			assert.NoError(t, yaml.UnmarshalStrict([]byte("{"+podSpec+"}"), &role.Template.Spec))
			if test.edit != nil {
				test.edit(spec)
			}
			errs := test.backend.Validate(spec, trainyard.Run{}).ValidationErrors
			assert.Contains(t, fmt.Sprint(errs), test.expected)
			assert.Equal(t, len(errs), min(1, len(test.expected)))
		})
	}
}
