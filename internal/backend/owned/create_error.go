package owned

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// CreateError is why one of a job's objects could not be created.
type CreateError struct {
	Kind, Name string
	// role is set if the object runs a replica.
	role  *jobspec.Role
	cause error
}

// NewCreateError wraps the error of a request that creates or applies object.
func NewCreateError(object client.Object, cause error) *CreateError {
	return &CreateError{Kind: object.GetObjectKind().GroupVersionKind().Kind, Name: object.GetName(), cause: cause}
}

func (e *CreateError) Error() string {
	return fmt.Sprintf("cannot create %s %s: %v", e.Kind, e.Name, e.cause)
}

func (e *CreateError) Unwrap() error { return e.cause }

// NameInUseError describes an object that has a name which a job needs, and is not that job's.
type NameInUseError struct {
	holder string
	// IsTerminating means that the object is being deleted.
	IsTerminating bool
}

// NewNameInUseError returns the error for an object that job does not own.
func NewNameInUseError(job backend.JobKey, object metav1.Object) error {
	err := &NameInUseError{IsTerminating: object.GetDeletionTimestamp() != nil}
	switch owner := metav1.GetControllerOfNoCopy(object); {
	case owner == nil:
		err.holder = "an object with no owner"
	case owner.Kind == job.Kind && owner.Name == job.Name:
		err.holder, err.IsTerminating = "an object of an earlier job of this name", true
	default:
		err.holder = "an object of " + owner.Kind + " " + owner.Name
	}
	return err
}

func (e *NameInUseError) Error() string {
	if e.IsTerminating {
		return "the name is held by " + e.holder + ", which is being removed"
	}
	return "the name is held by " + e.holder + "; delete that, or give this job another name"
}

// admissionDenials are in the messages of webhooks, policies and admission plugins that reject an object.
// A ValidatingAdmissionPolicy responds with the same code as the API server's own validation.
var admissionDenials = []string{"violates PodSecurity", "denied the request", "denied request", " usage per ", "limit to request ratio"}

// quotaErrors are in the messages of the ResourceQuota admission plugin.
var quotaErrors = []string{"exceeded quota", "failed quota", "insufficient quota", "status unknown for quota"}

// classifyCreateError converts err for the engine. The error of an object that no replica waits for is always transient.
func classifyCreateError(err error, blocksReplicas bool) *engine.CreateError {
	result := &engine.CreateError{Reason: engine.ReasonCreateFailed, Message: err.Error()}
	isInMessage := func(phrase string) bool { return strings.Contains(result.Message, phrase) }
	_, isNameInUse := errors.AsType[*NameInUseError](err)
	switch {
	case isNameInUse:
		result.Reason = engine.ReasonNameInUse
	case apierrors.IsForbidden(err) && slices.ContainsFunc(quotaErrors, isInMessage):
		result.Reason = engine.ReasonQuotaExceeded
		if parseQuotaRejection(err).quotaName != "" {
			result.Kind = engine.CreateErrorQuota
		}
	case slices.ContainsFunc(admissionDenials, isInMessage):
		result.Kind, result.Reason = engine.CreateErrorDenied, engine.ReasonAdmissionDenied
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err):
		result.Kind, result.Reason = engine.CreateErrorInvalid, engine.ReasonCreateRejected
	}
	if !blocksReplicas {
		result.Kind = engine.CreateErrorTransient
	}
	return result
}
