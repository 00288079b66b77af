package trainingjob

import (
	"errors"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
	"github.com/trainyard/trainyard/test/assert"
)

var (
	testNow = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	earlier = testNow.Add(-10 * time.Second)

	notCreated         = createProtocol{}
	nameStored         = createProtocol{state: stateNameStored}
	unconfirmedEarlier = createProtocol{state: stateCreateUnconfirmed, unconfirmedAt: earlier}
	unconfirmedNow     = createProtocol{state: stateCreateUnconfirmed, unconfirmedAt: testNow}
	bound              = createProtocol{state: stateBound}
	stopping           = createProtocol{state: stateStopping}
	finished           = createProtocol{state: stateFinished}

	protocolFields = cmp.AllowUnexported(createProtocol{})
)

func TestAfterStatusRead(t *testing.T) {
	failedRun := &trainyard.Run{Phase: trainyard.Failed}
	withName := apiStatus{TrainingJobName: "j"}
	withARN := func(status string, run *trainyard.Run) apiStatus {
		return apiStatus{TrainingJobName: "j", TrainingJobStatus: status, ACKResourceMetadata: &v1alpha1.ResourceMetadata{ARN: "arn"}, Run: run}
	}
	for name, test := range map[string]struct {
		before   createProtocol
		status   apiStatus
		expected createProtocol
	}{
		"new object":                        {notCreated, apiStatus{}, notCreated},
		"name stored by another process":    {notCreated, withName, unconfirmedNow},
		"name stored by this process":       {nameStored, withName, nameStored},
		"name removed after a DNS error":    {nameStored, apiStatus{}, nameStored},
		"unconfirmed keeps its time":        {unconfirmedEarlier, withName, unconfirmedEarlier},
		"ARN stored":                        {nameStored, withARN("InProgress", nil), bound},
		"restart with a bound job":          {notCreated, withARN("InProgress", nil), bound},
		"stop not yet visible":              {stopping, withARN("InProgress", nil), stopping},
		"timed out while the job runs":      {bound, withARN("InProgress", failedRun), bound},
		"job ended":                         {stopping, withARN("Stopped", failedRun), finished},
		"failed without a job":              {notCreated, apiStatus{TrainingJobName: "j", Run: failedRun}, finished},
		"stopped before the ARN was stored": {unconfirmedEarlier.afterStop(), withName, unconfirmedEarlier},
		"ARN removed from the status":       {bound, withName, unconfirmedNow},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.before.afterStatusRead(newJobStatus(test.status, 0), testNow), test.expected, protocolFields)
		})
	}
}

func TestAfterNameStored(t *testing.T) {
	assert.Equal(t, notCreated.afterNameStored(), nameStored, protocolFields)
	assert.Equal(t, unconfirmedEarlier.afterNameStored(), unconfirmedEarlier, protocolFields)
}

func newResponseError(statusCode int, code string) error {
	response := &smithyhttp.Response{Response: &http.Response{StatusCode: statusCode}}
	return &smithyhttp.ResponseError{Response: response, Err: &smithy.GenericAPIError{Code: code}}
}

func TestAfterCreate(t *testing.T) {
	nameTaken, invalid := newResponseError(400, "ResourceInUse"), newResponseError(400, "ValidationException")
	noSuchHost := &net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}
	withConflict := func(p createProtocol) createProtocol {
		p.hasSeenConflict = true
		return p
	}
	for name, test := range map[string]struct {
		before         createProtocol
		err            error
		adoptIfTaken   bool
		expected       createProtocol
		expectedAction createAction
	}{
		"success":                        {nameStored, nil, false, unconfirmedNow, actionBind},
		"lost response":                  {nameStored, errors.New("EOF"), false, unconfirmedNow, actionRetry},
		"second lost response":           {unconfirmedEarlier, errors.New("EOF"), false, unconfirmedNow, actionRetry},
		"server error":                   {nameStored, newResponseError(500, "InternalFailure"), false, unconfirmedNow, actionRetry},
		"throttled":                      {nameStored, newResponseError(400, "ThrottlingException"), false, nameStored, actionRetry},
		"not sent by the rate limiter":   {nameStored, &awsapi.RateLimitError{}, false, nameStored, actionRetry},
		"over quota":                     {nameStored, newResponseError(400, "ResourceLimitExceeded"), false, nameStored, actionRetry},
		"unknown host":                   {nameStored, noSuchHost, false, nameStored, actionClearNameAndRetry},
		"unknown host while unconfirmed": {unconfirmedEarlier, noSuchHost, false, unconfirmedEarlier, actionRetry},
		"invalid":                        {nameStored, invalid, false, nameStored, actionFailAsRejected},
		"invalid while unconfirmed":      {unconfirmedEarlier, invalid, false, unconfirmedEarlier, actionAwaitConfirmation},
		"first conflict":                 {nameStored, nameTaken, false, withConflict(unconfirmedNow), actionCheckOwner},
		"second conflict":                {withConflict(nameStored), nameTaken, false, withConflict(nameStored), actionFailOnConflict},
		"conflict while unconfirmed":     {unconfirmedEarlier, nameTaken, false, unconfirmedEarlier, actionAwaitConfirmation},
		"conflict with adopt-or-create":  {nameStored, nameTaken, true, nameStored, actionAwaitConfirmation},
	} {
		t.Run(name, func(t *testing.T) {
			after, action := test.before.afterCreate(test.err, test.adoptIfTaken, testNow)
			assert.Equal(t, after, test.expected, protocolFields)
			assert.Equal(t, action, test.expectedAction)
		})
	}
}

func TestAfterLookup(t *testing.T) {
	const lag = 30 * time.Second
	for name, test := range map[string]struct {
		owner    ownership
		elapsed  time.Duration
		expected createProtocol
	}{
		"own job, until its ARN is stored": {ownerSelf, time.Hour, unconfirmedEarlier},
		"job of another object":            {ownerOther, 0, nameStored},
		"no job within the lag":            {ownerUnknown, lag - 1, unconfirmedEarlier},
		"no job after the lag":             {ownerUnknown, lag, nameStored},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, unconfirmedEarlier.afterLookup(test.owner, earlier.Add(test.elapsed), lag), test.expected, protocolFields)
		})
	}
}

func TestGetOwnership(t *testing.T) {
	object := &metav1.ObjectMeta{UID: "uid", CreationTimestamp: metav1.NewTime(testNow)}
	newJob := func(age time.Duration, tags map[string]string) *awsapi.Job {
		return &awsapi.Job{Tags: tags, Report: v1alpha1.Report{CreationTime: &metav1.Time{Time: testNow.Add(-age)}}}
	}
	for name, test := range map[string]struct {
		job      *awsapi.Job
		expected ownership
	}{
		"no job":                       {nil, ownerUnknown},
		"own UID":                      {newJob(time.Hour, map[string]string{sagemakerjob.TagUID: "uid"}), ownerSelf},
		"other UID":                    {newJob(0, map[string]string{sagemakerjob.TagUID: "other"}), ownerOther},
		"tags without a UID":           {newJob(0, map[string]string{"team": "a"}), ownerOther},
		"no tags, within clock skew":   {newJob(maxClockSkew, nil), ownerUnknown},
		"no tags, predates the object": {newJob(maxClockSkew+time.Second, nil), ownerOther},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, getOwnership(test.job, object), test.expected) })
	}
}
