package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/framework"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// createOnlyResourceVersion, as an apply's resourceVersion, conflicts with every existing object and is
// ignored for a new one. Such an apply can create, but cannot take over.
const createOnlyResourceVersion = "1"

// child pairs the desired state of an object with the live one, which is nil if it does not exist.
type child struct{ desired, live client.Object }

// newChild annotates the desired object with a digest, which shows when we stop sending a field.
func newChild(desired, live client.Object) child {
	content, _ := json.Marshal(desired) // Kubernetes' own types always marshal.
	annotations := map[string]string{trainyard.AnnotationApplied: jobspec.ComputeDigest(string(content))}
	maps.Copy(annotations, desired.GetAnnotations())
	desired.SetAnnotations(annotations)
	return child{desired: desired, live: live}
}

// childWriter applies and deletes a job's objects other than pods.
type childWriter struct {
	*syncContext
	// mutatedVersions holds, by child key, the resourceVersion of each child that admission changed as
	// it was applied. Applying it again would change nothing.
	mutatedVersions *sync.Map
}

func (w childWriter) wasMutatedByAdmission(live client.Object) bool {
	version, _ := w.mutatedVersions.Load(owned.GetChildKey(live))
	return version == live.GetResourceVersion()
}

// isUpToDate reports whether an apply would change nothing.
func (w childWriter) isUpToDate(c child) bool {
	if c.live == nil || !equality.Semantic.DeepDerivative(c.desired.GetAnnotations(), c.live.GetAnnotations()) {
		return false
	}
	return containsDesiredFields(c.desired, c.live) || w.wasMutatedByAdmission(c.live)
}

// containsDesiredFields allows for defaults, and for what others have added.
func containsDesiredFields(desired, live client.Object) bool {
	if !equality.Semantic.DeepDerivative(desired.GetLabels(), live.GetLabels()) {
		return false
	}
	switch desired := desired.(type) {
	case *corev1.Service:
		expected, actual := desired.Spec, live.(*corev1.Service).Spec
		return maps.Equal(expected.Selector, actual.Selector) && expected.PublishNotReadyAddresses == actual.PublishNotReadyAddresses &&
			!slices.ContainsFunc(expected.Ports, func(port corev1.ServicePort) bool {
				return !slices.ContainsFunc(actual.Ports, func(p corev1.ServicePort) bool { return equality.Semantic.DeepDerivative(port, p) })
			})
	case *unstructured.Unstructured:
		return equality.Semantic.DeepDerivative(desired.Object["spec"], live.(*unstructured.Unstructured).Object["spec"])
	case *corev1.ConfigMap:
		return equality.Semantic.DeepDerivative(desired.Data, live.(*corev1.ConfigMap).Data)
	case *autoscalingv2.HorizontalPodAutoscaler:
		expected, actual := desired.Spec, live.(*autoscalingv2.HorizontalPodAutoscaler).Spec
		return len(expected.Metrics) == len(actual.Metrics) && equality.Semantic.DeepDerivative(expected, actual)
	}
	return true
}

// ensure applies a child, without taking over an object that is not the job's.
func (w childWriter) ensure(ctx context.Context, c child) error {
	// Reconciles do not wait for the watch on PodGroups, whose CRD may not exist, so the cache may lack one.
	if _, isPodGroup := c.desired.(*unstructured.Unstructured); isPodGroup && c.live == nil {
		if live, err := w.Client.GetOwned(ctx, c.desired); err == nil && containsDesiredFields(c.desired, live) {
			w.Children.Record(live)
			return nil
		}
	}
	applied, err := w.apply(ctx, c)
	if apierrors.IsConflict(err) {
		if c.live, err = w.Client.GetOwned(ctx, c.desired); err == nil {
			applied, err = w.apply(ctx, c)
		}
	}
	// Ports merge by number, so one of ours that someone renumbered clashes with it by name.
	if service, isService := c.desired.(*corev1.Service); isService && c.live != nil && apierrors.IsInvalid(err) {
		patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"uid": c.live.GetUID()}, "spec": map[string]any{"ports": service.Spec.Ports}})
		c.live = owned.NewEmptyObject(service)
		if err = w.Client.Patch(ctx, c.live, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(kube.FieldManager)); err == nil {
			applied, err = w.apply(ctx, c)
		}
	}
	if err != nil {
		return owned.NewCreateError(c.desired, err)
	}
	applied.SetManagedFields(nil)
	w.Children.Record(applied)
	if !containsDesiredFields(c.desired, applied) {
		w.mutatedVersions.Store(owned.GetChildKey(applied), applied.GetResourceVersion())
	}
	return nil
}

func (w childWriter) apply(ctx context.Context, c child) (client.Object, error) {
	if err := setSSHKeys(c); err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(c.desired.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	metadata := fields["metadata"].(map[string]any)
	metadata["resourceVersion"] = createOnlyResourceVersion
	if c.live != nil {
		metadata["resourceVersion"] = c.live.GetResourceVersion()
	}
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	applied := owned.NewEmptyObject(c.desired)
	return applied, w.Client.Patch(ctx, applied, kube.NewApplyPatch(body), kube.NewApplyOptions())
}

// setSSHKeys gives the job's Secret the key pair that it has, or else a new one.
func setSSHKeys(c child) error {
	secret, isSecret := c.desired.(*corev1.Secret)
	if !isSecret {
		return nil
	}
	if c.live != nil {
		secret.Data = c.live.(*corev1.Secret).Data
		return nil
	}
	private, public, err := framework.NewSSHKey()
	secret.Data = map[string][]byte{corev1.SSHAuthPrivateKey: private, framework.SSHPublicKey: public}
	return err
}

// ensureRetained creates an object that outlives the job, unless a job of this name left it behind.
func (w childWriter) ensureRetained(ctx context.Context, desired client.Object) error {
	live := owned.NewEmptyObject(desired)
	err := w.Client.Get(ctx, client.ObjectKeyFromObject(desired), live)
	if apierrors.IsNotFound(err) {
		_, err = w.apply(ctx, child{desired: desired})
	} else if err == nil && !isReusable(live, w.job.Spec.Labels) {
		err = owned.NewNameInUseError(w.job.Key, live)
	}
	if err != nil {
		return owned.NewCreateError(desired, err)
	}
	return nil
}

func isReusable(live client.Object, jobLabels map[string]string) bool {
	return equality.Semantic.DeepDerivative(jobLabels, live.GetLabels()) && live.GetDeletionTimestamp() == nil && metav1.GetControllerOfNoCopy(live) == nil
}

func (w childWriter) delete(ctx context.Context, object client.Object) error {
	target := owned.NewEmptyObject(object)
	target.SetUID(object.GetUID())
	if _, err := w.Client.DeleteByUID(ctx, target); err != nil {
		return fmt.Errorf("deleting %s: %w", owned.GetChildKey(object), err)
	}
	w.Children.RecordRemoval(object)
	return nil
}
