package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// idleTime is longer than any delay of the operator's own.
const idleTime = 20 * time.Second

// newGrowthScenario compares the time per pod of a large launch with that of a small one.
func newGrowthScenario(small, large workload) measurement {
	return func(ctx context.Context, e *environment) ([]metric, error) {
		base, err := e.runWithBaseline(ctx, small, e.runJobs)
		if err != nil {
			return nil, err
		}
		baseline, baselineErr := e.measureBaseline(ctx, large)
		jobs, err := e.launch(ctx, large)
		perPod := func(duration time.Duration, w workload) float64 { return duration.Seconds() / float64(w.countPods()) }
		return []metric{
			{"floor, s", baseline.Seconds(), 0},
			{timeName, jobs.duration.Seconds(), 0},
			{"time per pod / small run's", perPod(jobs.duration, large) / perPod(base.launch, small), 1.5},
		}, errors.Join(baselineErr, err)
	}
}

func measureManyRunningJobs(ctx context.Context, e *environment) ([]metric, error) {
	if _, err := e.launchAndRun(ctx, workload{jobs: 10_000, pods: 4}); err != nil {
		return nil, err
	}
	if err := e.waitUntilIdle(); err != nil {
		return nil, err
	}
	idle, err := e.measureUsage(func() error { time.Sleep(idleTime); return nil })
	e.operator.Kill()
	if err = errors.Join(err, e.startOperator()); err != nil {
		return nil, err
	}
	idleErr := e.waitUntilIdle()
	restarted, err := e.getUsage()
	reconcileCount, reconcileErr := e.operator.Sum("controller_runtime_reconcile_total", "controller", "jobs")
	if reconcileCount < 10_000 {
		reconcileErr = errors.Join(reconcileErr, fmt.Errorf("the restarted operator reconciled only %d jobs", reconcileCount))
	}
	return []metric{
		{"peak memory, MiB", idle.peakMiB, 512},
		{"writes while nothing changes", idle.writes, zeroTarget},
		{"peak memory after a restart, MiB", restarted.peakMiB, 512},
		{"writes after a restart", restarted.writes, zeroTarget},
	}, errors.Join(idleErr, err, reconcileErr)
}

// waitUntilIdle returns once the operator has used less than 0.1 s of CPU time in half of idleTime.
func (e *environment) waitUntilIdle() error {
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); {
		if used, err := e.measureUsage(func() error { time.Sleep(idleTime / 2); return nil }); err != nil || used.cpuSeconds < 0.1 {
			return err
		}
	}
	return errors.New("the operator did not become idle before the timeout")
}

func measureForeignPods(ctx context.Context, e *environment) ([]metric, error) {
	before, beforeErr := e.getUsage()
	after, err := e.measureUsage(func() error {
		_, err := e.measureBaseline(ctx, workload{jobs: 20_000, pods: 1})
		return err
	})
	// Reading the metrics alone changes the memory use by 1 to 2 MiB.
	return []metric{{"growth in memory, MiB", after.nowMiB - before.nowMiB, 2}}, errors.Join(beforeErr, err)
}

func measureSmallBesideWide(ctx context.Context, e *environment) ([]metric, error) {
	small := workload{jobs: 1, pods: 4}
	wideNamespaces, wideErr := e.prepareNamespaces(ctx, wideWorkload)
	smallNamespaces, err := e.prepareNamespaces(ctx, small)
	if err = errors.Join(wideErr, err); err != nil {
		return nil, err
	}
	var wideDuration, smallDuration time.Duration
	var launches errgroup.Group
	hasStarted := make(chan struct{})
	launches.Go(func() (err error) {
		wideDuration, _, err = e.timePods(ctx, wideNamespaces, wideWorkload.pods, func() error {
			defer close(hasStarted)
			_, _, err := e.timePods(ctx, wideNamespaces, wideWorkload.pods/10, func() error { return e.submit(ctx, wideNamespaces, wideWorkload) })
			return err
		})
		return err
	})
	<-hasStarted
	smallDuration, _, err = e.timePods(ctx, smallNamespaces, small.pods, func() error { return e.submit(ctx, smallNamespaces, small) })
	err = errors.Join(err, launches.Wait())
	return []metric{{timeName, smallDuration.Seconds(), 0}, {"time / wide launch's", smallDuration.Seconds() / wideDuration.Seconds(), 0.2}}, err
}
