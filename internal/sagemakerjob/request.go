package sagemakerjob

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/sagemaker"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// Plan returns the spec with which an object would create its job, or nil if it would create none.
// A generated job name is only an example, since the real one depends on the object's UID.
func Plan(job *v1alpha1.TrainingJob) (*v1alpha1.TrainingJobSpec, error) {
	_, annotationErrs := ReadAnnotations(job)
	adoption, err := ReadAdoption(job, job.Spec)
	for _, annotation := range FindInvalidAnnotations(job.Annotations, ObjectScope) {
		err = errors.Join(err, errors.New(annotation.Message))
	}
	policyErr := ValidateDeletionPolicy(ack.AnnotationDeletionPolicy, job.Annotations[ack.AnnotationDeletionPolicy])
	err = errors.Join(err, policyErr, annotationErrs.ToAggregate())
	if err != nil || adoption.JobName != "" && !adoption.CreateIfMissing {
		return nil, err
	}
	if _, err := BuildCreateRequest(job, job.Spec, nil); err != nil {
		return nil, err
	}
	spec := job.Spec.DeepCopy()
	spec.TrainingJobName = GetJobName(job, spec)
	return spec, nil
}

// BuildCreateRequest validates spec, which may be nil, and returns the request that creates the job of object.
func BuildCreateRequest(object metav1.Object, spec *v1alpha1.TrainingJobSpec, defaultTags map[string]string,
) (*sdk.CreateTrainingJobInput, error) {
	if spec == nil {
		return nil, errors.New("spec: required, unless the object adopts a job")
	}
	if !IsValidJobName(GetJobName(object, spec)) {
		return nil, errors.New("spec.trainingJobName: must be at most 63 letters, digits and dashes, with no dash at either end")
	}
	request, err := awsapi.BuildCreateRequest(spec, GetJobName(object, spec), BuildTags(object, spec, defaultTags))
	if err = errors.Join(err, ValidateTags(spec, object.GetNamespace())); err != nil {
		return nil, fmt.Errorf("spec: %w", err)
	}
	return request, nil
}

var (
	jobNamePattern        = regexp.MustCompile(`^[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?$`)
	invalidNameCharacters = regexp.MustCompile(`[^a-z0-9]+`)
)

// IsValidJobName reports whether SageMaker accepts name.
func IsValidJobName(name string) bool { return jobNamePattern.MatchString(name) }

// GetJobName returns the name of an object's job: spec.trainingJobName, or else a unique name derived from the UID.
func GetJobName(object metav1.Object, spec *v1alpha1.TrainingJobSpec) string {
	if spec != nil && spec.TrainingJobName != "" {
		return spec.TrainingJobName
	}
	suffix, stem := jobspec.ComputeDigest(string(object.GetUID())), invalidNameCharacters.ReplaceAllString(object.GetName(), "-")
	return strings.TrimRight(stem[:min(len(stem), awsapi.MaxNameLength-len(suffix)-1)], "-") + "-" + suffix
}

// Tags on the jobs that we create.
const (
	// TagUID proves which object a job belongs to.
	TagUID = trainyard.Prefix + "uid"
	// TagNamespace holds the namespace of that object.
	TagNamespace = "services.k8s.aws/namespace"
)

// DefaultTags returns ACK's default tags, with their placeholders.
func DefaultTags() map[string]string {
	return map[string]string{
		"services.k8s.aws/controller-version": "%CONTROLLER_SERVICE%-%CONTROLLER_VERSION%",
		TagNamespace:                          "%K8S_NAMESPACE%",
	}
}

// BuildTags returns all tags of an object's job. spec.tags override defaults.
func BuildTags(object metav1.Object, spec *v1alpha1.TrainingJobSpec, defaults map[string]string) map[string]string {
	placeholders := strings.NewReplacer(
		"%CONTROLLER_SERVICE%", "sagemaker", "%CONTROLLER_VERSION%", "trainyard",
		"%K8S_NAMESPACE%", object.GetNamespace(), "%K8S_RESOURCE_NAME%", object.GetName(), "%K8S_RESOURCE_KIND%", TrainingJob.Kind,
		"%MANAGED_BY%", object.GetLabels()["app.kubernetes.io/managed-by"], "%KRO_VERSION%", object.GetLabels()["kro.run/kro-version"],
	)
	tags := map[string]string{}
	for key, value := range defaults {
		if expanded := placeholders.Replace(value); expanded != "" {
			tags[key] = expanded
		}
	}
	for _, tag := range spec.Tags {
		tags[tag.Key] = tag.Value
	}
	tags[TagUID] = string(object.GetUID())
	return tags
}

// ValidateTags rejects spec.tags that would forge TagUID or TagNamespace.
func ValidateTags(spec *v1alpha1.TrainingJobSpec, namespace string) error {
	for _, tag := range spec.Tags {
		if tag.Key == TagUID || tag.Key == TagNamespace && tag.Value != namespace {
			return errors.New("tags: " + tag.Key + " is set by Trainyard")
		}
	}
	return nil
}
