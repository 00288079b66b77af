package jobspec

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxDiagnostics bounds each list of a Diagnostics. Joining a field.ErrorList into one message takes quadratic time.
const maxDiagnostics = 100

// Blocker explains why a job or a pod cannot make progress. Its zero value means that nothing blocks it.
type Blocker struct{ Reason, Message string }

// Diagnostics is what validation has found in a manifest.
type Diagnostics struct {
	// ValidationErrors name the fields that are invalid or unsupported. They fail a new job; a running
	// one continues with the pods that it has.
	ValidationErrors field.ErrorList
	// AnnotationErrors keep a new job pending, since annotations can be corrected. A running job continues.
	AnnotationErrors field.ErrorList
	// Warnings name settings that have no effect.
	Warnings []string
}

// HasErrors reports whether there are ValidationErrors.
func (d *Diagnostics) HasErrors() bool { return len(d.ValidationErrors) > 0 }

// AddError records a field that is invalid or unsupported.
func (d *Diagnostics) AddError(path *field.Path, format string, args ...any) {
	if len(d.ValidationErrors) < maxDiagnostics {
		d.ValidationErrors = append(d.ValidationErrors, field.Forbidden(path, fmt.Sprintf(format, args...)))
	}
}

// AddAnnotationErrors records invalid annotations.
func (d *Diagnostics) AddAnnotationErrors(errs ...*field.Error) {
	d.AnnotationErrors = append(d.AnnotationErrors, errs[:min(len(errs), maxDiagnostics-len(d.AnnotationErrors))]...)
}

// AddWarning records a field that has no effect, or not the one that its author may expect.
func (d *Diagnostics) AddWarning(path *field.Path, format string, args ...any) {
	if len(d.Warnings) < maxDiagnostics {
		d.Warnings = append(d.Warnings, path.String()+": "+fmt.Sprintf(format, args...))
	} else if len(d.Warnings) == maxDiagnostics {
		d.Warnings = append(d.Warnings, fmt.Sprintf("warnings after the first %d are omitted", maxDiagnostics))
	}
}

// MergeDiagnostics returns the entries of first and then those of second. It modifies neither.
func MergeDiagnostics(first, second Diagnostics) Diagnostics {
	return Diagnostics{
		ValidationErrors: slices.Concat(first.ValidationErrors, second.ValidationErrors),
		AnnotationErrors: slices.Concat(first.AnnotationErrors, second.AnnotationErrors),
		Warnings:         slices.Concat(first.Warnings, second.Warnings),
	}
}
