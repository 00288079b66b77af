package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sagemaker "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
)

// TrainingJobTemplate lets the TrainJobs of its namespace run on SageMaker. It grants its IAM role:
// anyone who can create a TrainJob in the namespace can run their own code with that role.
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name=Instance,type=string,JSONPath=`.spec.template.spec.resourceConfig.instanceType`
// +kubebuilder:printcolumn:name=Role,type=string,JSONPath=`.spec.template.spec.roleARN`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type TrainingJobTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the template. A job copies it on first use, so later edits do not affect that job.
	Spec TrainingJobTemplateSpec `json:"spec"`
}

// TrainingJobTemplateSpec describes a TrainingJobTemplate.
type TrainingJobTemplateSpec struct {
	// BackoffLimit is the maximum number of retries of a failed job. A failure for lack of capacity does not count.
	// +kubebuilder:validation:Minimum=0
	BackoffLimit int32 `json:"backoffLimit,omitempty"`
	// Template describes the TrainingJob that is created for each attempt.
	Template Template `json:"template"`
}

// Template holds the metadata and spec of the TrainingJobs to create.
type Template struct {
	// Metadata holds the TrainingJob's labels and annotations, such as services.k8s.aws/region.
	// +optional
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
	// Spec is the TrainingJob's spec, to which the TrainJob adds image, command, environment and instance count.
	// Its checkpointConfig.s3URI is a prefix, under which each TrainJob gets a directory.
	// +kubebuilder:validation:XValidation:rule="!has(self.trainingJobName)",message="must be left out, since each attempt needs a name of its own",fieldPath=".trainingJobName"
	// +kubebuilder:validation:XValidation:rule="has(self.resourceConfig) && has(self.resourceConfig.instanceType) && !has(self.resourceConfig.instanceGroups)",message="needs an instanceType, and cannot have instanceGroups",fieldPath=".resourceConfig"
	// +kubebuilder:validation:XValidation:rule="!has(self.resourceConfig) || !has(self.resourceConfig.instanceCount)",message="instanceCount comes from the TrainJob's numNodes",fieldPath=".resourceConfig"
	// +kubebuilder:validation:XValidation:rule="!has(self.algorithmSpecification) || !(has(self.algorithmSpecification.trainingImage) || has(self.algorithmSpecification.algorithmName) || has(self.algorithmSpecification.containerEntrypoint) || has(self.algorithmSpecification.containerArguments))",message="the image and command come from the TrainJob",fieldPath=".algorithmSpecification"
	Spec sagemaker.TrainingJobSpec `json:"spec"`
}
