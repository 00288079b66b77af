package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend/kubernetes/resources"
	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/podstatus"
)

// ListOwnedTypes lists the built-in types that jobs own.
func ListOwnedTypes() []client.Object {
	return []client.Object{
		&corev1.Pod{}, &corev1.Service{}, &corev1.ConfigMap{}, &corev1.Secret{}, &corev1.PersistentVolumeClaim{},
		&autoscalingv2.HorizontalPodAutoscaler{},
	}
}

// ListPodGroupTypes lists the types that jobs own and that a cluster may have no CRD for.
func ListPodGroupTypes() []kube.Type {
	return []kube.Type{{GroupVersionKind: resources.VolcanoPodGroup}, {GroupVersionKind: resources.CoschedulingPodGroup}}
}

// TransformForCache drops what the controller never reads from an object that is about to be cached.
func TransformForCache(object any) (any, error) {
	if pod, isPod := object.(*corev1.Pod); isPod {
		return owned.NewCachedReplica(pod, podstatus.Observe(pod)), nil
	}
	if job, isCustom := object.(*kube.Object); isCustom && job.NeedsWholeMetadata() {
		return object, nil
	}
	if metadata, hasMetadata := object.(metav1.Object); hasMetadata {
		metadata.SetManagedFields(nil)
		delete(metadata.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	}
	return object, nil
}

// WatchCustomResources registers the watches on PodGroups.
func (b *Backend) WatchCustomResources(informers *kube.Informers, enqueue owned.EnqueueFunc) error {
	hasJobUID, err := labels.Parse(trainyard.LabelJobUID)
	if err != nil {
		return err
	}
	eventHandler := b.NewEventHandler(enqueue)
	for _, podGroup := range ListPodGroupTypes() {
		informers.SetLabelSelector(podGroup, hasJobUID)
		informers.Register(podGroup, func(change kube.Change) { owned.ForwardChange(change, convertToUnstructured, eventHandler) })
	}
	return nil
}

func convertToUnstructured(object *kube.Object) client.Object {
	converted := &unstructured.Unstructured{}
	content, _ := json.Marshal(object) // It was decoded from JSON, so it converts.
	_ = converted.UnmarshalJSON(content)
	return converted
}

// WatchBuiltInTypes returns once every existing object has been handled, so that no reconcile starts with an empty cache.
func (b *Backend) WatchBuiltInTypes(ctx context.Context, informers cache.Informers, enqueue owned.EnqueueFunc) error {
	var synced []toolscache.InformerSynced
	for _, ownedType := range ListOwnedTypes() {
		informer, err := informers.GetInformer(ctx, ownedType, cache.BlockUntilSynced(false))
		if err != nil {
			return fmt.Errorf("watching %T: %w", ownedType, err)
		}
		registration, err := informer.AddEventHandler(b.NewEventHandler(enqueue))
		if err != nil {
			return err
		}
		synced = append(synced, registration.HasSynced)
	}
	if !toolscache.WaitForCacheSync(ctx.Done(), synced...) {
		return ctx.Err()
	}
	return nil
}
