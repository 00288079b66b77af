package local

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/trainyard/trainyard/internal/podspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestSourcesBuildEnvironment(t *testing.T) {
	sources := Sources{
		ConfigMaps: []*corev1.ConfigMap{
			{Name: "c", Data: map[string]string{"A": "earlier", "B": "earlier"}},
			{Name: "c", Data: map[string]string{"A": "later"}},
			{Name: "large", Data: map[string]string{"L": strings.Repeat("x", podspec.MaxVariableSize/2)}},
		},
		Secrets: []*corev1.Secret{{Name: "s", Data: map[string][]byte{"A": []byte("binary"), "B": []byte("binary")}, StringData: map[string]string{"A": "text"}}},
	}
	const large = "envFrom: [{configMapRef: {name: large}}], "
	for name, test := range map[string]struct {
		container     string
		expected      podspec.Variables
		expectedError string
	}{
		"last ConfigMap of a name":  {container: "envFrom: [{prefix: P_, configMapRef: {name: c}}]", expected: podspec.Variables{"P_A": "later"}},
		"stringData overrides data": {container: "envFrom: [{secretRef: {name: s}}]", expected: podspec.Variables{"A": "text", "B": "binary"}},
		"env overrides envFrom":     {container: "envFrom: [{configMapRef: {name: c}}], env: [{name: A, value: $(A)2}]", expected: podspec.Variables{"A": "later2"}},
		"forward reference":         {container: "env: [{name: A, value: $(B)}, {name: B, value: b}]", expected: podspec.Variables{"A": "$(B)", "B": "b"}},
		"Secret key":                {container: "env: [{name: V, valueFrom: {secretKeyRef: {name: s, key: B}}}]", expected: podspec.Variables{"V": "binary"}},
		"optional key":              {container: "env: [{name: V, valueFrom: {secretKeyRef: {name: s, key: C, optional: true}}}]", expected: podspec.Variables{}},
		"missing key":               {container: "env: [{name: V, valueFrom: {secretKeyRef: {name: s, key: C}}}]", expectedError: `env V: Secret "s" has no key "C"`},
		"object of another kind":    {container: "envFrom: [{secretRef: {name: c}}]", expectedError: `Secret "c" is not in the given files`},
		"label":                     {container: `env: [{name: V, valueFrom: {fieldRef: {fieldPath: "metadata.labels['rank']"}}}]`, expected: podspec.Variables{"V": "3"}},
		"unknown field":             {container: "env: [{name: V, valueFrom: {fieldRef: {fieldPath: spec.os}}}]", expectedError: `fieldPath "spec.os"`},
		"request defaults to the limit, rounded up": {
			container: "resources: {limits: {cpu: 1500m}}, env: [{name: V, valueFrom: {resourceFieldRef: {resource: requests.cpu}}}]", expected: podspec.Variables{"V": "2"},
		},
		"missing limit":      {container: "env: [{name: V, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]", expectedError: "limits.cpu is not set"},
		"variable too long":  {container: large + "env: [{name: V, value: $(L)$(L)}]", expectedError: "env V: longer than the limit"},
		"arguments too long": {container: large + "args: [" + strings.Repeat("$(L), ", 100) + "]", expectedError: "command and args"},
	} {
		t.Run(name, func(t *testing.T) {
			var container corev1.Container
			assert.NoError(t, yaml.UnmarshalStrict([]byte("{"+test.container+"}"), &container))
			env, err := sources.buildEnvironment(&corev1.Pod{Labels: map[string]string{"rank": "3"}}, &container)
			assert.Contains(t, fmt.Sprint(err), test.expectedError)
			assert.Equal(t, env, test.expected)
		})
	}
}
