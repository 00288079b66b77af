package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/timing"
)

const (
	logReadTimeout = 10 * time.Second
	lastLineCount  = 40
)

// logProber finds out whether a job still prints. A healthy job costs one request per silence
// timeout, to the container that printed last. The others are probed only if that one is silent.
type logProber struct {
	// mu guards everything, since probes run in the background.
	mu        sync.Mutex
	activity  engine.LogActivity
	isRunning bool
	nextAt    time.Time
	// hasPrinted holds the containers whose log has had content.
	hasPrinted map[engine.ContainerRef]bool
	// startedAt is when this process first reconciled the job.
	startedAt time.Time
}

// start has an effect only on its first call.
func (p *logProber) start(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hasPrinted == nil {
		p.hasPrinted, p.startedAt = map[engine.ContainerRef]bool{}, now
	}
}

func (p *logProber) getActivity() engine.LogActivity {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.activity
}

// scheduleProbe starts a probe, unless one is running or it is too soon. Kubelets can be slow to
// respond, so no worker waits for it.
func (p *logProber) scheduleProbe(s *syncContext, targets []engine.ContainerRef, window time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isRunning {
		return
	}
	if s.job.Now().Before(p.nextAt) {
		s.job.Requeue.Schedule(p.nextAt)
		return
	}
	p.isRunning = true
	probe := &logProbe{prober: p, config: s.config, namespace: s.job.Key.Namespace, window: window}
	s.config.RunInBackground(s.job.Key, func(ctx context.Context) { probe.run(ctx, targets) })
}

// logProbe is one search for output within window.
type logProbe struct {
	prober    *logProber
	config    *Config
	namespace string
	window    time.Duration

	// The remaining fields are guarded by the prober's lock.
	foundOutput bool
	readError   error
	// lastContainer is the silent container that printed last, and lastOutputAt when, by its node's clock.
	lastContainer engine.ContainerRef
	lastOutputAt  time.Time
}

func (p *logProbe) run(ctx context.Context, targets []engine.ContainerRef) {
	prober, startedAt := p.prober, p.config.Now()
	if index := slices.Index(targets, prober.getActivity().LastContainer); index > 0 {
		targets[0], targets[index] = targets[index], targets[0]
	}
	// The first container with recent output cancels the requests that have not been sent.
	searchCtx, stopSearch := context.WithCancel(ctx)
	defer stopSearch()
	err := owned.SendBatches(searchCtx, p.config.LogLimiter, targets, func(_ context.Context, target engine.ContainerRef) error {
		if p.probeContainer(ctx, target) {
			stopSearch()
		}
		return nil
	})
	isSilent := err == nil && !p.foundOutput && p.readError == nil
	var lastLines []byte
	if isSilent && p.lastContainer.Pod != "" {
		lastLines, _ = p.readLog(ctx, p.lastContainer, corev1.PodLogOptions{TailLines: new(int64(lastLineCount))}) // The result does not depend on it.
	}

	prober.mu.Lock()
	defer prober.mu.Unlock()
	prober.isRunning, prober.nextAt = false, p.config.Now().Add(p.window/engine.LogProbesPerTimeout)
	current := sets.New(targets...)
	maps.DeleteFunc(prober.hasPrinted, func(container engine.ContainerRef, _ bool) bool { return !current.Has(container) })
	activity := &prober.activity
	switch {
	case p.foundOutput:
		activity.ReadError = ""
	case p.readError != nil:
		// Keeping the first message saves a status write for each further probe.
		activity.ReadError = cmp.Or(activity.ReadError, diagnosis.TruncateMessage(p.readError.Error()))
	case isSilent:
		activity.SilentUntil, activity.LastContainer, activity.Log, activity.ReadError = startedAt, p.lastContainer, string(lastLines), ""
	}
}

// lastLine describes the end of a container's log.
type lastLine struct {
	exists, isInWindow bool
	// time is by the node's clock.
	time time.Time
}

// probeContainer reports whether a container has printed within the window.
func (p *logProbe) probeContainer(ctx context.Context, container engine.ContainerRef) bool {
	now := p.config.Now()
	line, err := p.readLastLine(ctx, container)

	prober := p.prober
	prober.mu.Lock()
	defer prober.mu.Unlock()
	activity, wasRotated := &prober.activity, !line.exists && prober.hasPrinted[container]
	switch {
	case err != nil:
		p.readError = fmt.Errorf("cannot read the log of %s, so a hang would go unnoticed: %w", container.Pod, err)
		return false
	case line.isInWindow && line.time.Before(now):
		activity.LastOutputAt = timing.Latest(line.time, now.Add(-p.window+p.window/engine.LogProbesPerTimeout))
	// A line can also arrive between the two requests.
	case line.isInWindow || wasRotated || line.time.After(now):
		activity.LastOutputAt = now
	// An empty log may have been rotated just before this process began to probe.
	case !line.exists && now.Sub(prober.startedAt) < p.window:
		activity.LastOutputAt = timing.Latest(activity.LastOutputAt, prober.startedAt)
		return false
	default:
		// A slow probe must not add up silences that did not overlap.
		if line.time.Before(now.Add(-p.window)) {
			activity.LastOutputAt = timing.Latest(activity.LastOutputAt, line.time)
		}
		prober.hasPrinted[container] = line.exists
		if line.time.After(p.lastOutputAt) {
			p.lastContainer, p.lastOutputAt = container, line.time
		}
		return false
	}
	prober.hasPrinted[container], activity.LastContainer, p.foundOutput = line.exists, container, true
	return true
}

func (p *logProbe) readLastLine(ctx context.Context, container engine.ContainerRef) (lastLine, error) {
	// The kubelet measures sinceSeconds on the clock that stamped the lines, so clock skew does no harm.
	windowSeconds := int64((p.window + time.Second - 1) / time.Second)
	options := corev1.PodLogOptions{TailLines: new(int64(1)), Timestamps: true, SinceSeconds: &windowSeconds}
	content, err := p.readLog(ctx, container, options)
	isInWindow := len(content) > 0
	if err == nil && !isInWindow {
		options.SinceSeconds = nil
		content, err = p.readLog(ctx, container, options)
	}
	if err != nil || len(content) == 0 {
		return lastLine{}, err
	}
	timestamp, _, _ := strings.Cut(string(content), " ")
	lineTime, err := time.Parse(time.RFC3339Nano, timestamp)
	if err != nil {
		// Once a kubelet has begun its response, it reports errors as content.
		return lastLine{}, errors.New(string(content))
	}
	return lastLine{exists: true, isInWindow: isInWindow, time: lineTime}, nil
}

func (p *logProbe) readLog(ctx context.Context, container engine.ContainerRef, options corev1.PodLogOptions) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, logReadTimeout)
	defer cancel()
	options.Container, options.LimitBytes = container.Container, new(int64(maxLogBytes))
	return p.config.ReadLog(ctx, types.NamespacedName{Namespace: p.namespace, Name: container.Pod}, &options)
}
