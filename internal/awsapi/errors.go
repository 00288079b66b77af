package awsapi

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Error is a failed call.
type Error struct {
	Operation string
	cause     error
}

// Error omits the request ID, so that a repeated failure has the same message and causes no status write.
func (e *Error) Error() string {
	if response, found := errors.AsType[smithy.APIError](e.cause); found {
		return fmt.Sprintf("%s: %s: %s", e.Operation, response.ErrorCode(), response.ErrorMessage())
	}
	if network, found := errors.AsType[*net.OpError](e.cause); found {
		return fmt.Sprintf("%s: cannot reach AWS: %v", e.Operation, network.Err)
	}
	return fmt.Sprintf("%s: %v", e.Operation, e.cause)
}

func (e *Error) Unwrap() error { return e.cause }

func hasCode(err error, codes ...string) bool {
	response, found := errors.AsType[smithy.APIError](err)
	return found && slices.Contains(codes, response.ErrorCode())
}

func hasValidationMessage(err error, phrases ...string) bool {
	return hasCode(err, "ValidationException") &&
		slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}

func isNotFound(err error) bool {
	return hasCode(err, "ResourceNotFound") || hasValidationMessage(err, "Requested resource not found")
}

// IsThrottled reports whether a call exceeded SageMaker's rate limit or the client's own.
func IsThrottled(err error) bool {
	_, isLimited := errors.AsType[*RateLimitError](err)
	return isLimited || hasCode(err, "ThrottlingException", "Throttling", "TooManyRequestsException", "RequestLimitExceeded")
}

// IsNameTaken reports whether a job of the name exists.
func IsNameTaken(err error) bool { return hasCode(err, "ResourceInUse") }

// IsOverQuota reports whether the account has too little quota for the job's instances.
func IsOverQuota(err error) bool { return hasCode(err, "ResourceLimitExceeded") }

// IsDenied reports whether IAM denies the caller or the job's role. A new role or policy is
// denied until it has propagated.
func IsDenied(err error) bool {
	return hasCode(err, "AccessDeniedException", "AccessDenied") ||
		hasValidationMessage(err, "Could not assume role", "Access denied", "Unauthorized to List objects")
}

// IsInvalid reports whether the same request would be rejected again.
func IsInvalid(err error) bool {
	_, hasInvalidParams := errors.AsType[smithy.InvalidParamsError](err)
	return hasInvalidParams || !IsDenied(err) &&
		hasCode(err, "ValidationException", "ResourceNotFound", "InvalidParameterCombination", "InvalidParameterValue", "MissingParameter")
}

// HadNoEffect reports whether a failed call is known to have changed nothing.
func HadNoEffect(err error) bool {
	if response, found := errors.AsType[*smithyhttp.ResponseError](err); found && response.HTTPStatusCode() != 0 {
		return response.HTTPStatusCode()/100 == 4
	}
	network, _ := errors.AsType[*net.OpError](err)
	// The SDK has no type for a failure to find credentials.
	lacksCredentials := strings.Contains(err.Error(), "get identity: ")
	return IsThrottled(err) || IsInvalid(err) || lacksCredentials || network != nil && network.Op == "dial"
}

// IsNoSuchHost reports whether the endpoint's name does not exist, as that of a mistyped region does not.
func IsNoSuchHost(err error) bool {
	lookup, found := errors.AsType[*net.DNSError](err)
	return found && lookup.IsNotFound
}
