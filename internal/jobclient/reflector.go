package jobclient

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/trainyard/trainyard/internal/kube"
)

const retryInterval = 2 * time.Second

// reflector keeps a set of objects up to date. Unlike client-go's Reflector, which retries a refused connection
// silently and always begins with a list, it exposes the error and can begin at a known resource version.
type reflector[T any] struct {
	list    func(ctx context.Context) (items map[types.UID]T, resourceVersion string, err error)
	watch   func(ctx context.Context, resourceVersion string) (watch.Interface, error)
	convert func(runtime.Object) T
	changes *notifier
	// resourceVersion is where the next watch begins. If it is empty, a list must come first.
	resourceVersion string

	mu    sync.Mutex
	items map[types.UID]T
	// tracked holds the latest version of some items, also after their deletion. Its keys are set before run is called.
	tracked map[types.UID]T
	listErr error
}

func (r *reflector[T]) listItems() ([]T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.items)), r.listErr
}

// getTracked returns the latest version of a tracked item, and whether the item still exists.
func (r *reflector[T]) getTracked(uid types.UID) (latest T, exists bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, exists = r.items[uid]
	return r.tracked[uid], exists, r.listErr
}

// start returns after the first list, and keeps the items up to date until ctx ends.
func (r *reflector[T]) start(ctx context.Context) {
	r.relist(ctx)
	go r.run(ctx)
}

// relist replaces the items, or keeps them and records the error.
func (r *reflector[T]) relist(ctx context.Context) {
	items, resourceVersion, err := r.list(ctx)
	defer r.changes.notify()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resourceVersion, r.listErr = resourceVersion, err
	if err != nil {
		return
	}
	r.items = items
	for uid := range r.tracked {
		if item, exists := items[uid]; exists {
			r.tracked[uid] = item
		}
	}
}

// run lists only after an error, because a list misses objects that were created and deleted since the last event.
// Without the permission to watch, it therefore lists every retryInterval.
func (r *reflector[T]) run(ctx context.Context) {
	for isFirst := true; ctx.Err() == nil; isFirst = false {
		var err error
		if r.resourceVersion != "" {
			err = r.handleEvents(ctx)
		}
		// The first resource version can be that of an object that has not changed for long, so it often has expired.
		if !isFirst || !apierrors.IsResourceExpired(err) {
			sleep(ctx, retryInterval)
		}
		if (err != nil || r.resourceVersion == "") && ctx.Err() == nil {
			r.relist(ctx)
		}
	}
}

// handleEvents applies the events of one watch request.
func (r *reflector[T]) handleEvents(ctx context.Context) error {
	events, err := r.watch(ctx, r.resourceVersion)
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		object, isObject := event.Object.(metav1.Object)
		if !isObject {
			return apierrors.FromObject(event.Object)
		}
		uid, item := object.GetUID(), r.convert(event.Object)
		r.mu.Lock()
		r.items[uid] = item
		if event.Type == watch.Deleted {
			delete(r.items, uid)
		}
		if _, isTracked := r.tracked[uid]; isTracked {
			r.tracked[uid] = item
		}
		r.mu.Unlock()
		r.resourceVersion = object.GetResourceVersion()
		r.changes.notify()
	}
	return nil
}

func indexByUID(jobs ...*Job) map[types.UID]*Job {
	index := make(map[types.UID]*Job, len(jobs))
	for _, job := range jobs {
		index[job.UID] = job
	}
	return index
}

func newJobReflector(api *apiClient, kind kind, namespace string, options metav1.ListOptions, changes *notifier) *reflector[*Job] {
	return &reflector[*Job]{
		list: func(ctx context.Context) (map[types.UID]*Job, string, error) {
			jobs, resourceVersion, err := api.listJobs(ctx, kind, namespace, options)
			return indexByUID(jobs...), resourceVersion, err
		},
		watch: func(ctx context.Context, resourceVersion string) (watch.Interface, error) {
			options := options
			options.Watch, options.ResourceVersion = true, resourceVersion
			return setResource(api.customStreams.Get(), kind.getType(), namespace).VersionedParams(&options, metav1.ParameterCodec).Watch(ctx)
		},
		convert: func(object runtime.Object) *Job { return newJob(kind, object.(*kube.Object)) },
		changes: changes,
	}
}

func newPodReflector(api *apiClient, job *Job, changes *notifier) *reflector[*corev1.Pod] {
	// Pods that another operator created lack LabelJobUID.
	selector := labels.Set(job.kind.translate(job.Object).Labels).String()
	return &reflector[*corev1.Pod]{
		list: func(ctx context.Context) (map[types.UID]*corev1.Pod, string, error) {
			list, err := api.core.Pods(job.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
			if err != nil {
				return nil, "", err
			}
			items := make(map[types.UID]*corev1.Pod, len(list.Items))
			for i := range list.Items {
				items[list.Items[i].UID] = &list.Items[i]
			}
			return items, list.ResourceVersion, nil
		},
		watch: func(ctx context.Context, resourceVersion string) (watch.Interface, error) {
			return api.coreStreams.Pods(job.Namespace).Watch(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: resourceVersion})
		},
		convert: func(object runtime.Object) *corev1.Pod { return object.(*corev1.Pod) },
		changes: changes,
	}
}
