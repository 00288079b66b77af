package job

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/kube"
)

// Register has mgr run the reconciler on queue, which it feeds with the changes of jobs and of the objects that they
// refer to. startBackendWatches is called when this process becomes the leader, and no reconcile starts before it returns.
func (r *Reconciler) Register(mgr manager.Manager, informers *kube.Informers, queue kube.Queue[backend.JobKey], startBackendWatches func(context.Context) error) error {
	for _, jobAdapter := range r.Adapters {
		kind := jobAdapter.Type().Kind
		informers.Register(jobAdapter.Type(), func(change kube.Change) {
			queue.AddChanged(backend.JobKey{Kind: kind, NamespacedName: change.Name}, change)
		})
		for _, referenced := range jobAdapter.ReferencedTypes() {
			// Adapters read these from the API server, so the watch only has to trigger a reconcile.
			informers.CacheIdentityOnly(referenced)
			informers.Register(referenced, func(change kube.Change) {
				names := findOwners(change, kind)
				// No job waits for a JobSet that it does not own.
				if len(names) == 0 && referenced.Kind != "JobSet" {
					names = findUnresolvedJobs(change.Name.Namespace, informers.List(kind))
				}
				for _, name := range names {
					queue.Add(backend.JobKey{Kind: kind, NamespacedName: name})
				}
			})
		}
	}
	jobController, err := queue.Serve(mgr, "jobs", r)
	if err != nil {
		return err
	}
	return jobController.Watch(source.TypedFunc[backend.JobKey](func(ctx context.Context, _ workqueue.TypedRateLimitingInterface[backend.JobKey]) error {
		r.LeadingSince = r.Now()
		return startBackendWatches(ctx)
	}))
}

// findOwners returns the jobs of ownerKind that control an object before or after a change.
func findOwners(change kube.Change, ownerKind string) (names []types.NamespacedName) {
	for _, object := range []*kube.Object{change.Before, change.After} {
		if owner := metav1.GetControllerOfNoCopy(cmp.Or(object, &kube.Object{})); owner != nil && owner.Kind == ownerKind {
			names = append(names, types.NamespacedName{Namespace: change.Name.Namespace, Name: owner.Name})
		}
	}
	return slices.Compact(names)
}

// findUnresolvedJobs returns the jobs that have no snapshot yet, in namespace or, if that is empty, in all.
func findUnresolvedJobs(namespace string, jobs []*kube.Object) (names []types.NamespacedName) {
	for _, job := range jobs {
		// Decoding the statuses of thousands of jobs would delay the watch.
		if cmp.Or(namespace, job.Namespace) == job.Namespace && !bytes.Contains(job.Status, []byte(`"snapshot":`)) {
			names = append(names, client.ObjectKeyFromObject(job))
		}
	}
	return names
}
