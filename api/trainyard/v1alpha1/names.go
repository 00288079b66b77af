package v1alpha1

// Prefix is the prefix of all Trainyard labels and annotations.
const Prefix = "trainyard.dev/"

// Annotations that users write.
const (
	// AnnotationReplicaOverrides, on a pod template, gives single replicas their own labels,
	// annotations and environment.
	AnnotationReplicaOverrides = Prefix + "replica-overrides"
	// AnnotationServicePerReplica, on a kubeflow.org/v1 job, asks for one Service per pod.
	AnnotationServicePerReplica = Prefix + "service-per-replica"
	// AnnotationPendingTimeout, on a job, limits how long it may wait to start.
	AnnotationPendingTimeout = Prefix + "pending-timeout"
	// AnnotationRestartScope, on a kubeflow.org/v1 job, selects whether a failure restarts the replica or the job.
	AnnotationRestartScope = Prefix + "restart-scope"
	// AnnotationSilenceTimeout, on a job, limits how long all its replicas may print nothing.
	AnnotationSilenceTimeout = Prefix + "silence-timeout"
	// AnnotationSageMakerTemplate, on a TrainJob or its runtime, runs the job on SageMaker from the
	// TrainingJobTemplate of this name.
	AnnotationSageMakerTemplate = Prefix + "sagemaker-template"
)

// Labels and annotations that Trainyard writes on what it creates.
const (
	// LabelJobUID holds the owning job's UID. The controller watches only objects that have this label.
	LabelJobUID = Prefix + "job-uid"
	// LabelPodGeneration holds the pod generation, status.run.attempt, at the time the pod was created.
	LabelPodGeneration = Prefix + "attempt"
	// AnnotationContainers lists the containers that the pod's template declared, the main one
	// first, which distinguishes them from injected sidecars.
	AnnotationContainers = Prefix + "containers"
	// AnnotationSpecHash holds a digest of status.run.snapshot and of the role sizes that the pod was created with.
	AnnotationSpecHash = Prefix + "snapshot"
	// AnnotationAdoptedARN, on an adopted TrainingJob, holds the ARN of the SageMaker job that it was created for.
	AnnotationAdoptedARN = Prefix + "adopted-arn"
	// AnnotationApplied holds a digest of the fields last applied to an object.
	AnnotationApplied = Prefix + "applied"
)

// ReasonReconcileError is the reason of an Event about an error that keeps the controller from managing an object.
const ReasonReconcileError = "ReconcileError"
