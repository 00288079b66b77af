package v1alpha1

// TrainingJobSpec holds the fields of SageMaker's CreateTrainingJob, under names that differ only in case.
type TrainingJobSpec struct {
	// AlgorithmSpecification specifies the image or algorithm to run.
	AlgorithmSpecification *AlgorithmSpecification `json:"algorithmSpecification,omitempty"`
	// CheckpointConfig specifies where checkpoints are stored.
	CheckpointConfig *CheckpointConfig `json:"checkpointConfig,omitempty"`
	// DebugHookConfig configures SageMaker Debugger.
	DebugHookConfig *DebugHookConfig `json:"debugHookConfig,omitempty"`
	// DebugRuleConfigurations are Debugger's rules.
	DebugRuleConfigurations []RuleConfiguration `json:"debugRuleConfigurations,omitempty"`
	// EnableInterContainerTrafficEncryption encrypts traffic between hosts.
	EnableInterContainerTrafficEncryption *bool `json:"enableInterContainerTrafficEncryption,omitempty"`
	// EnableManagedSpotTraining uses spot instances.
	EnableManagedSpotTraining *bool `json:"enableManagedSpotTraining,omitempty"`
	// EnableNetworkIsolation blocks all network access of the containers.
	EnableNetworkIsolation *bool `json:"enableNetworkIsolation,omitempty"`
	// Environment is set on every host. DescribeTrainingJob returns its values in plain text.
	Environment map[string]string `json:"environment,omitempty"`
	// ExperimentConfig associates the job with SageMaker Experiments.
	ExperimentConfig *ExperimentConfig `json:"experimentConfig,omitempty"`
	// HyperParameters are passed to the algorithm in a file.
	HyperParameters map[string]string `json:"hyperParameters,omitempty"`
	// InfraCheckConfig checks the hardware before training.
	InfraCheckConfig *InfraCheckConfig `json:"infraCheckConfig,omitempty"`
	// InputDataConfig lists the input channels.
	InputDataConfig []Channel `json:"inputDataConfig,omitempty"`
	// OutputDataConfig specifies where the model is stored.
	// +required
	OutputDataConfig *OutputDataConfig `json:"outputDataConfig,omitempty"`
	// ProfilerConfig configures profiling. It can change while the job runs.
	ProfilerConfig *ProfilerConfig `json:"profilerConfig,omitempty"`
	// ProfilerRuleConfigurations are the profiler's rules. More can be added while the job runs.
	ProfilerRuleConfigurations []RuleConfiguration `json:"profilerRuleConfigurations,omitempty"`
	// RemoteDebugConfig allows a shell in the containers. It can change while the job runs.
	RemoteDebugConfig *RemoteDebugConfig `json:"remoteDebugConfig,omitempty"`
	// ResourceConfig specifies which instances to use. Only keepAlivePeriodInSeconds can change.
	ResourceConfig *ResourceConfig `json:"resourceConfig,omitempty"`
	// RetryStrategy has SageMaker retry its own internal errors.
	RetryStrategy *RetryStrategy `json:"retryStrategy,omitempty"`
	// RoleARN is the IAM role that the job runs as.
	// +required
	RoleARN string `json:"roleARN,omitempty"`
	// StoppingCondition limits the job's run time and wait time.
	StoppingCondition *StoppingCondition `json:"stoppingCondition,omitempty"`
	// Tags are added to the job. They can change.
	Tags []Tag `json:"tags,omitempty"`
	// TensorBoardOutputConfig specifies where TensorBoard's files are stored.
	TensorBoardOutputConfig *TensorBoardOutputConfig `json:"tensorBoardOutputConfig,omitempty"`
	// TrainingJobName is the name in SageMaker. If it is omitted, a unique one is derived from the object's name and UID.
	TrainingJobName string `json:"trainingJobName,omitempty"`
	// VPCConfig puts the job in a VPC.
	VPCConfig *VPCConfig `json:"vpcConfig,omitempty"`
}

