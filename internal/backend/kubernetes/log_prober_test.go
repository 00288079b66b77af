package kubernetes

import (
	"context"
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/test/assert"
)

// newLogConfig returns a config that reads one log at a time, at testTime.
func newLogConfig(readLog LogReader) *Config {
	return &Config{Now: func() time.Time { return testTime }, LogLimiter: owned.NewLimiter(1, 100), ReadLog: readLog}
}

// fakeLog is a log whose last line was printed age before testTime. With a zero age, the log is empty.
type fakeLog struct {
	age time.Duration
	err error
}

func (l fakeLog) read(options *corev1.PodLogOptions) ([]byte, error) {
	if l.age == 0 || options.SinceSeconds != nil && l.age > time.Duration(*options.SinceSeconds)*time.Second {
		return nil, l.err
	}
	if options.Timestamps {
		return []byte(testTime.Add(-l.age).Format(time.RFC3339Nano) + " step\n"), nil
	}
	return []byte("step\n"), nil
}

func TestLogProbeRun(t *testing.T) {
	const window = time.Minute
	a, b, c := engine.ContainerRef{Pod: "a"}, engine.ContainerRef{Pod: "b"}, engine.ContainerRef{Pod: "c"}
	recent, silent, unreadable := fakeLog{age: time.Second}, fakeLog{age: time.Hour}, fakeLog{err: errors.New("timeout")}
	for name, test := range map[string]struct {
		logs          map[string]fakeLog
		previous      engine.LogActivity
		hasPrinted    bool
		isNewProcess  bool
		expected      engine.LogActivity
		expectedReads string
	}{
		"stops at the first container with output": {
			logs:     map[string]fakeLog{"a": silent, "b": recent, "c": recent},
			expected: engine.LogActivity{LastOutputAt: testTime.Add(-time.Second), LastContainer: b}, expectedReads: "aab",
		},
		"starts with the container that printed last": {
			logs: map[string]fakeLog{"a": recent, "c": recent}, previous: engine.LogActivity{LastContainer: c},
			expected: engine.LogActivity{LastOutputAt: testTime.Add(-time.Second), LastContainer: c}, expectedReads: "c",
		},
		"silence": {
			logs:     map[string]fakeLog{"a": silent, "b": {age: 2 * window}, "c": silent},
			expected: engine.LogActivity{LastOutputAt: testTime.Add(-2 * window), SilentUntil: testTime, LastContainer: b, Log: "step\n"}, expectedReads: "aabbccb",
		},
		"no container has ever printed": {expected: engine.LogActivity{SilentUntil: testTime}, expectedReads: "aabbcc"},
		"rotation counts as output":     {hasPrinted: true, expected: engine.LogActivity{LastOutputAt: testTime, LastContainer: a}, expectedReads: "aa"},
		"empty logs may have been rotated before the process started": {
			isNewProcess: true, expected: engine.LogActivity{LastOutputAt: testTime, SilentUntil: testTime}, expectedReads: "aabbcc",
		},
		"read error is no silence": {
			logs:     map[string]fakeLog{"b": unreadable},
			expected: engine.LogActivity{ReadError: "cannot read the log of b, so a hang would go unnoticed: timeout"}, expectedReads: "aabcc",
		},
		"output clears a read error": {
			logs: map[string]fakeLog{"a": unreadable, "b": recent}, previous: engine.LogActivity{ReadError: "earlier"},
			expected: engine.LogActivity{LastOutputAt: testTime.Add(-time.Second), LastContainer: b}, expectedReads: "ab",
		},
	} {
		t.Run(name, func(t *testing.T) {
			reads := ""
			config := newLogConfig(func(_ context.Context, pod types.NamespacedName, options *corev1.PodLogOptions) ([]byte, error) {
				reads += pod.Name
				return test.logs[pod.Name].read(options)
			})
			prober := &logProber{activity: test.previous, isRunning: true, hasPrinted: map[engine.ContainerRef]bool{a: test.hasPrinted}}
			if test.isNewProcess {
				prober.startedAt = testTime
			}
			probe := &logProbe{prober: prober, config: config, window: window}
			probe.run(t.Context(), []engine.ContainerRef{a, b, c})
			assert.Equal(t, prober.getActivity(), test.expected)
			assert.Equal(t, reads, test.expectedReads)
			assert.Equal(t, prober.isRunning, false)
			assert.Equal(t, prober.nextAt, testTime.Add(window/engine.LogProbesPerTimeout))
		})
	}
}
