package manifest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	conversions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/trainyard/trainyard/charts"
)

// maxErrors limits the field errors that are reported for one document.
const maxErrors = 20

// compiledSchema is the schema of one CRD, with its validators.
type compiledSchema struct {
	namespaced bool
	structural *structuralschema.Structural
	openAPI    validation.SchemaValidator
	// openAPISchema is what openAPI validates against.
	openAPISchema *spec.Schema
	cel           *cel.Validator
}

var schemaCache sync.Map // schema.GroupResource to *compiledSchema

func getCompiledSchema(resource schema.GroupResource) (*compiledSchema, error) {
	if cached, ok := schemaCache.Load(resource); ok {
		return cached.(*compiledSchema), nil
	}
	crd, err := charts.CRD(resource)
	if err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	versioned := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	if err := conversions.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(versioned, &props, nil); err != nil {
		return nil, err
	}
	r := &compiledSchema{namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped}
	if r.structural, err = structuralschema.NewStructural(&props); err != nil {
		return nil, err
	}
	if r.openAPI, r.openAPISchema, err = validation.NewSchemaValidator(&props); err != nil {
		return nil, err
	}
	r.cel = cel.NewValidator(r.structural, true, celconfig.PerCallLimit)
	schemaCache.Store(resource, r)
	return r, nil
}

// Admit defaults and validates a document as the API server does when it creates resource with strict
// field validation. It removes the fields that a server added to a stored copy, such as status.
func (d *Document) Admit(ctx context.Context, resource schema.GroupResource, defaultNamespace string) error {
	compiled, err := getCompiledSchema(resource)
	if err != nil {
		return err
	}
	delete(d.Object, "status")
	errs := d.admitMetadata(compiled.namespaced, defaultNamespace)
	if err := checkValueCount(nil, d.Object); err != nil {
		return d.JoinFieldErrors(append(errs, err))
	}

	defaulting.PruneNonNullableNullsWithoutDefaults(d.Object, compiled.structural)
	pruneOptions := structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
	for _, path := range pruning.PruneWithOptions(d.Object, compiled.structural, true, pruneOptions) {
		// Go clients write this into every pod template, as null.
		if !strings.HasSuffix(path, ".metadata.creationTimestamp") {
			errs = append(errs, newUnknownFieldError(path))
		}
	}
	defaulting.Default(d.Object, compiled.structural)
	schemaErrors, complete := validateSchema(d.Object, compiled)
	errs = append(errs, schemaErrors...)
	if !complete {
		return errors.Join(d.JoinFieldErrors(errs), d.Errorf("validation stopped after %d schema errors", len(schemaErrors)))
	}
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, compiled.structural, d.Object)...)
	// The CEL validators require an object that matches the schema.
	if len(errs) == 0 {
		errs, _ = compiled.cel.Validate(ctx, nil, compiled.structural, d.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	return d.JoinFieldErrors(errs)
}

func (d *Document) admitMetadata(namespaced bool, defaultNamespace string) field.ErrorList {
	path := field.NewPath("metadata")
	original, _, unknown, err := objectmeta.GetObjectMetaWithOptions(d.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	if original == nil {
		original = &metav1.ObjectMeta{}
	}
	d.Detach()
	meta := &metav1.ObjectMeta{Name: original.Name, Labels: original.Labels, Annotations: original.Annotations,
		OwnerReferences: d.GetOwnerReferences(), Finalizers: d.GetFinalizers()}
	if meta.Name == "" && original.GenerateName != "" {
		meta.Name = names.SimpleNameGenerator.GenerateName(original.GenerateName)
	}
	if namespaced {
		meta.Namespace = cmp.Or(original.Namespace, defaultNamespace)
	}
	errs := apivalidation.ValidateObjectMeta(meta, namespaced, apivalidation.NameIsDNSSubdomain, path)
	for _, path := range unknown {
		errs = append(errs, newUnknownFieldError(path))
	}
	if err := objectmeta.SetObjectMeta(d.Object, meta); err != nil {
		errs = append(errs, field.InternalError(path, err))
	}
	return errs
}

func newUnknownFieldError(path string) *field.Error {
	return &field.Error{Type: field.ErrorTypeForbidden, Field: path, Detail: "unknown field"}
}

// JoinFieldErrors returns an error with one line for each field error, or nil if there are none.
func (d *Document) JoinFieldErrors(fieldErrors field.ErrorList) error {
	lines := make([]string, len(fieldErrors))
	for i, err := range fieldErrors {
		lines[i] = formatFieldError(err)
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	var errs []error
	for _, line := range lines[:min(len(lines), maxErrors)] {
		errs = append(errs, d.Errorf("%s", line))
	}
	if len(lines) > maxErrors {
		errs = append(errs, d.Errorf("and %d more errors", len(lines)-maxErrors))
	}
	return errors.Join(errs...)
}

func formatFieldError(err *field.Error) string {
	_, omitted := err.BadValue.(field.OmitValueType)
	switch {
	case err.Field == "<nil>":
		return err.Detail
	case err.Type == field.ErrorTypeForbidden || err.Type == field.ErrorTypeInvalid && (omitted || err.BadValue == "object"):
		return err.Field + ": " + err.Detail
	}
	return err.Error()
}
