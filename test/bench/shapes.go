package main

import (
	"context"
	"errors"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

// maxShapeRatio limits the time of another workload shape relative to the plain burst.
const maxShapeRatio = 1.5

// newShapeScenario compares a burst of another shape with the plain one. Its baseline has the same templates and namespaces.
func newShapeScenario(w workload) measurement {
	return func(ctx context.Context, e *environment) ([]metric, error) {
		return e.compareWithPlainBurst(ctx, w, func() error { return nil })
	}
}

func (e *environment) compareWithPlainBurst(ctx context.Context, w workload, prepare func() error) ([]metric, error) {
	plain, err := e.runWithBaseline(ctx, burstWorkload, e.runJobs)
	if err = errors.Join(err, prepare()); err != nil {
		return nil, err
	}
	result, err := e.runWithBaseline(ctx, w, e.runJobs)
	return append(result.listTimeMetrics(0), metric{"time / floor / plain burst's", result.getBaselineRatio() / plain.getBaselineRatio(), maxShapeRatio}, metric{"peak memory, MiB", result.peakMiB, 0}), err
}

// finishJobs launches jobs and makes them succeed.
func (e *environment) finishJobs(ctx context.Context, w workload) (launchedJobs, error) {
	jobs, err := e.launch(ctx, w)
	if err == nil {
		err = e.advancePods(ctx, jobs, testenv.NewExitedStatus(e.kind.container, 0), trainyard.Succeeded)
	}
	return jobs, errors.Join(err, e.waitUntilIdle())
}

func measureWithFinishedJobs(ctx context.Context, e *environment) ([]metric, error) {
	return e.compareWithPlainBurst(ctx, burstWorkload, func() error {
		_, err := e.finishJobs(ctx, workload{jobs: 5000, pods: 2})
		return err
	})
}

// measureGradualStart has pods turn Running one at a time, at the pace that takes a wide job a minute.
func measureGradualStart(ctx context.Context, e *environment) ([]metric, error) {
	const interval, events = time.Minute / 1000, 250
	var usages []usage
	for _, size := range []int{events, 1000, 3000} {
		jobs, err := e.launch(ctx, workload{jobs: 1, pods: size})
		time.Sleep(lateWriteDelay)
		if err != nil {
			return nil, err
		}
		pods := jobs.pods[:events]
		if size == 1000 {
			pods = jobs.pods
		}
		used, err := e.measureUsage(func() (err error) {
			ticks := time.Tick(interval)
			for _, pod := range pods {
				<-ticks
				err = errors.Join(err, testenv.SetStatus(ctx, e, pod, testenv.NewRunningStatus(e.kind.container)))
			}
			return err
		})
		used.cpuSeconds /= float64(len(pods))
		if err != nil {
			return nil, err
		}
		usages = append(usages, used)
	}
	return []metric{
		{"CPU ms per event, 250 pods", 1000 * usages[0].cpuSeconds, 0},
		{"CPU ms per event, 1,000 pods", 1000 * usages[1].cpuSeconds, 0},
		{"CPU ms per event, 3,000 pods", 1000 * usages[2].cpuSeconds, 0},
		// Work in proportion to the job's size, which makes a launch quadratic, would give 12.
		{"CPU per event, 3,000 / 250 pods", usages[2].cpuSeconds / usages[0].cpuSeconds, 4},
		{"writes in that minute, 1,000 pods", usages[1].writes, 10},
	}, nil
}
