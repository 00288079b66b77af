// Package v1alpha1 holds TrainingJobTemplate.
//
// +kubebuilder:object:generate=true
// +groupName=trainyard.dev
package v1alpha1

import "k8s.io/apimachinery/pkg/runtime/schema"

// GroupVersion is the API that this kind belongs to.
var GroupVersion = schema.GroupVersion{Group: "trainyard.dev", Version: "v1alpha1"}
