package integration

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/trainyard/trainyard/internal/adapter/registry"
	"github.com/trainyard/trainyard/internal/sagemakerjob"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/test/invariant"
)

// checkStatuses fails the test if any version of any job in its namespace breaks an invariant.
func (f *fixture) checkStatuses() {
	var watchers sync.WaitGroup
	f.T.Cleanup(watchers.Wait)
	for _, kind := range append(registry.New().ListTypes(), sagemakerjob.TrainingJob) {
		check := func(before, after *unstructured.Unstructured) {
			old, oldErr := parseStatus(before)
			next, nextErr := parseStatus(after)
			if before.GetUID() != after.GetUID() || isStatusPatchedByTest(after) && !isStatusPatchedByTest(before) {
				old = invariant.Status{}
			}
			if err := errors.Join(oldErr, nextErr, invariant.Check(kind.Kind, old, next)); err != nil {
				f.T.Errorf("%s %s: %v", kind.Kind, after.GetName(), err)
			}
		}
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		f.watch(&watchers, list, &unstructured.Unstructured{}, toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(object any) { check(&unstructured.Unstructured{}, object.(*unstructured.Unstructured)) },
			UpdateFunc: func(before, after any) {
				check(before.(*unstructured.Unstructured), after.(*unstructured.Unstructured))
			},
		})
	}
}

// isStatusPatchedByTest relies on the controller writing a status only with server-side apply.
func isStatusPatchedByTest(job *unstructured.Unstructured) bool {
	return slices.ContainsFunc(job.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "status" && entry.Operation == metav1.ManagedFieldsOperationUpdate
	})
}

// watch reports the namespace's objects of one kind until the test ends, across restarts of the API server.
func (f *fixture) watch(watchers *sync.WaitGroup, list client.ObjectList, like runtime.Object, handler toolscache.ResourceEventHandler) {
	_, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ObjectType: like, Handler: handler,
		ListerWatcher: &toolscache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
				list := list.DeepCopyObject().(client.ObjectList)
				return list, f.plane.List(ctx, list, client.InNamespace(f.Name))
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return f.plane.Watch(ctx, list, client.InNamespace(f.Name), &client.ListOptions{Raw: &options})
			},
		},
	})
	watchers.Go(func() { informer.RunWithContext(f.T.Context()) })
}

func parseStatus(job *unstructured.Unstructured) (invariant.Status, error) {
	content, err := json.Marshal(job.Object["status"])
	if err != nil {
		return invariant.Status{}, err
	}
	return invariant.Parse(content)
}
