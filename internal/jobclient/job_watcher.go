package jobclient

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JobWatcher keeps one job, identified by its UID, up to date until its context ends.
type JobWatcher struct {
	api     *apiClient
	initial *Job
	jobs    *reflector[*Job]
	// pods is nil in a watcher from a WatchGroup, and stays empty unless initial.Backend is BackendCluster.
	pods *reflector[*corev1.Pod]
}

// ErrDeleted means that a job was deleted before it had a result.
var ErrDeleted = errors.New("the job was deleted")

// WatchJob watches a job and its pods.
func (c *Client) WatchJob(ctx context.Context, job *Job) *JobWatcher {
	watcher := startJobWatcher(ctx, c.api, job)
	watcher.pods = newPodReflector(c.api, job, watcher.jobs.changes)
	if job.Backend == BackendCluster {
		watcher.pods.start(ctx)
	}
	return watcher
}

// startJobWatcher begins at the job's own resource version, so that it cannot miss the job's result.
func startJobWatcher(ctx context.Context, api *apiClient, job *Job) *JobWatcher {
	jobs := newJobReflector(api, job.kind, job.Namespace, metav1.ListOptions{FieldSelector: "metadata.name=" + job.Name}, &notifier{})
	jobs.items, jobs.tracked, jobs.resourceVersion = indexByUID(job), indexByUID(job), job.Object.ResourceVersion
	go jobs.run(ctx)
	return &JobWatcher{api: api, initial: job, jobs: jobs}
}

// GetJob returns the latest known version of the job. With an error other than ErrDeleted, it may be stale.
func (w *JobWatcher) GetJob() (*Job, error) {
	job, exists, err := w.jobs.getTracked(w.initial.UID)
	// A job with a TTL of zero is deleted as soon as it has a result.
	if exists || err != nil || job.Phase.Final() {
		return job, w.api.explainError(err)
	}
	return job, ErrDeleted
}

// IsDeleted reports whether the job no longer exists.
func (w *JobWatcher) IsDeleted() bool {
	_, exists, err := w.jobs.getTracked(w.initial.UID)
	return err == nil && !exists
}

// Poll calls condition now, after each change and periodically, until it returns true or an error.
func (w *JobWatcher) Poll(ctx context.Context, condition func() (done bool, err error)) error {
	return w.jobs.changes.poll(ctx, condition)
}
