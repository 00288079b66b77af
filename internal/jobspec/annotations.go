package jobspec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// AnnotationReaders maps an annotation's name to the function that parses its value.
type AnnotationReaders map[string]func(value string) error

// Read passes each trainyard.dev annotation to its reader. An annotation without a reader is an error.
func (readers AnnotationReaders) Read(path *field.Path, annotations map[string]string) (errs field.ErrorList) {
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		if !strings.HasPrefix(name, trainyard.Prefix) {
			continue
		}
		read, isKnown := readers[name]
		if !isKnown {
			if len(errs) < maxDiagnostics {
				errs = append(errs, field.Forbidden(path.Key(name),
					"unknown annotation; known here: "+strings.Join(slices.Sorted(maps.Keys(readers)), ", ")))
			}
		} else if err := read(annotations[name]); err != nil && len(errs) < maxDiagnostics {
			errs = append(errs, field.Invalid(path.Key(name), field.OmitValueType{}, err.Error()))
		}
	}
	return errs
}

// NewDurationReader returns a reader that stores a positive duration in target.
func NewDurationReader(target **time.Duration) func(string) error {
	return func(value string) error {
		duration, err := time.ParseDuration(value)
		if err != nil || duration <= 0 {
			return fmt.Errorf("%q is not a positive duration, such as 90s or 2h", value)
		}
		*target = &duration
		return nil
	}
}
