package podspec_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trainyard/trainyard/internal/adapter"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

type jobEdit func(*jobspec.Spec)

func addSidecars(count int) jobEdit {
	return func(job *jobspec.Spec) {
		spec := &job.Roles[0].Template.Spec
		for index := range count {
			spec.Containers = append(spec.Containers, corev1.Container{Name: fmt.Sprint("sidecar-", index)})
		}
	}
}

func setArgs(args ...string) jobEdit {
	return func(job *jobspec.Spec) { job.Roles[0].Template.Spec.Containers[0].Args = args }
}

func setVariables(variables ...corev1.EnvVar) jobEdit {
	return func(job *jobspec.Spec) { job.Roles[0].Template.Spec.Containers[0].Env = variables }
}

func setOverrides(text string) jobEdit {
	return func(job *jobspec.Spec) {
		job.Roles[0].Template.Annotations = map[string]string{trainyard.AnnotationReplicaOverrides: text}
	}
}

func setRendezvousID(id string) jobEdit {
	return func(job *jobspec.Spec) {
		job.Framework = framework.PyTorchV1{Worker: job.Roles[0], Elastic: &framework.Rendezvous{ID: id}}
	}
}

func copyRole(count int) jobEdit {
	return func(job *jobspec.Spec) {
		for range count {
			job.Roles = append(job.Roles, new(*job.Roles[0]))
		}
	}
}

func formatVariables(count int) string {
	var text strings.Builder
	for index := range count {
		fmt.Fprintf(&text, "V%d: v, ", index)
	}
	return "{env: {" + text.String() + "}}"
}

func TestSizeLimits(t *testing.T) {
	text := strings.Repeat("t", 64<<10)
	largeOverride := ": {env: {LARGE: " + text + "}}\n"
	doubling := []corev1.EnvVar{{Name: "A", Value: "seed"}}
	for range 200 {
		doubling = append(doubling, corev1.EnvVar{Name: "A", Value: "$(A)$(A)"})
	}
	const podLimit, jobLimit = `a pod would be larger than the limit of 1\.5 MiB`, "together would be larger than the limit of 256 MiB"
	for _, test := range []struct {
		name     string
		replicas int
		edits    []jobEdit
		// The patterns are empty where nothing is expected.
		validationError, annotationError string
	}{
		{name: "containers at the limit", replicas: 2, edits: []jobEdit{addSidecars(255)}},
		{name: "containers over the limit", replicas: 2, edits: []jobEdit{addSidecars(256)}, validationError: `template\.spec: .*257 containers.*limit of 256`},
		{name: "large template", replicas: 2, edits: []jobEdit{setArgs(slices.Repeat([]string{text}, 23)...)}},
		{name: "oversized template", replicas: 2, edits: []jobEdit{setArgs(slices.Repeat([]string{text}, 24)...)}, validationError: "template: .*" + podLimit},
		{name: "oversized template without replicas", edits: []jobEdit{setArgs(slices.Repeat([]string{text}, 24)...)}},
		{name: "20 KiB times 10000 replicas", replicas: 10_000, edits: []jobEdit{setArgs(text[:20<<10])}},
		{name: "64 KiB times 10000 replicas", replicas: 10_000, edits: []jobEdit{setArgs(text)}, validationError: "roles: .*" + jobLimit},
		{name: "64 KiB times roles", replicas: 10, edits: []jobEdit{setArgs(text), copyRole(499)}, validationError: jobLimit},
		{name: "framework variable in few containers", replicas: 2, edits: []jobEdit{setRendezvousID(text), addSidecars(3)}},
		{name: "framework variable times containers", replicas: 2, edits: []jobEdit{setRendezvousID(text), addSidecars(30)}, validationError: podLimit},
		{name: "references in args", replicas: 2, validationError: podLimit,
			edits: []jobEdit{setVariables(corev1.EnvVar{Name: "A", Value: text}), setArgs(slices.Repeat([]string{"$(A)"}, 30)...)}},
		{name: "escaped references", replicas: 2,
			edits: []jobEdit{setVariables(corev1.EnvVar{Name: "A", Value: text}), setArgs(slices.Repeat([]string{"$$(A)"}, 30)...)}},
		{name: "doubling references", replicas: 2, edits: []jobEdit{setVariables(doubling...)}, validationError: podLimit},
		{name: "override times containers", replicas: 2, edits: []jobEdit{addSidecars(30), setOverrides("1" + largeOverride)}, annotationError: "replica-overrides.*" + podLimit},
		{name: "override that matches no replica", replicas: 2, edits: []jobEdit{addSidecars(30), setOverrides("2" + largeOverride)}},
		{name: "disjoint overrides", replicas: 2, edits: []jobEdit{addSidecars(15), setOverrides("0" + largeOverride + "1" + largeOverride)}},
		{name: "overlapping overrides", replicas: 2, edits: []jobEdit{addSidecars(15), setOverrides("0-1" + largeOverride + "1" + largeOverride)}, annotationError: podLimit},
		{name: "short variables times containers", replicas: 2, edits: []jobEdit{addSidecars(20), setOverrides("0: " + formatVariables(3000))}, annotationError: podLimit},
		{name: "override of one among 10000 replicas", replicas: 10_000, edits: []jobEdit{setOverrides("7" + largeOverride)}},
		{name: "override times 10000 replicas", replicas: 10_000, edits: []jobEdit{setOverrides("0-99999" + largeOverride)}, annotationError: jobLimit},
		{name: "override text times roles", replicas: 1, edits: []jobEdit{setOverrides("0" + largeOverride), copyRole(16)}, annotationError: "longer than the limit of 1 MiB"},
	} {
		t.Run(test.name, func(t *testing.T) {
			job := newJob("j", test.replicas)
			for _, edit := range test.edits {
				edit(job)
			}
			podspec.CheckLimits(job, &job.Diagnostics)
			if !job.HasErrors() {
				adapter.ReadAnnotations(job, nil, nil)
			}
			assertErrorsMatch(t, job.ValidationErrors, test.validationError)
			assertErrorsMatch(t, job.AnnotationErrors, test.annotationError)
			if last := job.Roles[len(job.Roles)-1]; test.annotationError != "" && (!last.HasInvalidOverrides || last.Overrides != nil) {
				t.Errorf("HasInvalidOverrides is %t with %d overrides, expected an invalid role without overrides", last.HasInvalidOverrides, len(last.Overrides))
			}
		})
	}
}

