package main

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

// A replay sends the operator's own requests from a client that watches and decides nothing: the jobs,
// the Services that come before the pods, and the pods. It shows how much of a launch is the API server's work.

// objectCopies holds copies of some jobs' objects, for a new namespace in which no operator owns them.
type objectCopies struct {
	namespace string
	pods      []*corev1.Pod
	services  []*corev1.Service
}

func (e *environment) copyObjects(ctx context.Context, jobs launchedJobs) (c objectCopies, err error) {
	c.namespace, err = e.newNamespace(ctx)
	meta := func(of metav1.ObjectMeta) metav1.ObjectMeta {
		delete(of.Labels, trainyard.LabelJobUID)
		return metav1.ObjectMeta{Namespace: c.namespace, Name: of.Name, Labels: of.Labels, Annotations: of.Annotations}
	}
	for _, namespace := range jobs.namespaces {
		var pods corev1.PodList
		var services corev1.ServiceList
		err = errors.Join(err, e.List(ctx, &pods, client.InNamespace(namespace)), e.List(ctx, &services, client.InNamespace(namespace)))
		subdomains := map[string]bool{}
		for _, pod := range pods.Items {
			c.pods, subdomains[pod.Spec.Subdomain] = append(c.pods, &corev1.Pod{ObjectMeta: meta(pod.ObjectMeta), Spec: pod.Spec}), true
		}
		for _, service := range services.Items {
			if subdomains[service.Name] || subdomains[""] {
				c.services = append(c.services, &corev1.Service{APIVersion: "v1", Kind: "Service", ObjectMeta: meta(service.ObjectMeta), Spec: service.Spec})
			}
		}
	}
	return c, err
}

func (e *environment) createPods(ctx context.Context, pods []*corev1.Pod) error {
	return runParallel(len(pods), func(i int) error { return e.Create(ctx, pods[i].DeepCopy()) })
}

func (e *environment) replayLaunch(ctx context.Context, w workload, jobs launchedJobs) (time.Duration, error) {
	c, err := e.copyObjects(ctx, jobs)
	if err != nil || len(c.pods) == 0 {
		return 0, err
	}
	w.managedBy = "kueue.x-k8s.io/multikueue"
	duration, _, err := e.timePods(ctx, []string{c.namespace}, len(c.pods), func() error {
		return errors.Join(e.submit(ctx, []string{c.namespace}, w), runParallel(len(c.services), func(i int) error {
			body, err := json.Marshal(c.services[i])
			return errors.Join(err, e.Patch(ctx, c.services[i], client.RawPatch(types.ApplyPatchType, body), client.FieldOwner("bench")))
		}), e.createPods(ctx, c.pods))
	})
	return duration, err
}

func (e *environment) replayRestart(ctx context.Context, jobs launchedJobs) (time.Duration, error) {
	c, err := e.copyObjects(ctx, jobs)
	if err = errors.Join(err, e.createPods(ctx, c.pods), runParallel(len(c.pods), func(i int) error {
		return testenv.SetStatus(ctx, e, client.ObjectKeyFromObject(c.pods[i]), testenv.NewRunningStatus(e.kind.container))
	})); err != nil {
		return 0, err
	}
	time.Sleep(lateWriteDelay)
	duration, _, err := e.timePods(ctx, []string{c.namespace}, len(c.pods), func() error {
		return errors.Join(runParallel(len(c.pods), func(i int) error { return e.Delete(ctx, c.pods[i]) }), e.createPods(ctx, c.pods))
	})
	return duration, err
}
