package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/trainyard/trainyard/internal/jobclient"
)

const maxConcurrentRequests = 16

// batch is one run of a command that acts on several jobs concurrently.
type batch struct {
	*session
	requestSemaphore chan struct{}
	watches          *jobclient.WatchGroup
}

// jobAction acts on one job, and returns the text that follows the job's name in the output.
type jobAction func(ctx context.Context, b *batch, job *jobclient.Job) (string, error)

// newBatchCommand makes cmd apply action to each selected job, and print the results in order.
func newBatchCommand(cmd *cobra.Command, action jobAction) *cobra.Command {
	s := newSession(cmd, func(ctx context.Context, s *session, args []string) error {
		jobs, err := s.findJobs(ctx, args)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		b := &batch{session: s, requestSemaphore: make(chan struct{}, maxConcurrentRequests), watches: s.client.NewWatchGroup(ctx, jobs)}
		messages, results := make([]string, len(jobs)), make([]chan error, len(jobs))
		for i, job := range jobs {
			results[i] = make(chan error, 1)
			go func() {
				b.requestSemaphore <- struct{}{}
				message, err := action(ctx, b, job)
				<-b.requestSemaphore
				messages[i] = message
				results[i] <- err
			}()
		}
		var errs []error
		for i, job := range jobs {
			if err := <-results[i]; err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", job, err))
			} else {
				fmt.Fprintln(cmd.OutOrStdout(), job, messages[i])
			}
		}
		return wrapFailure(errors.Join(errs...))
	})
	s.addSelectionFlags()
	s.addFileFlag("the jobs in this file")
	cmd.ValidArgsFunction = s.completeJobs
	return cmd
}

// waitUntil waits until condition holds or the job is deleted, also across connection errors.
// It returns the latest version of the job, and whether condition held.
func (b *batch) waitUntil(ctx context.Context, job *jobclient.Job, condition func(*jobclient.Job) bool) (*jobclient.Job, bool, error) {
	if condition(job) {
		return job, true, nil
	}
	// A waiting job releases its slot, so that the other jobs' requests can be sent.
	<-b.requestSemaphore
	defer func() { b.requestSemaphore <- struct{}{} }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher, lastWarning := b.watches.WatchJob(ctx, job), ""
	err := watcher.Poll(ctx, func() (bool, error) {
		isDeleted := watcher.IsDeleted()
		latest, err := watcher.GetJob()
		job = latest.ExplainMissingStatus(time.Now())
		if isDeleted || condition(job) {
			return true, nil
		}
		warning := ""
		if err != nil && ctx.Err() == nil {
			warning = err.Error() + "; retrying"
		} else if job.Reason == jobclient.ReasonNoController {
			warning = job.Message
		}
		if warning != "" && warning != lastWarning {
			printNotice(b.cmd, "%s", warning)
		}
		lastWarning = warning
		return false, nil
	})
	return job, condition(job), err
}
