package owned

import (
	"context"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/backend"
)

// Client makes requests on behalf of one job.
type Client struct {
	client.Client
	job *backend.Job
}

// GetOwned returns the live object with the type and name of template. It returns a *NameInUseError if the job does not own it.
func (c Client) GetOwned(ctx context.Context, template client.Object) (client.Object, error) {
	live := NewEmptyObject(template)
	if err := c.Get(ctx, client.ObjectKeyFromObject(template), live); err != nil {
		return nil, err
	}
	if !metav1.IsControlledBy(live, c.job.Object) {
		return nil, NewNameInUseError(c.job.Key, live)
	}
	return live, nil
}

// DeleteByUID never deletes a successor of the same name. It reports whether the object was deleted before.
func (c Client) DeleteByUID(ctx context.Context, object client.Object, options ...client.DeleteOption) (wasDeleted bool, err error) {
	err = c.Delete(ctx, object, append(options, client.Preconditions{UID: new(object.GetUID())})...)
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return true, nil
	}
	return false, err
}

// NewEmptyObject returns an object with only the type, namespace and name of template.
func NewEmptyObject(template client.Object) client.Object {
	empty := reflect.New(reflect.TypeOf(template).Elem()).Interface().(client.Object)
	if custom, isCustom := template.(*unstructured.Unstructured); isCustom {
		empty.GetObjectKind().SetGroupVersionKind(custom.GroupVersionKind())
	}
	empty.SetNamespace(template.GetNamespace())
	empty.SetName(template.GetName())
	return empty
}
