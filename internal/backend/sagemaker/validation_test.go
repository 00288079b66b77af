package sagemaker

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

// assertOneDiagnostic requires exactly one entry, which contains expected, or none if expected is empty.
// Each entry starts with "error: ", "annotation: " or "warning: ".
func assertOneDiagnostic(t *testing.T, diagnostics jobspec.Diagnostics, expected string) {
	t.Helper()
	var entries []string
	for _, err := range diagnostics.ValidationErrors {
		entries = append(entries, "error: "+err.Error())
	}
	for _, err := range diagnostics.AnnotationErrors {
		entries = append(entries, "annotation: "+err.Error())
	}
	for _, warning := range diagnostics.Warnings {
		entries = append(entries, "warning: "+warning)
	}
	if len(entries) != min(1, len(expected)) {
		t.Fatalf("expected %q, actual entries: %q", expected, entries)
	}
	assert.Contains(t, strings.Join(entries, ""), expected)
}

func TestValidateSupport(t *testing.T) {
	const mount = "containers: [{name: node, command: [c], volumeMounts: [{name: v, mountPath: /dev/shm}]}]"
	for name, test := range map[string]struct {
		edit              func(*jobspec.Spec)
		podSpec, expected string
	}{
		"supported":        {},
		"shared memory":    {podSpec: "volumes: [{name: v, emptyDir: {medium: Memory}}], " + mount},
		"other volume":     {podSpec: "volumes: [{name: v, hostPath: {path: /data}}], " + mount, expected: "volumes[v]: Forbidden"},
		"init container":   {podSpec: "initContainers: [{name: i}], containers: [{name: node, command: [c]}]", expected: "more than one container"},
		"valueFrom":        {podSpec: "containers: [{name: node, command: [c], env: [{name: A, valueFrom: {}}]}]", expected: "error: spec.trainer.env[A].valueFrom"},
		"envFrom":          {podSpec: "containers: [{name: node, command: [c], envFrom: [{}]}]", expected: "containers[node].envFrom: Forbidden"},
		"no command":       {podSpec: "containers: [{name: node}]", expected: "error: spec.trainer.command"},
		"unused field":     {podSpec: "nodeSelector: {a: b}, containers: [{name: node, command: [c]}]", expected: "no effect: nodeSelector"},
		"silence timeout":  {edit: func(s *jobspec.Spec) { s.SilenceTimeout = new(time.Minute) }, expected: "annotation: "},
		"field needs pods": {edit: func(s *jobspec.Spec) { s.Source.ClusterOnlyField = field.NewPath("mpi") }, expected: "error: mpi"},
		"two roles":        {edit: func(s *jobspec.Spec) { s.Roles = append(s.Roles, s.Roles[0]) }, expected: "exactly one Job"},
		"peer list":        {edit: func(s *jobspec.Spec) { s.Framework = framework.TensorFlow{} }, expected: "error: spec.trainer.numNodes"},
	} {
		t.Run(name, func(t *testing.T) {
			spec := loadJob(t).Spec
			spec.Source.PodOnlyFields = nil
			if test.podSpec != "" {
				spec.Roles[0].Template.Spec = corev1.PodSpec{}
				assert.NoError(t, yaml.UnmarshalStrict([]byte("{"+test.podSpec+"}"), &spec.Roles[0].Template.Spec))
			}
			if test.edit != nil {
				test.edit(spec)
			}
			diagnostics := validateSupport(spec)
			if diagnostics.HasErrors() {
				diagnostics.Warnings = nil
			}
			assertOneDiagnostic(t, diagnostics, test.expected)
		})
	}
}
