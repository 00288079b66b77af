package ackruntime

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/trainyard/trainyard/internal/awsapi"
)

const (
	// A batch is sent when it is full, or when no name has been added to it for batchWindow.
	batchWindow = 400 * time.Millisecond
	// minBatchSize is the fewest names for which Search is used, since its results lack some spec fields.
	minBatchSize = 4
	// searchResultTTL lets an AdoptedResource and then its target use one result.
	searchResultTTL = time.Minute
	// AccessDeniedDelay is how long an optional operation is skipped after IAM has denied it.
	AccessDeniedDelay = 10 * time.Minute
)

// searchBatcher looks up jobs for adoption. One Search returns a hundred jobs, where DescribeWithTags
// takes two calls for each.
type searchBatcher struct {
	ctx   context.Context
	clock clock.WithDelayedExecution

	mu          sync.Mutex
	results     map[searchKey]*searchResult
	openBatches map[*awsapi.Client]*batch
	deniedUntil map[*awsapi.Client]time.Time
}

type searchKey struct {
	aws     *awsapi.Client
	jobName string
}

type searchResult struct {
	// callbacks is nil once the batch is done.
	callbacks []func()
	// job is set only for an ended job, because the Search index lags and a running job changes.
	job *awsapi.Job
}

type batch struct {
	names []string
	timer clock.Timer
}

func newSearchBatcher(ctx context.Context, clock clock.WithDelayedExecution) *searchBatcher {
	return &searchBatcher{
		ctx: ctx, clock: clock,
		results: map[searchKey]*searchResult{}, openBatches: map[*awsapi.Client]*batch{}, deniedUntil: map[*awsapi.Client]time.Time{},
	}
}

// findJob returns a job with its tags, or nil if there is none. If the lookup is pending, it calls
// requeue when findJob should be called again.
func (s *searchBatcher) findJob(ctx context.Context, aws *awsapi.Client, name string, requeue func()) (*awsapi.Job, bool, error) {
	s.mu.Lock()
	result := s.getOrEnqueueLocked(aws, name, requeue)
	job, pending := result.job, result.callbacks != nil
	s.mu.Unlock()
	if job != nil || pending {
		return job, pending, nil
	}
	job, err := aws.DescribeWithTags(ctx, name)
	if job != nil && awsapi.HasEnded(job.Report.TrainingJobStatus) {
		s.mu.Lock()
		defer s.mu.Unlock()
		result.job = job
	}
	return job, false, err
}

// getOrEnqueueLocked returns the result for name. For a new name, it adds the name to the open batch.
func (s *searchBatcher) getOrEnqueueLocked(aws *awsapi.Client, name string, requeue func()) *searchResult {
	if result := s.results[searchKey{aws, name}]; result != nil {
		if result.callbacks != nil {
			result.callbacks = append(result.callbacks, requeue)
		}
		return result
	}
	result := &searchResult{}
	s.results[searchKey{aws, name}] = result
	if s.clock.Now().Before(s.deniedUntil[aws]) {
		s.scheduleExpiry(aws, []string{name})
		return result
	}
	result.callbacks = []func(){requeue}

	open := s.openBatches[aws]
	if open == nil {
		open = &batch{}
		open.timer = s.clock.AfterFunc(batchWindow, sync.OnceFunc(func() { s.sendBatch(aws, open) }))
		s.openBatches[aws] = open
	}
	open.names = append(open.names, name)
	if len(open.names) < awsapi.MaxSearchNames {
		open.timer.Reset(batchWindow)
	} else {
		delete(s.openBatches, aws)
		open.timer.Reset(0)
	}
	return result
}

func (s *searchBatcher) sendBatch(aws *awsapi.Client, batch *batch) {
	s.mu.Lock()
	if s.openBatches[aws] == batch {
		delete(s.openBatches, aws)
	}
	s.mu.Unlock()

	var jobs []*awsapi.Job
	var err error
	if len(batch.names) >= minBatchSize {
		err = awsapi.RetryOnThrottle(s.ctx, func() (err error) {
			jobs, err = aws.SearchNames(s.ctx, batch.names)
			return err
		})
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if awsapi.IsDenied(err) {
		s.deniedUntil[aws] = s.clock.Now().Add(AccessDeniedDelay)
	}
	for _, job := range jobs {
		if result := s.results[searchKey{aws, job.Spec.TrainingJobName}]; result != nil && awsapi.HasEnded(job.Report.TrainingJobStatus) {
			result.job = job
		}
	}
	for _, name := range batch.names {
		result := s.results[searchKey{aws, name}]
		for _, requeue := range result.callbacks {
			requeue()
		}
		result.callbacks = nil
	}
	s.scheduleExpiry(aws, batch.names)
}

func (s *searchBatcher) scheduleExpiry(aws *awsapi.Client, names []string) {
	s.clock.AfterFunc(searchResultTTL, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, name := range names {
			delete(s.results, searchKey{aws, name})
		}
	})
}
