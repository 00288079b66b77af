package jobclient

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Changes is the difference between a selection and its previous report.
type Changes struct {
	Changed, Removed []*Job
	ForbiddenKinds   []string
	// Err, if set, is why the selection may be stale.
	Err error
}

// WatchList reports all selected jobs, and then their changes, until report fails or ctx ends.
func (c *Client) WatchList(ctx context.Context, selection Selection, report func(Changes) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	kinds, reflectors, changes := listKinds(), map[string]*reflector[*Job]{}, &notifier{}
	options := metav1.ListOptions{LabelSelector: selection.LabelSelector}
	for _, kind := range kinds {
		reflectors[kind.getType().Kind] = newJobReflector(c.api, kind, selection.Namespace, options, changes)
	}
	var starts sync.WaitGroup
	for _, r := range reflectors {
		starts.Go(func() { r.start(ctx) })
	}
	starts.Wait()

	var reported map[types.UID]*Job
	return changes.poll(ctx, func() (bool, error) {
		listing, err := c.queryKinds(kinds, func(kind kind) ([]*Job, error) { return reflectors[kind.getType().Kind].listItems() })
		result := Changes{ForbiddenKinds: listing.ForbiddenKinds, Err: err}
		if err != nil {
			return false, report(result)
		}
		now, previous := time.Now(), reported
		reported = make(map[types.UID]*Job, len(listing.Jobs))
		for _, job := range slices.DeleteFunc(listing.Jobs, isAttempt) {
			job = job.ExplainMissingStatus(now)
			if old := previous[job.UID]; old == nil || !hasSameState(old, job) {
				result.Changed = append(result.Changed, job)
			}
			reported[job.UID] = job
			delete(previous, job.UID)
		}
		result.Removed = slices.Collect(maps.Values(previous))
		return false, report(result)
	})
}

func hasSameState(a, b *Job) bool {
	return a.Phase == b.Phase && a.Reason == b.Reason && a.Message == b.Message && a.Restarts == b.Restarts && a.ReplicaCount == b.ReplicaCount
}
