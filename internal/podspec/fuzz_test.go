package podspec_test

import (
	"strings"
	"testing"

	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/podspec"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
)

type network struct{}

func (network) Host(r jobspec.Replica) string          { return r.Name() }
func (network) QualifiedHost(r jobspec.Replica) string { return r.Name() }
func (network) Port(jobspec.Replica) int32             { return 1 }

func newJob(name string, replicas int) *jobspec.Spec {
	role := &jobspec.Role{
		Name: "Worker", Path: field.NewPath("template"), NamePrefix: name + "-worker", Replicas: replicas, MainContainer: "main",
		Labels: map[string]string{"role": "worker"},
	}
	role.Template.Spec.Containers = []corev1.Container{{Name: "main"}}
	return &jobspec.Spec{Name: name, Labels: map[string]string{"job": "j"}, Roles: []*jobspec.Role{role}, Framework: framework.JAXV1{Worker: role},
		Source: jobspec.Source{Replicas: field.NewPath("roles")}}
}

func buildPod(job *jobspec.Spec, replica jobspec.Replica) *corev1.Pod {
	return podspec.Builder{Spec: job, Peers: jobspec.Peers{Network: network{}}}.Build(replica, trainyard.Run{})
}

// Overrides are either rejected with a cause, or give pods that the API server takes and our selectors find.
func FuzzOverrides(f *testing.F) {
	for _, seed := range []string{"0: {labels: {a: b}}\n1-3: {env: {A: 0012}, annotations: {x/y: z}}", "0: {labels: {job: x}}", "&a [*a]", "3-1: {}", "0: {env: {'': a}}", "\ufeff0:\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		job := newJob("j", 3)
		job.Roles[0].Template.Annotations = map[string]string{trainyard.AnnotationReplicaOverrides: text}
		adapter.ReadAnnotations(job, nil, nil)
		if job.Roles[0].HasInvalidOverrides != (len(job.AnnotationErrors) > 0) {
			t.Fatalf("rejected: %t, annotationErrors: %v", job.Roles[0].HasInvalidOverrides, job.AnnotationErrors)
		}
		for _, replica := range job.ListReplicas() {
			pod := buildPod(job, replica)
			errs := append(metav1validation.ValidateLabels(pod.Labels, nil), apivalidation.ValidateAnnotations(pod.Annotations, nil)...)
			if len(errs) > 0 || pod.Labels["job"] != "j" || pod.Labels["role"] != "worker" || pod.Annotations[trainyard.AnnotationContainers] != "main" {
				t.Fatalf("%v in %+v", errs, pod.ObjectMeta)
			}
		}
	})
}

// An annotation of ours either takes effect or is rejected by name.
func FuzzAnnotations(f *testing.F) {
	for _, seed := range [][2]string{{"silence-timeout", "10m"}, {"pending-timeout", "-1s"}, {"pending-timeout", "9999999h"}, {"silence", ""}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, name, value string) {
		job := newJob("j", 1)
		adapter.ReadAnnotations(job, map[string]string{trainyard.Prefix + name: value}, nil)
		tookEffect := job.SilenceTimeout != nil && *job.SilenceTimeout > 0 || job.PendingTimeout != nil && *job.PendingTimeout > 0
		if isRejected := len(job.AnnotationErrors) == 1 && strings.Contains(job.AnnotationErrors[0].Field, name); isRejected == tookEffect {
			t.Fatalf("took effect: %t, annotationErrors: %v", tookEffect, job.AnnotationErrors)
		}
	})
}

// A pod's name leads back to exactly one replica.
func FuzzNames(f *testing.F) {
	for _, seed := range []string{"j", "j-worker-1", "a--01", "-", "j-+1", "j-99999999999999999999"} {
		f.Add(seed, uint16(7))
	}
	f.Fuzz(func(t *testing.T, name string, index uint16) {
		role := newJob(name, 1).Roles[0]
		if prefix, actual, ok := jobspec.ParseReplicaName(role.Replica(int(index)).Name()); !ok || prefix != role.NamePrefix || actual != int(index) {
			t.Fatalf("split into %q and %d", prefix, actual)
		}
		if prefix, actual, ok := jobspec.ParseReplicaName(name); ok && (actual < 0 || (&jobspec.Role{NamePrefix: prefix}).Replica(actual).Name() != name) {
			t.Fatalf("%q is taken for replica %d of %q", name, actual, prefix)
		}
	})
}
