package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobclient"
)

func newSuspendCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "suspend JOB...", Short: "Stop jobs' replicas until they are resumed"}
	return newBatchCommand(cmd, func(ctx context.Context, b *batch, job *jobclient.Job) (string, error) {
		isQueued, err := b.client.SetSuspended(ctx, job, true)
		if isQueued {
			return "suspended; its Kueue Workload is on hold", err
		}
		return "suspended", err
	})
}

func newResumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume JOB...", Short: "Start suspended jobs again"}
	return newBatchCommand(cmd, func(ctx context.Context, b *batch, job *jobclient.Job) (string, error) {
		isQueued, err := b.client.SetSuspended(ctx, job, false)
		if isQueued {
			return "resumed; it starts when Kueue admits it", err
		}
		return "resumed", err
	})
}

func newDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "delete JOB...", Short: "Delete jobs, and stop their replicas"}
	wait := cmd.Flags().Bool("wait", true, "wait until each job no longer exists")
	return newBatchCommand(cmd, func(ctx context.Context, b *batch, job *jobclient.Job) (string, error) {
		if err := b.client.Delete(ctx, job); err != nil || !*wait || len(job.Object.Finalizers) == 0 {
			return "deleted", err
		}
		printNotice(cmd, "waiting for %s to be released by %s", job, strings.Join(job.Object.Finalizers, ", "))
		_, _, err := b.waitUntil(ctx, job, func(*jobclient.Job) bool { return false })
		return "deleted", err
	})
}

func newWaitCommand() *cobra.Command {
	var startTime time.Time
	cmd := &cobra.Command{
		Use:    "wait JOB...",
		Short:  "Wait for jobs to succeed, or to reach another phase",
		Long:   "Wait for jobs to succeed, or to reach another phase. The exit code is 1 if a job ends in another phase, is deleted, or times out.",
		PreRun: func(*cobra.Command, []string) { startTime = time.Now() },
	}
	target := phaseFlag(trainyard.Succeeded)
	cmd.Flags().Var(&target, "for", "the phase to wait for: Running, Suspended, Succeeded or Failed")
	timeout := cmd.Flags().Duration("timeout", 0, "fail after this duration (default never)")
	return newBatchCommand(cmd, func(ctx context.Context, b *batch, job *jobclient.Job) (string, error) {
		if *timeout > 0 {
			var cancel func()
			ctx, cancel = context.WithDeadline(ctx, startTime.Add(*timeout))
			defer cancel()
		}
		job, isDone, err := b.waitUntil(ctx, job, func(job *jobclient.Job) bool { return target.isReachedBy(job.Phase) || job.Phase.Final() })
		state := strings.TrimSuffix(string(job.Phase)+": "+job.Message, ": ")
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			err = fmt.Errorf("still %s after %s", state, *timeout)
		case err != nil:
		case !isDone:
			err = jobclient.ErrDeleted
		case !target.isReachedBy(job.Phase):
			err = fmt.Errorf("%s; see: trainyard status %s", state, b.formatJobArguments(job))
		}
		return string(job.Phase), err
	})
}

// phaseFlag is the value of wait's --for.
type phaseFlag trainyard.Phase

func (p *phaseFlag) String() string { return string(*p) }
func (*phaseFlag) Type() string     { return "phase" }

func (p *phaseFlag) Set(value string) error {
	for _, phase := range []trainyard.Phase{trainyard.Running, trainyard.Suspended, trainyard.Succeeded, trainyard.Failed} {
		if strings.EqualFold(string(phase), value) {
			*p = phaseFlag(phase)
			return nil
		}
	}
	return errors.New("expected Running, Suspended, Succeeded or Failed")
}

// isReachedBy lets Succeeded count as Running, because a job can run and succeed between two polls.
func (p *phaseFlag) isReachedBy(phase trainyard.Phase) bool {
	target := trainyard.Phase(*p)
	return phase == target || target == trainyard.Running && phase == trainyard.Succeeded
}
