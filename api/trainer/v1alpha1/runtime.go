package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Labels that give a runtime's parts their meaning.
const (
	// LabelFramework, on a runtime, names its ML framework.
	LabelFramework = "trainer.kubeflow.org/framework"
	// LabelAncestor, on a Job template, says which part of a TrainJob's spec configures it.
	LabelAncestor = "trainer.kubeflow.org/trainjob-ancestor-step"
)

// TrainingRuntime defines the pods and policies for the TrainJobs of one namespace.
// +kubebuilder:object:root=true
type TrainingRuntime struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the runtime.
	Spec RuntimeSpec `json:"spec"`
}

// TrainingRuntimeList is a list of TrainingRuntimes.
// +kubebuilder:object:root=true
type TrainingRuntimeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TrainingRuntime `json:"items"`
}

// ClusterTrainingRuntime defines the pods and policies for the TrainJobs of any namespace.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
type ClusterTrainingRuntime struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the runtime.
	Spec RuntimeSpec `json:"spec"`
}

// ClusterTrainingRuntimeList is a list of ClusterTrainingRuntimes.
// +kubebuilder:object:root=true
type ClusterTrainingRuntimeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterTrainingRuntime `json:"items"`
}

// RuntimeSpec describes a runtime.
type RuntimeSpec struct {
	// MLPolicy selects the framework, and with it the variables that let the training pods connect to each other.
	MLPolicy *MLPolicy `json:"mlPolicy,omitempty"`
	// PodGroupPolicy enables gang scheduling.
	PodGroupPolicy *PodGroupPolicy `json:"podGroupPolicy,omitempty"`
	// Scheduling is not supported: a job whose runtime sets it fails with reason InvalidSpec. Use podGroupPolicy.
	Scheduling *Scheduling `json:"scheduling,omitempty"`
	// Template describes the pods, in the form of a JobSet. No JobSet or Job is created.
	// +optional
	Template JobSetTemplate `json:"template,omitzero"`
}

// MLPolicy selects the framework, and with it the variables that let the training pods connect to each other.
// +kubebuilder:validation:XValidation:rule="[has(self.torch), has(self.mpi), has(self.jax), has(self.xgboost), has(self.flux)].filter(set, set).size() <= 1",message="at most one of torch, mpi, jax, xgboost and flux may be set"
type MLPolicy struct {
	// NumNodes is the number of training pods, unless the TrainJob sets trainer.numNodes. The default is 1.
	NumNodes *int32 `json:"numNodes,omitempty"`
	// Torch sets the variables that torchrun reads.
	Torch *TorchPolicy `json:"torch,omitempty"`
	// MPI gives the launcher a hostfile, and all pods SSH keys.
	MPI *MPIPolicy `json:"mpi,omitempty"`
	// JAX sets the variables for jax.distributed.
	JAX *Switch `json:"jax,omitempty"`
	// XGBoost sets the variables for XGBoost's tracker.
	XGBoost *Switch `json:"xgboost,omitempty"`
	// Flux is not supported: a job whose runtime sets it fails with reason InvalidSpec.
	Flux *FluxPolicy `json:"flux,omitempty"`
}

// Switch is an empty object, {}, whose presence enables an option.
type Switch struct{}

// TorchPolicy configures PyTorch.
type TorchPolicy struct {
	// EnvInjection names further containers that get torchrun's variables.
	EnvInjection *EnvInjection `json:"envInjection,omitempty"`
}

// EnvInjection selects additional containers that get torchrun's variables.
type EnvInjection struct {
	// Targets lists the containers by replicated job.
	// +listType=map
	// +listMapKey=jobName
	// +kubebuilder:validation:MaxItems=16
	Targets []EnvTarget `json:"targets,omitempty"`
}

// EnvTarget names containers of one replicated job.
type EnvTarget struct {
	// JobName is the name of the replicated job.
	JobName string `json:"jobName"`
	// ContainerNames are the names of containers or init containers of that replicated job.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	ContainerNames []string `json:"containerNames"`
}

// MPIPolicy configures MPI, for the replicated jobs named launcher and node.
type MPIPolicy struct {
	// NumProcPerNode is the number of MPI slots on each host. A value of 1 is replaced by the number of accelerators, if there are any.
	// +kubebuilder:default=1
	NumProcPerNode int32 `json:"numProcPerNode,omitempty"`
	// MPIImplementation selects the MPI implementation. Only OpenMPI is supported.
	// +kubebuilder:default=OpenMPI
	// +kubebuilder:validation:Enum=OpenMPI;""
	MPIImplementation string `json:"mpiImplementation,omitempty"`
	// SSHAuthMountPath is the directory in which the SSH keys are mounted.
	// +kubebuilder:default="/root/.ssh"
	SSHAuthMountPath string `json:"sshAuthMountPath,omitempty"`
	// RunLauncherAsNode makes the launcher one of the training nodes.
	// +kubebuilder:default=false
	RunLauncherAsNode bool `json:"runLauncherAsNode,omitempty"`
}

// FluxPolicy is not supported. It is in the schema so that runtimes stored by Kubeflow Trainer lose no fields.
type FluxPolicy struct {
	// NumProcPerNode is the number of processes in each pod.
	// +kubebuilder:default=1
	NumProcPerNode *int32 `json:"numProcPerNode,omitempty"`
}

// PodGroupPolicy enables gang scheduling.
type PodGroupPolicy struct {
	// Coscheduling creates a PodGroup for the coscheduling plugin of scheduler-plugins.
	Coscheduling *Coscheduling `json:"coscheduling,omitempty"`
	// Volcano creates a PodGroup for the Volcano scheduler.
	Volcano *Volcano `json:"volcano,omitempty"`
}

// Coscheduling configures a scheduler-plugins PodGroup.
type Coscheduling struct {
	// ScheduleTimeoutSeconds limits the wait for the whole gang.
	// +kubebuilder:default=60
	ScheduleTimeoutSeconds *int32 `json:"scheduleTimeoutSeconds,omitempty"`
}

// Volcano configures a Volcano PodGroup.
type Volcano struct {
	// NetworkTopology restricts the pods to nodes that are close in the network.
	NetworkTopology *NetworkTopology `json:"networkTopology,omitempty"`
}

// NetworkTopology is Volcano's network topology constraint on a PodGroup.
type NetworkTopology struct {
	// Mode selects whether the constraint is required (hard) or preferred (soft).
	// +kubebuilder:default=hard
	// +kubebuilder:validation:Enum=hard;soft
	Mode string `json:"mode,omitempty"`
	// HighestTierAllowed is the widest network tier that the gang may span.
	// +kubebuilder:default=1
	HighestTierAllowed *int64 `json:"highestTierAllowed,omitempty"`
}
