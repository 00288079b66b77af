package jobclient

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxSeparateWatches is the most jobs of one kind and namespace that get a watch each. For so few,
// that is cheaper than listing the namespace.
const maxSeparateWatches = 8

// WatchGroup watches any number of jobs, with one shared watch for each kind and namespace.
type WatchGroup struct {
	api     *apiClient
	watches map[watchKey]*sharedWatch
}

type watchKey struct{ kind, namespace string }

type sharedWatch struct {
	jobs *reflector[*Job]
	// start begins the first list on its first call. listed is closed when that list has returned.
	start  func()
	listed chan struct{}
}

// NewWatchGroup sends no request until WatchJob is called. Its watches end with ctx.
func (c *Client) NewWatchGroup(ctx context.Context, jobs []*Job) *WatchGroup {
	byKey := map[watchKey][]*Job{}
	for _, job := range jobs {
		key := watchKey{job.Kind, job.Namespace}
		byKey[key] = append(byKey[key], job)
	}
	group := &WatchGroup{api: c.api, watches: map[watchKey]*sharedWatch{}}
	for key, members := range byKey {
		if len(members) <= maxSeparateWatches {
			continue
		}
		shared := &sharedWatch{listed: make(chan struct{})}
		shared.jobs = newJobReflector(c.api, members[0].kind, key.namespace, metav1.ListOptions{}, &notifier{})
		shared.jobs.tracked = indexByUID(members...)
		shared.start = sync.OnceFunc(func() {
			go func() {
				shared.jobs.start(ctx)
				close(shared.listed)
			}()
		})
		group.watches[key] = shared
	}
	return group
}

// WatchJob watches one of the group's jobs, but not its pods, so the result supports neither Describe nor ReadLogs.
func (g *WatchGroup) WatchJob(ctx context.Context, job *Job) *JobWatcher {
	if shared := g.watches[watchKey{job.Kind, job.Namespace}]; shared != nil {
		shared.start()
		select {
		case <-shared.listed:
			if latest, exists, _ := shared.jobs.getTracked(job.UID); exists || latest != job {
				return &JobWatcher{api: g.api, initial: job, jobs: shared.jobs}
			}
		case <-ctx.Done():
		}
	}
	// If the shared list failed, or came after the job's deletion, a watch from the job's own version can still show its result.
	return startJobWatcher(ctx, g.api, job)
}
