package engine

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
	"github.com/trainyard/trainyard/test/invariant"
)

const (
	peerDisconnectLog = "RuntimeError: Connection closed by peer"
	// reportLag is the Kubernetes backend's Observation.ReportLag.
	reportLag = 2 * time.Second
)

var fixtureStart = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func getTime(sinceStart time.Duration) metav1.Time {
	return metav1.NewTime(fixtureStart.Add(sinceStart))
}

// fixture is a fake backend with a fake clock. It embeds the last Decision. The methods that change its state
// return it, for chaining, and the assertions return nothing.
type fixture struct {
	Decision
	t    assert.T
	spec *jobspec.Spec
	now  time.Time
	pods map[string]*Pod
	// observation holds all fields but Pods.
	observation Observation
}

func newRole(name string, replicas int, onFailure jobspec.OnFailure) *jobspec.Role {
	return &jobspec.Role{Name: name, NamePrefix: name, Replicas: replicas, MinAvailable: replicas, OnFailure: onFailure}
}

// newSpec returns a spec whose first role decides its success.
func newSpec(roles ...*jobspec.Role) *jobspec.Spec {
	return &jobspec.Spec{Backend: "test", Roles: roles, SuccessPolicy: jobspec.SuccessPolicy{Roles: roles[:min(1, len(roles))]}}
}

func newFixture(t assert.T, roles ...*jobspec.Role) *fixture {
	return &fixture{t: t, spec: newSpec(roles...), now: fixtureStart, pods: map[string]*Pod{}}
}

// newMasterWorkerFixture returns a job that has run for an hour, with the master m-0, the worker w-0 and a report lag.
func newMasterWorkerFixture(t *testing.T, onFailure jobspec.OnFailure) *fixture {
	f := newFixture(t, newRole("m", 1, onFailure), newRole("w", 1, onFailure))
	f.observation.ReportLag = reportLag
	return f.converge().advanceClock(time.Hour)
}

// newJobScopeFixture returns a running job of three replicas that restarts as a whole.
func newJobScopeFixture(t *testing.T) *fixture {
	return newFixture(t, newRole("w", 3, jobspec.OnFailureReplace)).setJobScope().converge()
}

// newPipelineFixture returns a new job of a download followed by two nodes. It may restart once, as a whole.
func newPipelineFixture(t *testing.T) *fixture {
	fetch, nodes := newRole("fetch", 1, jobspec.OnFailureReplace), newRole("n", 2, jobspec.OnFailureReplace)
	nodes.DependsOn = []jobspec.Dependency{{Role: fetch, Complete: true}}
	f := newFixture(t, fetch, nodes).setJobScope()
	f.spec.SuccessPolicy.Roles, f.spec.SuspendKeepsResults, f.spec.RetryLimit = f.spec.Roles, true, new(int32(1))
	return f
}

// runUntilTraining completes the download of a newPipelineFixture.
func (f *fixture) runUntilTraining() *fixture {
	f.t.Helper()
	f.converge()
	f.assertPhase(trainyard.Running, ReasonDependency)
	f.assertPods("fetch-0")
	f.exitPod("fetch-0", 0).converge()
	f.assertPhase(trainyard.Running, "")
	f.assertPods("fetch-0", "n-0", "n-1")
	return f
}

// setJobScope makes every failure restart the whole job.
func (f *fixture) setJobScope() *fixture {
	f.spec.FailureRules = []jobspec.FailureRule{{Restart: true}}
	for _, role := range f.spec.Roles {
		role.RetryLimit = new(int32(0))
	}
	return f
}

func (f *fixture) setSuspended(suspended bool) *fixture {
	f.spec.Suspended = suspended
	return f
}

func (f *fixture) observe() Observation {
	observation := f.observation
	for _, name := range slices.Sorted(maps.Keys(f.pods)) {
		observation.Pods = append(observation.Pods, *f.pods[name])
	}
	return observation
}

// decide calls Decide, checks the invariants, and executes the actions. The status is stored as JSON.
func (f *fixture) decide() *fixture {
	f.t.Helper()
	before := f.Run
	f.Decision = Decide(f.spec, before, f.observe(), f.now)
	stored, err := json.Marshal(f.Run)
	assert.NoError(f.t, err)
	f.Run = trainyard.Run{}
	assert.NoError(f.t, json.Unmarshal(stored, &f.Run))
	assert.NoError(f.t, invariant.CheckRun(before, f.Run))

	maps.DeleteFunc(f.pods, func(_ string, pod *Pod) bool { return pod.Deleted })
	for _, pod := range f.Delete {
		f.pods[pod.Name].Terminating = true
	}
	for _, pod := range f.Halt {
		f.pods[pod.Name].Halted = true
	}
	for _, replica := range f.Create {
		name := replica.Name()
		if f.pods[name] != nil {
			f.t.Fatalf("%s is created while its previous pod exists", name)
		}
		if f.observation.CreateError == nil {
			f.pods[name] = &Pod{Name: name, Generation: f.Run.PodGeneration, Node: "node", Live: true, MainExitCode: NoExitCode}
		}
	}
	return f
}

