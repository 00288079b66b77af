package sagemaker

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestSplitEnvironment(t *testing.T) {
	rank, longest := corev1.EnvVar{Name: "RANK", Value: rankPlaceholder}, strings.Repeat("x", maxValueLength)
	fullTemplate := map[string]string{}
	for index := range maxVariableCount {
		fullTemplate[fmt.Sprint("T", index)] = ""
	}
	for name, test := range map[string]struct {
		// variable is the user's, and follows rank, which is the framework's.
		variable     corev1.EnvVar
		fromTemplate map[string]string
		// shared is the variable's value in the request, and exported that in the launch script.
		shared, exported, diagnostic string
	}{
		"longest value":             {variable: corev1.EnvVar{Name: "A", Value: longest}, shared: longest},
		"value too long":            {variable: corev1.EnvVar{Name: "A", Value: longest + "x"}, diagnostic: "error: spec.trainer.env[A]"},
		"invalid name":              {variable: corev1.EnvVar{Name: "a.b", Value: "1"}, diagnostic: "error: spec.trainer.env[a.b]"},
		"refers to the rank":        {variable: corev1.EnvVar{Name: "A", Value: "r$(RANK)"}, exported: "r" + rankPlaceholder},
		"refers to the template":    {variable: corev1.EnvVar{Name: "A", Value: "$(T)/a"}, fromTemplate: map[string]string{"T": "t"}, shared: "t/a"},
		"overrides the template":    {variable: corev1.EnvVar{Name: "T", Value: "1"}, fromTemplate: map[string]string{"T": "t"}, shared: "t", diagnostic: "error: spec.trainer.env[T]"},
		"template sets the rank":    {variable: corev1.EnvVar{Name: "A"}, fromTemplate: map[string]string{"RANK": "0"}, diagnostic: "policy sets RANK"},
		"more than the count limit": {variable: corev1.EnvVar{Name: "A"}, fromTemplate: fullTemplate, diagnostic: "at most 100 variables"},
	} {
		t.Run(name, func(t *testing.T) {
			spec := loadJob(t).Spec
			spec.Roles[0].Template.Spec.Containers[0].Env = []corev1.EnvVar{test.variable}
			var diagnostics jobspec.Diagnostics
			env := splitEnvironment([]corev1.EnvVar{rank, test.variable}, test.fromTemplate, spec, &diagnostics)
			assertOneDiagnostic(t, diagnostics, test.diagnostic)
			expected := []corev1.EnvVar{rank}
			if test.exported != "" {
				expected = append(expected, corev1.EnvVar{Name: test.variable.Name, Value: test.exported})
			}
			assert.Equal(t, env.exported, expected)
			assert.Equal(t, env.shared[test.variable.Name], test.shared)
		})
	}
}
