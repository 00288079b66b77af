package job

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/backend/kubernetes/resources"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/podstatus"
)

// gangCacheSize bounds the memory of the gang membership cache. A miss costs one list request.
const gangCacheSize = 16 << 10

// referenceReader holds what the reconciles of all jobs share when they resolve references.
type referenceReader struct {
	// requests lets the jobs of a burst share one request for their runtime.
	requests singleflight.Group
	// gangResults caches the result of HasPodOutsideGang by attemptKey.
	gangResults     *lru.Cache
	gangResultsOnce sync.Once
}

// clusterReader implements adapter.Cluster for one reconcile. It reads from the API server and not from
// a cache: a runtime that is edited just before a job is submitted must reach that job.
type clusterReader struct {
	shared    *referenceReader
	client    client.Client
	job       *kube.Object
	now       func() time.Time
	startedAt time.Time
}

// Get implements adapter.Cluster. It returns the object as it was at some moment after the reconcile started.
func (c *clusterReader) Get(ctx context.Context, kind kube.Type, name string) (*kube.Object, error) {
	key := client.ObjectKey{Name: name}
	if !kind.ClusterScoped {
		key.Namespace = c.job.Namespace
	}
	type response struct {
		sentAt time.Time
		object *kube.Object
	}
	// A request that is in flight may have been sent too early. The one after it cannot have been.
	for isSecondTry := false; ; isSecondTry = true {
		result, err, _ := c.shared.requests.Do(kind.Kind+"/"+key.String(), func() (any, error) {
			sentAt := c.now()
			object, err := c.readObject(ctx, kind, key)
			return response{sentAt: sentAt, object: object}, err
		})
		if shared := result.(response); isSecondTry || !shared.sentAt.Before(c.startedAt) {
			return shared.object, err
		}
	}
}

func (c *clusterReader) readObject(ctx context.Context, kind kube.Type, key client.ObjectKey) (*kube.Object, error) {
	found := &unstructured.Unstructured{}
	found.SetGroupVersionKind(kind.GroupVersionKind)
	if err := c.client.Get(ctx, key, found); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s %q: %w", kind.Kind, key.Name, err)
	}
	content, err := found.MarshalJSON()
	if err != nil {
		return nil, err
	}
	object := &kube.Object{}
	return object, json.Unmarshal(content, object)
}

// HasCRD implements adapter.Cluster. It reads only the CRD's metadata, since its schema can take a megabyte.
func (c *clusterReader) HasCRD(ctx context.Context, name string) (bool, error) {
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	err := c.client.Get(ctx, client.ObjectKey{Name: name}, crd)
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading CustomResourceDefinition %q: %w", name, err)
	}
	return err == nil, nil
}

// attemptKey identifies one start of all of a job's replicas.
type attemptKey struct {
	jobUID        types.UID
	minGeneration int32
}

// HasPodOutsideGang implements adapter.Cluster. The result is cached once the attempt has pods,
// because their replacements are created like them.
func (c *clusterReader) HasPodOutsideGang(ctx context.Context, selector map[string]string, scheduler string, minGeneration int32) (bool, error) {
	c.shared.gangResultsOnce.Do(func() { c.shared.gangResults = lru.New(gangCacheSize) })
	key := attemptKey{c.job.UID, minGeneration}
	if cached, exists := c.shared.gangResults.Get(key); exists {
		return cached.(bool), nil
	}
	pods := &metav1.PartialObjectMetadataList{}
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	if err := c.client.List(ctx, pods, client.InNamespace(c.job.Namespace), client.MatchingLabels(selector)); err != nil {
		return false, fmt.Errorf("listing the job's pods to check their gang membership: %w", err)
	}
	hasPods, hasOutsider := false, false
	for i := range pods.Items {
		// Another operator's pods have generation 0.
		if pod := &pods.Items[i]; metav1.IsControlledBy(pod, c.job) && podstatus.ObserveMetadata(pod).Generation >= minGeneration {
			hasPods, hasOutsider = true, hasOutsider || !resources.IsGangMember(pod, scheduler)
		}
	}
	if hasPods {
		c.shared.gangResults.Add(key, hasOutsider)
	}
	return hasOutsider, nil
}
