package kube

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// InformerHealth tracks whether the informers of a cache have synced, and can still list and watch.
type InformerHealth struct {
	mu        sync.Mutex
	informers []*trackedInformer
}

type trackedInformer struct {
	hasSynced func() bool
	// lastError is that of the last failed list or watch request, until a watch is established.
	lastError atomic.Pointer[error]
}

// NewInformer is a value for cache.Options.NewInformer.
func (h *InformerHealth) NewInformer(source toolscache.ListerWatcher, object runtime.Object, resyncPeriod time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	tracked, delegate := &trackedInformer{}, toolscache.ToListerWatcherWithContext(source)
	informer := toolscache.NewSharedIndexInformer(toolscache.ToListWatcherWithWatchListSemantics(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := delegate.ListWithContext(ctx, options)
			if err != nil {
				tracked.lastError.Store(&err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			events, err := delegate.WatchWithContext(ctx, options)
			tracked.lastError.Store(&err)
			return events, err
		},
	}, source), object, resyncPeriod, indexers)
	tracked.hasSynced = informer.HasSynced
	h.mu.Lock()
	defer h.mu.Unlock()
	h.informers = append(h.informers, tracked)
	return informer
}

// Check returns an error if any informer is failing or has not synced. It sends no request.
func (h *InformerHealth) Check() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, informer := range h.informers {
		if err := informer.lastError.Load(); err != nil && *err != nil {
			return fmt.Errorf("an informer cannot list or watch: %w", *err)
		}
		if !informer.hasSynced() {
			return errors.New("an informer has not synced")
		}
	}
	return nil
}
