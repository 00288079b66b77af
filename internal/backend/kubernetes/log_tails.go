package kubernetes

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/engine"
)

const (
	// extendedLogTimeout is how long a restart may wait for logs.
	extendedLogTimeout = 3 * time.Second
	// extendedLogLines reaches past torchrun's summary of sixteen workers.
	extendedLogLines = 300
	maxLogBytes      = 256 << 10
)

// logTailKey identifies one termination of one container.
type logTailKey struct {
	pod  types.UID
	tail string
	// terminatedAt distinguishes the empty tails of a container whose output is redirected.
	terminatedAt int64
}

// logTailCache holds the logs that were read because the kubelet's tail lacked the error. A failed read leaves "".
type logTailCache struct{ byTermination map[logTailKey]string }

// incompleteTail is a termination whose log tail lacks the error.
type incompleteTail struct {
	key         logTailKey
	pod         *engine.Pod
	termination *engine.Termination
	extended    string
}

// extend replaces the log tails in pods that hold only torchrun's summary by the text before it, and
// those that Katib has redirected by its collector's log.
func (c *logTailCache) extend(ctx context.Context, s *syncContext, pods []engine.Pod) {
	tails := listIncompleteTails(pods)
	current := map[logTailKey]string{}
	var unread []*incompleteTail
	for _, tail := range tails {
		if _, isRepeated := current[tail.key]; isRepeated {
			continue
		}
		extended, isCached := c.byTermination[tail.key]
		current[tail.key] = extended
		if !isCached {
			unread = append(unread, tail)
		}
	}
	readExtendedTails(ctx, s, unread)
	for _, tail := range unread {
		current[tail.key] = tail.extended
	}
	for _, tail := range tails {
		tail.termination.Log = cmp.Or(current[tail.key], tail.termination.Log)
	}
	c.byTermination = current
}

func listIncompleteTails(pods []engine.Pod) (tails []*incompleteTail) {
	for i := range pods {
		pod := &pods[i]
		for _, termination := range [...]*engine.Termination{&pod.Termination, &pod.ContainerExit, &pod.LastRestart, &pod.Crash} {
			if diagnosis.HasTorchrunSummary(termination.Log) || isRedirected(pod, termination) {
				key := logTailKey{pod: pod.UID, tail: termination.Log, terminatedAt: termination.Time.Unix()}
				tails = append(tails, &incompleteTail{key: key, pod: pod, termination: termination})
			}
		}
	}
	return tails
}

func isRedirected(pod *engine.Pod, termination *engine.Termination) bool {
	return pod.Collector != "" && termination.ExitCode > 0 && termination.Log == ""
}

// readExtendedTails reads the earliest terminations first. A log that cannot be read in time keeps its tail.
func readExtendedTails(ctx context.Context, s *syncContext, tails []*incompleteTail) {
	slices.SortStableFunc(tails, func(a, b *incompleteTail) int { return a.termination.Time.Compare(b.termination.Time) })
	ctx, cancel := context.WithTimeout(ctx, extendedLogTimeout)
	defer cancel()
	_ = owned.SendParallel(ctx, s.config.LogLimiter, tails, func(ctx context.Context, tail *incompleteTail) error {
		options := &corev1.PodLogOptions{
			Container: tail.termination.Container, Previous: tail.termination == &tail.pod.LastRestart,
			TailLines: new(int64(extendedLogLines)), LimitBytes: new(int64(maxLogBytes)),
		}
		readsCollector := isRedirected(tail.pod, tail.termination)
		if readsCollector {
			options.Container, options.Previous = tail.pod.Collector, false
		}
		content, err := s.config.ReadLog(ctx, types.NamespacedName{Namespace: s.job.Key.Namespace, Name: tail.pod.Name}, options)
		if readsCollector && err == nil || diagnosis.HasTorchrunSummary(string(content)) {
			tail.extended = diagnosis.ExtractLogTail(string(content))
		}
		return ctx.Err()
	})
}