// AlgorithmSpecification mirrors SageMaker's type.
type AlgorithmSpecification struct {
	AlgorithmName                    string             `json:"algorithmName,omitempty"`
	EnableSageMakerMetricsTimeSeries *bool              `json:"enableSageMakerMetricsTimeSeries,omitempty"`
	MetricDefinitions                []MetricDefinition `json:"metricDefinitions,omitempty"`
	TrainingImage                    string             `json:"trainingImage,omitempty"`
	TrainingInputMode                string             `json:"trainingInputMode,omitempty"`
	// ContainerEntrypoint replaces the image's ENTRYPOINT.
	ContainerEntrypoint []string `json:"containerEntrypoint,omitempty"`
	// ContainerArguments replace the image's CMD.
	ContainerArguments []string `json:"containerArguments,omitempty"`
}

// MetricDefinition mirrors SageMaker's type.
type MetricDefinition struct {
	Name  string `json:"name,omitempty"`
	Regex string `json:"regex,omitempty"`
}

// CheckpointConfig mirrors SageMaker's type.
type CheckpointConfig struct {
	LocalPath string `json:"localPath,omitempty"`
	S3URI     string `json:"s3URI,omitempty"`
}

// DebugHookConfig mirrors SageMaker's type.
type DebugHookConfig struct {
	CollectionConfigurations []CollectionConfiguration `json:"collectionConfigurations,omitempty"`
	HookParameters           map[string]string         `json:"hookParameters,omitempty"`
	LocalPath                string                    `json:"localPath,omitempty"`
	S3OutputPath             string                    `json:"s3OutputPath,omitempty"`
}

// CollectionConfiguration mirrors SageMaker's type.
type CollectionConfiguration struct {
	CollectionName       string            `json:"collectionName,omitempty"`
	CollectionParameters map[string]string `json:"collectionParameters,omitempty"`
}

// RuleConfiguration mirrors SageMaker's type.
type RuleConfiguration struct {
	InstanceType          string            `json:"instanceType,omitempty"`
	LocalPath             string            `json:"localPath,omitempty"`
	RuleConfigurationName string            `json:"ruleConfigurationName,omitempty"`
	RuleEvaluatorImage    string            `json:"ruleEvaluatorImage,omitempty"`
	RuleParameters        map[string]string `json:"ruleParameters,omitempty"`
	S3OutputPath          string            `json:"s3OutputPath,omitempty"`
	VolumeSizeInGB        *int64            `json:"volumeSizeInGB,omitempty"`
}

// ExperimentConfig mirrors SageMaker's type.
type ExperimentConfig struct {
	ExperimentName            string `json:"experimentName,omitempty"`
	TrialComponentDisplayName string `json:"trialComponentDisplayName,omitempty"`
	TrialName                 string `json:"trialName,omitempty"`
}

// InfraCheckConfig mirrors SageMaker's type.
type InfraCheckConfig struct {
	EnableInfraCheck *bool `json:"enableInfraCheck,omitempty"`
}

// Channel mirrors SageMaker's type.
type Channel struct {
	ChannelName       string         `json:"channelName,omitempty"`
	CompressionType   string         `json:"compressionType,omitempty"`
	ContentType       string         `json:"contentType,omitempty"`
	DataSource        *DataSource    `json:"dataSource,omitempty"`
	InputMode         string         `json:"inputMode,omitempty"`
	RecordWrapperType string         `json:"recordWrapperType,omitempty"`
	ShuffleConfig     *ShuffleConfig `json:"shuffleConfig,omitempty"`
}

// DataSource mirrors SageMaker's type.
type DataSource struct {
	FileSystemDataSource *FileSystemDataSource `json:"fileSystemDataSource,omitempty"`
	S3DataSource         *S3DataSource         `json:"s3DataSource,omitempty"`
}

// FileSystemDataSource mirrors SageMaker's type.
type FileSystemDataSource struct {
	DirectoryPath        string `json:"directoryPath,omitempty"`
	FileSystemAccessMode string `json:"fileSystemAccessMode,omitempty"`
	FileSystemID         string `json:"fileSystemID,omitempty"`
	FileSystemType       string `json:"fileSystemType,omitempty"`
}

// S3DataSource mirrors SageMaker's type.
type S3DataSource struct {
	AttributeNames         []string           `json:"attributeNames,omitempty"`
	HubAccessConfig        *HubAccessConfig   `json:"hubAccessConfig,omitempty"`
	InstanceGroupNames     []string           `json:"instanceGroupNames,omitempty"`
	ModelAccessConfig      *ModelAccessConfig `json:"modelAccessConfig,omitempty"`
	S3DataDistributionType string             `json:"s3DataDistributionType,omitempty"`
	S3DataType             string             `json:"s3DataType,omitempty"`
	S3URI                  string             `json:"s3URI,omitempty"`
}

