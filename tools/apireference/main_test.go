package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// In these sources, ' stands for a backquote.
const (
	jobSource = `// +groupName=jobs.example
package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	shared "github.com/trainyard/trainyard/api/shared/v1"
)

// Job runs pods. It ends.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:validation:XValidation:rule="self.a == 1",message="cannot be changed",fieldPath=".mode"
type Job struct {
	metav1.TypeMeta 'json:",inline"'
	shared.State 'json:",inline"'
	// PodTemplates are the pods,
	// by role.
	PodTemplates map[string][]corev1.PodTemplateSpec 'json:"pods"'
	// mode selects a | b.
	// +kubebuilder:default="a"
	// +kubebuilder:validation:Enum="";a;b
	// +optional
	RunMode string 'json:"mode"'
	// +required
	State *shared.State 'json:"state,omitempty"'
	Cache string 'json:"-"'
}

// +kubebuilder:object:root=true
type JobList struct{}
`
	sharedSource = `// +groupName=shared.example
package v1

// State is shared.
type State struct {
	Count Count 'json:"count,omitempty"'
}

// Count is a number.
// +kubebuilder:validation:Minimum=0
type Count int32

type Unused struct{}
`
)

func newAPIFiles(jobText string) fstest.MapFS {
	newFile := func(text string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(strings.ReplaceAll(text, "'", "`"))}
	}
	return fstest.MapFS{"jobs/v1/job.go": newFile(jobText), "shared/v1/state.go": newFile(sharedSource)}
}

func TestWriteReference(t *testing.T) {
	outputDirectory := t.TempDir()
	if err := os.CopyFS(outputDirectory, fstest.MapFS{"api/removed.example.md": {}}); err != nil {
		t.Fatal(err)
	}
	if err := writeReference(newAPIFiles(jobSource), outputDirectory, "v1.37.3"); err != nil {
		t.Fatal(err)
	}
	expectedPages := map[string]string{
		"api-reference.md": indexText + "| [Job](api/jobs.example.md#job) | 'jobs.example/v1' | Runs pods. |\n",
		"api/jobs.example.md": `# jobs.example

Part of the [API reference](../api-reference.md).

## Kinds

### Job

Job runs pods. It ends.

API version: 'jobs.example/v1'. Scope: Cluster. Validation: 'mode': cannot be changed.

| Field | Type | Description |
| --- | --- | --- |
| (inline) | [State](shared.example.md#state) | The fields of this type appear directly in the object. |
| 'pods' | map of list of [PodTemplateSpec](https://kubernetes.io/docs/reference/generated/kubernetes-api/v1.37/#podtemplatespec-v1-core) | **Required.** The pods, by role. |
| 'mode' | string | Selects a \| b. Default: 'a'. Values: '""', 'a', 'b'. |
| 'state' | [State](shared.example.md#state) | **Required.** |
`,
		"api/shared.example.md": `# shared.example

Part of the [API reference](../api-reference.md).

## Types

### State

State is shared.

| Field | Type |
| --- | --- |
| 'count' | [Count](#count) |

### Count

Count is a number.

Type: integer. Minimum: '0'.
`,
	}
	for path, expected := range expectedPages {
		actual, err := os.ReadFile(filepath.Join(outputDirectory, path))
		if err != nil {
			t.Fatal(err)
		}
		if strings.ReplaceAll(string(actual), "`", "'") != strings.ReplaceAll(generatedNotice+expected, "`", "'") {
			t.Errorf("%s is:\n%s\nexpected:\n%s", path, actual, expected)
		}
	}
	if _, err := os.Stat(filepath.Join(outputDirectory, "api/removed.example.md")); err == nil {
		t.Error("the page of a removed group still exists")
	}
}

func TestWriteReferenceRejectsInvalidInput(t *testing.T) {
	for _, test := range []struct{ old, replacement, version, expectedError string }{
		{"", "", "latest", "-kubernetes-version: invalid value"},
		{"// +groupName=jobs.example\n", "", "v1.37", "has no +groupName marker"},
		{"RunMode string", "RunMode float64", "v1.37", "field mode: type float64"},
		{"RunMode string", "RunMode func()", "v1.37", "type Job: unsupported type expression"},
		{"RunMode string", "RunMode other.Mode", "v1.37", "no import is named other"},
	} {
		err := writeReference(newAPIFiles(strings.Replace(jobSource, test.old, test.replacement, 1)), t.TempDir(), test.version)
		if err == nil || !strings.Contains(err.Error(), test.expectedError) {
			t.Errorf("error is %v, expected one that contains %q", err, test.expectedError)
		}
	}
}

// The CRDs are controller-gen's reading of the same types, so they check this program's parser.
func TestFieldsMatchCRDs(t *testing.T) {
	types, err := loadTypes(os.DirFS("../../api"))
	if err != nil {
		t.Fatal(err)
	}
	kinds := listKinds(types)
	paths, _ := filepath.Glob("../../charts/trainyard-crds/definitions/*_*.yaml")
	if len(paths) == 0 || len(paths) != len(kinds) {
		t.Fatalf("found %d CRDs and %d kinds", len(paths), len(kinds))
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(text, &crd); err != nil {
			t.Fatal(err)
		}
		index := slices.IndexFunc(kinds, func(kind *apiType) bool { return kind.name == crd.Spec.Names.Kind })
		if index < 0 {
			t.Fatalf("kind %s is not in the reference", crd.Spec.Names.Kind)
		}
		schema := *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		delete(schema.Properties, "apiVersion")
		delete(schema.Properties, "kind")
		assertMatchesSchema(t, types, typeRef{typeID: kinds[index].typeID}, schema, crd.Spec.Names.Kind)
	}
}

func assertMatchesSchema(t *testing.T, types map[typeID]*apiType, reference typeRef, schema apiextensionsv1.JSONSchemaProps, fieldPath string) {
	t.Helper()
	for _, container := range reference.containers {
		if container == "list" {
			schema = *schema.Items.Schema
		} else {
			schema = *schema.AdditionalProperties.Schema
		}
	}
	declared := types[reference.typeID]
	if declared == nil {
		return
	}
	if declared.underlying != nil {
		assertMatchesSchema(t, types, *declared.underlying, schema, fieldPath)
		return
	}
	fields := flattenFields(types, declared)
	keys, expectedKeys := slices.Sorted(maps.Keys(fields)), slices.Sorted(maps.Keys(schema.Properties))
	if !slices.Equal(keys, expectedKeys) {
		t.Fatalf("%s has keys %v, expected %v", fieldPath, keys, expectedKeys)
	}
	for key, field := range fields {
		if expected := slices.Contains(schema.Required, key); field.isRequired != expected {
			t.Errorf("%s.%s: isRequired is %t, expected %t", fieldPath, key, field.isRequired, expected)
		}
		assertMatchesSchema(t, types, field.valueType, schema.Properties[key], fieldPath+"."+key)
	}
}

func flattenFields(types map[typeID]*apiType, declared *apiType) map[string]apiField {
	fields := map[string]apiField{}
	for _, field := range declared.fields {
		if field.jsonKey == "" {
			maps.Copy(fields, flattenFields(types, types[field.valueType.typeID]))
		} else {
			fields[field.jsonKey] = field
		}
	}
	return fields
}
