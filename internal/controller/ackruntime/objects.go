package ackruntime

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	"github.com/trainyard/trainyard/internal/kube"
)

// Decode unmarshals the spec and the status of object, where it has them.
func Decode[Spec, Status any](object *kube.Object, spec *Spec, status *Status) (err error) {
	if object.Spec != nil {
		err = kubejson.Unmarshal(object.Spec, spec)
	}
	if object.Status != nil {
		err = errors.Join(err, kubejson.Unmarshal(object.Status, status))
	}
	return err
}

// SetFinalizer adds or removes a finalizer, and returns the updated object. It fails with kube.ErrStale if object has changed.
func SetFinalizer(ctx context.Context, live client.Client, object *kube.Object, finalizer string, present bool) (*kube.Object, error) {
	metadata := kube.NewReference(object)
	metadata.Finalizers = slices.Clone(object.Finalizers)
	patch := client.MergeFromWithOptions(metadata.DeepCopy(), client.MergeFromWithOptimisticLock{})
	change := controllerutil.RemoveFinalizer
	if present {
		change = controllerutil.AddFinalizer
	}
	if !change(metadata, finalizer) {
		return object, nil
	}
	if err := live.Patch(ctx, metadata, patch, client.FieldOwner(kube.FieldManager)); err != nil {
		return nil, kube.ConvertToStale(err)
	}
	updated := *object
	updated.Finalizers, updated.ResourceVersion, updated.Generation = metadata.Finalizers, metadata.ResourceVersion, metadata.Generation
	return &updated, nil
}

// SetTransitionTimes sets each condition's LastTransitionTime: the stored one if its status is unchanged, or else now.
func SetTransitionTimes(conditions, stored []ack.Condition, now time.Time) {
	for i := range conditions {
		conditions[i].LastTransitionTime = &metav1.Time{Time: now}
		for _, old := range stored {
			if old.Type == conditions[i].Type && old.Status == conditions[i].Status && !old.LastTransitionTime.IsZero() {
				conditions[i].LastTransitionTime = old.LastTransitionTime
			}
		}
	}
}
