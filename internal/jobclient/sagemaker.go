package jobclient

import (
	"context"
	"encoding/json"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/logs"
)

// BackendSageMaker runs a job as SageMaker training jobs.
const BackendSageMaker Backend = trainyard.BackendSageMaker

// trainingJobKind is TrainingJob, which has no adapter and no replicas.
type trainingJobKind struct{}

func (trainingJobKind) getType() kube.Type {
	return kube.NewJobType(sagemakerv1.GroupVersion.WithKind("TrainingJob"))
}

func (trainingJobKind) translate(*kube.Object) *jobspec.Spec { return &jobspec.Spec{} }

func (trainingJobKind) getBackend(trainyard.Run) Backend { return BackendSageMaker }

func (trainingJobKind) readRun(object *kube.Object) trainyard.Run {
	var status struct {
		Run               trainyard.Run
		TrainingStartTime *metav1.Time
	}
	_ = json.Unmarshal(object.Status, &status) // A job with no status is pending.
	status.Run.RunningAt = status.TrainingStartTime
	return status.Run
}

func (trainingJobKind) buildSuspendPatch(bool) (json.RawMessage, error) {
	return nil, errors.New("SageMaker cannot suspend a job; trainyard delete stops it")
}

// isAttempt reports whether job is a TrainingJob that the controller created for another job.
func isAttempt(job *Job) bool {
	return job.kind == trainingJobKind{} && job.Object.Labels[trainyard.LabelJobUID] != ""
}

// sageMakerBackend reads a job's attempts from its TrainingJobs.
type sageMakerBackend struct{ watcher *JobWatcher }

func (b sageMakerBackend) describe(ctx context.Context, detail *Detail, _ *jobspec.Spec) {
	if attempt, _ := b.getLatestAttempt(ctx, detail.Job); attempt != nil {
		detail.RemoteName, detail.RemoteService = attempt.TrainingJobName, "SageMaker"
	}
}

func (b sageMakerBackend) newLogSource(options logs.Options) logs.Source {
	return logs.NewCloudWatchSource(func(ctx context.Context) (trainyard.Run, *sagemakerv1.TrainingJobStatus, error) {
		job, _ := b.watcher.GetJob()
		attempt, err := b.getLatestAttempt(ctx, job)
		return trainyard.Run{Phase: job.Phase, EndTime: job.Ended}, attempt, err
	}, b.watcher.initial.Name, options)
}

// getLatestAttempt returns the status of job if it is a TrainingJob, or else of the one that runs it, or nil.
func (b sageMakerBackend) getLatestAttempt(ctx context.Context, job *Job) (*sagemakerv1.TrainingJobStatus, error) {
	if job.kind != (trainingJobKind{}) {
		options := metav1.ListOptions{LabelSelector: trainyard.LabelJobUID + "=" + string(job.UID)}
		attempts, _, err := b.watcher.api.listJobs(ctx, trainingJobKind{}, job.Namespace, options)
		if len(attempts) == 0 {
			return nil, b.watcher.api.explainError(err)
		}
		job = attempts[0]
	}
	status := &sagemakerv1.TrainingJobStatus{}
	_ = json.Unmarshal(job.Object.Status, status) // A job with no status has not been created in SageMaker.
	return status, nil
}
