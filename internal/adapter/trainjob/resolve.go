package trainjob

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// ReasonRuntimeNotFound is why a job waits that was created before its runtime.
const ReasonRuntimeNotFound = "RuntimeNotFound"

// runtimeSnapshot is a job's copy of its runtime. It is stored in the status, so its JSON keys must not change.
type runtimeSnapshot struct {
	Runtime   json.RawMessage `json:"runtime"`
	Framework string          `json:"framework,omitempty"`
	// Annotations are the runtime's trainyard.dev ones, which are defaults for the job's.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Template is the spec of the TrainingJobTemplate that the job names, if it names one.
	Template     json.RawMessage `json:"template,omitempty"`
	TemplateName string          `json:"templateName,omitempty"`
	// CountsByResourceName selects countAccelerators. Snapshots from earlier releases lack it.
	CountsByResourceName bool `json:"countsByResourceName,omitempty"`
}

// Resolve implements adapter.Adapter. It sends no request once the job has a snapshot.
func (Adapter) Resolve(ctx context.Context, input adapter.Input, cluster adapter.Cluster) (adapter.References, error) {
	references := adapter.References{Snapshot: cmp.Or(input.Status.Run.RuntimeSnapshot, input.GetLatestRun().RuntimeSnapshot)}
	if references.Snapshot != "" || input.Status.Run.Phase.Final() {
		return references, nil
	}
	var source trainerv1.TrainJobSpec
	// Translate reports a spec that cannot be decoded.
	isDecoded := kubejson.Unmarshal(input.Object.Spec, &source) == nil
	if !isDecoded || isManagedElsewhere(source) {
		return references, nil
	}
	if mirrored, err := resolveJobSet(ctx, input, cluster); err != nil || mirrored.Mirror != nil {
		return mirrored, err
	}
	return resolveRuntime(ctx, input, source.RuntimeRef, cluster)
}

func isManagedElsewhere(source trainerv1.TrainJobSpec) bool {
	return cmp.Or(source.ManagedBy, trainerv1.ManagedByController) != trainerv1.ManagedByController
}

// findRuntimeType returns the type that ref names, if it is a kind of runtime.
func findRuntimeType(ref trainerv1.RuntimeRef) (kind kube.Type, isSupported bool) {
	for _, kind := range []kube.Type{clusterRuntime, namespacedRuntime} {
		if cmp.Or(ref.Kind, clusterRuntime.Kind) == kind.Kind && cmp.Or(ref.APIGroup, kind.Group) == kind.Group {
			return kind, true
		}
	}
	return kube.Type{}, false
}

// resolveRuntime takes the job's snapshot.
func resolveRuntime(ctx context.Context, input adapter.Input, ref trainerv1.RuntimeRef, cluster adapter.Cluster) (references adapter.References, _ error) {
	refPath := specPath.Child("runtimeRef")
	kind, isSupported := findRuntimeType(ref)
	if !isSupported {
		references.Diagnostics.AddError(refPath, "the kinds of runtime are %s and %s, of %s", clusterRuntime.Kind, namespacedRuntime.Kind, clusterRuntime.Group)
		return references, nil
	}
	if errs := validation.IsDNS1123Subdomain(ref.Name); len(errs) > 0 {
		references.Diagnostics.AddError(refPath.Child("name"), "%s", errs[0])
		return references, nil
	}
	runtime, err := cluster.Get(ctx, kind, ref.Name)
	if err != nil {
		return references, err
	}
	if runtime == nil {
		message := fmt.Sprintf("%s: there is no %s %q", refPath, kind.Kind, ref.Name)
		if kind == clusterRuntime && isDefaultRuntime(ref.Name) {
			message += "; install it with: trainyard runtimes | kubectl apply -f -"
		}
		return adapter.References{Blocker: &jobspec.Blocker{Reason: ReasonRuntimeNotFound, Message: message}}, nil
	}
	snapshot := runtimeSnapshot{
		Runtime: runtime.Spec, Framework: runtime.Labels[trainerv1.LabelFramework], Annotations: maps.Clone(runtime.Annotations),
		CountsByResourceName: true,
	}
	maps.DeleteFunc(snapshot.Annotations, func(name, _ string) bool { return !strings.HasPrefix(name, trainyard.Prefix) })
	if blocker, err := resolveBackendTemplate(ctx, input, cluster, &snapshot); blocker != nil || err != nil {
		return adapter.References{Blocker: blocker}, err
	}
	text, err := json.Marshal(snapshot)
	return adapter.References{Snapshot: string(text)}, err
}
