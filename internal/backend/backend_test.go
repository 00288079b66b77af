package backend_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/backend/kubernetes"
	"github.com/trainyard/trainyard/internal/backend/local"
	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/backend/sagemaker"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/manifest"
	"github.com/trainyard/trainyard/internal/planner"
	"github.com/trainyard/trainyard/test/assert"
)

// stubBackend renames a spec, and warns with the name of the spec that it validates.
type stubBackend struct{ backend.Backend }

func (stubBackend) Adapt(spec jobspec.Spec) jobspec.Spec {
	spec.Name = "adapted"
	return spec
}

func (stubBackend) Validate(spec *jobspec.Spec, _ trainyard.Run) jobspec.Diagnostics {
	return jobspec.Diagnostics{Warnings: []string{"validated " + spec.Name}}
}

func TestAdaptAndValidate(t *testing.T) {
	for name, test := range map[string]struct {
		errs     field.ErrorList
		phase    trainyard.Phase
		expected []string
	}{
		"valid spec":   {expected: []string{"from adapter", "validated source"}},
		"invalid spec": {errs: field.ErrorList{field.Required(field.NewPath("spec"), "")}, expected: []string{"from adapter"}},
		"finished job": {phase: trainyard.Failed, expected: []string{"from adapter"}},
	} {
		t.Run(name, func(t *testing.T) {
			spec := &jobspec.Spec{Name: "source", ValidationErrors: test.errs, Warnings: []string{"from adapter"}}
			prepared := backend.AdaptAndValidate(stubBackend{}, spec, trainyard.Run{Phase: test.phase})
			assert.Equal(t, prepared.Name, "adapted")
			assert.Equal(t, prepared.Warnings, test.expected)
			assert.Equal(t, prepared.ValidationErrors, test.errs)
			assert.Equal(t, spec.Warnings, []string{"from adapter"})
		})
	}
}

// translateExamples returns the specs of the examples and of the golden inputs, which no real backend has seen.
func translateExamples(t *testing.T) (specs []*jobspec.Spec) {
	t.Helper()
	for _, pattern := range []string{"../../examples/*/*.yaml", "../../test/golden/testdata/input/*.yaml"} {
		files, err := filepath.Glob(pattern)
		assert.NoError(t, err)
		for _, file := range files {
			documents, err := manifest.ReadFiles([]string{file, "../../examples/sagemaker/template.yaml"}, nil)
			assert.NoError(t, err)
			input, err := planner.NewInput(t.Context(), []string{file}, documents, "ns")
			assert.NoError(t, err)
			jobPlanner := planner.Planner{
				Input: input, Options: adapter.Options{GangScheduler: jobspec.Volcano}, Warn: func(error) {},
				SelectBackend: func(string) backend.Backend { return stubBackend{} },
			}
			jobs, err := jobPlanner.PlanAll(t.Context())
			assert.NoError(t, err)
			for _, job := range jobs {
				specs = append(specs, job.SourceSpec)
			}
		}
	}
	if len(specs) == 0 {
		t.Fatal("no example was found")
	}
	return specs
}

// valueDump holds every value that is reachable from a root, exported or not, by its path.
type valueDump struct {
	values        map[string]string
	functionPaths []string
	// ancestors holds the pointers on the current path, and so ends cycles.
	ancestors sets.Set[uintptr]
}

func dumpValue(root any) *valueDump {
	dump := &valueDump{values: map[string]string{}, ancestors: sets.New[uintptr]()}
	dump.add("", reflect.ValueOf(root))
	return dump
}

func (d *valueDump) add(path string, value reflect.Value) {
	switch value.Kind() {
	case reflect.Func:
		d.functionPaths = append(d.functionPaths, path)
	case reflect.Interface:
		d.add(path, value.Elem())
	case reflect.Pointer:
		if address := value.Pointer(); !d.ancestors.Has(address) {
			d.ancestors.Insert(address)
			d.add(path, value.Elem())
			d.ancestors.Delete(address)
		}
	case reflect.Struct:
		for index := range value.NumField() {
			d.add(path+"."+value.Type().Field(index).Name, value.Field(index))
		}
	case reflect.Slice:
		// The spare capacity shows an append to a slice that is shared with a copy.
		d.values[path] = fmt.Sprint("length ", value.Len())
		elements := value.Slice(0, value.Cap())
		for index := range elements.Len() {
			d.add(fmt.Sprintf("%s[%d]", path, index), elements.Index(index))
		}
	case reflect.Map:
		for entry := value.MapRange(); entry.Next(); {
			d.add(fmt.Sprintf("%s[%v]", path, entry.Key()), entry.Value())
		}
	default:
		d.values[path] = fmt.Sprint(value)
	}
}

func TestBackendsDoNotModifySpec(t *testing.T) {
	for name, implementation := range map[string]backend.Backend{
		"kubernetes": kubernetes.New(kubernetes.Config{ClusterDomain: "cluster.local"}),
		"sagemaker":  sagemaker.New(owned.Config{}),
		"local":      &local.Backend{Command: []string{"true"}, IgnoreMounts: true},
	} {
		t.Run(name, func(t *testing.T) {
			objectCount := 0
			for _, spec := range translateExamples(t) {
				before := dumpValue(spec).values
				diagnostics := implementation.Validate(spec, trainyard.Run{})
				assert.Equal(t, dumpValue(spec).values, before)
				implementation.Adapt(*spec)
				assert.Equal(t, dumpValue(spec).values, before)
				if !diagnostics.HasErrors() {
					objectCount += len(slices.Collect(implementation.Render(spec)))
					assert.Equal(t, dumpValue(spec).values, before)
				}
			}
			if objectCount == 0 {
				t.Fatal("the backend supports no example, so Render was not tested")
			}
		})
	}
}

func TestTranslatedSpecHoldsNoFunctions(t *testing.T) {
	control := struct{ nested []any }{[]any{&struct{ hook func() }{}}}
	assert.Equal(t, dumpValue(control).functionPaths, []string{".nested[0].hook"})
	for _, spec := range translateExamples(t) {
		assert.Equal(t, dumpValue(spec).functionPaths, nil)
	}
}
