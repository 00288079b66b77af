package jobclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/trainyard/trainyard/internal/kube"
)

// fieldManager differs from the controller's, whose applies would otherwise remove the fields that a user set.
const fieldManager = "trainyard-cli"

// ErrNoCRDs means that the cluster serves no kind of job, or not the requested one.
var ErrNoCRDs = errors.New("the cluster lacks Trainyard's CRDs; an administrator can install them with: trainyard crds | kubectl apply -f -")

// apiClient sends requests to the API server without discovery.
type apiClient struct {
	config     *rest.Config
	httpClient *http.Client
	// The stream clients are for watches and logs. They ignore config.Timeout, which would limit the whole response.
	core, coreStreams     typedcorev1.CoreV1Interface
	custom, customStreams rest.Interface
}

func newAPIClient(config *rest.Config) (*apiClient, error) {
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	streamClient := &http.Client{Transport: httpClient.Transport}
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, metav1.Unversioned)
	for _, kind := range listKinds() {
		scheme.AddKnownTypeWithName(kind.getType().GroupVersionKind, &kube.Object{})
		metav1.AddToGroupVersion(scheme, kind.getType().GroupVersion())
	}
	custom := rest.CopyConfig(config)
	custom.GroupVersion, custom.NegotiatedSerializer = &metav1.Unversioned, serializer.NewCodecFactory(scheme).WithoutConversion()

	a := &apiClient{config: config, httpClient: httpClient}
	var errs [4]error
	a.core, errs[0] = typedcorev1.NewForConfigAndClient(config, httpClient)
	a.coreStreams, errs[1] = typedcorev1.NewForConfigAndClient(config, streamClient)
	a.custom, errs[2] = rest.RESTClientForConfigAndClient(custom, httpClient)
	a.customStreams, errs[3] = rest.RESTClientForConfigAndClient(custom, streamClient)
	return a, errors.Join(errs[:]...)
}

// setResource points request at the objects of type t in namespace. An empty namespace means all.
func setResource(request *rest.Request, t kube.Type, namespace string) *rest.Request {
	return request.AbsPath("/apis", t.Group, t.Version).
		NamespaceIfScoped(namespace, namespace != "" && !t.ClusterScoped).Resource(t.Resource().Resource)
}

// decodeResult returns a non-nil value. Its error is from Result.Error, which unlike Result.Raw keeps the server's message.
func decodeResult[T any](result rest.Result) (*T, error) {
	value := new(T)
	if err := result.Error(); err != nil {
		return value, err
	}
	content, _ := result.Raw()
	return value, json.Unmarshal(content, value)
}

func (a *apiClient) getObject(ctx context.Context, t kube.Type, namespace, name string) (*kube.Object, error) {
	return decodeResult[kube.Object](setResource(a.custom.Get(), t, namespace).Name(name).Do(ctx))
}

// listJobs also returns the resource version of the list.
func (a *apiClient) listJobs(ctx context.Context, kind kind, namespace string, options metav1.ListOptions) ([]*Job, string, error) {
	request := setResource(a.custom.Get(), kind.getType(), namespace).VersionedParams(&options, metav1.ParameterCodec)
	list, err := decodeResult[kube.ObjectList](request.Do(ctx))
	if err != nil {
		return nil, "", err
	}
	jobs := make([]*Job, len(list.Items))
	for i := range list.Items {
		jobs[i] = newJob(kind, &list.Items[i])
	}
	return jobs, list.ResourceVersion, nil
}

// patchSpec merges spec into an object. The UID in the patch makes it fail on another object of the same name.
func (a *apiClient) patchSpec(ctx context.Context, t kube.Type, object *metav1.ObjectMeta, spec json.RawMessage) error {
	patch, err := json.Marshal(kube.Object{UID: object.UID, Spec: spec})
	if err != nil {
		return err
	}
	request := setResource(a.custom.Patch(types.MergePatchType), t, object.Namespace).Name(object.Name)
	return a.explainError(request.Param("fieldManager", fieldManager).Body(patch).Do(ctx).Error())
}

// isNotServed distinguishes a kind that has no CRD from an object that does not exist.
func isNotServed(err error) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	if !isStatus || !apierrors.IsNotFound(err) {
		return false
	}
	return apierrors.IsUnexpectedServerError(err) || status.ErrStatus.Details == nil || status.ErrStatus.Details.Name == ""
}

// explainError adds the remedy to the error of a request. It returns nil for nil.
func (a *apiClient) explainError(err error) error {
	switch urlError, isURLError := errors.AsType[*url.Error](err); {
	case isURLError:
		const advice = "check that it is running, and that kubectl config current-context names the right one"
		return fmt.Errorf("cannot reach the cluster at %s: %w; %s", a.config.Host, urlError.Err, advice)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s does not accept your credentials; log in again", a.config.Host)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("not allowed: %w; choose another namespace with -n, or ask an administrator for this permission", err)
	case isNotServed(err):
		return ErrNoCRDs
	}
	return err
}
