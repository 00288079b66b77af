// Package awsapi calls SageMaker through the AWS SDK, within its rate limits.
package awsapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sagemaker"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
)

const (
	requestTimeout = time.Minute
	// maxInFlight keeps an unresponsive location from occupying all of a reconciler's workers.
	maxInFlight = 8
)

var callCounter = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "trainyard_aws_calls_total",
	Help: "Calls to SageMaker, by their result: ok, throttled or error.",
}, []string{"operation", "result"})

// Operations lists the SageMaker operations that a Client calls.
var Operations = []string{
	"CreateTrainingJob", "DescribeTrainingJob", "StopTrainingJob", "UpdateTrainingJob",
	"ListTrainingJobs", "Search", "ListTags", "AddTags", "DeleteTags",
}

// Location is the region of a job, and the identity with which it is accessed.
type Location struct {
	Region string
	// Role, if set, is the ARN of an IAM role to assume.
	Role string
}

// Clients caches one Client for each Location. It does not contact AWS until a Client is used.
type Clients struct {
	// Rates holds the maximum calls per second by operation, such as CreateTrainingJob.
	Rates map[string]float64
	// RetryOutages retries calls after network and server errors. It is for read-only callers that cannot requeue.
	RetryOutages bool
	// Config, unless set beforehand, is the SDK's standard configuration.
	Config *aws.Config

	mu      sync.Mutex
	clients map[Location]*Client
}

// Client calls SageMaker in one location.
type Client struct {
	Location
	config   aws.Config
	sdk      *sagemaker.Client
	sts      *sts.Client
	rates    map[string]float64
	inFlight chan struct{}

	mu       sync.Mutex
	limiters map[string]*rateLimiter
}

// For returns a location's client. An empty region means the SDK's configured one.
func (c *Clients) For(ctx context.Context, location Location) (*Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Config == nil {
		loaded, err := config.LoadDefaultConfig(ctx, config.WithRetryer(c.newRetryer))
		if err != nil {
			return nil, fmt.Errorf("reading the AWS configuration: %w", err)
		}
		c.Config = &loaded
	}
	if c.clients == nil {
		c.clients = map[Location]*Client{}
	}
	location.Region = cmp.Or(location.Region, c.Config.Region)
	if location.Region == "" {
		return nil, errors.New("no AWS region is set; set AWS_REGION, or the annotation " + ack.AnnotationRegion)
	}
	// A region becomes part of a host name, and can come from any user's annotation.
	if !regionPattern.MatchString(location.Region) {
		return nil, fmt.Errorf("%q is not an AWS region", location.Region)
	}
	if c.clients[location] == nil {
		regional := c.Config.Copy()
		regional.Region = location.Region
		if location.Role != "" {
			regional.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(regional), location.Role))
		}
		c.clients[location] = &Client{
			Location: location, config: regional, sdk: sagemaker.NewFromConfig(regional), sts: sts.NewFromConfig(regional),
			rates: c.Rates, inFlight: make(chan struct{}, maxInFlight), limiters: map[string]*rateLimiter{},
		}
	}
	return c.clients[location], nil
}

func (c *Clients) newRetryer() aws.Retryer {
	if !c.RetryOutages {
		// The SDK's own retries would hide a lost reply, and block a worker while they wait.
		return aws.NopRetryer{}
	}
	return retry.NewStandard(func(o *retry.StandardOptions) {
		// Throttling is not retried here, because the rateLimiter has to observe it.
		o.Retryables = []retry.IsErrorRetryable{
			retry.NoRetryCanceledError{}, retry.RetryableConnectionError{},
			retry.RetryableHTTPStatusCode{Codes: retry.DefaultRetryableHTTPStatusCodes},
		}
	})
}

