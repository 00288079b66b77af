package adapter

import (
	"maps"

	"k8s.io/apimachinery/pkg/util/validation/field"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

// AnnotationsPath locates a job's annotations.
var AnnotationsPath = field.NewPath("metadata", "annotations")

// ReadAnnotations applies the trainyard.dev annotations of a job and its pod templates to spec: those
// that every kind has, and those of kindReaders. The roles and the framework of spec must be set.
func ReadAnnotations(spec *jobspec.Spec, annotations map[string]string, kindReaders jobspec.AnnotationReaders) {
	readers := jobspec.AnnotationReaders{
		trainyard.AnnotationPendingTimeout: jobspec.NewDurationReader(&spec.PendingTimeout),
		trainyard.AnnotationSilenceTimeout: jobspec.NewDurationReader(&spec.SilenceTimeout),
	}
	maps.Copy(readers, kindReaders)
	spec.AddAnnotationErrors(readers.Read(AnnotationsPath, annotations)...)

	parser := &podspec.OverridesParser{Spec: spec}
	for _, role := range spec.Roles {
		roleReaders := jobspec.AnnotationReaders{
			trainyard.AnnotationReplicaOverrides: func(text string) error { return readOverrides(parser, role, text) },
		}
		spec.AddAnnotationErrors(roleReaders.Read(role.Path.Child("metadata", "annotations"), role.Template.Annotations)...)
	}
}

func readOverrides(parser *podspec.OverridesParser, role *jobspec.Role, text string) error {
	overrides, err := parser.Parse(role, text)
	if err != nil {
		role.HasInvalidOverrides = true
		return err
	}
	role.Overrides = overrides
	for _, override := range overrides {
		if override.First >= role.Replicas {
			parser.Spec.AddWarning(field.NewPath(trainyard.AnnotationReplicaOverrides),
				"entry %q matches none of the %d %s replicas", override.Key, role.Replicas, role.Name)
		}
	}
	return nil
}
