package trainjob

import (
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// translation holds the state of one call of Translate.
type translation struct {
	input          adapter.Input
	source         trainerv1.TrainJobSpec
	snapshot       runtimeSnapshot
	runtime        trainerv1.RuntimeSpec
	replicatedJobs []*replicatedJob
	// volcanoQueue is the value of the last queue annotation in the runtime or the patches.
	volcanoQueue string
	spec         *jobspec.Spec
}

// The stages of a translation.
type (
	// runtimeMerger applies the TrainJob's fields to the runtime's replicated jobs.
	runtimeMerger struct{ *translation }
	// jobSetTranslator does what the JobSet and Job controllers would with the result.
	jobSetTranslator struct{ *translation }
	// mlPolicyTranslator configures the framework that the runtime's mlPolicy selects.
	mlPolicyTranslator struct{ *translation }
)

// Translate implements adapter.Adapter.
func (a Adapter) Translate(input adapter.Input, references adapter.References) (*jobspec.Spec, adapter.StatusBuilder) {
	object := input.Object
	spec := &jobspec.Spec{
		Kind: a.Type().GroupVersionKind, Name: object.Name, Namespace: object.Namespace, UID: object.UID,
		Labels:              map[string]string{jobSetPrefix + "jobset-name": object.Name},
		Snapshot:            references.Snapshot,
		Backend:             FindBackend(references.Snapshot),
		Framework:           framework.Injector{},
		SuspendKeepsResults: true,
		Blocker:             references.Blocker,
		Diagnostics:         references.Diagnostics,
		Source: jobspec.Source{
			Roles: jobSetPath.Child("replicatedJobs"), Replicas: trainerPath.Child("numNodes"),
			Command: trainerPath.Child("command"), Env: trainerPath.Child("env"), Backend: backendPath,
		},
	}
	t := &translation{input: input, spec: spec}
	if err := kubejson.Unmarshal(object.Spec, &t.source); err != nil {
		spec.AddError(specPath, "%v", err)
		return spec, statusBuilder{}
	}
	spec.ManagedElsewhere = isManagedElsewhere(t.source)
	spec.Suspended = ptr.Deref(t.source.Suspend, false)
	spec.Deadline = jobspec.ConvertSeconds(t.source.ActiveDeadlineSeconds)
	spec.TTL = jobspec.ConvertSeconds(t.source.TTLSecondsAfterFinished)
	if spec.ManagedElsewhere {
		return spec, statusBuilder{}
	}
	if references.Mirror != nil {
		return spec, translateMirror(spec, references)
	}
	if spec.Snapshot != "" {
		t.readRuntime()
	}
	if !spec.HasErrors() {
		t.readAnnotations()
		jobSetTranslator{t}.setPodConventions()
	}
	return spec, newStatusBuilder(t)
}

// readRuntime merges in the order that Kubeflow Trainer does, so that later steps take precedence.
func (t *translation) readRuntime() {
	err := kubejson.Unmarshal([]byte(t.spec.Snapshot), &t.snapshot)
	if err == nil {
		err = kubejson.Unmarshal(t.snapshot.Runtime, &t.runtime)
	}
	if err != nil {
		t.spec.AddError(runtimePath, "%v", err)
		return
	}
	merger, jobSet, mlPolicy := runtimeMerger{t}, jobSetTranslator{t}, mlPolicyTranslator{t}
	for _, step := range []func(){
		merger.readReplicatedJobs, merger.checkPatchSizes, merger.checkPolicySizes,
		merger.applyPatches, merger.applyInitializers, merger.applyTrainer, merger.checkClaims,
		jobSet.buildRoles, jobSet.readJobSetPolicies, jobSet.readNetwork, jobSet.readVolumeClaims,
		mlPolicy.readPolicy,
	} {
		// Each step assumes that those before it found no error.
		step()
		if t.spec.HasErrors() {
			return
		}
	}
	if !t.usesPods() {
		t.spec.BackendConfig, t.spec.Source.PodOnlyFields = t.snapshot.Template, t.listPodOnlyFields()
	}
}

// readAnnotations merges the job's annotations over the runtime's. Errors in the runtime's get the field prefix "runtime.".
func (t *translation) readAnnotations() {
	jobAnnotations := t.input.Object.Annotations
	adapter.ReadAnnotations(t.spec, labels.Merge(t.snapshot.Annotations, jobAnnotations), jobspec.AnnotationReaders{
		backendAnnotation: t.checkTemplateName,
	})
	getPath := func(name string) *field.Path {
		if _, isOnJob := jobAnnotations[name]; isOnJob {
			return adapter.AnnotationsPath.Key(name)
		}
		return field.NewPath("runtime", "metadata", "annotations").Key(name)
	}
	t.spec.Source.SilenceTimeout = getPath(trainyard.AnnotationSilenceTimeout)
	for _, err := range t.spec.AnnotationErrors {
		if name, isAnnotation := strings.CutPrefix(strings.TrimSuffix(err.Field, "]"), "metadata.annotations["); isAnnotation {
			err.Field = getPath(name).String()
		}
	}
}

// addErrorUnlessStored is for an immutable field that earlier releases accepted. A job that has
// stored its snapshot may be running with it, and gets only a warning.
func (t *translation) addErrorUnlessStored(path *field.Path, message string) {
	if t.input.Status.Run.RuntimeSnapshot == "" {
		t.spec.AddError(path, "%s", message)
	} else {
		t.spec.AddWarning(path, "%s", message)
	}
}
