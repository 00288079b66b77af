package operator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/trainyard/trainyard/internal/backend/kubernetes"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trainyard/trainyard/internal/kube"
)

const (
	preflightInterval       = 2 * time.Second
	preflightRequestTimeout = 30 * time.Second
)

// readiness answers /readyz. Only the leader runs informers, so every replica first passes a
// preflight check that it can list and watch what it would as leader. Otherwise a rolling upgrade
// would replace a working leader with a standby that cannot take over.
type readiness struct {
	client     metadata.Interface
	scheme     *runtime.Scheme
	namespaces []string
	kinds      *kube.Informers
	// managerInformers are those of CRDs and of the built-in types that jobs own.
	managerInformers *kube.InformerHealth
	// preflightResult is nil until the first preflight check has ended.
	preflightResult atomic.Pointer[error]
}

// check implements healthz.Checker. It sends no request, so it answers within any probe timeout.
func (r *readiness) check(*http.Request) error {
	result := r.preflightResult.Load()
	if result == nil {
		return errors.New("the preflight check has not ended")
	}
	return errors.Join(*result, r.managerInformers.Check(), r.kinds.CheckJobInformers())
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (r *readiness) NeedLeaderElection() bool { return false }

// Start repeats the preflight check until it passes or ctx ends.
func (r *readiness) Start(ctx context.Context) error {
	_ = wait.PollUntilContextCancel(ctx, preflightInterval, true, func(ctx context.Context) (bool, error) { // It fails only when ctx ends.
		err := r.runPreflight(ctx)
		if previous := r.preflightResult.Swap(&err); err != nil && ctx.Err() == nil && (previous == nil || (*previous).Error() != err.Error()) {
			log.FromContext(ctx).Error(err, "Not ready")
		}
		return err == nil, nil
	})
	return nil
}

func (r *readiness) runPreflight(ctx context.Context) error {
	if err := r.checkAccess(ctx, apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), metav1.NamespaceAll); err != nil {
		return err
	}
	lookupCtx, cancel := context.WithTimeout(ctx, preflightRequestTimeout)
	defer cancel()
	kinds, err := r.kinds.ListInstalledJobKinds(lookupCtx)
	if err != nil {
		return err
	}
	for _, owned := range kubernetes.ListOwnedTypes() {
		kind, err := apiutil.GVKForObject(owned, r.scheme)
		if err != nil {
			return err
		}
		kinds = append(kinds, kind)
	}
	namespaces := r.namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		for _, kind := range kinds {
			if err := r.checkAccess(ctx, kind, namespace); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkAccess lists the metadata of at most one object, and opens and closes a watch.
func (r *readiness) checkAccess(ctx context.Context, kind schema.GroupVersionKind, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, preflightRequestTimeout)
	defer cancel()
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	objects := r.client.Resource(resource).Namespace(namespace)
	list, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
	}
	events, err := objects.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	if err != nil {
		return fmt.Errorf("watching %s: %w", resource.GroupResource(), err)
	}
	events.Stop()
	return nil
}
