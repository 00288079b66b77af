package trainjob

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	templatev1 "github.com/trainyard/trainyard/api/template/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/podspec"
)

// ReasonTemplateNotFound is why a job waits that was created before its TrainingJobTemplate.
const ReasonTemplateNotFound = "TemplateNotFound"

// backendAnnotation names the TrainingJobTemplate that selects, and configures, a job's backend.
const backendAnnotation = trainyard.AnnotationSageMakerTemplate

var (
	backendTemplate = kube.Type{GroupVersionKind: templatev1.GroupVersion.WithKind("TrainingJobTemplate")}
	backendPath     = adapter.AnnotationsPath.Key(backendAnnotation)
)

// FindBackend returns the name of the backend that runs a job with this snapshot.
func FindBackend(snapshot string) string {
	var decoded runtimeSnapshot
	// Lists call this for thousands of jobs, and most are ruled out without decoding.
	if strings.Contains(snapshot, `"templateName":`) && json.Unmarshal([]byte(snapshot), &decoded) == nil && decoded.TemplateName != "" {
		return trainyard.BackendSageMaker
	}
	return trainyard.BackendKubernetes
}

// resolveBackendTemplate adds to snapshot the template that the job or its runtime names, if either names one.
func resolveBackendTemplate(ctx context.Context, input adapter.Input, cluster adapter.Cluster, snapshot *runtimeSnapshot) (*jobspec.Blocker, error) {
	name, isNamed := labels.Merge(snapshot.Annotations, input.Object.Annotations)[backendAnnotation]
	if !isNamed || input.Local {
		return nil, nil
	}
	notFound := &jobspec.Blocker{Reason: ReasonTemplateNotFound, Message: fmt.Sprintf("%s: there is no %s %q", backendPath, backendTemplate.Kind, name)}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return notFound, nil
	}
	template, err := cluster.Get(ctx, backendTemplate, name)
	if err != nil {
		return nil, err
	}
	if template == nil {
		return notFound, nil
	}
	snapshot.Template, snapshot.TemplateName = template.Spec, name
	return nil, nil
}

// usesPods is false for a job whose backend gives it whole machines.
func (t *translation) usesPods() bool { return t.snapshot.Template == nil }

// checkTemplateName is the reader of backendAnnotation.
func (t *translation) checkTemplateName(name string) error {
	switch stored := t.snapshot.TemplateName; {
	case t.spec.Snapshot == "" || name == stored:
	case t.input.Local && stored == "":
		t.spec.AddWarning(backendPath, "has no effect in trainyard run")
	case stored == "":
		t.spec.AddWarning(backendPath, "%q has no effect: the job already runs on the cluster", name)
	default:
		t.spec.AddWarning(backendPath, "%q has no effect: the job already uses template %q", name, stored)
	}
	return nil
}

// listPodOnlyFields names the runtime's fields, outside its pod template, that only pods can apply.
func (t *translation) listPodOnlyFields() []string {
	fields := podspec.ListFieldsOtherThan(&t.runtime, "mlPolicy", "template")
	for _, job := range t.replicatedJobs {
		if len(job.roles) > 0 {
			fields = append(fields, podspec.ListFieldsOtherThan(&job.Template.Spec, "template", "parallelism", "completions", "activeDeadlineSeconds")...)
		}
	}
	return append(fields, podspec.ListFieldsOtherThan(&t.runtime.Template.Spec, "replicatedJobs", "successPolicy", "ttlSecondsAfterFinished")...)
}
