package jobclient

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/kube"
)

// IsJob reports whether object is of a kind that Create accepts.
func IsJob(object *unstructured.Unstructured) bool { return findKind(object) != nil }

func findKind(object *unstructured.Unstructured) kind {
	for _, kind := range listKinds() {
		if kind.getType().GroupVersionKind == object.GroupVersionKind() {
			return kind
		}
	}
	return nil
}

// FindExisting returns the job with the kind, namespace and name of object, or nil.
func (c *Client) FindExisting(ctx context.Context, object *unstructured.Unstructured) (*Job, error) {
	kind := findKind(object)
	existing, err := c.api.getObject(ctx, kind.getType(), object.GetNamespace(), object.GetName())
	if err == nil {
		return newJob(kind, existing), nil
	}
	// A user who may not get the job learns of a conflict from Create.
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) && !isNotServed(err) {
		return nil, nil
	}
	return nil, c.api.explainError(err)
}

// Create creates a job. It fails if the name is taken, since the existing job's result is that of another run.
func (c *Client) Create(ctx context.Context, object *unstructured.Unstructured) (*Job, error) {
	kind := findKind(object)
	body, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	request := setResource(c.api.custom.Post(), kind.getType(), object.GetNamespace()).SetHeader("Content-Type", runtime.ContentTypeJSON).
		Param("fieldManager", fieldManager).Param("fieldValidation", metav1.FieldValidationStrict)
	created, err := decodeResult[kube.Object](request.Body(body).Do(ctx))
	if err != nil {
		return nil, c.api.explainError(err)
	}
	return newJob(kind, created), nil
}

// Apply creates or updates an object that jobs depend on. It fails on a conflict with another field manager.
func (c *Client) Apply(ctx context.Context, object *unstructured.Unstructured) error {
	body, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	genericClient, err := client.New(c.api.config, client.Options{HTTPClient: c.api.httpClient})
	if err == nil {
		err = genericClient.Patch(ctx, object, kube.NewApplyPatch(body), client.FieldOwner(fieldManager))
	}
	if apierrors.IsConflict(err) {
		return fmt.Errorf("%w; to overwrite that, use kubectl apply", err)
	}
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("%w; install its CRD first", err)
	}
	return c.api.explainError(err)
}

// SetSuspended suspends or resumes a job. If the job has a Workload, it patches that and returns true,
// because Kueue would revert a change to the job.
func (c *Client) SetSuspended(ctx context.Context, job *Job, suspend bool) (isQueued bool, err error) {
	patch, err := job.kind.buildSuspendPatch(suspend)
	if err != nil {
		return false, err
	}
	if job.Phase.Final() {
		return false, fmt.Errorf("the job has already ended as %s; submit it again to rerun it", job.Phase)
	}
	workload, err := waitForWorkload(ctx, c.api, job)
	if err != nil {
		return false, err
	}
	if workload != nil {
		return true, workload.setActive(ctx, c.api, !suspend)
	}
	return false, c.api.patchSpec(ctx, job.kind.getType(), &job.Object.ObjectMeta, patch)
}

// Delete deletes the job with this UID, and its pods in the background.
func (c *Client) Delete(ctx context.Context, job *Job) error {
	options := metav1.NewPreconditionDeleteOptions(string(job.UID))
	options.PropagationPolicy = new(metav1.DeletePropagationBackground)
	body, err := json.Marshal(options)
	if err != nil {
		return err
	}
	request := setResource(c.api.custom.Delete(), job.kind.getType(), job.Namespace).Name(job.Name)
	err = request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
	return c.api.explainError(client.IgnoreNotFound(err))
}
