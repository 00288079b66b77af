package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trainyard/trainyard/internal/kube"
)

var (
	errNotFound   = apierrors.NewNotFound(schema.GroupResource{}, "")
	errConflict   = apierrors.NewConflict(schema.GroupResource{}, "", errors.New("the object has changed"))
	errNoResponse = errors.New("no reply")
)

// apiClient serves the requests that the reconciler makes. Any other method panics.
type apiClient struct {
	client.Client
	*controller
}

func getKind(object client.Object) string {
	if _, isJob := object.(*metav1.PartialObjectMetadata); isJob {
		return "job"
	}
	return reflect.TypeOf(object).Elem().Name()
}

func copyInto(to, from client.Object) {
	if reference, isJob := to.(*metav1.PartialObjectMetadata); isJob {
		reference.ObjectMeta = *from.(*kube.Object).DeepCopy()
		return
	}
	reflect.ValueOf(to).Elem().Set(reflect.ValueOf(from.DeepCopyObject()).Elem())
}

func (c apiClient) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	err := c.send(ctx, false, "get "+key.Name, func(*task) error {
		switch into := into.(type) {
		case *corev1.ResourceQuota:
			into.Status.Hard = corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(quotaLimit, resource.DecimalSI)}
			into.Status.Used = corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(int64(c.getQuotaUsage()), resource.DecimalSI)}
			return nil
		case *corev1.Node:
			ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue}
			if c.isMarkedLost(key.Name) {
				ready.Status, ready.LastTransitionTime.Time = corev1.ConditionUnknown, c.lostNodes[key.Name].Add(nodeMonitorGrace)
			}
			into.Status.Conditions = []corev1.NodeCondition{ready}
			return nil
		case *unstructured.Unstructured:
			if into.GetKind() == "JobSet" {
				return errNotFound
			}
			return into.UnmarshalJSON(c.buildRuntime())
		}
		object := c.api.get(getKind(into), key.Name)
		if object == nil {
			return errNotFound
		}
		copyInto(into, object)
		return nil
	})
	if err != nil && c.isMarkedLost(key.Name) {
		c.allowRetry()
	}
	return err
}

func (s *simulator) getQuotaUsage() (used int) {
	if s.quotaCapacity == nil {
		return 0
	}
	for _, p := range s.pods {
		if !p.hasEnded() {
			used++
		}
	}
	return used + quotaLimit - *s.quotaCapacity
}

// admit simulates the admission chain for a pod.
func (s *simulator) admit(j *job) error {
	switch {
	case s.now.Before(s.deniedUntil):
		s.countEvent("denial")
		j.firstDenial, j.lastDenial = cmp.Or(j.firstDenial, s.now), s.now
		return apierrors.NewBadRequest(`admission webhook "w" denied the request: try later`)
	case s.getQuotaUsage() >= quotaLimit:
		s.countEvent("quota refusal")
		return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("exceeded quota: q, requested: pods=1, used: pods=6, limited: pods=6"))
	}
	return nil
}

func (c apiClient) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return c.send(ctx, false, "list pods", func(*task) error {
		list, selector := into.(*corev1.PodList), (&client.ListOptions{}).ApplyOptions(options).LabelSelector
		list.ResourceVersion = c.api.getVersion()
		for _, p := range c.pods {
			if selector.Matches(labels.Set(p.Labels)) {
				list.Items = append(list.Items, *p.Pod)
			}
		}
		return nil
	})
}

func (c apiClient) Create(ctx context.Context, object client.Object, _ ...client.CreateOption) error {
	return c.send(ctx, true, "create "+object.GetName(), func(t *task) error {
		if err := c.admit(t.job); err != nil {
			return err
		}
		if c.api.get("Pod", object.GetName()) != nil {
			return apierrors.NewAlreadyExists(schema.GroupResource{}, object.GetName())
		}
		created := &pod{Pod: object.(*corev1.Pod).DeepCopy(), job: t.job}
		created.UID, created.Status.Phase = c.api.newUID(), corev1.PodPending
		c.checkCreate(t, created)
		c.pods = append(c.pods, created)
		c.api.put("Pod", created.Pod)
		object.SetUID(created.UID)
		object.SetResourceVersion(created.ResourceVersion)
		return nil
	})
}

