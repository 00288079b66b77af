// Package v1alpha1 holds the types that Trainyard adds to the APIs it serves.
//
// +kubebuilder:object:generate=true
// +groupName=trainyard.dev
package v1alpha1
