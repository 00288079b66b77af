package main

import (
	"context"
)

type measurement func(context.Context, *environment) ([]metric, error)

// scenario measures each of its kinds in its own environment.
type scenario struct {
	group, name string
	run         measurement
	kinds       []kind
}

// groupLaunch holds the scenarios that any operator can run.
const groupLaunch = "launch"

var (
	burstWorkload = workload{jobs: 200, pods: 4}
	wideWorkload  = workload{jobs: 1, pods: 1000}
)

var scenarios = []scenario{
	{groupLaunch, "burst", measureBurst, podKinds},
	{groupLaunch, "wide", measureWide, podKinds},
	{groupLaunch, "restart", measureRestart, []kind{trainJob}},

	{"aws", "sagemaker", newSageMakerScenario(0), []kind{sageMaker}},
	{"aws", "adopt", measureAdoptCommand, []kind{sageMaker}},
	{"aws", "adopt-resources", measureAdoptedResources, []kind{{name: "AdoptedResource"}}},

	{"growth", "burst-2000", newGrowthScenario(burstWorkload, workload{jobs: 2000, pods: 4}), podKinds},
	{"growth", "wide-5000", newGrowthScenario(wideWorkload, workload{jobs: 1, pods: 5000}), []kind{pyTorchJob, trainJob}},
	// One TF_CONFIG holds no more at these names.
	{"growth", "wide-3000", newGrowthScenario(wideWorkload, workload{jobs: 1, pods: 3000}), []kind{tfJob}},
	{"growth", "crowd", measureManyRunningJobs, podKinds},
	{"growth", "foreign-pods", measureForeignPods, []kind{pyTorchJob}},
	{"growth", "small-beside-wide", measureSmallBesideWide, podKinds},

	{"commands", "one-job", measureOneJobCommands, podKinds},
	{"commands", "many-jobs", measureManyJobCommands, []kind{pyTorchJob, tfJob, trainJob, sageMaker}},

	{"shapes", "large-templates", newShapeScenario(workload{jobs: 200, pods: 4, padding: 20 << 10}), podKinds},
	{"shapes", "eight-roles", newShapeScenario(workload{jobs: 100, pods: 8, roles: 8}), []kind{tfJob, trainJob}},
	{"shapes", "namespaces", newShapeScenario(workload{jobs: 200, pods: 4, namespaces: 50}), podKinds},
	{"shapes", "finished-jobs", measureWithFinishedJobs, podKinds},
	{"shapes", "trickle", measureGradualStart, podKinds},
	{"shapes", "old-aws-jobs", newSageMakerScenario(100_000), []kind{sageMaker}},
}

func measureBurst(ctx context.Context, e *environment) ([]metric, error) {
	result, err := e.runWithBaseline(ctx, burstWorkload, e.runJobs)
	return append(result.listTimeMetrics(3.1),
		metric{"writes per job", result.writes / float64(burstWorkload.jobs), 12},
		metric{"operator CPU / floor", result.cpuSeconds / result.baseline.Seconds(), 3.5},
		metric{"peak memory, MiB", result.peakMiB, 70},
	), err
}

func measureWide(ctx context.Context, e *environment) ([]metric, error) {
	result, err := e.runWithBaseline(ctx, wideWorkload, e.runJobs)
	return append(result.listTimeMetrics(1.7), metric{"writes beyond the pods", result.writes - float64(wideWorkload.pods), 10}, metric{"peak memory, MiB", result.peakMiB, 0}), err
}

func measureRestart(ctx context.Context, e *environment) ([]metric, error) {
	result, err := e.runWithBaseline(ctx, workload{jobs: 1, pods: 256}, e.restartJobs)
	return result.listTimeMetrics(4.5), err
}

func (m result) listTimeMetrics(target float64) []metric {
	return []metric{
		{"floor, s", m.baseline.Seconds(), 0},
		{timeName, m.launch.Seconds(), 0},
		{"bare client, same requests / floor", m.replay.Seconds() / m.baseline.Seconds(), 0},
		{"time / floor", m.getBaselineRatio(), target},
	}
}
