package engine

import (
	"fmt"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
)

// PendingTimeout limits the total time that a job waits to start, or to restart.
type PendingTimeout time.Duration

// Deadline returns when the timeout expires for a wait that began at waitingSince. The wait before a suspension counts.
func (t PendingTimeout) Deadline(run trainyard.Run, waitingSince time.Time) time.Time {
	return waitingSince.Add(time.Duration(t) - time.Duration(run.WaitedSeconds)*time.Second)
}

// FormatMessage returns the message of a job that fails with ReasonPendingTimeout.
func (t PendingTimeout) FormatMessage(run trainyard.Run) string {
	verb := "start"
	if run.Phase == trainyard.Restarting {
		verb = "restart"
	}
	return diagnosis.JoinMessage(fmt.Sprintf("the job did not %s within %s", verb, time.Duration(t)), run.Message)
}
