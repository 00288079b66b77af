package v1alpha1

// The names of the backends that run jobs.
const (
	BackendKubernetes = "cluster"
	BackendSageMaker  = "sagemaker"
	BackendLocal      = "local"
)
