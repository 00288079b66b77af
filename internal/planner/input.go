// Package planner validates and translates the jobs in a user's files as the controller would,
// before anything is created. The commands plan, run and submit share it.
package planner

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/adapter/registry"
	"github.com/trainyard/trainyard/internal/adapter/trainjob"
	"github.com/trainyard/trainyard/internal/jobclient"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/manifest"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

// Input is what the user's files hold.
type Input struct {
	Files []string
	// Namespace applies to the documents that name none.
	Namespace string
	All       []*manifest.Document
	// Jobs holds the documents that have an adapter.
	Jobs []JobDocument
	// Known holds our other kinds, such as runtimes and TrainingJobs. They have passed schema validation.
	Known  []*manifest.Document
	Others []*manifest.Document
}

// JobDocument is a job and the adapter of its kind.
type JobDocument struct {
	*manifest.Document
	Adapter adapter.Adapter
}

// ListServedTypes returns the types that the controller reconciles.
func ListServedTypes() []kube.Type {
	return append(registry.New().ListTypes(), sagemakerjob.ListTypes()...)
}

// FormatKinds joins the names of kinds for a message.
func FormatKinds(kinds []kube.Type) string {
	names := make([]string, len(kinds))
	for index, kind := range kinds {
		names[index] = kind.Kind
	}
	return strings.Join(names, ", ")
}

// NewInput classifies the documents that were read from files.
func NewInput(ctx context.Context, files []string, documents []*manifest.Document, namespace string) (*Input, error) {
	input, adapters := &Input{Files: files, Namespace: namespace, All: documents}, registry.New()
	knownTypes := append(ListServedTypes(), adapters.ListReferencedTypes()...)
	var errs []error
	for _, document := range documents {
		kind, err := findType(document, knownTypes, adapters.ListTypes())
		jobAdapter := adapters.Find(kind.GroupKind())
		switch {
		case err != nil:
			errs = append(errs, err)
		case jobAdapter != nil:
			input.Jobs = append(input.Jobs, JobDocument{Document: document, Adapter: jobAdapter})
		// We have no CRD for JobSet, which we only read.
		case kind != kube.Type{} && kind != trainjob.JobSet:
			errs = append(errs, document.Admit(ctx, kind.Resource(), namespace))
			input.Known = append(input.Known, document)
		default:
			input.Others = append(input.Others, document)
		}
	}
	return input, errors.Join(errs...)
}

// findType returns the zero type for an object of another project. It rejects, and does not skip,
// what looks like a job and is none that we serve.
func findType(document *manifest.Document, knownTypes, jobTypes []kube.Type) (kube.Type, error) {
	declared := document.GroupVersionKind()
	for _, kind := range knownTypes {
		if kind.GroupVersionKind == declared {
			return kind, nil
		}
		if strings.EqualFold(kind.Kind, declared.Kind) {
			return kube.Type{}, document.Errorf("apiVersion and kind must be %s and %s", kind.GroupVersion(), kind.Kind)
		}
	}
	isInJobGroup := slices.ContainsFunc(jobTypes, func(kind kube.Type) bool { return kind.Group == declared.Group })
	if isInJobGroup && strings.Contains(strings.ToLower(declared.Kind), "job") {
		return kube.Type{}, document.Errorf("kind: %s is not supported; the kinds are %s", declared.Kind, FormatKinds(jobTypes))
	}
	return kube.Type{}, nil
}

// NewNoJobError returns the error for an input that holds no job.
func (i *Input) NewNoJobError() error {
	return fmt.Errorf("%s: no job found; the kinds are %s", strings.Join(i.Files, ", "), FormatKinds(registry.New().ListTypes()))
}

// checkUniqueNames needs the documents admitted, which gives them their namespaces and generated names.
func (i *Input) checkUniqueNames() error {
	var errs []error
	names := sets.New[string]()
	for _, document := range i.All {
		name := path.Join(document.GetKind(), document.GetNamespace(), document.GetName())
		if jobclient.IsJob(&document.Unstructured) && document.GetName() != "" && names.Has(name) {
			errs = append(errs, document.Errorf("metadata.name: an earlier job has the same name"))
		}
		names.Insert(name)
	}
	return errors.Join(errs...)
}
