package owned

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/kube"
)

// A reconcile takes time in proportion to the job's size. Spacing reconciles in proportion too
// batches a launch's events into a few of them.
const (
	batchDelay      = 50 * time.Millisecond
	delayPerReplica = 50 * time.Microsecond
)

// EnqueueFunc requests a reconcile of a job after a delay.
type EnqueueFunc func(job backend.JobKey, delay time.Duration)

// tracker holds the objects whose owner has each kind and name, whichever its UID.
type tracker struct {
	now   func() time.Time
	mu    sync.Mutex
	byJob map[backend.JobKey]*trackedObjects
}

// trackedObjects is written by watches at any time, so mu guards all of it.
type trackedObjects struct {
	mu       sync.Mutex
	replicas objectCache[engine.Pod]
	children objectCache[client.Object]
	// hasDeletion is set when an object is deleted, since that may free a name or some quota.
	hasDeletion bool
	// reconciledAt is when the latest reconcile began.
	reconciledAt time.Time
}

// lock returns a job's objects, which the caller must unlock.
func (t *tracker) lock(key backend.JobKey) *trackedObjects {
	t.mu.Lock()
	defer t.mu.Unlock()
	objects := t.byJob[key]
	if objects == nil {
		objects = &trackedObjects{replicas: objectCache[engine.Pod]{merge: mergePods}}
		t.byJob[key] = objects
	}
	objects.mu.Lock()
	return objects
}

func (t *tracker) hasEntry(key backend.JobKey) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byJob[key] != nil
}

// forget removes what is tracked for a deleted job, except the objects that still exist.
func (t *tracker) forget(key backend.JobKey) (hasUnconfirmed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	objects := t.byJob[key]
	if objects == nil {
		return false
	}
	objects.mu.Lock()
	defer objects.mu.Unlock()
	objects.replicas.removeDeleted()
	hasUnconfirmed = objects.prune(t.now())
	if len(objects.replicas.entries)+len(objects.children.entries) == 0 {
		delete(t.byJob, key)
	}
	return hasUnconfirmed
}

// prune reports whether any object has yet to be confirmed by its watch.
func (o *trackedObjects) prune(now time.Time) (hasUnconfirmed bool) {
	o.children.removeDeleted()
	hasUnconfirmedReplica, hasUnconfirmedChild := o.replicas.expire(now), o.children.expire(now)
	return hasUnconfirmedReplica || hasUnconfirmedChild
}

// mergePods keeps the first result seen: a pod deleted after its success still succeeded, and one
// that exits 0 after its eviction was still interrupted.
func mergePods(older, newer engine.Pod) engine.Pod {
	if older.State.IsTerminal() && older.State != newer.State {
		newer.State, newer.Termination, newer.NonRetryable = older.State, older.Termination, older.NonRetryable
	}
	newer.Terminating, newer.Halted = newer.Terminating || older.Terminating, newer.Halted || older.Halted
	return newer
}

// cachedReplica replaces a replica's object in an informer, at a fraction of its size.
type cachedReplica struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	pod engine.Pod
}

func (r *cachedReplica) DeepCopyObject() runtime.Object {
	return &cachedReplica{ObjectMeta: *r.DeepCopy(), pod: r.pod}
}

// NewCachedReplica returns the form in which an event handler takes a replica. Any other object is a child.
func NewCachedReplica(object metav1.Object, pod engine.Pod) client.Object {
	return &cachedReplica{
		Name: object.GetName(), Namespace: object.GetNamespace(), UID: object.GetUID(),
		ResourceVersion: object.GetResourceVersion(), OwnerReferences: object.GetOwnerReferences(),
		pod: pod,
	}
}

func (t *tracker) newEventHandler(enqueue EnqueueFunc) toolscache.ResourceEventHandler {
	handle := func(event any, isDeleted bool) {
		if tombstone, isTombstone := event.(toolscache.DeletedFinalStateUnknown); isTombstone {
			event = tombstone.Obj
		}
		object := event.(client.Object)
		owner := metav1.GetControllerOfNoCopy(object)
		if owner == nil {
			return
		}
		key := backend.JobKey{Kind: owner.Kind, Namespace: object.GetNamespace(), Name: owner.Name}
		if delay, isChanged := t.applyEvent(key, object, isDeleted); isChanged {
			enqueue(key, delay)
		}
	}
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { handle(object, false) },
		DeleteFunc: func(object any) { handle(object, true) },
		UpdateFunc: func(before, after any) {
			oldID, newID := newObjectID("", before.(client.Object)), newObjectID("", after.(client.Object))
			if oldID.uid != newID.uid || oldID.owner != newID.owner {
				handle(before, true)
			}
			handle(after, false)
		},
	}
}

// applyEvent reports whether an event needs a reconcile, and after what delay. Failures and deletions get no batchDelay.
func (t *tracker) applyEvent(key backend.JobKey, object client.Object, isDeleted bool) (delay time.Duration, isChanged bool) {
	objects := t.lock(key)
	defer objects.mu.Unlock()
	objects.hasDeletion = objects.hasDeletion || isDeleted
	delay = max(0, time.Duration(len(objects.replicas.entries))*delayPerReplica-t.now().Sub(objects.reconciledAt))

	replica, isReplica := object.(*cachedReplica)
	if !isReplica {
		id := newObjectID(GetChildKey(object), object)
		entry := objects.children.entries[id.key]
		isChanged = isDeleted || entry == nil || entry.version != id.version
		objects.children.applyEvent(id, object, isDeleted)
		return delay + batchDelay, isChanged
	}
	entry := objects.replicas.entries[replica.Name]
	isChanged = isDeleted || entry == nil || entry.value != replica.pod
	objects.replicas.applyEvent(newObjectID(replica.Name, replica), replica.pod, isDeleted)
	if !isDeleted && replica.pod.State != engine.PodFailed && replica.pod.State != engine.PodInterrupted {
		delay += batchDelay
	}
	return delay, isChanged
}

// ForwardChange passes handler the change of a custom resource, if a job owns it.
func ForwardChange(change kube.Change, convert func(*kube.Object) client.Object, handler toolscache.ResourceEventHandler) {
	convertOwned := func(object *kube.Object) client.Object {
		if object == nil || object.Labels[trainyard.LabelJobUID] == "" {
			return nil
		}
		return convert(object)
	}
	switch before, after := convertOwned(change.Before), convertOwned(change.After); {
	case before != nil && after != nil:
		handler.OnUpdate(before, after)
	case after != nil:
		handler.OnAdd(after, change.Preexisting)
	case before != nil:
		handler.OnDelete(before)
	}
}