// HubAccessConfig mirrors SageMaker's type.
type HubAccessConfig struct {
	HubContentARN string `json:"hubContentARN,omitempty"`
}

// ModelAccessConfig mirrors SageMaker's type.
type ModelAccessConfig struct {
	AcceptEULA *bool `json:"acceptEula,omitempty"`
}

// ShuffleConfig mirrors SageMaker's type.
type ShuffleConfig struct {
	Seed *int64 `json:"seed,omitempty"`
}

// OutputDataConfig mirrors SageMaker's type.
type OutputDataConfig struct {
	CompressionType string `json:"compressionType,omitempty"`
	KMSKeyID        string `json:"kmsKeyID,omitempty"`
	S3OutputPath    string `json:"s3OutputPath,omitempty"`
}

// ProfilerConfig mirrors SageMaker's type.
type ProfilerConfig struct {
	ProfilingIntervalInMilliseconds *int64            `json:"profilingIntervalInMilliseconds,omitempty"`
	ProfilingParameters             map[string]string `json:"profilingParameters,omitempty"`
	S3OutputPath                    string            `json:"s3OutputPath,omitempty"`
}

// RemoteDebugConfig mirrors SageMaker's type.
type RemoteDebugConfig struct {
	EnableRemoteDebug *bool `json:"enableRemoteDebug,omitempty"`
}

// ResourceConfig mirrors SageMaker's type.
type ResourceConfig struct {
	InstanceCount            *int64                   `json:"instanceCount,omitempty"`
	InstanceGroups           []InstanceGroup          `json:"instanceGroups,omitempty"`
	InstancePlacementConfig  *InstancePlacementConfig `json:"instancePlacementConfig,omitempty"`
	InstanceType             string                   `json:"instanceType,omitempty"`
	KeepAlivePeriodInSeconds *int64                   `json:"keepAlivePeriodInSeconds,omitempty"`
	VolumeKMSKeyID           string                   `json:"volumeKMSKeyID,omitempty"`
	VolumeSizeInGB           *int64                   `json:"volumeSizeInGB,omitempty"`
	// TrainingPlanARN names the training plan whose capacity the job uses.
	TrainingPlanARN string `json:"trainingPlanARN,omitempty"`
}

// InstanceGroup mirrors SageMaker's type.
type InstanceGroup struct {
	InstanceCount     *int64 `json:"instanceCount,omitempty"`
	InstanceGroupName string `json:"instanceGroupName,omitempty"`
	InstanceType      string `json:"instanceType,omitempty"`
}

// InstancePlacementConfig mirrors SageMaker's type.
type InstancePlacementConfig struct {
	EnableMultipleJobs      *bool                    `json:"enableMultipleJobs,omitempty"`
	PlacementSpecifications []PlacementSpecification `json:"placementSpecifications,omitempty"`
}

// PlacementSpecification mirrors SageMaker's type.
type PlacementSpecification struct {
	InstanceCount *int64 `json:"instanceCount,omitempty"`
	UltraServerID string `json:"ultraServerID,omitempty"`
}

// RetryStrategy mirrors SageMaker's type.
type RetryStrategy struct {
	MaximumRetryAttempts *int64 `json:"maximumRetryAttempts,omitempty"`
}

// StoppingCondition mirrors SageMaker's type.
type StoppingCondition struct {
	MaxPendingTimeInSeconds *int64 `json:"maxPendingTimeInSeconds,omitempty"`
	MaxRuntimeInSeconds     *int64 `json:"maxRuntimeInSeconds,omitempty"`
	MaxWaitTimeInSeconds    *int64 `json:"maxWaitTimeInSeconds,omitempty"`
}

// Tag mirrors SageMaker's type.
type Tag struct {
	Key string `json:"key,omitempty"`
	// +optional
	Value string `json:"value"`
}

// TensorBoardOutputConfig mirrors SageMaker's type.
type TensorBoardOutputConfig struct {
	LocalPath    string `json:"localPath,omitempty"`
	S3OutputPath string `json:"s3OutputPath,omitempty"`
}

// VPCConfig mirrors SageMaker's type.
type VPCConfig struct {
	SecurityGroupIDs []string `json:"securityGroupIDs,omitempty"`
	Subnets          []string `json:"subnets,omitempty"`
}
