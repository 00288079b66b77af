package sagemakerjob

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
)

// Adoption is what ACK's annotations on a TrainingJob request.
type Adoption struct {
	// JobName is empty if the object adopts no job.
	JobName string
	// CopySpec replaces the object's spec with the job's. CreateIfMissing creates a job that does not exist.
	CopySpec, CreateIfMissing bool
}

// ReadAdoption reads the adoption and read-only annotations of object. spec may be nil.
func ReadAdoption(object metav1.Object, spec *v1alpha1.TrainingJobSpec) (Adoption, error) {
	adoption := Adoption{JobName: cmp.Or(spec, &v1alpha1.TrainingJobSpec{}).TrainingJobName}
	nameSource := "spec.trainingJobName"
	switch policy := object.GetAnnotations()[ack.AnnotationAdoptionPolicy]; {
	case IsAdopted(object) && adoption.JobName != "":
	case policy == ack.AdoptionAdopt:
		var fields struct{ TrainingJobName string }
		_ = json.Unmarshal([]byte(object.GetAnnotations()[ack.AnnotationAdoptionFields]), &fields) // An empty name is rejected below.
		adoption = Adoption{JobName: fields.TrainingJobName, CopySpec: !IsReadOnly(object) || spec == nil}
		nameSource = "the annotation " + ack.AnnotationAdoptionFields + `: '{"trainingJobName": "NAME"}'`
	case policy == ack.AdoptionOrCreate:
		adoption.CreateIfMissing = !IsReadOnly(object)
	case policy != "":
		return adoption, fmt.Errorf("annotation %s: invalid value %q, expected %q or %q",
			ack.AnnotationAdoptionPolicy, policy, ack.AdoptionAdopt, ack.AdoptionOrCreate)
	case !IsAdopted(object) && !IsReadOnly(object):
		return Adoption{}, nil
	}
	if !IsValidJobName(adoption.JobName) {
		return adoption, errors.New("an adopting or read-only TrainingJob requires a valid job name in " + nameSource)
	}
	return adoption, nil
}

// BelongsToOtherNamespace reports whether job is tagged with a namespace other than this one.
func BelongsToOtherNamespace(job *awsapi.Job, namespace string) bool {
	return cmp.Or(job.Tags[TagNamespace], namespace) != namespace
}

// NewAdoptingObject returns a TrainingJob that adopts job.
func NewAdoptingObject(meta metav1.ObjectMeta, job *awsapi.Job, region string) *v1alpha1.TrainingJob {
	meta.Annotations = labels.Merge(meta.Annotations,
		labels.Set{ack.AnnotationAdopted: "true", ack.AnnotationRegion: region, trainyard.AnnotationAdoptedARN: job.ARN})
	return &v1alpha1.TrainingJob{
		APIVersion: TrainingJob.GroupVersion().String(), Kind: TrainingJob.Kind, ObjectMeta: meta, Spec: job.Spec.DeepCopy(),
	}
}
