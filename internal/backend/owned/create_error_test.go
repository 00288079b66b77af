package owned

import (
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
)

func newForbidden(message string) error {
	return apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "p", errors.New(message))
}

func TestClassifyCreateError(t *testing.T) {
	newInvalid := func(message string) error {
		return apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "p", field.ErrorList{field.Required(field.NewPath("spec"), message)})
	}
	for name, c := range map[string]struct {
		cause          error
		blocksReplicas bool
		kind           engine.CreateErrorKind
		reason         string
	}{
		"webhook with no code": {apierrors.NewBadRequest(`admission webhook "k" denied the request: owner not found`), true, engine.CreateErrorDenied, engine.ReasonAdmissionDenied},
		"admission policy":     {newInvalid("ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no"), true, engine.CreateErrorDenied, engine.ReasonAdmissionDenied},
		"Pod Security":         {newForbidden(`violates PodSecurity "restricted:latest"`), true, engine.CreateErrorDenied, engine.ReasonAdmissionDenied},
		"validation":           {newInvalid("containers"), true, engine.CreateErrorInvalid, engine.ReasonCreateRejected},
		"optional object":      {newInvalid("metrics"), false, engine.CreateErrorTransient, engine.ReasonCreateRejected},
		"quota is full":        {newForbidden("exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2"), true, engine.CreateErrorQuota, engine.ReasonQuotaExceeded},
		"quota is not ready":   {newForbidden("status unknown for quota: q, resources: pods"), true, engine.CreateErrorTransient, engine.ReasonQuotaExceeded},
		"no service account":   {newForbidden(`serviceaccount "s" not found`), true, engine.CreateErrorTransient, engine.ReasonCreateFailed},
	} {
		t.Run(name, func(t *testing.T) {
			actual := classifyCreateError(&CreateError{role: &jobspec.Role{}, cause: c.cause}, c.blocksReplicas)
			if actual.Kind != c.kind || actual.Reason != c.reason {
				t.Errorf("the error is %+v, expected kind %d and reason %s", actual, c.kind, c.reason)
			}
		})
	}
}
