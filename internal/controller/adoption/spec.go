package adoption

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

// jobReference identifies the job to adopt. An empty region means the namespace's default.
type jobReference struct {
	name, region string
	// ignoreCase is set if name comes from an ARN, which may have it in lower case.
	ignoreCase bool
}

func (j jobReference) matchesName(target *v1alpha1.TrainingJob) bool {
	name := cmp.Or(target.Spec, &v1alpha1.TrainingJobSpec{}).TrainingJobName
	return name == j.name || j.ignoreCase && strings.EqualFold(name, j.name)
}

func getTargetKey(object *kube.Object, spec ack.AdoptedResourceSpec) types.NamespacedName {
	return types.NamespacedName{Namespace: object.Namespace, Name: cmp.Or(spec.Kubernetes.Metadata.Name, object.Name)}
}

// parseSpec validates the spec of object, and returns the job that it refers to.
func parseSpec(object *kube.Object, spec ack.AdoptedResourceSpec) (jobReference, error) {
	meta := spec.Kubernetes.Metadata
	region := cmp.Or(object.Annotations[ack.AnnotationRegion], meta.Annotations[ack.AnnotationRegion])
	job := jobReference{name: spec.AWS.NameOrID, region: region, ignoreCase: spec.AWS.NameOrID == ""}
	if spec.AWS.ARN != "" {
		parsed, err := arn.Parse(spec.AWS.ARN)
		name, isJob := strings.CutPrefix(parsed.Resource, "training-job/")
		if err != nil || !isJob || parsed.Service != "sagemaker" {
			return job, fmt.Errorf("spec.aws.arn: %q is not the ARN of a training job", spec.AWS.ARN)
		}
		job.name, job.region = cmp.Or(job.name, name), cmp.Or(job.region, parsed.Region)
		if !strings.EqualFold(job.name, name) || job.region != parsed.Region {
			return job, errors.New("spec.aws.arn: names another job or region than nameOrID or the region annotation does")
		}
	}
	isThisObject := func(owner metav1.OwnerReference) bool { return owner.UID == object.UID }
	switch {
	case !sagemakerjob.IsValidJobName(job.name):
		return job, errors.New("spec.aws: needs the name of a training job in nameOrID, or its ARN in arn")
	case len(spec.AWS.AdditionalKeys) > 0:
		return job, errors.New("spec.aws.additionalKeys: must be empty for a training job")
	case cmp.Or(meta.Namespace, object.Namespace) != object.Namespace:
		return job, errors.New("spec.kubernetes.metadata.namespace: the target must be in this object's own namespace")
	case meta.GenerateName != "" && meta.Name == "":
		return job, errors.New("spec.kubernetes.metadata.generateName: not supported, since a retry could create two targets; set name")
	case len(validation.IsDNS1123Subdomain(getTargetKey(object, spec).Name)) > 0:
		return job, errors.New("spec.kubernetes.metadata.name: not a valid name")
	case spec.DeleteOnSuccess && slices.ContainsFunc(meta.OwnerReferences, isThisObject):
		return job, errors.New("spec.kubernetes.metadata.ownerReferences: with deleteOnSuccess, the target would be deleted with its owner")
	}
	return job, nil
}
