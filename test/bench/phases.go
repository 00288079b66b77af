package main

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

// phasePause is longer than the controller takes for the writes that it has postponed after a launch.
const phasePause = 4 * time.Second

// jobProgress is what any operator writes of a job's progress.
type jobProgress struct {
	Metadata struct{ Namespace string }
	Status   struct {
		Run        struct{ Phase trainyard.Phase }
		Conditions []metav1.Condition
		JobsStatus []struct{ Ready int }
	}
}

func (j jobProgress) hasPhase(phase trainyard.Phase) bool {
	status := j.Status
	switch {
	case status.Run.Phase != "":
		return status.Run.Phase == phase
	case phase == trainyard.Running && len(status.JobsStatus) > 0:
		return status.JobsStatus[0].Ready > 0
	}
	return slices.ContainsFunc(status.Conditions, func(c metav1.Condition) bool {
		return c.Status == metav1.ConditionTrue && (c.Type == string(phase) || c.Type == "Complete" && phase == trainyard.Succeeded)
	})
}

// advancePods sets the status of every pod as its kubelet would, in random order, and waits until every job shows
// a phase. It pauses first, as real jobs do, so that no postponed write is merged with the next phase's.
func (e *environment) advancePods(ctx context.Context, jobs launchedJobs, status corev1.PodStatus, phase trainyard.Phase) error {
	time.Sleep(phasePause)
	order := rand.Perm(len(jobs.pods))
	if err := runParallel(len(order), func(i int) error { return testenv.SetStatus(ctx, e, jobs.pods[order[i]], status) }); err != nil {
		return err
	}
	return e.waitForPhase(ctx, jobs, phase)
}

func (e *environment) waitForPhase(ctx context.Context, jobs launchedJobs, phase trainyard.Phase) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	server, namespace := discovery.NewDiscoveryClientForConfigOrDie(e.Config).RESTClient(), getListScope(jobs.namespaces)
	// The poll interval grows with the list's duration, which leaves the CPU to the operator.
	for duration := time.Duration(0); ; {
		time.Sleep(max(250*time.Millisecond, 5*duration))
		start := time.Now()
		content, err := server.Get().AbsPath("/apis", e.kind.apiVersion).NamespaceIfScoped(namespace, namespace != "").Resource(strings.ToLower(e.kind.name) + "s").DoRaw(ctx)
		var list struct{ Items []jobProgress }
		if err == nil {
			err = json.Unmarshal(content, &list)
		}
		matching := slices.DeleteFunc(list.Items, func(j jobProgress) bool {
			return !slices.Contains(jobs.namespaces, j.Metadata.Namespace) || !j.hasPhase(phase)
		})
		if err != nil || len(matching) == jobs.count {
			return err
		}
		duration = time.Since(start)
	}
}
