package kubernetes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/trainyard/trainyard/internal/backend/owned"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/kube"
)

// detectServiceClaim finds out whether someone else has written a selector of their own into the
// job's Service. The job then releases that Service, and uses one for each replica.
func (r *runner) detectServiceClaim(ctx context.Context) error {
	spec := r.job.Spec
	if !spec.Services.BareNames {
		return nil
	}
	service := &corev1.Service{Namespace: spec.Namespace, Name: spec.Name}
	cached, _ := r.Children.List()[owned.GetChildKey(service)].(*corev1.Service)
	selector := labels.Merge(spec.Labels, labels.Set{trainyard.LabelJobUID: string(spec.UID)})
	if cached == nil || maps.Equal(cached.Spec.Selector, selector) || r.children.wasMutatedByAdmission(cached) {
		return nil
	}
	if err := r.Client.Get(ctx, client.ObjectKeyFromObject(service), service); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !metav1.IsControlledBy(service, r.job.Object) || !slices.ContainsFunc(service.ManagedFields, isForeignSelectorManager) {
		return nil
	}
	r.claimedService = service
	if previous := r.builder; previous != nil && !r.servicePerReplica {
		r.setServicePerReplica(true)
		// Bare names resolve through either kind of Service, and qualified ones do not.
		r.addressesChanged = spec.Framework.BuildPeerList(previous) != spec.Framework.BuildPeerList(r.builder)
	}
	return nil
}

func isForeignSelectorManager(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager != kube.FieldManager && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:selector"`))
}

// canFallBackToServicePerReplica reports whether err means that the name of the job's Service is
// permanently taken, while no pod refers to it yet.
func (r *runner) canFallBackToServicePerReplica(err error) bool {
	createError, _ := errors.AsType[*owned.CreateError](err)
	inUse, _ := errors.AsType[*owned.NameInUseError](err)
	isServiceNameTaken := inUse != nil && !inUse.IsTerminating && createError.Kind == "Service" && createError.Name == r.job.Spec.Name
	return isServiceNameTaken && r.job.Spec.Services.BareNames && len(r.Replicas.Observe()) == 0
}

// releaseService removes our fields, and so our ownership, from a Service that someone else has claimed.
func releaseService(ctx context.Context, s *syncContext, live *corev1.Service) error {
	// kubectl apply merges its selector into the existing one, which leaves our keys in it.
	var applied corev1.Service
	if json.Unmarshal([]byte(live.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) == nil && applied.Spec.Selector != nil {
		selector, _ := json.Marshal(applied.Spec.Selector) // A map of strings always marshals.
		patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/resourceVersion","value":%q},{"op":"add","path":"/spec/selector","value":%s}]`,
			live.ResourceVersion, selector)
		if err := s.Client.Patch(ctx, live, client.RawPatch(types.JSONPatchType, patch), client.FieldOwner(kube.FieldManager)); err != nil {
			return fmt.Errorf("restoring the selector of Service %s: %w", live.Name, err)
		}
	}
	empty := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Service","metadata":{"name":%q,"resourceVersion":%q}}`, live.Name, live.ResourceVersion)
	if err := s.Client.Patch(ctx, owned.NewEmptyObject(live), kube.NewApplyPatch(empty), kube.NewApplyOptions()); err != nil {
		return fmt.Errorf("releasing Service %s: %w", live.Name, err)
	}
	s.recordWarning("ServiceReleased",
		fmt.Sprintf("Service %s now has someone else's selector, so the job no longer owns it and uses one Service for each pod", live.Name))
	s.Children.RecordRemoval(live)
	return nil
}
