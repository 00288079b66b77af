package testenv

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// Namespace is one test's corner of a cluster. Its methods fail the test on any error.
type Namespace struct {
	client.Client
	T    *testing.T
	Name string
	// Timeout is how long Eventually waits.
	Timeout time.Duration
}

// NewNamespace makes a namespace for a test.
func NewNamespace(t *testing.T, c client.Client) *Namespace {
	t.Helper()
	namespace := &corev1.Namespace{GenerateName: "test-"}
	n := &Namespace{T: t, Timeout: time.Minute}
	n.Must(c.Create(t.Context(), namespace))
	n.Name, n.Client = namespace.Name, client.NewNamespacedClient(c, namespace.Name)
	t.Cleanup(func() { _ = c.Delete(context.Background(), namespace) })
	return n
}

// Must fails the test on an error.
func (n *Namespace) Must(err error) {
	n.T.Helper()
	if err != nil {
		n.T.Fatal(err)
	}
}

// WaitUntil waits until a check returns no error.
func (n *Namespace) WaitUntil(check func() error) {
	n.T.Helper()
	deadline := time.Now().Add(n.Timeout)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			n.T.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Parse reads one object from YAML.
func (n *Namespace) Parse(text string) *unstructured.Unstructured {
	n.T.Helper()
	object := &unstructured.Unstructured{}
	n.Must(yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", "  ")), object))
	return object
}

// Submit creates an object from YAML.
func (n *Namespace) Submit(text string) *Object {
	n.T.Helper()
	return n.SubmitObject(n.Parse(text))
}

// SubmitObject creates an object.
func (n *Namespace) SubmitObject(object *unstructured.Unstructured) *Object {
	n.T.Helper()
	n.Must(n.Create(n.T.Context(), object, client.FieldValidation(metav1.FieldValidationStrict)))
	return n.WrapObject(object)
}

// WrapObject wraps an object that something else created.
func (n *Namespace) WrapObject(object *unstructured.Unstructured) *Object {
	return &Object{Unstructured: object, in: n}
}

// ListPods returns the namespace's pods by name.
func (n *Namespace) ListPods() map[string]*corev1.Pod {
	n.T.Helper()
	var list corev1.PodList
	n.Must(n.List(n.T.Context(), &list))
	pods := map[string]*corev1.Pod{}
	for i, pod := range list.Items {
		pods[pod.Name] = &list.Items[i]
	}
	return pods
}

// AwaitPods waits until exactly these pods exist.
func (n *Namespace) AwaitPods(names ...string) (pods map[string]*corev1.Pod) {
	n.T.Helper()
	n.WaitUntil(func() error {
		pods = n.ListPods()
		for _, name := range names {
			if pods[name] == nil {
				return fmt.Errorf("there is no pod %s", name)
			}
		}
		if len(pods) != len(names) {
			return fmt.Errorf("there are %d pods, want only %v", len(pods), names)
		}
		return nil
	})
	return pods
}

// AwaitSuccessor waits until a pod has been made again.
func (n *Namespace) AwaitSuccessor(old *corev1.Pod) (pod *corev1.Pod) {
	n.T.Helper()
	n.WaitUntil(func() error {
		if pod = n.ListPods()[old.Name]; pod == nil || pod.UID == old.UID {
			return fmt.Errorf("pod %s has not been replaced", old.Name)
		}
		return nil
	})
	return pod
}

// Object is an object that a test created.
type Object struct {
	*unstructured.Unstructured
	in *Namespace
}

// Refresh reads the object again.
func (o *Object) Refresh() *Object {
	o.in.T.Helper()
	o.in.Must(o.in.Get(o.in.T.Context(), client.ObjectKeyFromObject(o), o.Unstructured))
	return o
}

// Edit merges YAML into the object.
func (o *Object) Edit(text string) {
	o.in.T.Helper()
	o.in.Must(o.TryEdit(text))
}

// TryEdit is Edit for an edit that may be refused.
func (o *Object) TryEdit(text string) error {
	patch, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return err
	}
	return o.in.Patch(o.in.T.Context(), o.Unstructured, client.RawPatch(types.MergePatchType, patch))
}

// DecodeStatus decodes the status as last read.
func (o *Object) DecodeStatus(status any) {
	o.in.T.Helper()
	fields, _, _ := unstructured.NestedMap(o.Object, "status")
	o.in.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(fields, status))
}

// AwaitRun waits until a job's status.run passes a check.
func (o *Object) AwaitRun(check func(trainyard.Run) bool) trainyard.Run {
	o.in.T.Helper()
	var status struct {
		Run trainyard.Run `json:"run"`
	}
	o.in.WaitUntil(func() error {
		status.Run = trainyard.Run{}
		o.Refresh().DecodeStatus(&status)
		if !check(status.Run) {
			return fmt.Errorf("%s is not as expected: %+v", o.GetName(), status.Run)
		}
		return nil
	})
	return status.Run
}

// Await waits until a job has a phase and reason, and a message that holds the given parts.
func (o *Object) Await(phase trainyard.Phase, reason string, parts ...string) trainyard.Run {
	o.in.T.Helper()
	return o.AwaitRun(func(run trainyard.Run) bool {
		matches := run.Phase == phase && run.Reason == reason
		for _, part := range parts {
			matches = matches && strings.Contains(run.Message, part)
		}
		if run.Phase.Final() && !matches {
			o.in.T.Helper()
			o.in.T.Fatalf("%s has ended, and not as %s (%s) %q: %+v", o.GetName(), phase, reason, parts, run)
		}
		return matches
	})
}
