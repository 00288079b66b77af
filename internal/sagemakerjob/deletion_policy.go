package sagemakerjob

import (
	"cmp"
	"fmt"
	"slices"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
)

// DeletionSettings is everything that decides what deleting a TrainingJob does to its job.
type DeletionSettings struct {
	ObjectPolicy, NamespacePolicy, DefaultPolicy string
	InvalidOnObject, InvalidOnNamespace          []InvalidAnnotation
	// IsAttempt means that a TrainJob created the object, and always sets its policy.
	IsAttempt bool
}

// ResolvePolicy returns delete or retain. It returns an error if the annotations leave the user's
// intent unclear, because a guess would either stop a training or leave its instances running.
func (s DeletionSettings) ResolvePolicy() (string, error) {
	key, invalid := ack.AnnotationDeletionPolicy, s.InvalidOnObject
	if s.ObjectPolicy == "" {
		key, invalid = ack.AnnotationNamespaceDeletionPolicy, slices.Concat(invalid, s.InvalidOnNamespace)
	}
	policy := cmp.Or(s.ObjectPolicy, s.NamespacePolicy, s.DefaultPolicy)
	if err := ValidateDeletionPolicy(key, policy); err != nil {
		return "", err
	}
	for _, annotation := range invalid {
		if !s.IsAttempt && cmp.Or(annotation.deletionPolicy, policy) != policy {
			return "", fmt.Errorf("the object cannot be deleted while its job runs, until this is corrected or removed: %s", annotation.Message)
		}
	}
	return policy, nil
}

// ValidateDeletionPolicy checks the value of the annotation named key. An empty policy is valid.
func ValidateDeletionPolicy(key, policy string) error {
	if policy == "" || policy == ack.DeletionDelete || policy == ack.DeletionRetain {
		return nil
	}
	return fmt.Errorf("annotation %s: invalid value %.64q, expected %q or %q; deletion is blocked until it is corrected or the job ends",
		key, policy, ack.DeletionDelete, ack.DeletionRetain)
}
