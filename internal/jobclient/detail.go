package jobclient

import (
	"context"
	"slices"
	"strings"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
)

// Detail is the full description of a job.
type Detail struct {
	*Job
	// MessageWithoutCause is Message without the Summary of the last failure.
	MessageWithoutCause string `json:"-"`
	// QueueState says why Kueue keeps the job suspended, if it does.
	QueueState string `json:"queue,omitempty"`
	// RemoteName is the job's name in RemoteService, if it runs outside the cluster.
	RemoteName    string    `json:"remote,omitempty"`
	RemoteService string    `json:"-"`
	Warnings      []string  `json:"warnings,omitempty"`
	Attempt       int32     `json:"attempt"`
	Retries       int32     `json:"retries"`
	Failures      []Failure `json:"failures,omitempty"`
	Replicas      []Replica `json:"replicas,omitempty"`
	Timeline      []Span    `json:"timeline"`
}

// Failure is the root cause of an incident, with a one-line summary.
type Failure struct {
	trainyard.Failure
	Summary string `json:"summary"`
}

// Describe returns a job's details, including the controller's latest error. It starts no watch.
func (c *Client) Describe(ctx context.Context, job *Job) *Detail {
	watcher := &JobWatcher{api: c.api, initial: job, pods: newPodReflector(c.api, job, &notifier{})}
	if job.Backend == BackendCluster {
		watcher.pods.relist(ctx)
	}
	detail := watcher.Describe(ctx, job)
	if message := findReconcileError(ctx, c.api, job); message != "" {
		detail.Warnings = append(detail.Warnings, message)
		if detail.Reason == ReasonNoController {
			detail.Reason, detail.Message = trainyard.ReasonReconcileError, "the controller has not been able to write a status"
			detail.MessageWithoutCause = detail.Message
		}
	}
	return detail
}

// Describe returns the details of a version of the watched job. A failed request becomes a warning.
func (w *JobWatcher) Describe(ctx context.Context, job *Job) *Detail {
	detail, spec := newDetail(job.ExplainMissingStatus(time.Now())), job.kind.translate(job.Object)
	w.getBackendReader(job.Backend).describe(ctx, detail, spec)
	if spec.Suspended && !job.Phase.Final() {
		detail.QueueState = describeQueueState(ctx, w.api, job)
	}
	return detail
}

// newDetail returns the details that the stored object holds.
func newDetail(job *Job) *Detail {
	detail := &Detail{
		Job: job, MessageWithoutCause: job.Message, Warnings: slices.Clone(job.run.Warnings),
		Attempt: job.run.GetAttemptNumber(), Retries: job.run.Retries, Timeline: buildTimeline(job.Created, job.run),
	}
	for _, role := range job.run.Roles {
		detail.Retries += role.Retries
	}
	for _, failure := range job.run.Failures {
		detail.Failures = append(detail.Failures, Failure{failure, engine.DescribeFailure(failure)})
	}
	// status.run.message is stored with the cause appended, for kubectl.
	if count := len(detail.Failures); count > 0 {
		message := strings.TrimSuffix(job.Message, detail.Failures[count-1].Summary)
		detail.MessageWithoutCause = strings.TrimSuffix(strings.TrimRight(message, ": "), "; last failure")
	}
	if job.Object.DeletionTimestamp != nil {
		detail.Warnings = append(detail.Warnings, "the job is being deleted")
	}
	return detail
}
