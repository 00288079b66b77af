package owned

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trainyard/trainyard/test/assert"
)

// cacheStep is one update of a cache that holds the pod "p". Each value is its object's "UID@version".
type cacheStep func(*objectCache[string])

func newPodID(uid types.UID, version string) (id objectID, value string) {
	return objectID{key: "p", uid: uid, owner: "job", version: version}, string(uid) + "@" + version
}

func receiveEvent(uid types.UID, version string, isDeleted bool) cacheStep {
	id, value := newPodID(uid, version)
	return func(cache *objectCache[string]) { cache.applyEvent(id, value, isDeleted) }
}

func receiveResponse(uid types.UID, version string) cacheStep {
	id, value := newPodID(uid, version)
	return func(cache *objectCache[string]) { cache.put(id, value, testTime) }
}

func receiveList(owner types.UID, version string, listed ...types.UID) cacheStep {
	return func(cache *objectCache[string]) { cache.applyList(owner, version, sets.New(listed...)) }
}

func TestObjectCache(t *testing.T) {
	added, deleted := receiveEvent("a", "9", false), receiveEvent("a", "12", true)
	for name, test := range map[string]struct {
		steps    []cacheStep
		expected string
	}{
		"versions compare as numbers":         {[]cacheStep{added, receiveEvent("a", "10", false)}, "a@10"},
		"response before any event":           {[]cacheStep{receiveResponse("a", "9")}, "a@9 unconfirmed"},
		"older event only confirms":           {[]cacheStep{receiveResponse("a", "10"), added}, "a@10"},
		"response after its event":            {[]cacheStep{added, receiveResponse("a", "9")}, "a@9"},
		"response after the deletion":         {[]cacheStep{deleted, receiveResponse("a", "9")}, "a@12 deleted"},
		"new UID replaces a deleted object":   {[]cacheStep{deleted, receiveResponse("b", "13")}, "b@13 unconfirmed"},
		"late deletion of a replaced UID":     {[]cacheStep{added, receiveResponse("b", "13"), deleted}, "b@13 unconfirmed"},
		"list has the object":                 {[]cacheStep{added, receiveList("job", "10", "a")}, "a@9"},
		"list lacks the object":               {[]cacheStep{added, receiveList("job", "10")}, "a@9 deleted"},
		"list is older than the object":       {[]cacheStep{added, receiveList("job", "8")}, "a@9"},
		"list of another owner":               {[]cacheStep{added, receiveList("other", "10")}, "a@9"},
		"event older than the list":           {[]cacheStep{receiveList("job", "10"), added}, ""},
		"event newer than the list":           {[]cacheStep{receiveList("job", "8"), added}, "a@9"},
		"event older than another job's list": {[]cacheStep{receiveList("other", "10"), added}, "a@9"},
		"removeDeleted":                       {[]cacheStep{deleted, (*objectCache[string]).removeDeleted}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			cache, actual := &objectCache[string]{}, ""
			for _, step := range test.steps {
				step(cache)
			}
			for _, entry := range cache.entries {
				actual = entry.value
				if entry.isDeleted {
					actual += " deleted"
				}
				if !entry.unconfirmedSince.IsZero() {
					actual += " unconfirmed"
				}
			}
			assert.Equal(t, actual, test.expected)
		})
	}
}

func TestObjectCacheMergesOnlyVersionsOfOneUID(t *testing.T) {
	cache := &objectCache[string]{merge: func(older, newer string) string { return older + "+" + newer }}
	receiveEvent("a", "1", false)(cache)
	receiveEvent("a", "2", false)(cache)
	assert.Equal(t, cache.entries["p"].value, "a@1+a@2")
	receiveEvent("b", "3", false)(cache)
	assert.Equal(t, cache.entries["p"].value, "b@3")
}

func TestObjectCacheExpire(t *testing.T) {
	for name, test := range map[string]struct {
		step           cacheStep
		elapsed        time.Duration
		entryCount     int
		hasUnconfirmed bool
	}{
		"confirmed":          {receiveEvent("a", "1", false), time.Hour, 1, false},
		"before the timeout": {receiveResponse("a", "1"), WatchTimeout - 1, 1, true},
		"at the timeout":     {receiveResponse("a", "1"), WatchTimeout, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			cache := &objectCache[string]{}
			test.step(cache)
			assert.Equal(t, cache.expire(testTime.Add(test.elapsed)), test.hasUnconfirmed)
			assert.Equal(t, len(cache.entries), test.entryCount)
		})
	}
}
