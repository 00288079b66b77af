package trainjob_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestTranslationLimits(t *testing.T) {
	formatPatches := func(patchCount, variableCount int) string {
		var patches, env strings.Builder
		for index := range variableCount {
			fmt.Fprintf(&env, "{name: V%d},", index)
		}
		for index := range patchCount {
			fmt.Fprintf(&patches, `{manager: m%d, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node,
				template: {spec: {template: {spec: {containers: [{name: node, env: [%s]}]}}}}}]}}}},`, index, &env)
		}
		return "runtimePatches: [" + patches.String() + "]"
	}
	formatRuntime := func(fields string) string { return "template: {spec: {replicatedJobs: [ NODE], " + fields + "}}" }
	largeRuntime := "template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {spec: {containers: [{name: node, image: i, args: [" +
		strings.Repeat("t", 300<<10) + "]}]}}}}}]}}"
	for _, test := range []struct{ name, runtime, spec, expectedError string }{
		{"entries at the limit", formatRuntime(""), formatPatches(1, 1998), ""},
		{"entries over the limit", formatRuntime(""), formatPatches(1, 1999), "limit of 2000 entries"},
		{"entries times patches", formatRuntime(""), formatPatches(16, 20), "limit of 2000 entries"},
		{"template times patches", largeRuntime, formatPatches(16, 0), "limit of 4 MiB"},
		{"targets", formatRuntime("successPolicy: {operator: All, targetReplicatedJobs: [" + strings.Repeat("node,", 1001) + "]}"), "", "limit of 1000"},
		{"patterns", formatRuntime("failurePolicy: {rules: [{name: r, action: FailJobSet, onJobFailureMessagePatterns: [" + strings.Repeat("pattern,", 600) + "]}]}"), "", "limit of 4096"},
	} {
		errors := translate(t, test.runtime, test.spec).ValidationErrors
		if (len(errors) > 0) != (test.expectedError != "") || !strings.Contains(fmt.Sprint(errors), test.expectedError) {
			t.Errorf("%s: errors are %v, expected %q", test.name, errors, test.expectedError)
		}
	}
}
