package sagemaker

import (
	"cmp"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podstatus"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// observeTrainingJob presents a TrainingJob to the engine as one replica.
func observeTrainingJob(trainingJob *sagemakerv1.TrainingJob) engine.Pod {
	name, run := trainingJob.Status.TrainingJobName, cmp.Or(trainingJob.Status.Run, &trainyard.Run{})
	replica := podstatus.ObserveMetadata(trainingJob)
	replica.External, replica.Live, replica.MainExitCode = true, !run.Phase.Final(), engine.NoExitCode
	termination := engine.Termination{
		ExitCode: engine.NoExitCode, Reason: run.Reason, Message: diagnosis.JoinMessage(name, run.Message),
		Time: cmp.Or(run.EndTime, &metav1.Time{}).Time,
	}
	switch {
	case run.Phase == trainyard.Succeeded:
		replica.State, replica.Termination = engine.PodSucceeded, termination
	case replica.Terminating:
		replica.State, replica.Termination = engine.PodInterrupted, engine.Termination{ExitCode: engine.NoExitCode, Reason: "Deleted", Message: name}
	case run.Phase == trainyard.Failed && run.Reason == sagemakerv1.ReasonNoCapacity:
		replica.State, replica.Termination = engine.PodInterrupted, termination
	case run.Phase == trainyard.Failed:
		replica.State, replica.Termination = engine.PodFailed, termination
		replica.NonRetryable = run.Reason != sagemakerv1.ReasonTrainingFailed && run.Reason != sagemakerv1.ReasonTimeLimit
	case run.Phase == trainyard.Running:
		replica.State, replica.Ready = engine.PodRunning, true
	case engine.NeedsAttention(run.Reason):
		replica.Blocker = jobspec.Blocker{Reason: run.Reason, Message: run.Message}
	}
	return replica
}