// haltPod simulates the API server and the kubelet for a patch of a pod's activeDeadlineSeconds.
func (c apiClient) haltPod(ctx context.Context, name string, patch client.Patch) error {
	return c.send(ctx, true, "halt "+name, func(t *task) error {
		var patched corev1.Pod
		err := decodePatch(patch, &patched)
		c.require(err == nil && patched.Spec.ActiveDeadlineSeconds != nil, "%s is taken over", name)
		index := slices.IndexFunc(c.pods, func(p *pod) bool { return p.Name == name && p.UID == patched.UID })
		if index < 0 {
			return errNotFound
		}
		c.require(t.job.status.Run.Phase.Final(), "%s is halted before its job has ended", name)
		c.updatePod(c.pods[index], func(object *corev1.Pod) { object.Spec.ActiveDeadlineSeconds = patched.Spec.ActiveDeadlineSeconds })
		return nil
	})
}

// Patch halts a pod, or applies a Service, which has only one field manager here.
func (c apiClient) Patch(ctx context.Context, into client.Object, patch client.Patch, _ ...client.PatchOption) error {
	if getKind(into) == "Pod" {
		return c.haltPod(ctx, into.GetName(), patch)
	}
	return c.send(ctx, true, "apply "+into.GetName(), func(t *task) error {
		service := &corev1.Service{}
		if err := decodePatch(patch, service); err != nil {
			return err
		}
		switch old := c.api.get("Service", service.Name); {
		case old == nil:
			service.UID = c.api.newUID()
		case old.GetResourceVersion() != service.ResourceVersion:
			return errConflict
		default:
			c.require(metav1.GetControllerOf(old).UID == t.job.uid, "Service %s is taken over", service.Name)
			service.UID = old.GetUID()
		}
		c.api.put("Service", service)
		copyInto(into, service)
		return nil
	})
}

func decodePatch(patch client.Patch, into client.Object) error {
	body, err := patch.Data(nil)
	// The API server parses an apply patch as YAML, which is slow and differs only beyond printable ASCII.
	if err == nil && bytes.ContainsFunc(body, func(r rune) bool { return r > '~' }) {
		if body, err = yaml.YAMLToJSON(body); err != nil {
			return err
		}
	}
	return errors.Join(err, json.Unmarshal(body, into))
}

func (c apiClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return c.send(ctx, true, "delete "+object.GetName(), func(t *task) error {
		deleteOptions, live := (&client.DeleteOptions{}).ApplyOptions(options), c.api.get(getKind(object), object.GetName())
		switch {
		case live == nil:
			return errNotFound
		case deleteOptions.Preconditions != nil && *deleteOptions.Preconditions.UID != live.GetUID():
			return errConflict
		}
		c.require(metav1.GetControllerOf(live).UID == t.job.uid, "%s of another job is deleted", live.GetName())
		i := slices.IndexFunc(c.pods, func(p *pod) bool { return p.UID == live.GetUID() })
		switch {
		case i < 0:
			c.api.remove(getKind(object), live)
		case deleteOptions.GracePeriodSeconds != nil:
			c.checkForcedDelete(c.pods[i])
			c.removePod(c.pods[i])
		default:
			c.checkDelete(c.pods[i])
			c.terminatePod(c.pods[i], "")
		}
		return nil
	})
}

func (c apiClient) Status() client.SubResourceWriter { return statusClient{controller: c.controller} }

type statusClient struct {
	client.SubResourceWriter
	*controller
}

func (c statusClient) Patch(ctx context.Context, into client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return c.send(ctx, true, "apply status", func(t *task) error {
		var applied kube.Object
		if err := decodePatch(patch, &applied); err != nil {
			c.require(false, "the status cannot be stored: %v", err)
			return err
		}
		live := *c.api.get("job", "j").(*kube.Object)
		if applied.UID != live.UID || applied.ResourceVersion != "" && applied.ResourceVersion != live.ResourceVersion {
			return errConflict
		}
		live.Status = applied.Status
		c.api.put("job", &live)
		c.checkStatus(applied.Status)
		t.version = live.ResourceVersion
		copyInto(into, &live)
		return nil
	})
}

// readLog simulates a kubelet whose container prints continuously, unless it hangs.
func (c *controller) readLog(ctx context.Context, name client.ObjectKey, options *corev1.PodLogOptions) (log []byte, err error) {
	err = c.send(ctx, false, "read the log of "+name.Name, func(*task) error {
		i := slices.IndexFunc(c.pods, func(p *pod) bool { return p.Name == name.Name })
		if i < 0 || c.isLost(c.pods[i]) || c.pods[i].printedAt.IsZero() {
			return errNoResponse
		}
		if at := c.pods[i].printedAt; options.SinceSeconds == nil || c.now.Sub(at) < time.Duration(*options.SinceSeconds)*time.Second {
			log = fmt.Appendf(nil, "%s step\n", at.Format(time.RFC3339Nano))
		}
		return nil
	})
	return log, err
}
