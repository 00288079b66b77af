package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Annotations on an object.
const (
	AnnotationRegion         = "services.k8s.aws/region"
	AnnotationDeletionPolicy = "services.k8s.aws/deletion-policy"
	AnnotationReadOnly       = "services.k8s.aws/read-only"
	AnnotationAdopted        = "services.k8s.aws/adopted"
	AnnotationAdoptionPolicy = "services.k8s.aws/adoption-policy"
	AnnotationAdoptionFields = "services.k8s.aws/adoption-fields"
	// AnnotationIgnoreFieldDrift is accepted and needs no handling, since Trainyard never reverts drift.
	AnnotationIgnoreFieldDrift = "services.k8s.aws/ignore-field-drift"
)

// Annotations on a namespace.
const (
	AnnotationDefaultRegion           = "services.k8s.aws/default-region"
	AnnotationOwnerAccountID          = "services.k8s.aws/owner-account-id"
	AnnotationTeamID                  = "services.k8s.aws/team-id"
	AnnotationEndpointURL             = "services.k8s.aws/endpoint-url"
	AnnotationNamespaceDeletionPolicy = "sagemaker.services.k8s.aws/deletion-policy"
)

// Values of the policy annotations.
const (
	DeletionDelete   = "delete"
	DeletionRetain   = "retain"
	AdoptionAdopt    = "adopt"
	AdoptionOrCreate = "adopt-or-create"
)

// The condition types.
const (
	ConditionReady           = "Ready"
	ConditionResourceSynced  = "ACK.ResourceSynced"
	ConditionTerminal        = "ACK.Terminal"
	ConditionRecoverable     = "ACK.Recoverable"
	ConditionAdvisory        = "ACK.Advisory"
	ConditionLateInitialized = "ACK.LateInitialized"
	ConditionAdopted         = "ACK.Adopted"
)

// Condition is a status condition in ACK's format. Unlike in metav1.Condition, the reason is optional free text.
type Condition struct {
	// Type is the name of the condition, such as Ready or ACK.Terminal.
	Type string `json:"type"`
	// Status is True, False or Unknown.
	Status corev1.ConditionStatus `json:"status"`
	// Reason is a CamelCase identifier of the cause.
	Reason string `json:"reason,omitempty"`
	// Message explains the condition.
	Message string `json:"message,omitempty"`
	// LastTransitionTime is when the status last changed.
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty,omitzero"`
}
