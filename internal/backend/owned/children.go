package owned

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/backend"
)

// Children is the cache of a job's objects other than replicas, such as Services.
type Children struct {
	job     *backend.Job
	tracked *trackedObjects
}

// GetChildKey returns a key that is unique among a job's children.
func GetChildKey(object client.Object) string {
	if custom, isCustom := object.(*unstructured.Unstructured); isCustom {
		return custom.GetAPIVersion() + "/" + custom.GetName()
	}
	return fmt.Sprintf("%T/%s", object, object.GetName())
}

// List returns the existing children by GetChildKey.
func (c Children) List() map[string]client.Object {
	c.tracked.mu.Lock()
	defer c.tracked.mu.Unlock()
	existing := make(map[string]client.Object, len(c.tracked.children.entries))
	for key, entry := range c.tracked.children.entries {
		if entry.owner == c.job.Object.UID && !entry.isDeleted {
			existing[key] = entry.value
		}
	}
	return existing
}

// Record caches a child from a response.
func (c Children) Record(child client.Object) {
	c.tracked.mu.Lock()
	defer c.tracked.mu.Unlock()
	c.tracked.children.put(newObjectID(GetChildKey(child), child), child, c.job.Now())
}

// RecordRemoval notes that a child has been deleted, or is no longer the job's.
func (c Children) RecordRemoval(child client.Object) {
	c.tracked.mu.Lock()
	defer c.tracked.mu.Unlock()
	c.tracked.children.update(GetChildKey(child), child.GetUID(), func(entry *cacheEntry[client.Object]) { entry.isDeleted = true })
}
