// Package v1alpha1 holds what ACK's APIs share: conditions, annotations and AdoptedResource.
//
// +kubebuilder:object:generate=true
// +groupName=services.k8s.aws
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API that this kind belongs to.
var GroupVersion = schema.GroupVersion{Group: "services.k8s.aws", Version: "v1alpha1"}

// AddToScheme lets a client read and write this kind.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &AdoptedResource{}, &AdoptedResourceList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// AdoptedResourceList is a list of AdoptedResources.
// +kubebuilder:object:root=true
type AdoptedResourceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AdoptedResource `json:"items"`
}
