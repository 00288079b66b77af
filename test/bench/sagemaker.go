package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	"github.com/trainyard/trainyard/test/sagemakertest"
	"github.com/trainyard/trainyard/test/testenv"
)

func buildTrainingJob(namespace string, i int) *sagemakerv1.TrainingJob {
	return &sagemakerv1.TrainingJob{
		Namespace: namespace, Name: fmt.Sprint("job-", i),
		Spec: &sagemakerv1.TrainingJobSpec{
			RoleARN:                "arn:aws:iam::" + sagemakertest.Account + ":role/training",
			OutputDataConfig:       &sagemakerv1.OutputDataConfig{S3OutputPath: "s3://models"},
			AlgorithmSpecification: &sagemakerv1.AlgorithmSpecification{TrainingImage: "train", TrainingInputMode: "File"},
		},
	}
}

// waitForTrainingJobs returns once a watch has seen count jobs in state.
func (e *environment) waitForTrainingJobs(ctx context.Context, count int, state string, action func() error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	events, err := e.watchFromNow(ctx, &sagemakerv1.TrainingJobList{}, metav1.NamespaceAll)
	if err != nil {
		return 0, err
	}
	defer events.Stop()
	var group errgroup.Group
	start, seen := time.Now(), map[string]bool{}
	group.Go(action)
	for event := range events.ResultChan() {
		if job, isJob := event.Object.(*sagemakerv1.TrainingJob); isJob && job.Status.TrainingJobStatus == state {
			seen[job.Name] = true
			if len(seen) == count {
				return time.Since(start), group.Wait()
			}
		}
	}
	return 0, errors.Join(group.Wait(), fmt.Errorf("only %d of %d jobs became %s\n%s", len(seen), count, state, e.operator.Log()))
}

// countRequests returns the AWS calls and the writes that all clients make during work.
func (e *environment) countRequests(ctx context.Context, work func() error) (calls, writes float64, err error) {
	callsBefore := e.aws.Calls()
	writesBefore, errBefore := e.countServedWrites(ctx)
	err = work()
	writesAfter, errAfter := e.countServedWrites(ctx)
	return float64(e.aws.Calls() - callsBefore), writesAfter - writesBefore, errors.Join(errBefore, err, errAfter)
}

