package adapter

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/assert"
)

// stubAdapter translates every job to a spec that holds the snapshot which Resolve returned.
type stubAdapter struct {
	Adapter
	kind                  kube.Type
	referenced            []kube.Type
	run                   trainyard.Run
	snapshot              string
	statusErr, resolveErr error
}

func (a stubAdapter) Type() kube.Type                         { return a.kind }
func (a stubAdapter) ReferencedTypes() []kube.Type            { return a.referenced }
func (a stubAdapter) ReadStatus(*kube.Object) (Status, error) { return Status{Run: a.run}, a.statusErr }

func (a stubAdapter) Resolve(context.Context, Input, Cluster) (References, error) {
	return References{Snapshot: a.snapshot}, a.resolveErr
}

func (stubAdapter) Translate(_ Input, references References) (*jobspec.Spec, StatusBuilder) {
	return &jobspec.Spec{Snapshot: references.Snapshot}, nil
}

func TestLoadReturnsErrors(t *testing.T) {
	cause := errors.New("cause")
	for expected, stub := range map[string]stubAdapter{"status: cause": {statusErr: cause}, "cause": {resolveErr: cause}} {
		_, err := Load(t.Context(), stub, &kube.Object{}, EmptyCluster{}, Options{})
		assert.Equal(t, fmt.Sprint(err), expected)
	}
}

func TestLoadChecksSizeOnlyBeforeTheStart(t *testing.T) {
	started := trainyard.Run{StartTime: &metav1.Time{}}
	for name, test := range map[string]struct {
		run        trainyard.Run
		options    Options
		isRejected bool
	}{
		"new job":       {isRejected: true},
		"started job":   {run: started},
		"unsaved start": {options: Options{UnsavedRun: &started}},
		"local run":     {options: Options{Local: true}},
	} {
		t.Run(name, func(t *testing.T) {
			stub := stubAdapter{run: test.run, snapshot: strings.Repeat("x", MaxStoredBytes)}
			job, err := Load(t.Context(), stub, &kube.Object{}, EmptyCluster{}, test.options)
			assert.NoError(t, err)
			assert.Equal(t, job.Spec.HasErrors(), test.isRejected)
		})
	}
}

func TestCheckStoredSize(t *testing.T) {
	const half = MaxStoredBytes / 2
	for name, test := range map[string]struct {
		object     kube.Object
		snapshot   string
		isRejected bool
	}{
		"below the limit":       {kube.Object{Spec: make([]byte, half)}, strings.Repeat("x", half-100), false},
		"spec and snapshot":     {kube.Object{Spec: make([]byte, half)}, strings.Repeat("x", half), true},
		"metadata and snapshot": {kube.Object{Annotations: map[string]string{"a": strings.Repeat("x", half)}}, strings.Repeat("x", half), true},
		"escaped quotes":        {kube.Object{}, strings.Repeat(`"`, half), true},
	} {
		t.Run(name, func(t *testing.T) {
			spec := &jobspec.Spec{Snapshot: test.snapshot}
			checkStoredSize(&test.object, spec)
			assert.Equal(t, spec.HasErrors(), test.isRejected)
			assert.Equal(t, spec.Snapshot == "", test.isRejected)
		})
	}
}

func TestRegistry(t *testing.T) {
	first, second, referenced := kube.Type{Group: "a", Kind: "Job"}, kube.Type{Group: "b", Kind: "Job"}, kube.Type{Group: "b", Kind: "Runtime"}
	registry := Registry{stubAdapter{kind: first}, stubAdapter{kind: second, referenced: []kube.Type{referenced}}}
	assert.Equal(t, registry.Find(second.GroupKind()).Type(), second)
	assert.Equal(t, registry.Find(referenced.GroupKind()), nil)
	assert.Equal(t, registry.ListTypes(), []kube.Type{first, second})
	assert.Equal(t, registry.ListReferencedTypes(), []kube.Type{referenced})
}
