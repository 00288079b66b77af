package awsapi

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
)

// LogGroup is where SageMaker writes the output of training jobs.
const LogGroup = "/aws/sagemaker/TrainingJobs"

// LogEvent is a CloudWatch event from one of a job's hosts.
type LogEvent struct {
	ID, Stream, Message string
	Time                time.Time
}

// Logs calls handlePage with each page of a job's output from the time since onward.
func (c *Client) Logs(ctx context.Context, name string, since time.Time, handlePage func([]LogEvent)) error {
	// A read can safely be repeated.
	logs := cloudwatchlogs.NewFromConfig(c.config, func(o *cloudwatchlogs.Options) {
		o.Retryer = retry.AddWithMaxAttempts(retry.NewStandard(), 6)
	})
	pages := cloudwatchlogs.NewFilterLogEventsPaginator(logs, &cloudwatchlogs.FilterLogEventsInput{
		LogGroupName: new(LogGroup), LogStreamNamePrefix: new(name + "/"), StartTime: new(max(0, since.UnixMilli())),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		// The log group does not exist until a job of the account writes output.
		if hasCode(err, "ResourceNotFoundException") {
			return nil
		}
		if err != nil {
			return &Error{Operation: "FilterLogEvents", cause: err}
		}
		events := make([]LogEvent, len(page.Events))
		for i, event := range page.Events {
			events[i] = LogEvent{
				ID: aws.ToString(event.EventId), Stream: aws.ToString(event.LogStreamName),
				Message: aws.ToString(event.Message), Time: time.UnixMilli(aws.ToInt64(event.Timestamp)),
			}
		}
		handlePage(events)
	}
	return nil
}
