package planner

import (
	"testing"

	"github.com/trainyard/trainyard/internal/adapter/registry"
	"github.com/trainyard/trainyard/internal/manifest"
	"github.com/trainyard/trainyard/test/assert"
)

func TestFindType(t *testing.T) {
	for name, test := range map[string]struct{ apiVersion, kind, expectedKind, expectedError string }{
		"job":                         {"kubeflow.org/v1", "TFJob", "TFJob", ""},
		"wrong version":               {"kubeflow.org/v2", "TFJob", "", "must be kubeflow.org/v1 and TFJob"},
		"wrong case":                  {"kubeflow.org/v1", "tfjob", "", "must be kubeflow.org/v1 and TFJob"},
		"unsupported job":             {"kubeflow.org/v1", "MPIJob", "", "MPIJob is not supported"},
		"other kind of a job's group": {"kubeflow.org/v1", "Notebook", "", ""},
		"job of another project":      {"batch/v1", "Job", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			document := &manifest.Document{Object: map[string]any{"apiVersion": test.apiVersion, "kind": test.kind}}
			kind, err := findType(document, ListServedTypes(), registry.New().ListTypes())
			assert.Equal(t, kind.Kind, test.expectedKind)
			assertError(t, err, test.expectedError)
		})
	}
}