var regionPattern = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]{1,12}){1,2}-[0-9]{1,2}$`)

// call sends one rate-limited request. After a RateLimitError, a call with the same key uses the same reservation.
func call[In, Out any](ctx context.Context, c *Client, operation, key string,
	send func(context.Context, *In, ...func(*sagemaker.Options)) (*Out, error), input *In,
) (*Out, error) {
	c.mu.Lock()
	if c.limiters[operation] == nil {
		c.limiters[operation] = newRateLimiter(c.rates[operation])
	}
	limiter := c.limiters[operation]
	c.mu.Unlock()
	delay := limiter.reserve(key, time.Now())
	if delay > maxBlockingDelay {
		return nil, &RateLimitError{Operation: operation, RetryAfter: delay}
	}
	if err := sleep(ctx, delay); err != nil {
		return nil, err
	}
	select {
	case c.inFlight <- struct{}{}:
		defer func() { <-c.inFlight }()
	case <-time.After(time.Second):
		return nil, &RateLimitError{Operation: operation, RetryAfter: maxQueueDelay}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	output, err := send(ctx, input)
	limiter.adjustInterval(IsThrottled(err), time.Now())
	switch {
	case err == nil:
		callCounter.WithLabelValues(operation, "ok").Inc()
		return output, nil
	case IsThrottled(err):
		callCounter.WithLabelValues(operation, "throttled").Inc()
	default:
		callCounter.WithLabelValues(operation, "error").Inc()
	}
	return nil, &Error{Operation: operation, cause: err}
}

// Authenticate retrieves credentials, which the SDK caches for later calls.
func (c *Client) Authenticate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := c.config.Credentials.Retrieve(ctx); err != nil {
		return &Error{Operation: "getting AWS credentials", cause: err}
	}
	return nil
}

// Account returns the ID of the client's account. It needs no IAM permission.
func (c *Client) Account(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	identity, err := c.sts.GetCallerIdentity(ctx, nil)
	if err != nil {
		return "", &Error{Operation: "GetCallerIdentity", cause: err}
	}
	return aws.ToString(identity.Account), nil
}

// Create creates a job, and returns its ARN.
func (c *Client) Create(ctx context.Context, request *sagemaker.CreateTrainingJobInput) (string, error) {
	output, err := call(ctx, c, "CreateTrainingJob", *request.TrainingJobName, c.sdk.CreateTrainingJob, request)
	if err != nil {
		return "", err
	}
	return aws.ToString(output.TrainingJobArn), nil
}

// Describe returns a job without its tags, or nil if there is none.
func (c *Client) Describe(ctx context.Context, name string) (*Job, error) {
	output, err := call(ctx, c, "DescribeTrainingJob", name, c.sdk.DescribeTrainingJob,
		&sagemaker.DescribeTrainingJobInput{TrainingJobName: &name})
	if isNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	metrics := output.FinalMetricDataList
	output.FinalMetricDataList = nil
	return newJob(output, metrics)
}

// DescribeWithTags is Describe followed by ListTags.
func (c *Client) DescribeWithTags(ctx context.Context, name string) (*Job, error) {
	job, err := c.Describe(ctx, name)
	if job == nil {
		return nil, err
	}
	job.Tags = map[string]string{}
	input := &sagemaker.ListTagsInput{ResourceArn: &job.ARN, MaxResults: aws.Int32(pageSize)}
	for {
		page, err := call(ctx, c, "ListTags", name, c.sdk.ListTags, input)
		if err != nil {
			return nil, err
		}
		addTags(job.Tags, page.Tags)
		if aws.ToString(page.NextToken) == "" {
			return job, nil
		}
		input.NextToken = page.NextToken
	}
}

// Stop stops a job. It is no error if the job has ended or does not exist.
func (c *Client) Stop(ctx context.Context, name string) error {
	_, err := call(ctx, c, "StopTrainingJob", name, c.sdk.StopTrainingJob, &sagemaker.StopTrainingJobInput{TrainingJobName: &name})
	if isNotFound(err) || hasValidationMessage(err, "because the training job is in status") {
		return nil
	}
	return err
}

// Update calls UpdateTrainingJob.
func (c *Client) Update(ctx context.Context, request *sagemaker.UpdateTrainingJobInput) error {
	_, err := call(ctx, c, "UpdateTrainingJob", *request.TrainingJobName, c.sdk.UpdateTrainingJob, request)
	return err
}

// UpdateTags sets some of a job's tags and removes others.
func (c *Client) UpdateTags(ctx context.Context, arn string, set map[string]string, remove []string) (err error) {
	if len(set) > 0 {
		_, err = call(ctx, c, "AddTags", arn, c.sdk.AddTags, &sagemaker.AddTagsInput{ResourceArn: &arn, Tags: toSDKTags(set)})
	}
	if len(remove) > 0 && err == nil {
		_, err = call(ctx, c, "DeleteTags", arn, c.sdk.DeleteTags, &sagemaker.DeleteTagsInput{ResourceArn: &arn, TagKeys: remove})
	}
	return err
}
