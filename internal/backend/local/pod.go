package local

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/trainyard/trainyard/internal/timing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podstatus"
)

var crashBackoff = timing.Backoff{Initial: time.Second, Max: 5 * time.Minute}

// pod does what a kubelet would for one replica: it runs the containers and keeps the pod's status, which
// the engine reads as it would on a cluster.
type pod struct {
	runner *runner
	// When stopping is canceled the containers get SIGTERM, and when killing is, SIGKILL.
	stopping, killing context.Context
	stop, kill        context.CancelFunc

	mu     sync.Mutex
	object *corev1.Pod
	// done is set once no process is left.
	done bool
	// startError is why a container could not be started at all.
	startError error
}

func (r *runner) startPod(object *corev1.Pod) *pod {
	p := &pod{runner: r, object: object}
	p.killing, p.kill = context.WithCancel(context.Background())
	p.stopping, p.stop = context.WithCancel(p.killing)
	object.Status.Phase = corev1.PodPending
	for _, container := range object.Spec.InitContainers {
		object.Status.InitContainerStatuses = append(object.Status.InitContainerStatuses, corev1.ContainerStatus{Name: container.Name})
	}
	for _, container := range object.Spec.Containers {
		object.Status.ContainerStatuses = append(object.Status.ContainerStatuses, corev1.ContainerStatus{Name: container.Name})
	}
	go p.runContainers()
	return p
}

func (p *pod) runContainers() {
	spec, status := &p.object.Spec, &p.object.Status
	var sidecars, containers sync.WaitGroup
	// Sidecars outlast the containers, which may need them to save a checkpoint.
	sidecarsStopping, stopSidecars := context.WithCancel(p.killing)
	initPolicy := spec.RestartPolicy
	if initPolicy == corev1.RestartPolicyAlways {
		initPolicy = corev1.RestartPolicyOnFailure
	}
	succeeded := true
	for i := range spec.InitContainers {
		container := &spec.InitContainers[i]
		switch {
		case !succeeded || p.stopping.Err() != nil:
		case jobspec.IsSidecar(container):
			started := make(chan struct{})
			sidecars.Go(func() {
				p.runWithRestarts(sidecarsStopping, container, &status.InitContainerStatuses[i], corev1.RestartPolicyAlways, sync.OnceFunc(func() { close(started) }))
			})
			select {
			case <-started:
			case <-p.stopping.Done():
			}
		default:
			succeeded = p.runWithRestarts(p.stopping, container, &status.InitContainerStatuses[i], initPolicy, func() {})
		}
	}
	for i := range spec.Containers {
		if succeeded {
			containers.Go(func() {
				p.runWithRestarts(p.stopping, &spec.Containers[i], &status.ContainerStatuses[i], spec.RestartPolicy, func() {
					p.update(func() {
						status.Phase, status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
					})
				})
			})
		}
	}
	containers.Wait()
	p.terminate()
	stopSidecars()
	sidecars.Wait()
	p.kill()

	p.update(func() {
		status.Phase, p.done = corev1.PodSucceeded, true
		for _, container := range status.ContainerStatuses {
			if exit := container.State.Terminated; exit == nil || exit.ExitCode != 0 {
				status.Phase = corev1.PodFailed
			}
		}
	})
}

// runWithRestarts runs a container as often as the policy says, and reports whether it succeeded.
func (p *pod) runWithRestarts(stopping context.Context, container *corev1.Container, status *corev1.ContainerStatus, policy corev1.RestartPolicy, started func()) bool {
	for delay := time.Duration(0); stopping.Err() == nil; delay = crashBackoff.Next(delay) {
		exit, err := p.runOnce(stopping, container, status, started)
		if err != nil {
			p.update(func() {
				p.startError = fmt.Errorf("cannot start container %s of %s: %w", container.Name, p.object.Name, err)
			})
			<-stopping.Done()
			return false
		}
		p.update(func() { status.State = corev1.ContainerState{Terminated: exit} })
		if !podstatus.WillRestart(policy, container, exit.ExitCode) {
			return exit.ExitCode == 0
		}
		select {
		case <-time.After(delay):
		case <-stopping.Done():
		}
	}
	return false
}

func (p *pod) runOnce(stopping context.Context, container *corev1.Container, status *corev1.ContainerStatus, started func()) (*corev1.ContainerStateTerminated, error) {
	env, err := p.runner.sources.buildEnvironment(p.object, container)
	if err != nil {
		return nil, err
	}
	output := p.runner.console.newOutput(p.object, container)
	process, err := startProcess(p.object.Name, container, env, output)
	if err != nil {
		return nil, err
	}
	startedAt := metav1.Now()
	p.update(func() {
		if status.State.Terminated != nil {
			status.LastTerminationState = status.State
			status.RestartCount++
		}
		status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: startedAt}}
	})
	started()

	exit := &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: startedAt}
	exit.ExitCode, exit.FinishedAt.Time = process.wait(stopping, p.killing)
	if tail := output.finish(); exit.ExitCode != 0 {
		exit.Reason, exit.Message = "Error", tail
	}
	return exit, nil
}

// terminate asks the containers to exit, and kills them after the grace period.
func (p *pod) terminate() {
	p.stop()
	time.AfterFunc(time.Duration(p.getGraceSeconds())*time.Second, p.kill)
}

func (p *pod) getGraceSeconds() int64 {
	return ptr.Deref(p.object.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
}

// delete does what deleting the pod would.
func (p *pod) delete() {
	p.update(func() { p.object.DeletionTimestamp = new(metav1.Now()) })
	p.terminate()
}

func (p *pod) update(change func()) {
	p.mu.Lock()
	change()
	p.mu.Unlock()
	select {
	case p.runner.changed <- struct{}{}:
	default:
	}
}

func (p *pod) observe() (engine.Pod, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	observed := podstatus.Observe(p.object)
	observed.Deleted = p.done && observed.Terminating
	// The log tail is only printed to the terminal that already shows the log.
	observed.Secrets = ""
	return observed, p.startError
}
