// Package kubeflowv1 holds the adapters of the kubeflow.org/v1 kinds.
package kubeflowv1

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	kubeflow "github.com/trainyard/trainyard/api/kubeflow/v1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/kube"
)

// NewAdapters returns one adapter for each kind of this API.
func NewAdapters() adapter.Registry {
	return adapter.Registry{
		kindAdapter[kubeflow.TFJobSpec]{tfJob, readTFJob},
		kindAdapter[kubeflow.PyTorchJobSpec]{pyTorchJob, readPyTorchJob},
		kindAdapter[kubeflow.XGBoostJobSpec]{xgboostJob, readXGBoostJob},
		kindAdapter[kubeflow.JAXJobSpec]{jaxJob, readJAXJob},
		kindAdapter[kubeflow.PaddleJobSpec]{paddleJob, readPaddleJob},
	}
}

// kindAdapter is the adapter of the kind whose spec has the type Source.
type kindAdapter[Source any] struct {
	kindConfig
	readSource func(*translator, *Source)
}

// kindConfig holds the names and defaults in which the kinds differ.
type kindConfig struct {
	kind          string
	replicasField string
	// replicaTypes lists the replica types, in the order in which their pods are created.
	replicaTypes []string
	// allowsOtherTypes lets a job have other replica types too.
	allowsOtherTypes bool
	container        string
	portName         string
	port             int32
	restartPolicy    kubeflow.RestartPolicy
	scalable         bool
}

// Type implements adapter.Adapter.
func (c kindConfig) Type() kube.Type { return kube.NewJobType(kubeflow.GroupVersion.WithKind(c.kind)) }

// ReferencedTypes implements adapter.Adapter.
func (kindConfig) ReferencedTypes() []kube.Type { return nil }

// Resolve implements adapter.Adapter. Most jobs need no request.
func (c kindConfig) Resolve(ctx context.Context, input adapter.Input, cluster adapter.Cluster) (references adapter.References, err error) {
	run := input.Status.Run
	mayBypassQueue := run.StartTime == nil && input.Object.Labels[labelQueueName] != "" && !input.Status.WasSuspended
	mayPredateGang := run.StartTime != nil && input.GangScheduler != ""
	if run.Phase.Final() || !mayBypassQueue && !mayPredateGang {
		return references, nil
	}
	var source struct {
		RunPolicy kubeflow.RunPolicy `json:"runPolicy"`
	}
	// Translate reports a spec that cannot be decoded.
	isDecoded := kubejson.Unmarshal(input.Object.Spec, &source) == nil
	if !isDecoded || ptr.Deref(source.RunPolicy.Suspend, false) || isManagedElsewhere(source.RunPolicy) {
		return references, nil
	}
	if mayBypassQueue {
		references.Blocker, err = c.checkQueue(ctx, input.Object, cluster)
	} else {
		references.HasPodOutsideGang, err = cluster.HasPodOutsideGang(ctx, c.buildJobLabels(input.Object.Name), input.GangScheduler, run.MinPodGeneration)
	}
	return references, err
}

func (c kindConfig) buildJobLabels(jobName string) map[string]string {
	return map[string]string{kubeflow.LabelJobName: jobName, kubeflow.LabelOperatorName: strings.ToLower(c.kind) + "-controller"}
}

// BuildSuspendPatch implements adapter.Adapter.
func (kindConfig) BuildSuspendPatch(suspend bool) string {
	return fmt.Sprintf(`{"runPolicy":{"suspend":%t}}`, suspend)
}

// Resize implements adapter.Adapter.
func (c kindConfig) Resize(manifest *unstructured.Unstructured, role string, replicas int64) error {
	specs, _, _ := unstructured.NestedMap(manifest.Object, "spec", c.replicasField)
	for key := range specs {
		if strings.EqualFold(key, role) {
			return unstructured.SetNestedField(manifest.Object, replicas, "spec", c.replicasField, key, "replicas")
		}
	}
	return fmt.Errorf("the job has no %s replicas; it has %s", role, strings.Join(slices.Sorted(maps.Keys(specs)), ", "))
}
