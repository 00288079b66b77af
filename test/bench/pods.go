package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

type result struct {
	usage
	baseline, launch time.Duration
	// replay is how long a bare client takes to make the same requests.
	replay time.Duration
}

func (m result) getBaselineRatio() float64 { return m.launch.Seconds() / m.baseline.Seconds() }

// runWithBaseline runs jobs, with the baseline measured before and after.
func (e *environment) runWithBaseline(ctx context.Context, w workload, run func(context.Context, workload) (result, error)) (result, error) {
	const samples = 4
	var baselines []float64
	var measured result
	for sample := range samples {
		baseline, err := e.measureBaseline(ctx, w)
		if err == nil && sample == samples/2-1 {
			measured, err = run(ctx, w)
		}
		if err != nil {
			return result{}, err
		}
		baselines = append(baselines, float64(baseline))
	}
	slices.Sort(baselines)
	measured.baseline = time.Duration(getMedian(baselines))
	return measured, nil
}

func (e *environment) measureBaseline(ctx context.Context, w workload) (time.Duration, error) {
	namespaces, err := e.prepareNamespaces(ctx, w)
	if err != nil {
		return 0, err
	}
	spec := w.buildPodSpec(e.kind)
	duration, _, err := e.timePods(ctx, namespaces, w.countPods(), func() error {
		return runParallel(w.countPods(), func(i int) error {
			return e.Create(ctx, &corev1.Pod{Namespace: namespaces[i%len(namespaces)], Name: fmt.Sprint("pod-", i), Spec: *spec.DeepCopy()})
		})
	})
	return duration, err
}

// launchedJobs describes jobs whose pods all exist.
type launchedJobs struct {
	count      int
	namespaces []string
	pods       []client.ObjectKey
	duration   time.Duration
}

func (e *environment) launch(ctx context.Context, w workload) (jobs launchedJobs, err error) {
	if jobs.namespaces, err = e.prepareNamespaces(ctx, w); err != nil {
		return jobs, err
	}
	jobs.count = w.jobs
	jobs.duration, jobs.pods, err = e.timePods(ctx, jobs.namespaces, w.countPods(), func() error { return e.submit(ctx, jobs.namespaces, w) })
	return jobs, err
}

func (e *environment) submit(ctx context.Context, namespaces []string, w workload) error {
	return runParallel(w.jobs, func(i int) error {
		return e.Create(ctx, w.buildJob(e.kind, namespaces[i%len(namespaces)], fmt.Sprint("job-", i)))
	})
}

// launchAndRun returns once the jobs show that they run.
func (e *environment) launchAndRun(ctx context.Context, w workload) (launchedJobs, error) {
	jobs, err := e.launch(ctx, w)
	if err != nil {
		return jobs, err
	}
	return jobs, e.advancePods(ctx, jobs, testenv.NewRunningStatus(e.kind.container), trainyard.Running)
}

// runJobs takes jobs from creation to success.
func (e *environment) runJobs(ctx context.Context, w workload) (measured result, err error) {
	var jobs launchedJobs
	if measured.usage, err = e.measureUsage(func() (err error) {
		e.startProfiles(ctx)
		if jobs, err = e.launchAndRun(ctx, w); err != nil {
			return err
		}
		return e.advancePods(ctx, jobs, testenv.NewExitedStatus(e.kind.container, 0), trainyard.Succeeded)
	}); err != nil {
		return measured, err
	}
	if measured.writes < float64(w.countPods()) {
		return measured, errors.New("the operator's metrics count fewer writes than it made pods")
	}
	measured.launch = jobs.duration
	measured.replay, err = e.replayLaunch(ctx, w, jobs)
	return measured, err
}

// restartJobs times the restart of running jobs after one pod fails.
func (e *environment) restartJobs(ctx context.Context, w workload) (measured result, err error) {
	jobs, err := e.launchAndRun(ctx, w)
	time.Sleep(lateWriteDelay)
	if err != nil {
		return measured, err
	}
	e.startProfiles(ctx)
	measured.launch, _, err = e.timePods(ctx, jobs.namespaces, w.countPods(), func() error {
		return testenv.SetStatus(ctx, e, jobs.pods[0], testenv.NewExitedStatus(e.kind.container, 1))
	})
	time.Sleep(lateWriteDelay)
	if err != nil {
		return measured, err
	}
	measured.replay, err = e.replayRestart(ctx, jobs)
	return measured, err
}

// getListScope returns the narrowest list scope that covers namespaces.
func getListScope(namespaces []string) string {
	if len(namespaces) > 1 {
		return metav1.NamespaceAll
	}
	return namespaces[0]
}

// timePods measures from the start of an action until a watch has seen count new pods.
func (e *environment) timePods(ctx context.Context, namespaces []string, count int, action func() error) (time.Duration, []client.ObjectKey, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	events, err := e.watchFromNow(ctx, &corev1.PodList{}, getListScope(namespaces))
	if err != nil {
		return 0, nil, err
	}
	defer events.Stop()

	start := time.Now()
	actionResult := make(chan error, 1)
	go func() {
		err := action()
		actionResult <- err
		if err != nil {
			cancel()
		}
	}()
	var pods []client.ObjectKey
	for event := range events.ResultChan() {
		if pod, isPod := event.Object.(*corev1.Pod); isPod && event.Type == watch.Added && slices.Contains(namespaces, pod.Namespace) {
			pods = append(pods, client.ObjectKeyFromObject(pod))
			if len(pods) == count {
				return time.Since(start), pods, <-actionResult
			}
		}
	}
	return 0, nil, errors.Join(<-actionResult, fmt.Errorf("saw only %d of %d pods", len(pods), count))
}
