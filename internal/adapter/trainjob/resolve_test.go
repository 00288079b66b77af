package trainjob

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/assert"
)

// recordingCluster holds one object of each kind, as YAML, and records the kinds that are read.
type recordingCluster struct {
	adapter.EmptyCluster
	objects     map[string]string
	failingKind string
	reads       []string
}

func (c *recordingCluster) Get(_ context.Context, kind kube.Type, _ string) (object *kube.Object, err error) {
	c.reads = append(c.reads, kind.Kind)
	if kind.Kind == c.failingKind {
		return nil, errors.New("forbidden")
	}
	if text, exists := c.objects[kind.Kind]; exists {
		err = yaml.Unmarshal([]byte(text), &object)
	}
	return object, err
}

func describeReferences(references adapter.References, err error) string {
	switch {
	case err != nil:
		return "error: " + err.Error()
	case references.Blocker != nil:
		return "blocker: " + references.Blocker.Reason + references.Snapshot
	case references.Mirror != nil:
		return fmt.Sprint("mirror: ", references.Mirror.Phase, " ", references.Mirror.Reason)
	case references.Diagnostics.HasErrors():
		return "invalid: " + references.Diagnostics.ValidationErrors[0].Field
	}
	return references.Snapshot
}

func TestResolve(t *testing.T) {
	const (
		runtimeKind  = "ClusterTrainingRuntime"
		templateKind = "TrainingJobTemplate"
		owner        = "metadata: {ownerReferences: [{uid: job, controller: true}]}"
		snapshot     = `{"runtime":{"a":1},"countsByResourceName":true}`
	)
	isNew := adapter.Options{IsNew: true}
	withRuntime := map[string]string{runtimeKind: "{metadata: {annotations: {other: dropped}}, spec: {a: 1}}"}
	for name, test := range map[string]struct {
		// spec replaces a reference to the runtime "r". template is the name of the job's TrainingJobTemplate.
		spec, status, template string
		options                adapter.Options
		objects                map[string]string
		failingKind            string
		expected               string
		expectedReads          []string
	}{
		"stored snapshot":    {status: "run: {snapshot: stored}", objects: withRuntime, expected: "stored"},
		"unsaved snapshot":   {options: adapter.Options{UnsavedRun: &trainyard.Run{RuntimeSnapshot: "unsaved"}}, expected: "unsaved"},
		"finished job":       {status: "conditions: [{type: Complete, status: 'True'}]"},
		"managed elsewhere":  {spec: "managedBy: other, runtimeRef: {name: r}"},
		"new job":            {options: isNew, objects: withRuntime, expected: snapshot, expectedReads: []string{runtimeKind}},
		"missing runtime":    {options: isNew, expected: "blocker: RuntimeNotFound", expectedReads: []string{runtimeKind}},
		"unreadable runtime": {options: isNew, failingKind: runtimeKind, expected: "error: forbidden", expectedReads: []string{runtimeKind}},
		"unsupported kind":   {spec: "runtimeRef: {name: r, kind: Other}", options: isNew, expected: "invalid: spec.runtimeRef"},
		"invalid name":       {spec: "runtimeRef: {name: a/b}", options: isNew, expected: "invalid: spec.runtimeRef.name"},
		"template": {
			template: "gpu", options: isNew, objects: map[string]string{runtimeKind: "spec: {a: 1}", templateKind: "spec: {b: 2}"},
			expected: `{"runtime":{"a":1},"template":{"b":2},"templateName":"gpu","countsByResourceName":true}`, expectedReads: []string{runtimeKind, templateKind},
		},
		"missing template": {
			template: "gpu", options: isNew, objects: withRuntime, expected: "blocker: TemplateNotFound", expectedReads: []string{runtimeKind, templateKind},
		},
		"template in a local run": {
			template: "gpu", options: adapter.Options{IsNew: true, Local: true}, objects: withRuntime, expected: snapshot, expectedReads: []string{runtimeKind},
		},
		"running JobSet": {objects: map[string]string{"JobSet": owner}, expected: "mirror: Running " + engine.ReasonMirrored, expectedReads: []string{"JobSet"}},
		"completed JobSet": {
			status:   "run: {reason: " + engine.ReasonMirrored + "}",
			objects:  map[string]string{"JobSet": "{" + owner + ", status: {conditions: [{type: Completed, status: 'True', reason: Done}]}}"},
			expected: "mirror: Succeeded Done", expectedReads: []string{"JobSet"},
		},
		"JobSet of another owner": {
			objects: map[string]string{"JobSet": "{}", runtimeKind: "spec: {a: 1}"}, expected: snapshot, expectedReads: []string{"JobSet", runtimeKind},
		},
		"deleted JobSet":    {status: "jobsStatus: [{name: node}]", expected: "mirror: Failed JobSetDeleted", expectedReads: []string{"JobSet"}},
		"unreadable JobSet": {failingKind: "JobSet", objects: withRuntime, expected: "error: forbidden", expectedReads: []string{"JobSet"}},
	} {
		t.Run(name, func(t *testing.T) {
			if test.spec == "" {
				test.spec = "runtimeRef: {name: r}"
			}
			object := &kube.Object{}
			assert.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "{metadata: {name: j, uid: job}, spec: {%s}, status: {%s}}", test.spec, test.status), object))
			if test.template != "" {
				object.Annotations = map[string]string{backendAnnotation: test.template}
			}
			status, err := Adapter{}.ReadStatus(object)
			assert.NoError(t, err)
			cluster := &recordingCluster{objects: test.objects, failingKind: test.failingKind}
			references, err := Adapter{}.Resolve(t.Context(), adapter.Input{Object: object, Status: status, Options: test.options}, cluster)
			assert.Equal(t, describeReferences(references, err), test.expected)
			assert.Equal(t, cluster.reads, test.expectedReads)
		})
	}
}
