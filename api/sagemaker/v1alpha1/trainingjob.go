package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// Finalizer blocks the deletion of a TrainingJob until its job has stopped.
const Finalizer = "finalizers.sagemaker.services.k8s.aws/TrainingJob"

// TrainingJob runs or adopts one training job on Amazon SageMaker. It never creates a second job.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Secondary-Status,type=string,JSONPath=`.status.secondaryStatus`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.trainingJobStatus`
// +kubebuilder:printcolumn:name=SageMaker-Name,type=string,priority=1,JSONPath=`.status.trainingJobName`
type TrainingJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the job. It is optional if the object adopts an existing job.
	Spec *TrainingJobSpec `json:"spec,omitempty"`
	// Status is the observed state of the job.
	// +optional
	Status TrainingJobStatus `json:"status,omitzero"`
}

// TrainingJobStatus is the observed state of a TrainingJob.
type TrainingJobStatus struct {
	Report `json:",inline"`

	// TrainingJobName is the job's name in SageMaker. It is stored before the job is created.
	TrainingJobName string `json:"trainingJobName,omitempty"`
	// Region is the AWS region in which the job exists or is being created.
	Region string `json:"region,omitempty"`
	// AssumedRole is the IAM role that the controller assumes to access the job's account.
	// It is empty if the controller uses its own credentials.
	AssumedRole string `json:"assumedRole,omitempty"`
	// ReadOnly is true if the object had the annotation services.k8s.aws/read-only when it adopted its job.
	// Such an object never updates or stops the job, even if the annotation is removed.
	ReadOnly bool `json:"mirror,omitempty"`
	// ACKResourceMetadata identifies the job. It is set once the job is confirmed to belong to this object.
	ACKResourceMetadata *ResourceMetadata `json:"ackResourceMetadata,omitempty"`
	// Conditions are ACK's conditions: Ready, ACK.ResourceSynced, ACK.Terminal, ACK.Recoverable,
	// ACK.Advisory and ACK.LateInitialized.
	Conditions []ack.Condition `json:"conditions,omitempty"`
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// LastAppliedDigests records the spec that was last sent to SageMaker. The controller uses it to detect edits.
	LastAppliedDigests *SpecDigests `json:"sent,omitempty"`
	// Run holds the job's phase, reason and failures, in the format that all job kinds share.
	Run *trainyard.Run `json:"run,omitempty"`
}

// Report holds the status fields of SageMaker's DescribeTrainingJob, under names that differ only in case.
type Report struct {
	// TrainingJobStatus is InProgress, Stopping, Completed, Failed or Stopped.
	TrainingJobStatus string `json:"trainingJobStatus,omitempty"`
	// SecondaryStatus is the job's detailed state, such as Starting, Downloading or Training.
	SecondaryStatus string `json:"secondaryStatus,omitempty"`
	// FailureReason is the cause of a failed job.
	FailureReason string `json:"failureReason,omitempty"`
	// ModelArtifacts is the S3 location of the trained model.
	ModelArtifacts *ModelArtifacts `json:"modelArtifacts,omitempty"`
	// CreationTime is when SageMaker accepted the job.
	CreationTime *metav1.Time `json:"creationTime,omitempty,omitzero"`
	// LastModifiedTime is when the job's status last changed.
	LastModifiedTime *metav1.Time `json:"lastModifiedTime,omitempty,omitzero"`
	// TrainingStartTime is when training started on the job's instances.
	TrainingStartTime *metav1.Time `json:"trainingStartTime,omitempty,omitzero"`
	// TrainingEndTime is when training ended on the job's instances.
	TrainingEndTime *metav1.Time `json:"trainingEndTime,omitempty,omitzero"`
	// TrainingTimeInSeconds is the time from trainingStartTime to trainingEndTime.
	TrainingTimeInSeconds *int64 `json:"trainingTimeInSeconds,omitempty"`
	// BillableTimeInSeconds is the time charged for each instance.
	BillableTimeInSeconds *int64 `json:"billableTimeInSeconds,omitempty"`
	// FinalMetrics holds the last value of each metric.
	FinalMetrics []Metric `json:"finalMetrics,omitempty"`
	// ProfilingStatus is Enabled or Disabled.
	ProfilingStatus string `json:"profilingStatus,omitempty"`
	// WarmPoolStatus describes the instances that are kept after the job.
	WarmPoolStatus *WarmPoolStatus `json:"warmPoolStatus,omitempty"`
	// DebugRuleEvaluationStatuses hold the state of each SageMaker Debugger rule.
	DebugRuleEvaluationStatuses []RuleStatus `json:"debugRuleEvaluationStatuses,omitempty"`
	// ProfilerRuleEvaluationStatuses hold the state of each profiler rule.
	ProfilerRuleEvaluationStatuses []RuleStatus `json:"profilerRuleEvaluationStatuses,omitempty"`
}

// ResourceMetadata identifies a job in AWS.
type ResourceMetadata struct {
	// ARN is the job's Amazon Resource Name.
	ARN string `json:"arn,omitempty"`
	// OwnerAccountID is the AWS account that owns the job.
	OwnerAccountID string `json:"ownerAccountID"`
	// Region is the job's AWS region.
	Region string `json:"region"`
	// Partition is the job's AWS partition, such as aws or aws-cn.
	Partition string `json:"partition,omitempty"`
}

// SpecDigests is a compact record of a spec, with which changes to it are detected.
// +structType=atomic
type SpecDigests struct {
	// Digests maps each top-level field of the spec to a hash of its value. The entry
	// resourceConfig.keepAlivePeriodInSeconds holds the value itself.
	Digests map[string]string `json:"digests,omitempty"`
	// TagKeys lists the keys of spec.tags.
	TagKeys []string `json:"tagKeys,omitempty"`
}

// Metric is the last value of a metric.
type Metric struct {
	// Name is the metric's name.
	Name string `json:"name"`
	// Value is a number as text, since it can be NaN.
	Value string `json:"value"`
}

// ModelArtifacts mirrors SageMaker's type.
type ModelArtifacts struct {
	S3ModelArtifacts string `json:"s3ModelArtifacts,omitempty"`
}

// WarmPoolStatus mirrors SageMaker's type.
type WarmPoolStatus struct {
	Status                                string `json:"status,omitempty"`
	ReusedByJob                           string `json:"reusedByJob,omitempty"`
	ResourceRetainedBillableTimeInSeconds *int64 `json:"resourceRetainedBillableTimeInSeconds,omitempty"`
}

// RuleStatus mirrors SageMaker's type.
type RuleStatus struct {
	RuleConfigurationName string       `json:"ruleConfigurationName,omitempty"`
	RuleEvaluationJobARN  string       `json:"ruleEvaluationJobARN,omitempty"`
	RuleEvaluationStatus  string       `json:"ruleEvaluationStatus,omitempty"`
	StatusDetails         string       `json:"statusDetails,omitempty"`
	LastModifiedTime      *metav1.Time `json:"lastModifiedTime,omitempty,omitzero"`
}

// Values of status.run.reason with which a TrainingJob ends, other than those of any job.
const (
	// ReasonNoCapacity means that SageMaker had no instances available. It does not count as a retry.
	ReasonNoCapacity = "CapacityError"
	// ReasonTrainingFailed means that the job failed for any other cause.
	ReasonTrainingFailed = "TrainingFailed"
	// ReasonTimeLimit means that SageMaker stopped the job at a limit of its stoppingCondition.
	ReasonTimeLimit = "TimeLimitExceeded"
)
