package logs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// PodClient gives access to the pods of one job.
type PodClient interface {
	// ListPods returns the pods, and the job's phase as it was before they were listed.
	ListPods(ctx context.Context) ([]*corev1.Pod, trainyard.Phase, error)
	// ListReplicaNames returns the names of the pods in the job's spec, or nil if they are not known yet.
	ListReplicaNames() []string
	// OpenLog requests the log of a pod.
	OpenLog(ctx context.Context, podName string, options *corev1.PodLogOptions) (io.ReadCloser, error)
}

// podSource has one Log for each replica, which continues across containers and pods.
type podSource struct {
	client  PodClient
	jobName string
	options Options
	// replicaIndexes and cursors are keyed by pod name.
	replicaIndexes map[string]int
	cursors        map[string]*cursor
}

// NewPodSource returns a Source that reads container logs through the API server.
func NewPodSource(client PodClient, jobName string, options Options) Source {
	return &podSource{client: client, jobName: jobName, options: options, replicaIndexes: map[string]int{}, cursors: map[string]*cursor{}}
}

func (s *podSource) List(ctx context.Context) (Listing, error) {
	pods, phase, listErr := s.client.ListPods(ctx)
	pods, err := s.selectPods(pods)
	if err != nil || apierrors.IsForbidden(listErr) {
		return Listing{}, permanentError{cmp.Or(err, listErr)}
	}
	listing, anyStarted := Listing{Final: phase.Final()}, false
	for _, pod := range pods {
		position := cmp.Or(s.cursors[pod.Name], &cursor{})
		s.cursors[pod.Name] = position
		container := selectContainer(pod, s.options.Container)
		anyStarted = anyStarted || container != nil
		listing.Logs = append(listing.Logs, Log{
			Name: pod.Name, Version: pod.ResourceVersion, Growing: container != nil && container.State.Running != nil,
			ListSegments: func(mode ReadMode) []Segment { return s.listSegments(pod, container, position, mode) },
		})
	}
	if len(pods) == 0 {
		listing.EmptyReason = fmt.Sprintf("the job is %s and has no pods; its status has the reason, and the last lines of a failure", phase)
	} else if !anyStarted && !s.options.Follow {
		listing.EmptyReason = "no replica has started; the job's status has the reason, and -f waits for the logs"
	}
	return listing, listErr
}

func (s *podSource) trimJobName(podName string) string {
	return strings.TrimPrefix(podName, s.jobName+"-")
}

// selectPods returns the pods of the selected replicas, in the order of the job's spec.
func (s *podSource) selectPods(pods []*corev1.Pod) ([]*corev1.Pod, error) {
	if len(s.replicaIndexes) == 0 {
		if err := s.loadReplicas(); err != nil {
			return nil, err
		}
	}
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return !matchesReplica(s.options.Replicas, s.jobName, s.trimJobName(pod.Name))
	})
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(s.replicaIndexes[a.Name]-s.replicaIndexes[b.Name], cmp.Compare(a.Name, b.Name))
	})
	hasContainer := func(pod *corev1.Pod) bool { return jobspec.FindContainer(&pod.Spec, s.options.Container) != nil }
	if s.options.Container != "" && len(pods) > 0 && !slices.ContainsFunc(pods, hasContainer) {
		return nil, fmt.Errorf("no replica has a container %s", s.options.Container)
	}
	return pods, nil
}

// loadReplicas fills replicaIndexes, and checks that each name in options.Replicas selects a replica.
func (s *podSource) loadReplicas() error {
	var replicas []string
	for index, podName := range s.client.ListReplicaNames() {
		s.replicaIndexes[podName] = index
		replicas = append(replicas, s.trimJobName(podName))
	}
	for _, name := range s.options.Replicas {
		matches := func(replica string) bool { return matchesReplica([]string{name}, s.jobName, replica) }
		if len(replicas) > 0 && !slices.ContainsFunc(replicas, matches) {
			return fmt.Errorf("the job has no replica %s; its replicas go from %s to %s", name, replicas[0], replicas[len(replicas)-1])
		}
	}
	return nil
}

// selectContainer returns the status of the named container, by default the main one, or nil if it has not started.
func selectContainer(pod *corev1.Pod, name string) *corev1.ContainerStatus {
	mainName, _, _ := strings.Cut(pod.Annotations[trainyard.AnnotationContainers], ",")
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		hasStarted := status.State.Running != nil || status.State.Terminated != nil || status.LastTerminationState.Terminated != nil
		if hasStarted && status.Name == cmp.Or(name, mainName, pod.Spec.Containers[0].Name) {
			return &status
		}
	}
	// The log of a failed init container explains why the main container has not started.
	for _, status := range pod.Status.InitContainerStatuses {
		terminated := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		if name == "" && terminated != nil && terminated.ExitCode != 0 {
			return &status
		}
	}
	return nil
}

// listSegments returns the container's current run, preceded by the one earlier run that the kubelet keeps if that is unread.
func (s *podSource) listSegments(pod *corev1.Pod, container *corev1.ContainerStatus, position *cursor, mode ReadMode) (segments []Segment) {
	if container == nil {
		return nil
	}
	hasRestarted := position.moveToContainer(pod, container)
	previous := corev1.PodLogOptions{Container: container.Name, Previous: true}
	current := corev1.PodLogOptions{Container: container.Name, Follow: mode == ReadFollow}
	switch {
	case mode != ReadBacklog && hasRestarted:
		segments = append(segments, s.newSegment(pod, previous, position, mode))
	case mode == ReadBacklog && s.options.Tail >= 0:
		// With Tail 0, the last line is still read, to set the cursor.
		current.TailLines = new(int64(max(s.options.Tail, 1)))
	case hasRestarted && container.State.Waiting == nil:
		// While a container waits to restart, the earlier run is also the current one.
		segments = append(segments, ignoreOpenError(s.newSegment(pod, previous, &cursor{}, mode)))
	}
	return append(segments, s.newSegment(pod, current, position, mode))
}

func (s *podSource) newSegment(pod *corev1.Pod, options corev1.PodLogOptions, position *cursor, mode ReadMode) Segment {
	return func(ctx context.Context) (Lines, error) {
		options.Timestamps, options.SinceTime = true, position.getSinceTime()
		body, err := s.client.OpenLog(ctx, pod.Name, &options)
		if err != nil {
			return nil, classifyOpenError(err, mode)
		}
		return func(yield func(Line, error) bool) {
			defer body.Close()
			for line, err := range position.skipReadLines(parseLines(body, s.trimJobName(pod.Name))) {
				isHidden := err == nil && mode == ReadBacklog && s.options.Tail == 0
				if !isHidden && !yield(line, err) {
					return
				}
			}
		}, nil
	}
}

func classifyOpenError(err error, mode ReadMode) error {
	switch {
	case mode == ReadBacklog && apierrors.IsForbidden(err):
		return permanentError{err}
	case mode != ReadBacklog && apierrors.IsNotFound(err):
		return errNotFound
	case mode != ReadBacklog && apierrors.IsBadRequest(err):
		// The kubelet returns this for a container that has not started.
		return errNotReady
	}
	return err
}

// ignoreOpenError makes a segment empty if it cannot be opened, because the kubelet may have removed it.
func ignoreOpenError(segment Segment) Segment {
	return func(ctx context.Context) (Lines, error) {
		if lines, err := segment(ctx); err == nil {
			return lines, nil
		}
		return func(func(Line, error) bool) {}, nil
	}
}
