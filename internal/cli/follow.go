package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"sync"
	"syscall"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobclient"
	"github.com/trainyard/trainyard/internal/logs"
)

// minProgressInterval is the least time between two progress lines for the same state.
const minProgressInterval = 2 * time.Second

// followJob prints a job's progress and logs until it ends. It returns an error unless the job succeeds.
func (s *session) followJob(ctx context.Context, job *jobclient.Job) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// If a write to a full pipe blocks, a second signal ends the process.
	context.AfterFunc(ctx, stop)
	watcher, printer := s.client.WatchJob(ctx, job), newLogPrinter(s.cmd, false)
	var logReader sync.WaitGroup
	logReader.Go(func() {
		err := watcher.ReadLogs(ctx, logs.Options{Tail: -1, Follow: true, MaxFollowed: defaultMaxFollowed}, printer.printLine)
		if err != nil && !errors.Is(err, jobclient.ErrDeleted) && !errors.Is(err, logs.ErrNoLogs) && ctx.Err() == nil {
			printer.printLine(logs.Line{Text: "continuing without the logs: " + err.Error()})
		}
	})

	progress := progressTracker{seenWarnings: map[string]bool{}}
	err := watcher.Poll(ctx, func() (bool, error) {
		latest, err := watcher.GetJob()
		job = latest
		switch {
		case job.Phase.Final():
			return true, nil
		case errors.Is(err, jobclient.ErrDeleted):
			return true, err
		case ctx.Err() == nil:
			for _, message := range progress.update(watcher.Describe(ctx, job), err, time.Now()) {
				printer.printLine(logs.Line{Text: message})
			}
		}
		return false, nil
	})
	logReader.Wait()
	printer.flush()
	switch {
	case ctx.Err() != nil && !job.Phase.Final():
		printNotice(s.cmd, "detached, and the job continues; follow it with: trainyard logs -f %s", s.formatJobArguments(job))
		return errInterrupted
	case err != nil:
		return wrapFailure(err)
	case job.Phase == trainyard.Succeeded:
		printNotice(s.cmd, "%s succeeded after %s (restarts: %d)", job, formatRunTime(job, time.Now()), job.Restarts)
		return nil
	}
	s.cmd.PrintErrln()
	return commandError{s.printStatus(s.cmd.ErrOrStderr(), watcher.Describe(ctx, job))}
}

// progressTracker turns successive versions of a job into messages about what has changed.
type progressTracker struct {
	lastText, lastState string
	lastTime            time.Time
	restarts            int32
	seenWarnings        map[string]bool
}

func (p *progressTracker) update(detail *jobclient.Detail, watchErr error, now time.Time) (messages []string) {
	for _, warning := range detail.Warnings {
		if !p.seenWarnings[warning] {
			p.seenWarnings[warning] = true
			messages = append(messages, "warning: "+warning)
		}
	}
	if detail.Restarts > p.restarts && len(detail.Failures) > 0 {
		messages = append(messages, fmt.Sprintf("restart %d: %s", detail.Restarts, detail.Failures[len(detail.Failures)-1].Summary))
	}
	p.restarts = detail.Restarts

	text, state := describeProgress(detail, watchErr)
	if text != p.lastText && (state != p.lastState || now.Sub(p.lastTime) >= minProgressInterval) {
		messages = append(messages, text)
		p.lastText, p.lastState, p.lastTime = text, state, now
	}
	return messages
}

// describeProgress returns a progress line, and a state that is equal for lines that differ only in details such as counts.
func describeProgress(detail *jobclient.Detail, watchErr error) (text, state string) {
	phase, message := string(detail.Phase), cmp.Or(detail.QueueState, detail.Message)
	isBlocked := detail.QueueState != "" || engine.NeedsAttention(detail.Reason) || detail.Reason == engine.ReasonDependency
	switch {
	case watchErr != nil:
		return watchErr.Error() + "; retrying", "Disconnected"
	case len(detail.Replicas) > 0 && detail.Phase != trainyard.Running && !isBlocked:
		runningCount := 0
		for _, replica := range detail.Replicas {
			if replica.State == jobclient.ReplicaRunning {
				runningCount++
			}
		}
		return fmt.Sprintf("%s: %d of %d replicas are running", phase, runningCount, len(detail.Replicas)), phase
	case message != "":
		return phase + ": " + message, phase + detail.Reason
	}
	return phase, phase
}
