package owned

import (
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trainyard/trainyard/internal/kube"
)

// WatchTimeout is how long a watch may take to report an object that is known from a response.
const WatchTimeout = time.Minute

// objectCache holds one job's objects of one type. Watch events and the responses to our own
// requests both update it, so that a reconcile never repeats a write because an informer lags.
type objectCache[T any] struct {
	entries map[string]*cacheEntry[T]
	// listVersion is the version of the last live list of listOwner's objects. Older events of those are ignored.
	listVersion string
	listOwner   types.UID
	// merge, if set, combines two versions of the same object.
	merge func(older, newer T) T
}

type cacheEntry[T any] struct {
	objectID
	value T
	// isDeleted entries stay until a decision has processed their last state.
	isDeleted bool
	// unconfirmedSince is zero once a watch has reported the object.
	unconfirmedSince time.Time
}

// objectID identifies one version of one object.
type objectID struct {
	key     string
	uid     types.UID
	owner   types.UID
	version string
}

func newObjectID(key string, object metav1.Object) objectID {
	id := objectID{key: key, uid: object.GetUID(), version: object.GetResourceVersion()}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		id.owner = owner.UID
	}
	return id
}

// applyEvent records a watch event.
func (c *objectCache[T]) applyEvent(id objectID, value T, isDeleted bool) {
	if kube.IsOlderVersion(c.listVersion, id.version) || id.owner != c.listOwner {
		c.put(id, value, time.Time{})
	}
	c.update(id.key, id.uid, func(entry *cacheEntry[T]) {
		entry.unconfirmedSince = time.Time{}
		entry.isDeleted = entry.isDeleted || isDeleted
	})
}

// applyList marks as deleted the objects of owner that a live list of this version lacks.
func (c *objectCache[T]) applyList(owner types.UID, version string, listed sets.Set[types.UID]) {
	c.listVersion, c.listOwner = version, owner
	for _, entry := range c.entries {
		if entry.owner == owner && !listed.Has(entry.uid) && !kube.IsOlderVersion(version, entry.version) {
			entry.isDeleted = true
		}
	}
}

// put records a version of an object, unless a later one is known.
func (c *objectCache[T]) put(id objectID, value T, unconfirmedSince time.Time) {
	entry := c.entries[id.key]
	if entry != nil && kube.IsOlderVersion(id.version, entry.version) {
		return
	}
	if entry != nil && entry.uid == id.uid {
		if c.merge != nil {
			value = c.merge(entry.value, value)
		}
		entry.objectID, entry.value = id, value
		return
	}
	if c.entries == nil {
		c.entries = map[string]*cacheEntry[T]{}
	}
	c.entries[id.key] = &cacheEntry[T]{objectID: id, value: value, unconfirmedSince: unconfirmedSince}
}

// update modifies the entry of an object, unless the object has been replaced.
func (c *objectCache[T]) update(key string, uid types.UID, modify func(*cacheEntry[T])) {
	if entry := c.entries[key]; entry != nil && entry.uid == uid {
		modify(entry)
	}
}

// expire removes the entries that no watch has confirmed within WatchTimeout, since their objects may have
// been deleted while the watch was down. It reports whether any entry is still unconfirmed.
func (c *objectCache[T]) expire(now time.Time) (hasUnconfirmed bool) {
	for key, entry := range c.entries {
		if entry.unconfirmedSince.IsZero() {
			continue
		}
		if now.Sub(entry.unconfirmedSince) >= WatchTimeout {
			delete(c.entries, key)
		} else {
			hasUnconfirmed = true
		}
	}
	return hasUnconfirmed
}

// removeDeleted removes the entries of all deleted objects.
func (c *objectCache[T]) removeDeleted() {
	maps.DeleteFunc(c.entries, func(_ string, entry *cacheEntry[T]) bool { return entry.isDeleted })
}
