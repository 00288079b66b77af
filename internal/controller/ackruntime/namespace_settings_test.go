package ackruntime

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/test/assert"
)

// getterClient implements only Get.
type getterClient struct {
	client.Client
	get func(ctx context.Context, name string) error
}

func (c getterClient) Get(ctx context.Context, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	return c.get(ctx, key.Name)
}

func newTestRuntime(t *testing.T, get func(ctx context.Context, name string) error) *Runtime {
	return New(t.Context(), Options{}, getterClient{get: get}, nil, nil, clock.RealClock{})
}

func TestGetNamespaceSettingsDoesNotBlockOtherNamespaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		runtime := newTestRuntime(t, func(_ context.Context, name string) error {
			if name == "slow" {
				<-release
			}
			return nil
		})
		go func() { _, _ = runtime.GetNamespaceSettings(t.Context(), "slow") }()
		synctest.Wait()
		_, err := runtime.GetNamespaceSettings(t.Context(), "fast")
		assert.NoError(t, err)
	})
}

func TestGetNamespaceSettingsSharesAndCachesReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var readCount atomic.Int32
		runtime := newTestRuntime(t, func(context.Context, string) error {
			readCount.Add(1)
			time.Sleep(time.Second)
			return nil
		})
		for _, step := range []struct {
			delay         time.Duration
			expectedReads int32
		}{{0, 1}, {settingsTTL / 2, 1}, {settingsTTL, 2}} {
			time.Sleep(step.delay)
			var callers sync.WaitGroup
			for range 8 {
				callers.Go(func() {
					if _, err := runtime.GetNamespaceSettings(t.Context(), "ns"); err != nil {
						t.Error(err)
					}
				})
			}
			callers.Wait()
			if readCount.Load() != step.expectedReads {
				t.Fatalf("%d reads after a delay of %s, expected %d", readCount.Load(), step.delay, step.expectedReads)
			}
		}
	})
}

func TestGetNamespaceSettingsTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runtime := newTestRuntime(t, func(ctx context.Context, _ string) error {
			<-ctx.Done()
			return ctx.Err()
		})
		start := time.Now()
		if _, err := runtime.GetNamespaceSettings(t.Context(), "ns"); AsRetryable(err) == nil || time.Since(start) > time.Minute {
			t.Errorf("the read returned %v after %s, expected a RetryableError within a minute", err, time.Since(start))
		}
	})
}
