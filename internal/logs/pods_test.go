package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/assert"
)

// fakePodClient serves the same container logs for every pod.
type fakePodClient struct {
	pods              []*corev1.Pod
	current, previous []string
	openErr           error
}

func (c *fakePodClient) ListPods(context.Context) ([]*corev1.Pod, trainyard.Phase, error) {
	return slices.Clone(c.pods), trainyard.Running, nil
}

func (*fakePodClient) ListReplicaNames() []string { return []string{"j-worker-2", "j-worker-10"} }

func (c *fakePodClient) OpenLog(_ context.Context, _ string, options *corev1.PodLogOptions) (io.ReadCloser, error) {
	lines := c.current
	if options.Previous {
		lines = c.previous
	}
	if options.TailLines != nil {
		lines = lines[max(0, len(lines)-int(*options.TailLines)):]
	}
	return io.NopCloser(strings.NewReader(strings.Join(lines, "\n"))), c.openErr
}

func formatLine(second int64, text string) string {
	return time.Unix(second, 0).Format(time.RFC3339Nano) + " " + text
}

func newRunningPod(name, uid, node string, restartCount int32) *corev1.Pod {
	pod := &corev1.Pod{Name: name, UID: types.UID(uid), Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main"}}}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{
		{Name: "main", RestartCount: restartCount, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
	}
	return pod
}

func TestPodSourceBacklog(t *testing.T) {
	pods := []*corev1.Pod{newRunningPod("j-worker-10", "a", "n", 0), newRunningPod("j-worker-2", "b", "n", 1)}
	forbidden := apierrors.NewForbidden(corev1.Resource("pods"), "p", errors.New("denied"))
	for name, test := range map[string]struct {
		options  Options
		openErr  error
		expected []string
	}{
		"all":       {options: Options{Tail: -1}, expected: []string{"worker-2:old", "worker-2:a", "worker-10:a", "worker-10:b", "worker-2:b"}},
		"tail":      {options: Options{Tail: 1}, expected: []string{"worker-2:b", "worker-10:b"}},
		"tail 0":    {options: Options{Tail: 0}},
		"replica":   {options: Options{Tail: 1, Replicas: []string{"worker-10"}}, expected: []string{"worker-10:b"}},
		"forbidden": {options: Options{Follow: true}, openErr: forbidden, expected: []string{"error: " + forbidden.Error()}},
		"unknown replica": {
			options:  Options{Replicas: []string{"worker-1"}},
			expected: []string{"error: the job has no replica worker-1; its replicas go from worker-2 to worker-10"},
		},
		"unknown container": {options: Options{Container: "other"}, expected: []string{"error: no replica has a container other"}},
	} {
		t.Run(name, func(t *testing.T) {
			client := &fakePodClient{
				pods: pods, previous: []string{formatLine(1, "old")}, current: []string{formatLine(2, "a"), formatLine(3, "b")}, openErr: test.openErr,
			}
			assert.Equal(t, readAll(t, NewPodSource(client, "j", test.options), test.options), test.expected)
		})
	}
}

func TestPodSourceResumes(t *testing.T) {
	backlog := []string{formatLine(5, "a"), formatLine(6, "b"), formatLine(6, "c")}
	for name, test := range map[string]struct {
		pod               *corev1.Pod
		previous, current []string
		expected          []string
	}{
		"same container": {
			pod:      newRunningPod("j-worker-2", "uid", "node", 0),
			current:  slices.Concat(backlog, []string{formatLine(6, "same time"), formatLine(5, "out of order")}),
			expected: []string{"same time", "out of order"},
		},
		"restarted container": {
			pod:      newRunningPod("j-worker-2", "uid", "node", 1),
			previous: slices.Concat(backlog, []string{formatLine(7, "crash")}),
			current:  []string{formatLine(8, "restart")},
			expected: []string{"crash", "restart"},
		},
		"new pod on a node with an earlier clock": {
			pod:      newRunningPod("j-worker-2", "new", "other", 0),
			current:  []string{formatLine(1, "start")},
			expected: []string{"start"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			client := &fakePodClient{pods: []*corev1.Pod{newRunningPod("j-worker-2", "uid", "node", 0)}, current: backlog}
			source := NewPodSource(client, "j", Options{Tail: -1})
			assert.Equal(t, len(readAll(t, source, Options{})), len(backlog))

			*client = fakePodClient{pods: []*corev1.Pod{test.pod}, previous: test.previous, current: test.current}
			listing, err := source.List(t.Context())
			assert.NoError(t, err)
			var texts []string
			f := &follower{output: func(line Line) { texts = append(texts, line.Text) }}
			assert.NoError(t, f.copyLog(t.Context(), listing.Logs[0], ReadFollow))
			assert.Equal(t, texts, test.expected)
		})
	}
}

func TestSelectContainer(t *testing.T) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	failed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}}
	for name, test := range map[string]struct {
		requested, expected string
		main, init          corev1.ContainerState
	}{
		"main container by annotation":     {main: running, expected: "main"},
		"requested container":              {requested: "sidecar", main: running, expected: "sidecar"},
		"running init container":           {init: running},
		"failed init container":            {init: failed, expected: "init"},
		"requested container is not ready": {requested: "main", init: failed},
	} {
		t.Run(name, func(t *testing.T) {
			pod := &corev1.Pod{Annotations: map[string]string{trainyard.AnnotationContainers: "main,sidecar"}}
			pod.Spec.Containers = []corev1.Container{{Name: "sidecar"}, {Name: "main"}}
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "sidecar", State: running}, {Name: "main", State: test.main}}
			pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: "init", State: test.init}}
			actual := ""
			if status := selectContainer(pod, test.requested); status != nil {
				actual = status.Name
			}
			assert.Equal(t, actual, test.expected)
		})
	}
}

func TestParseLines(t *testing.T) {
	long := formatLine(2, strings.Repeat("x", maxLineBytes))
	var actual []string
	for line, err := range parseLines(strings.NewReader(formatLine(1, "a b")+"\nunable to retrieve container logs\n"+long), "r") {
		assert.NoError(t, err)
		actual = append(actual, fmt.Sprint(line.Time.Unix(), len(line.Text)))
	}
	prefixLength := len(long) - maxLineBytes
	assert.Equal(t, actual, []string{"1 3", fmt.Sprint(2, maxLineBytes-prefixLength), fmt.Sprint(2, prefixLength)})
}
