package jobspec_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestMergeDiagnostics(t *testing.T) {
	var errs field.ErrorList
	for _, name := range []string{"a", "b", "c", "d"} {
		errs = append(errs, field.Required(field.NewPath(name), ""))
	}
	warnings := []string{"first", "spare capacity"}
	merged := jobspec.MergeDiagnostics(
		jobspec.Diagnostics{ValidationErrors: errs[:1], AnnotationErrors: errs[2:3], Warnings: warnings[:1]},
		jobspec.Diagnostics{ValidationErrors: errs[1:2], AnnotationErrors: errs[3:], Warnings: []string{"second"}},
	)
	assert.Equal(t, merged, jobspec.Diagnostics{ValidationErrors: errs[:2], AnnotationErrors: errs[2:], Warnings: []string{"first", "second"}})
	assert.Equal(t, warnings, []string{"first", "spare capacity"})
}
