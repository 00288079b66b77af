package golden

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	kubeflowv1 "github.com/trainyard/trainyard/api/kubeflow/v1"
	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	"github.com/trainyard/trainyard/charts"
)

// A line that disappears from these files is a key that stored objects lose on upgrade.
func TestStoredStatusKeys(t *testing.T) {
	for resource, status := range map[string]any{
		"pytorchjobs.kubeflow.org":                &kubeflowv1.JobStatus{},
		"trainjobs.trainer.kubeflow.org":          &trainerv1.TrainJobStatus{},
		"trainingjobs.sagemaker.services.k8s.aws": &sagemakerv1.TrainingJobStatus{},
		"adoptedresources.services.k8s.aws":       &ack.AdoptedResourceStatus{},
	} {
		t.Run(resource, func(t *testing.T) {
			setEveryField(t, reflect.ValueOf(status), "status")
			fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(status)
			if err != nil {
				t.Fatal(err)
			}
			options := structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
			if pruned := pruning.PruneWithOptions(map[string]any{"status": fields}, loadSchema(t, resource), true, options); len(pruned) > 0 {
				t.Errorf("the CRD prunes %v", pruned)
			}
			text, err := yaml.Marshal(fields)
			if err != nil {
				t.Fatal(err)
			}
			assertMatchesFile(t, filepath.Join("testdata", "status", resource+".yaml"), text)
		})
	}
}

// setEveryField gives value, and everything that it contains, a non-zero value. A string gets its JSON key.
func setEveryField(t *testing.T, value reflect.Value, key string) {
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[metav1.Time]():
		value.Set(reflect.ValueOf(metav1.Date(2030, time.January, 2, 3, 4, 5, 0, time.UTC)))
	case kind == reflect.Pointer:
		if value.IsNil() {
			value.Set(reflect.New(value.Type().Elem()))
		}
		setEveryField(t, value.Elem(), key)
	case kind == reflect.Struct:
		for field, fieldValue := range value.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			setEveryField(t, fieldValue, name)
		}
	case kind == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		setEveryField(t, value.Index(0), key)
	case kind == reflect.Map:
		element := reflect.New(value.Type().Elem()).Elem()
		setEveryField(t, element, key)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(reflect.ValueOf("key").Convert(value.Type().Key()), element)
	case kind == reflect.String:
		value.SetString(key)
	case kind == reflect.Bool:
		value.SetBool(true)
	case value.CanInt():
		value.SetInt(1)
	case value.CanFloat():
		value.SetFloat(1.5)
	default:
		t.Fatalf("cannot set %s of type %s", key, value.Type())
	}
}

func loadSchema(t *testing.T, resource string) *structuralschema.Structural {
	crd, err := charts.CRD(schema.ParseGroupResource(resource))
	if err != nil {
		t.Fatal(err)
	}
	var properties apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &properties, nil); err != nil {
		t.Fatal(err)
	}
	structural, err := structuralschema.NewStructural(&properties)
	if err != nil {
		t.Fatal(err)
	}
	return structural
}