var writeSeries = regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="(?:trainingjobs|adoptedresources|events)".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*\} (\S+)$`)

func (e *environment) countServedWrites(ctx context.Context) (sum float64, err error) {
	metrics, err := discovery.NewDiscoveryClientForConfigOrDie(e.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	for _, series := range writeSeries.FindAllSubmatch(metrics, -1) {
		count, parseErr := strconv.ParseFloat(string(series[1]), 64)
		sum, err = sum+count, errors.Join(err, parseErr)
	}
	return sum, err
}

func (e *environment) seedAWSJobs(count int, name string) {
	for i := range count {
		e.aws.Seed(fmt.Sprint(name, i), "Completed", time.Now().Add(time.Duration(i-count-10)*time.Minute), map[string]string{"team": "vision"})
	}
}

// newSageMakerScenario runs 300 jobs for a minute, in an account that has some old ones.
func newSageMakerScenario(oldJobs int) measurement {
	return func(ctx context.Context, e *environment) ([]metric, error) {
		const jobs = 300
		e.seedAWSJobs(oldJobs, "old-")
		namespace, err := e.newNamespace(ctx)
		if err != nil {
			return nil, err
		}
		launchCalls, _, launchErr := e.countRequests(ctx, func() error {
			_, err := e.waitForTrainingJobs(ctx, jobs, "InProgress", func() error {
				return runParallel(jobs, func(i int) error { return e.Create(ctx, buildTrainingJob(namespace, i)) })
			})
			// The first listing gives each job its creation time.
			time.Sleep(10 * time.Second)
			return err
		})
		calls, writes, runErr := e.countRequests(ctx, func() error { time.Sleep(time.Minute); return nil })
		// Ending just after a poll is the worst case.
		for before, since := e.aws.Calls(), time.Now(); e.aws.Calls() == before && time.Since(since) < time.Minute; {
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(200 * time.Millisecond)
		detectionDelay, endErr := e.waitForTrainingJobs(ctx, jobs, "Completed", func() error { e.aws.Change("", sagemakertest.Complete); return nil })
		time.Sleep(lateWriteDelay)
		lateCalls, _, lateErr := e.countRequests(ctx, func() error { time.Sleep(time.Minute); return nil })
		return []metric{
			{"AWS calls to launch, per job", launchCalls / jobs, 2},
			{"AWS calls a minute", calls, 40},
			{"writes a minute", writes, zeroTarget},
			{"seconds to notice the end", detectionDelay.Seconds(), 10},
			{"AWS calls in a minute once finished", lateCalls, zeroTarget},
		}, errors.Join(launchErr, runErr, endErr, lateErr)
	}
}

const adoptedJobs = 5000

// measureAdoption times the adoption of old jobs from a SageMaker that throttles.
func (e *environment) measureAdoption(ctx context.Context, adopt func(namespace string) error) (duration time.Duration, calls, writes float64, err error) {
	e.seedAWSJobs(adoptedJobs, "job-")
	e.aws.SetFaults(sagemakertest.Faults{Rates: map[string]float64{"Search": 5, "DescribeTrainingJob": 5, "ListTags": 5, "ListTrainingJobs": 2}})
	namespace, err := e.newNamespace(ctx)
	if err != nil {
		return 0, 0, 0, err
	}
	calls, writes, err = e.countRequests(ctx, func() (err error) {
		duration, err = e.waitForTrainingJobs(ctx, adoptedJobs, "Completed", func() error { return adopt(namespace) })
		time.Sleep(lateWriteDelay)
		return err
	})
	return duration, calls / adoptedJobs, writes / adoptedJobs, err
}

func measureAdoptCommand(ctx context.Context, e *environment) ([]metric, error) {
	duration, calls, writes, err := e.measureAdoption(ctx, func(namespace string) error {
		command := exec.CommandContext(ctx, *operatorPath, "adopt", "--all", "--kubeconfig", e.Kubeconfig, "-n", namespace)
		command.Env, command.Stderr = testenv.AWSEnv(e.aws.URL), os.Stderr
		return command.Run()
	})
	return []metric{{timeName, duration.Seconds(), 0}, {"AWS calls per job", calls, 0.1}, {"writes per job", writes, 2}}, err
}

func measureAdoptedResources(ctx context.Context, e *environment) ([]metric, error) {
	duration, calls, writes, err := e.measureAdoption(ctx, func(namespace string) error {
		return runParallel(adoptedJobs, func(i int) error {
			name := fmt.Sprint("job-", i)
			return e.Create(ctx, &ack.AdoptedResource{Namespace: namespace, Name: name, Spec: ack.AdoptedResourceSpec{
				AWS: ack.Identifiers{NameOrID: name}, Kubernetes: ack.Target{Group: sagemakerv1.GroupVersion.Group, Kind: "TrainingJob"}, DeleteOnSuccess: true,
			}})
		})
	})
	var remaining ack.AdoptedResourceList
	err = errors.Join(err, e.List(ctx, &remaining))
	used, usageErr := e.getUsage()
	return []metric{
		{timeName, duration.Seconds(), 0},
		{"AWS calls per job", calls, 0.1},
		{"writes per job, with the user's own", writes, 0},
		{"AdoptedResources left", float64(len(remaining.Items)), zeroTarget},
		{"Create and Stop calls", float64(e.aws.Calls("CreateTrainingJob", "StopTrainingJob")), zeroTarget},
		{"peak memory, MiB", used.peakMiB, 0},
	}, errors.Join(err, usageErr)
}
