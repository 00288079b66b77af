package trainjob_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trainyard/trainyard/test/assert"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// formatRuntime returns a runtime spec whose trainer has the given pod fields and container fields.
func formatRuntime(runtimeFields, podFields, containerFields string) string {
	return runtimeFields + ` template: {spec: {replicatedJobs: [{name: node, template: {TRAINER, spec: {template: {spec: {` +
		podFields + ` containers: [{` + containerFields + ` name: node, image: i}]}}}}}]}}`
}

// formatPatches returns runtimePatches with one patch of the node group for each pod template.
func formatPatches(podTemplates ...string) string {
	var patches []string
	for index, podTemplate := range podTemplates {
		patches = append(patches, fmt.Sprintf(
			"{manager: m%d, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {%s}}}}]}}}}", index, podTemplate))
	}
	return "runtimePatches: [" + strings.Join(patches, ", ") + "]"
}

func parseYAML[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// assertMessages checks that messages contains expected, or is empty if expected is.
func assertMessages[T any](t *testing.T, messages []T, expected string) {
	t.Helper()
	if actual := fmt.Sprint(messages); !strings.Contains(actual, expected) || expected == "" && len(messages) > 0 {
		t.Errorf("the messages are %s, expected %q", actual, expected)
	}
}

func TestPatchesSetSchedulerAndResources(t *testing.T) {
	runtime := formatRuntime("", "schedulerName: runtime, initContainers: [{name: setup, image: i, resources: {limits: {memory: 1Gi}}}],",
		"resources: {limits: {cpu: 1, memory: 1Gi, ephemeral-storage: 1Gi}},")
	pod := buildPods(t, translate(t, runtime, "trainer: {resourcesPerNode: {limits: {cpu: 4}}}, "+formatPatches(
		"spec: {schedulerName: first, containers: [{name: node, resources: {limits: {cpu: 2, memory: 2Gi}}}]}",
		"spec: {schedulerName: second, initContainers: [{name: setup, resources: {requests: {cpu: 3}}}]}",
		"spec: {containers: [{name: node, env: [{name: A, value: b}]}]}")))["j-node-0-0"]
	assert.Equal(t, pod.Spec.SchedulerName, "second")
	assert.Equal(t, pod.Spec.Containers[0].Resources, parseYAML[corev1.ResourceRequirements](t, "limits: {cpu: 4, memory: 2Gi, ephemeral-storage: 1Gi}"))
	assert.Equal(t, pod.Spec.InitContainers[0].Resources, parseYAML[corev1.ResourceRequirements](t, "{limits: {memory: 1Gi}, requests: {cpu: 3}}"))
}

func TestResourceClaimPrecedence(t *testing.T) {
	runtime := formatRuntime("", "resourceClaims: [{name: a, resourceClaimName: runtime}],", "resources: {claims: [{name: a, request: r}]},")
	const nodeClaim = "trainer: {resourceClaimsPerNode: [{name: a, resourceClaimTemplateName: trainer}]}"
	patch := formatPatches("spec: {resourceClaims: [{name: a, resourceClaimTemplateName: patch}]}")
	for name, c := range map[string]struct{ spec, podClaims, containerClaims string }{
		"patch replaces the source": {patch, "[{name: a, resourceClaimTemplateName: patch}]", "[{name: a, request: r}]"},
		"patch adds a claim": {
			formatPatches("spec: {resourceClaims: [{name: b, resourceClaimName: patch}], containers: [{name: node, resources: {claims: [{name: b}]}}]}"),
			"[{name: a, resourceClaimName: runtime}, {name: b, resourceClaimName: patch}]", "[{name: b}]",
		},
		"trainer replaces the patch": {nodeClaim + ", " + patch, "[{name: a, resourceClaimTemplateName: trainer}]", "[{name: a}]"},
		"trainer adds a claim": {
			strings.Replace(nodeClaim, "name: a", "name: b", 1),
			"[{name: a, resourceClaimName: runtime}, {name: b, resourceClaimTemplateName: trainer}]", "[{name: a, request: r}, {name: b}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			pod := buildPods(t, translate(t, runtime, c.spec))["j-node-0-0"]
			assert.Equal(t, pod.Spec.ResourceClaims, parseYAML[[]corev1.PodResourceClaim](t, c.podClaims))
			assert.Equal(t, pod.Spec.Containers[0].Resources.Claims, parseYAML[[]corev1.ResourceClaim](t, c.containerClaims))
		})
	}
}

