// Package v1 holds the kubeflow.org/v1 job kinds, wire-compatible with training-operator 1.9.
//
// +kubebuilder:object:generate=true
// +groupName=kubeflow.org
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API that these kinds belong to.
var GroupVersion = schema.GroupVersion{Group: "kubeflow.org", Version: "v1"}

// AddToScheme lets a client read and write these kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&TFJob{}, &TFJobList{},
		&PyTorchJob{}, &PyTorchJobList{},
		&XGBoostJob{}, &XGBoostJobList{},
		&JAXJob{}, &JAXJobList{},
		&PaddleJob{}, &PaddleJobList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
