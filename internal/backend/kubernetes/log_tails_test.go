package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/test/assert"
)

func TestLogTailCacheExtend(t *testing.T) {
	const (
		summary = "Root Cause (first observed failure):\n"
		cause   = "ValueError\nE failed (exitcode: 1) local_rank: 0\n"
	)
	summarized := engine.Termination{Container: "main", ExitCode: 1, Log: summary}
	for name, test := range map[string]struct {
		pod           engine.Pod
		content       string
		err           error
		expected      string
		expectedReads []string
	}{
		"complete tail":           {pod: engine.Pod{Termination: engine.Termination{ExitCode: 1, Log: "error"}}, expected: "error"},
		"torchrun's summary":      {engine.Pod{Termination: summarized, ContainerExit: summarized}, cause + summary, nil, cause, []string{"main previous=false"}},
		"restarted container":     {engine.Pod{LastRestart: summarized}, cause + summary, nil, cause, []string{"main previous=true"}},
		"log of a later process":  {engine.Pod{Termination: summarized}, "step 1\n", nil, summary, []string{"main previous=false"}},
		"read error":              {engine.Pod{Termination: summarized}, "", errors.New("timeout"), summary, []string{"main previous=false"}},
		"redirected by Katib":     {engine.Pod{Collector: "metrics", LastRestart: engine.Termination{ExitCode: 1}}, "error\n", nil, "error\n", []string{"metrics previous=false"}},
		"redirected, exit code 0": {pod: engine.Pod{Collector: "metrics"}},
	} {
		t.Run(name, func(t *testing.T) {
			var reads []string
			config := newLogConfig(func(_ context.Context, _ types.NamespacedName, options *corev1.PodLogOptions) ([]byte, error) {
				reads = append(reads, fmt.Sprintf("%s previous=%t", options.Container, options.Previous))
				return []byte(test.content), test.err
			})
			var cache logTailCache
			// The second call must use the result of the first.
			for range 2 {
				pods := []engine.Pod{test.pod}
				cache.extend(t.Context(), &syncContext{config: config, job: &backend.Job{}}, pods)
				assert.Equal(t, pods[0].Termination.Log+pods[0].LastRestart.Log, test.expected)
				assert.Equal(t, reads, test.expectedReads)
			}
		})
	}
}
