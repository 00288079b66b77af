package sagemakerjob

import (
	"context"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// Errors with which Adopt skips a job.
var (
	ErrAlreadyAdopted = errors.New("a TrainingJob already exists for it")
	ErrOtherNamespace = errors.New("its tag " + TagNamespace + " names another namespace")
)

// Adopter creates TrainingJobs for existing jobs, with a user's own permissions. The controller then
// validates each one, as it does any adoption.
type Adopter struct {
	Namespace, Region string
	AcrossNamespaces  bool

	// client is nil in a dry run.
	client client.Client
	// adoptedARNs holds the lower-case ARNs of the jobs that already have a TrainingJob.
	adoptedARNs map[string]bool
}

// Connect lists the existing TrainingJobs. Without it, Adopt is a dry run.
func (a *Adopter) Connect(ctx context.Context, config *rest.Config) (err error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return err
	}
	config.QPS = -1
	if a.client, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	var existing v1alpha1.TrainingJobList
	err = a.client.List(ctx, &existing)
	if apierrors.IsForbidden(err) {
		err = a.client.List(ctx, &existing, client.InNamespace(a.Namespace))
	}
	if meta.IsNoMatchError(err) {
		return errors.New("the cluster has no TrainingJob CRD; install it with: trainyard crds | kubectl apply -f -")
	}
	a.adoptedARNs = map[string]bool{}
	for _, object := range existing.Items {
		if IsReadOnly(&object) {
			continue
		}
		if metadata := object.Status.ACKResourceMetadata; metadata != nil {
			a.adoptedARNs[strings.ToLower(metadata.ARN)] = true
		} else if object.Namespace == a.Namespace {
			a.adoptedARNs[strings.ToLower(object.Annotations[trainyard.AnnotationAdoptedARN])] = true
		}
	}
	return err
}

// Adopt creates and returns the TrainingJob for job.
func (a *Adopter) Adopt(ctx context.Context, job *awsapi.Job) (*v1alpha1.TrainingJob, error) {
	name := job.Spec.TrainingJobName
	if a.adoptedARNs[strings.ToLower(job.ARN)] {
		return nil, ErrAlreadyAdopted
	}
	if BelongsToOtherNamespace(job, a.Namespace) && !a.AcrossNamespaces {
		return nil, ErrOtherNamespace
	}
	// Names in SageMaker can differ in case alone.
	objectName := strings.ToLower(name)
	if objectName != name {
		objectName += "-" + jobspec.ComputeDigest(name)[:6]
	}
	object := NewAdoptingObject(metav1.ObjectMeta{
		Namespace: a.Namespace, Name: objectName, Annotations: map[string]string{ack.AnnotationDeletionPolicy: ack.DeletionRetain},
	}, job, a.Region)
	if a.client == nil {
		return object, nil
	}
	return object, a.client.Create(ctx, object)
}