func TestLauncherGetsClaimsOnlyAsNode(t *testing.T) {
	for isNode, launcherClaimCount := range map[bool]int{true: 1, false: 0} {
		pods := buildPods(t, translate(t, fmt.Sprintf(`mlPolicy: {mpi: {runLauncherAsNode: %t}}, template: {spec: {replicatedJobs: [
			{name: launcher, template: {TRAINER, spec: {POD}}}, {name: node, template: {spec: {POD}}}]}}`, isNode),
			"trainer: {numNodes: 2, resourceClaimsPerNode: [{name: a, resourceClaimTemplateName: t}]}"))
		for name, expected := range map[string]int{"j-launcher-0-0": launcherClaimCount, "j-node-0-0": 1} {
			assert.Equal(t, []int{len(pods[name].Spec.ResourceClaims), len(pods[name].Spec.Containers[0].Resources.Claims)}, []int{expected, expected})
		}
	}
}

func TestUnsupportedFieldsAreNamed(t *testing.T) {
	for _, c := range []struct{ runtime, spec, validationError, warning string }{
		{runtime: formatRuntime("scheduling: {},", "", ""), validationError: "runtime.spec.scheduling: Forbidden"},
		{runtime: formatJobSetRuntime("scheduling: {schedulingPolicy: {gang: {}}}"), validationError: "runtime.spec.template.spec.scheduling: Forbidden"},
		{runtime: formatJobSetRuntime("activeDeadlineSeconds: 60"), validationError: "runtime.spec.template.spec.activeDeadlineSeconds: Forbidden"},
		{runtime: "torch-distributed", spec: "trainer: {numNodes: 0}", validationError: "spec.trainer.numNodes: Forbidden: must be at least 1"},
		{runtime: formatRuntime("mlPolicy: {numNodes: 0},", "", ""), warning: "mlPolicy.numNodes: 0 is treated as 1"},
		{runtime: "torch-distributed", spec: formatPatches("metadata: {name: custom}"), warning: "spec.template.metadata.name: has no effect"},
		{runtime: "template: {metadata: {namespace: other}, spec: {replicatedJobs: [ NODE]}}", warning: "runtime.spec.template.metadata.namespace: has no effect"},
		{runtime: "torch-distributed", spec: formatPatches("metadata: {labels: {jobset.sigs.k8s.io/jobset-name: other}}"), warning: "jobset-name]: has no effect"},
		{runtime: "torch-distributed", spec: formatPatches("metadata: {labels: {team: a}, annotations: {note: b}}")},
		{runtime: formatRuntime("mlPolicy: {numNodes: 0},", "", ""), spec: "trainer: {numNodes: 2}"},
		{
			runtime: "torch-distributed", spec: formatPatches("spec: {containers: [{name: node, resources: {claims: [{name: absent}]}}]}"),
			validationError: "resourceClaims[absent]: Forbidden: required by resources.claims of container node",
		},
		{
			runtime: formatRuntime("podGroupPolicy: {volcano: {}},", "", ""), spec: formatPatches("spec: {schedulerName: other}"),
			warning: "schedulerName: other is not the gang scheduler, volcano",
		},
	} {
		t.Run(c.validationError+c.warning, func(t *testing.T) {
			job := translate(t, c.runtime, c.spec)
			assertMessages(t, job.ValidationErrors, c.validationError)
			assertMessages(t, job.Warnings, c.warning)
		})
	}
}

func TestJobMayOverridePRTEDefaults(t *testing.T) {
	job := translate(t, "deepspeed-distributed", "trainer: {env: [{name: PRTE_MCA_prte_set_default_slots, value: cores}]}")
	assert.Equal(t, getVariable(t, job, "j-launcher-0-0", "PRTE_MCA_prte_set_default_slots"), "cores")
	assert.Equal(t, getVariable(t, job, "j-launcher-0-0", "PRTE_MCA_prte_keep_fqdn_hostnames"), "false")
}