func assertErrorsMatch(t *testing.T, errs field.ErrorList, pattern string) {
	t.Helper()
	if (len(errs) > 0) != (pattern != "") || !regexp.MustCompile(pattern).MatchString(fmt.Sprint(errs)) {
		t.Errorf("errors are %v, expected a match of %q", errs, pattern)
	}
}

func TestMessagesAreBounded(t *testing.T) {
	job, annotations := newJob("j", 1), map[string]string{}
	for index := range 5000 {
		job.AddError(field.NewPath("spec"), "error %d", index)
		job.AddWarning(field.NewPath("spec"), "warning %d", index)
		annotations[fmt.Sprint(trainyard.Prefix, index)] = ""
	}
	adapter.ReadAnnotations(job, annotations, nil)
	if len(job.ValidationErrors) != 100 || len(job.AnnotationErrors) != 100 || len(job.Warnings) != 101 {
		t.Errorf("%d errors, %d annotationErrors and %d warnings, expected 100, 100 and 101", len(job.ValidationErrors), len(job.AnnotationErrors), len(job.Warnings))
	}
}

func TestOverridesKeepVariableOrder(t *testing.T) {
	job := newJob("j", 1)
	setVariables(corev1.EnvVar{Name: "A", Value: "old"}, corev1.EnvVar{Name: "B", Value: "$(A)"}, corev1.EnvVar{Name: "A", Value: "old"})(job)
	setOverrides("0: {env: {D: first, A: new, C: c}}\n0-1: {env: {D: second}}\n1: {env: {C: other}}")(job)
	adapter.ReadAnnotations(job, nil, nil)
	env := buildPod(job, job.ListReplicas()[0]).Spec.Containers[0].Env
	expected := []corev1.EnvVar{
		{Name: "A", Value: "new"}, {Name: "B", Value: "$(A)"}, {Name: "A", Value: "new"},
		{Name: "D", Value: "second"}, {Name: "C", Value: "c"}, {Name: "PYTHONUNBUFFERED", Value: "1"},
	}
	if diff := cmp.Diff(expected, env[:len(expected)]); diff != "" {
		t.Error(diff)
	}
}

// assertReturnsInTime is for inputs that take milliseconds in linear time, and minutes in quadratic time.
func assertReturnsInTime(t *testing.T, run func()) {
	t.Helper()
	const timeout = 20 * time.Second
	done := make(chan struct{})
	go func() {
		defer close(done)
		run()
	}()
	select {
	case <-done:
	case <-time.After(timeout):
		t.Fatalf("no result within %s", timeout)
	}
}

func TestManyOverrideVariablesAreAppliedInTime(t *testing.T) {
	const variableCount = 300_000
	job, override := newJob("j", 1), jobspec.Override{}
	for index := range variableCount {
		override.Env = append(override.Env, jobspec.Setting{Name: fmt.Sprintf("V%06d", index)})
	}
	job.Roles[0].Overrides = []jobspec.Override{override}
	var pod *corev1.Pod
	assertReturnsInTime(t, func() { pod = buildPod(job, job.ListReplicas()[0]) })
	if count := len(pod.Spec.Containers[0].Env); count < variableCount {
		t.Errorf("the container has %d variables, expected at least %d", count, variableCount)
	}
}

func TestUnclosedReferencesAreExpandedInTime(t *testing.T) {
	const count = 200_000
	var expanded string
	assertReturnsInTime(t, func() { expanded = podspec.Variables{}.Expand(strings.Repeat("$( $$", count)) })
	if expanded != strings.Repeat("$( $", count) {
		t.Errorf("the result starts with %.40q", expanded)
	}
}

// Expand agrees with the syntax as a regular expression.
func FuzzExpand(f *testing.F) {
	for _, seed := range []string{"", "$", "a$(A)b$(B)$(C)", "$$(A)$$$(A)", "$(A", ")$($$", "$($(A))", "$()", "é$x$("} {
		f.Add(seed)
	}
	variables, syntax := podspec.Variables{"A": "$(B)", "B": ""}, regexp.MustCompile(`\$\$|\$\([^)]*\)`)
	f.Fuzz(func(t *testing.T, text string) {
		expected := syntax.ReplaceAllStringFunc(text, func(match string) string {
			if match == "$$" {
				return "$"
			}
			if value, defined := variables[match[2:len(match)-1]]; defined {
				return value
			}
			return match
		})
		if actual := variables.Expand(text); actual != expected && len(text) < podspec.MaxVariableSize {
			t.Errorf("Expand(%q) is %q, expected %q", text, actual, expected)
		}
	})
}
