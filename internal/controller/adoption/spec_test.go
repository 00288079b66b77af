package adoption

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/assert"
)

const jobARN = `arn: "arn:aws:sagemaker:eu-west-1:111111111111:training-job/job"`

func parseSpecYAML(t *testing.T, text string) (jobReference, error) {
	var spec ack.AdoptedResourceSpec
	assert.NoError(t, yaml.UnmarshalStrict([]byte("{"+text+"}"), &spec))
	return parseSpec(&kube.Object{Namespace: "ns", Name: "a", UID: "uid"}, spec)
}

func TestParseSpec(t *testing.T) {
	for spec, expected := range map[string]jobReference{
		"aws: {nameOrID: Job}":                 {name: "Job"},
		"aws: {" + jobARN + "}":                {name: "job", region: "eu-west-1", ignoreCase: true},
		"aws: {nameOrID: Job, " + jobARN + "}": {name: "Job", region: "eu-west-1"},
	} {
		job, err := parseSpecYAML(t, spec)
		assert.NoError(t, err)
		assert.Equal(t, job, expected, cmp.AllowUnexported(jobReference{}))
	}
}

func TestParseSpecErrors(t *testing.T) {
	withMetadata := func(fields string) string { return "aws: {" + jobARN + "}, kubernetes: {metadata: {" + fields + "}}" }
	for spec, expectedError := range map[string]string{
		"aws: {}":                                      "spec.aws: needs the name",
		`aws: {arn: "arn:aws:s3:::bucket"}`:            "is not the ARN of a training job",
		"aws: {nameOrID: other, " + jobARN + "}":       "names another job or region",
		"aws: {nameOrID: job, additionalKeys: {a: b}}": "spec.aws.additionalKeys",

		withMetadata("annotations: {services.k8s.aws/region: us-west-2}"):         "names another job or region",
		withMetadata("namespace: other"):                                          "metadata.namespace",
		withMetadata("generateName: a-"):                                          "metadata.generateName",
		withMetadata("name: A"):                                                   "metadata.name:",
		withMetadata("ownerReferences: [{uid: uid}]") + ", deleteOnSuccess: true": "metadata.ownerReferences",
	} {
		_, err := parseSpecYAML(t, spec)
		assert.Contains(t, fmt.Sprint(err), expectedError)
	}
}
