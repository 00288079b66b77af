package jobclient

import (
	"context"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/logs"
)

// BackendCluster runs a job as pods.
const BackendCluster Backend = trainyard.BackendKubernetes

// clusterBackend reads a job's replicas and logs from its pods. It implements logs.PodClient.
type clusterBackend struct{ watcher *JobWatcher }

func (b clusterBackend) describe(_ context.Context, detail *Detail, spec *jobspec.Spec) {
	pods, err := b.getOwnPods(b.watcher.pods)
	if err != nil {
		detail.Warnings = append(detail.Warnings, "the replicas are not shown: "+err.Error())
		return
	}
	detail.Replicas = listReplicas(detail.Job, spec, pods)
	if isStatusStale(detail.Job, spec, pods, time.Now()) {
		detail.Warnings = append(detail.Warnings, "status.run.phase is "+string(detail.Phase)+", but the pods changed state more than "+
			maxStatusDelay.String()+" ago; check that the Trainyard controller is running")
	}
}

func (b clusterBackend) newLogSource(options logs.Options) logs.Source {
	return logs.NewPodSource(b, b.watcher.initial.Name, options)
}

// getOwnPods omits the pods of an earlier job of the same name.
func (b clusterBackend) getOwnPods(from *reflector[*corev1.Pod]) ([]*corev1.Pod, error) {
	job := b.watcher.initial
	pods, err := from.listItems()
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		if uid, hasLabel := pod.Labels[trainyard.LabelJobUID]; hasLabel {
			return uid != string(job.UID)
		}
		return pod.CreationTimestamp.Before(&job.Created)
	}), b.watcher.api.explainError(err)
}

func (b clusterBackend) ListPods(ctx context.Context) ([]*corev1.Pod, trainyard.Phase, error) {
	job, _ := b.watcher.GetJob()
	from := b.watcher.pods
	// The watch on the pods can be behind the watch that showed the job's end.
	if job.Phase.Final() && !b.watcher.initial.Phase.Final() {
		from = newPodReflector(b.watcher.api, job, &notifier{})
		from.relist(ctx)
	}
	pods, err := b.getOwnPods(from)
	return pods, job.Phase, err
}

func (b clusterBackend) ListReplicaNames() (names []string) {
	job, _ := b.watcher.GetJob()
	if spec := job.kind.translate(job.Object); spec.Size() <= jobspec.MaxReplicas {
		for _, replica := range spec.ListReplicas() {
			names = append(names, replica.Name())
		}
	}
	return names
}

func (b clusterBackend) OpenLog(ctx context.Context, podName string, options *corev1.PodLogOptions) (io.ReadCloser, error) {
	body, err := b.watcher.api.coreStreams.Pods(b.watcher.initial.Namespace).GetLogs(podName, options).Stream(ctx)
	// A kubelet's 404 does not mean that a CRD is missing.
	if apierrors.IsNotFound(err) {
		return nil, err
	}
	return body, b.watcher.api.explainError(err)
}
