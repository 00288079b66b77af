package main

import (
	"context"
	"errors"
	"log"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/test/sagemakertest"
	"github.com/trainyard/trainyard/test/testenv"
)

const (
	clientWorkers = 16
	timeout       = 10 * time.Minute
	// lateWriteDelay lets late writes, such as Events, be counted.
	lateWriteDelay = 2 * time.Second
)

// environment is a control plane and an operator, both newly started unless the flags name running ones.
type environment struct {
	*testenv.ControlPlane
	operator   *testenv.Operator
	aws        *sagemakertest.Server
	pprof      string
	kind       kind
	namespaces []string
}

func startEnvironment(ctx context.Context, kind kind, peer bool) (e *environment, err error) {
	e = &environment{kind: kind, aws: sagemakertest.Start(), pprof: "0"}
	if *kubeconfig != "" {
		err = e.attach()
	} else if e.ControlPlane, err = testenv.StartControlPlane(); err == nil && peer {
		err = e.startPeer()
	} else if err == nil {
		err = errors.Join(testenv.InstallCRDs(e.Config), e.StartControllers("garbagecollector"), e.startOperator())
	}
	if err != nil || kind.container == "" {
		return e, err
	}
	// An API server is slow on its first requests of each type, for the baseline as for the operator.
	_, err = e.runWithBaseline(ctx, workload{jobs: 2, pods: 4}, e.runJobs)
	return e, err
}

func (e *environment) attach() (err error) {
	e.ControlPlane, e.operator = &testenv.ControlPlane{}, &testenv.Operator{Metrics: *metricsURL}
	if e.Config, err = clientcmd.BuildConfigFromFlags("", *kubeconfig); err == nil {
		e.WithWatch, err = testenv.NewClient(e.Config)
	}
	return err
}

func (e *environment) startOperator() (err error) {
	if *profileDir != "" {
		if e.pprof, err = testenv.FindFreeAddress(); err != nil {
			return err
		}
	}
	e.operator, err = testenv.StartOperator(*operatorPath, e.Kubeconfig, e.aws.URL, "--pprof-bind-address="+e.pprof)
	return err
}

func (e *environment) startPeer() (err error) {
	if err := errors.Join(testenv.InstallCRDsFrom(e.Config, *peerCRDs), e.StartControllers("garbagecollector")); err != nil {
		return err
	}
	words := strings.Fields(*peerCommand)
	e.operator, err = testenv.StartController(words[0], append(testenv.AWSEnv(""), "KUBECONFIG="+e.Kubeconfig), words[1:]...)
	return err
}

func (e *environment) stop(ctx context.Context) error {
	e.aws.Close()
	switch {
	case e.ControlPlane == nil:
		return nil
	case *kubeconfig != "":
		return e.cleanUp(ctx)
	case e.operator != nil:
		e.operator.Kill()
	}
	return e.Stop()
}

// cleanUp waits, so that the next run does not compete with the deletions.
func (e *environment) cleanUp(ctx context.Context) error {
	return runParallel(len(e.namespaces), func(i int) error {
		return wait.PollUntilContextTimeout(ctx, time.Second, timeout, true, func(ctx context.Context) (bool, error) {
			err := e.Delete(ctx, &corev1.Namespace{Name: e.namespaces[i]})
			if apierrors.IsConflict(err) {
				return false, nil
			}
			return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
		})
	})
}

// watchFromNow resumes the watch when the API server drops it for falling behind.
func (e *environment) watchFromNow(ctx context.Context, list client.ObjectList, namespace string) (watch.Interface, error) {
	if err := e.List(ctx, list, client.InNamespace(namespace), client.Limit(1)); err != nil {
		return nil, err
	}
	return watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &toolscache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return e.Watch(ctx, list, client.InNamespace(namespace), &client.ListOptions{Raw: &options})
		},
	})
}

func (e *environment) startProfiles(ctx context.Context) {
	if e.pprof != "0" {
		go saveProfile(ctx, e.Config, "apiserver.pprof")
		go saveProfile(ctx, &rest.Config{Host: "http://" + e.pprof}, "operator.pprof")
	}
}

// saveProfile samples a server's CPU during the first second of a launch.
func saveProfile(ctx context.Context, server *rest.Config, file string) {
	samples, err := discovery.NewDiscoveryClientForConfigOrDie(server).RESTClient().Get().
		AbsPath("/debug/pprof/profile").Param("seconds", "1").DoRaw(ctx)
	if err = errors.Join(err, os.WriteFile(filepath.Join(*profileDir, file), samples, 0o644)); err != nil {
		log.Print("no profile: ", err)
	}
}

// usage is the operator's resource usage. Values that are unavailable for an external operator are NaN.
type usage struct{ writes, cpuSeconds, peakMiB, nowMiB float64 }

func (u usage) since(before usage) usage {
	u.writes, u.cpuSeconds = u.writes-before.writes, u.cpuSeconds-before.cpuSeconds
	return u
}

func (e *environment) getUsage() (usage, error) {
	used := usage{math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	if e.operator.Metrics == "" {
		return used, nil
	}
	writes, err := e.operator.CountWrites()
	used.writes = float64(writes)
	if err != nil || e.operator.Process == nil {
		cpu, cpuErr := e.operator.Series("process_cpu_seconds_total")
		if len(cpu) > 0 {
			used.cpuSeconds = cpu[0].GetCounter().GetValue()
		}
		return used, errors.Join(err, cpuErr)
	}
	process, err := procfs.NewProc(e.operator.PID())
	if err != nil {
		return used, err
	}
	stat, statErr := process.Stat()
	status, statusErr := process.NewStatus()
	used.cpuSeconds, used.peakMiB, used.nowMiB = stat.CPUTime(), float64(status.VmHWM)/(1<<20), float64(status.VmRSS)/(1<<20)
	return used, errors.Join(statErr, statusErr)
}

// measureUsage returns the operator's usage during work, late writes included.
func (e *environment) measureUsage(work func() error) (usage, error) {
	before, beforeErr := e.getUsage()
	err := work()
	time.Sleep(lateWriteDelay)
	after, afterErr := e.getUsage()
	return after.since(before), errors.Join(beforeErr, err, afterErr)
}

func (e *environment) newNamespace(ctx context.Context) (string, error) {
	namespace := &corev1.Namespace{Name: "b" + utilrand.String(6)}
	if err := e.Create(ctx, namespace); err != nil {
		return "", err
	}
	e.namespaces = append(e.namespaces, namespace.Name)
	// A real cluster rejects pods until this exists.
	return namespace.Name, client.IgnoreAlreadyExists(e.Create(ctx, &corev1.ServiceAccount{Namespace: namespace.Name, Name: "default"}))
}

// prepareNamespaces creates the namespaces of a workload, and its runtime.
func (e *environment) prepareNamespaces(ctx context.Context, w workload) (namespaces []string, err error) {
	if e.kind == trainJob {
		err = client.IgnoreAlreadyExists(e.Create(ctx, w.buildRuntime()))
	}
	for len(namespaces) < max(1, w.namespaces) && err == nil {
		var name string
		name, err = e.newNamespace(ctx)
		namespaces = append(namespaces, name)
	}
	return namespaces, err
}

func runParallel(count int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(clientWorkers)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}