// converge decides repeatedly, while terminating pods are removed and new pods start.
func (f *fixture) converge() *fixture {
	f.t.Helper()
	for range 4 {
		f.decide()
		for name, pod := range f.pods {
			if pod.Terminating {
				delete(f.pods, name)
			} else if pod.State == PodStarting {
				pod.State = PodRunning
			}
		}
	}
	return f
}

// decideAfterReports decides, and decides again after the wait for failure reports.
func (f *fixture) decideAfterReports() *fixture {
	return f.decide().advanceClock(secondaryFailureWindow + time.Second).decide()
}

func (f *fixture) advanceClock(duration time.Duration) *fixture {
	f.now = f.now.Add(duration)
	return f
}

func (f *fixture) startPod(name string) *fixture {
	pod := f.pods[name]
	pod.State, pod.StartedAt, pod.Initializing = PodRunning, f.now, false
	return f
}

func (f *fixture) exitPod(name string, exitCode int32) *fixture {
	f.failPod(name, exitCode, "", "")
	if exitCode == 0 {
		f.pods[name].State = PodSucceeded
	}
	return f
}

func (f *fixture) failPod(name string, exitCode int32, reason, log string) *fixture {
	pod := f.pods[name]
	pod.State, pod.Live, pod.MainExitCode = PodFailed, false, exitCode
	pod.Termination = Termination{ExitCode: exitCode, Reason: reason, Log: log, Time: f.now}
	pod.Exited, pod.ContainerExit = true, pod.Termination
	return f
}

func (f *fixture) evictPod(name string) *fixture {
	pod := f.pods[name]
	pod.State, pod.Terminating = PodInterrupted, true
	pod.Termination = Termination{ExitCode: NoExitCode, Reason: "EvictionByEvictionAPI", Time: f.now}
	return f
}

// removePod makes the next observation the last that contains the pod.
func (f *fixture) removePod(name string) *fixture {
	f.pods[name].Deleted = true
	return f
}

func (f *fixture) restartContainer(name string) *fixture { return f.restartContainerWithLog(name, "") }

func (f *fixture) restartContainerWithLog(name, log string) *fixture {
	f.pods[name].Restarts++
	f.pods[name].LastRestart = Termination{ExitCode: 1, Log: log, Time: f.now}
	return f
}

// markCrashed puts a container into the kubelet's back-off.
func (f *fixture) markCrashed(name string) *fixture {
	pod := f.pods[name]
	pod.Crashed, pod.Crash, pod.Blocker = true, Termination{ExitCode: 1, Time: f.now}, jobspec.Blocker{Reason: ReasonCrashLoop}
	return f
}

func (f *fixture) markNodeLost(node string) *fixture {
	f.observation.LostNodes = map[string]time.Time{node: f.now}
	return f
}

func (f *fixture) assertPhase(phase trainyard.Phase, reason string) {
	f.t.Helper()
	if f.Run.Phase != phase || f.Run.Reason != reason {
		f.t.Fatalf("the job is %s (%s: %s), expected %s (%s)", f.Run.Phase, f.Run.Reason, f.Run.Message, phase, reason)
	}
}

func (f *fixture) assertMessage(substring string) {
	f.t.Helper()
	assert.Contains(f.t, f.Run.Message, substring)
}

func (f *fixture) assertRestarts(restarts, retries int32) {
	f.t.Helper()
	if f.Run.Restarts != restarts || f.Run.Retries != retries {
		f.t.Fatalf("%d restarts and %d retries, expected %d and %d", f.Run.Restarts, f.Run.Retries, restarts, retries)
	}
}

func (f *fixture) assertPods(names ...string) {
	f.t.Helper()
	assert.Equal(f.t, slices.Sorted(maps.Keys(f.pods)), names)
}

func (f *fixture) assertRootCause(description string) {
	f.t.Helper()
	assert.Equal(f.t, DescribeFailure(f.Run.Failures[len(f.Run.Failures)-1]), description)
}
