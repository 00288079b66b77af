// Package sagemakertest is a fake of SageMaker's training API, two operations of STS and one of CloudWatch Logs. It
// follows AWS's documentation and what users report; it has not been compared with AWS itself.
package sagemakertest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"golang.org/x/time/rate"
)

// Account is the caller's own, unless it has assumed a role.
const Account = "111111111111"

// DeniedRole is the name of a role that nobody may assume.
const DeniedRole = "denied"

// Faults configures fault injection. Probabilities are between 0 and 1, and use a fixed seed.
type Faults struct {
	// Throttle is the probability that a call is throttled, and Rates the maximum calls per second by operation.
	Throttle float64
	Rates    map[string]float64
	// LoseResponse is the probability that a write takes effect and gets no response.
	LoseResponse float64
	// Outages is how many of the next calls get status 503.
	Outages int
	// Lag hides a new job from reads for this long, and its tags for twice as long.
	Lag time.Duration
	// WarmPoolLag omits the warm pool of each new job from responses for this long after the job's end.
	WarmPoolLag time.Duration
	// NoWarmPoolQuota gives new jobs no warm pool, whatever their keep-alive period.
	NoWarmPoolQuota bool
	// Errors holds, by operation, an error that every call returns.
	Errors map[string]Error
}

// Error is the body of an error response.
type Error struct {
	Code    string `json:"__type"`
	Message string `json:"message"`
}

func newValidationError(format string, args ...any) *Error {
	return &Error{Code: "ValidationException", Message: fmt.Sprintf(format, args...)}
}

// Server is the fake.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	faults   Faults
	random   *rand.Rand
	limiters map[string]*rate.Limiter
	calls    map[string]int
	// jobs is in order of creation.
	jobs  []*Job
	byARN map[string]*Job
	logs  []logEvent
	// afterWrite runs between a change and its response.
	afterWrite func()
}

// New returns a server that has no listener.
func New() *Server {
	return &Server{random: rand.New(rand.NewPCG(1, 2)), calls: map[string]int{}, byARN: map[string]*Job{}}
}

// Start starts a server on loopback.
func Start() *Server {
	s := New()
	s.Server = httptest.NewServer(s)
	return s
}

// SetFaults replaces the faults.
func (s *Server) SetFaults(faults Faults) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults, s.limiters = faults, map[string]*rate.Limiter{}
	for operation, perSecond := range faults.Rates {
		s.limiters[operation] = rate.NewLimiter(rate.Limit(perSecond), int(perSecond)+1)
	}
}

// AfterWrite has a function run between each change and its response.
func (s *Server) AfterWrite(hook func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.afterWrite = hook
}

// Calls counts the calls of some operations, or of all, failed ones included.
func (s *Server) Calls(operations ...string) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for operation, calls := range s.calls {
		if len(operations) == 0 || slices.Contains(operations, operation) {
			count += calls
		}
	}
	return count
}

var credentialPattern = regexp.MustCompile(`Credential=(?:ASSUMED(\d+)|[^/]*)/\d+/([^/]+)/`)

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, operation, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	caller := credentialPattern.FindStringSubmatch(r.Header.Get("Authorization"))
	if !isJSON && r.FormValue("Action") == "GetCallerIdentity" {
		fmt.Fprintf(w, `<GetCallerIdentityResponse><GetCallerIdentityResult><Account>%s</Account>`+
			`</GetCallerIdentityResult></GetCallerIdentityResponse>`, cmp.Or(caller[1], Account))
		return
	}
	if !isJSON && strings.HasSuffix(r.FormValue("RoleArn"), "/"+DeniedRole) {
		http.Error(w, `<ErrorResponse><Error><Code>AccessDenied</Code><Message>not authorized to perform: sts:AssumeRole</Message>`+
			`</Error></ErrorResponse>`, http.StatusForbidden)
		return
	}
	if !isJSON {
		role, _ := arn.Parse(r.FormValue("RoleArn"))
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASSUMED%s</AccessKeyId>`+
			`<SecretAccessKey>dummy</SecretAccessKey><SessionToken>dummy</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>`+
			`</Credentials></AssumeRoleResult></AssumeRoleResponse>`, role.AccountID)
		return
	}
	body, _ := io.ReadAll(r.Body)
	request := &request{prefix: buildARNPrefix(caller[2], cmp.Or(caller[1], Account))}
	if err := errors.Join(json.Unmarshal(body, request), json.Unmarshal(body, &request.fields)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if s.consumeOutage() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	response, isError, isLost := s.handleRequest(operation, request)
	if isLost {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	if isError {
		w.WriteHeader(http.StatusBadRequest)
	}
	_, _ = w.Write(response)
}

func (s *Server) consumeOutage() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults.Outages--
	return s.faults.Outages >= 0
}

func (s *Server) handleRequest(operation string, r *request) (response []byte, isError, isLost bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[operation]++
	var result any
	var apiError *Error
	if forced, isForced := s.faults.Errors[operation]; isForced {
		apiError = &forced
	} else if limiter := s.limiters[operation]; s.random.Float64() < s.faults.Throttle || limiter != nil && !limiter.Allow() {
		apiError = &Error{Code: "ThrottlingException", Message: "Rate exceeded"}
	} else {
		result, apiError = s.handleOperation(operation, r)
	}
	if apiError != nil {
		result = apiError
	} else if slices.Contains([]string{"CreateTrainingJob", "StopTrainingJob", "UpdateTrainingJob"}, operation) {
		isLost = s.random.Float64() < s.faults.LoseResponse
		if s.afterWrite != nil {
			s.afterWrite()
		}
	}
	response, _ = json.Marshal(result)
	return response, apiError != nil, isLost
}
