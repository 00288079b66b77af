package awsapi

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sagemaker"
	"github.com/aws/aws-sdk-go-v2/service/sagemaker/types"
)

const (
	pageSize = 100
	// maxFilterLength is the maximum length of the value of one Search filter.
	maxFilterLength = 1024
)

// Summary is a job as ListTrainingJobs returns it.
type Summary struct {
	Name, ARN                         string
	Status, SecondaryStatus, WarmPool string
	Created, Modified                 time.Time
}

// Window selects jobs by creation time. A zero time leaves that side open.
type Window struct{ After, Before time.Time }

func nilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// List returns one page of jobs, newest first. Only the creation time filters it, because
// SageMaker applies other filters after paging, and so scans the account's whole history.
func (c *Client) List(ctx context.Context, window Window, token string) (page []Summary, next string, err error) {
	output, err := call(ctx, c, "ListTrainingJobs", "", c.sdk.ListTrainingJobs, &sagemaker.ListTrainingJobsInput{
		CreationTimeAfter: nilIfZero(window.After), CreationTimeBefore: nilIfZero(window.Before), NextToken: nilIfZero(token),
		SortBy: types.SortByCreationTime, SortOrder: types.SortOrderDescending, MaxResults: aws.Int32(pageSize),
	})
	if err != nil {
		return nil, "", err
	}
	for _, job := range output.TrainingJobSummaries {
		page = append(page, Summary{
			Name: aws.ToString(job.TrainingJobName), ARN: aws.ToString(job.TrainingJobArn),
			Status: string(job.TrainingJobStatus), SecondaryStatus: string(job.SecondaryStatus),
			WarmPool: string(cmp.Or(job.WarmPoolStatus, &types.WarmPoolStatus{}).Status),
			Created:  aws.ToTime(job.CreationTime), Modified: aws.ToTime(job.LastModifiedTime),
		})
	}
	return page, aws.ToString(output.NextToken), nil
}

// Selection is a filter of jobs. An empty field matches every job.
type Selection struct {
	Window
	NameContains string
	Statuses     []string
	Tags         map[string]string
}

// matchesSummary reports whether a job matches every field but Tags.
func (s Selection) matchesSummary(job Summary) bool {
	return strings.Contains(job.Name, s.NameContains) && (len(s.Statuses) == 0 || slices.Contains(s.Statuses, job.Status)) &&
		job.Created.After(s.After) && (s.Before.IsZero() || job.Created.Before(s.Before))
}

// searchSelection returns one page of jobs with their tags. The Search index is eventually consistent.
func (c *Client) searchSelection(ctx context.Context, selection Selection, token string) ([]*Job, string, error) {
	var expression types.SearchExpression
	addFilter := func(name string, operator types.Operator, value string) {
		if value != "" {
			expression.Filters = append(expression.Filters, types.Filter{Name: &name, Operator: operator, Value: &value})
		}
	}
	addFilter("TrainingJobName", types.OperatorContains, selection.NameContains)
	addFilter("TrainingJobStatus", types.OperatorIn, strings.Join(selection.Statuses, ","))
	bounds := map[types.Operator]time.Time{types.OperatorGreaterThan: selection.After, types.OperatorLessThan: selection.Before}
	for operator, bound := range bounds {
		if !bound.IsZero() {
			addFilter("CreationTime", operator, bound.UTC().Format(time.RFC3339))
		}
	}
	for key, value := range selection.Tags {
		addFilter("Tags."+key, types.OperatorEquals, value)
	}
	return c.search(ctx, expression, token)
}

// MaxNameLength is the maximum length of a job's name.
const MaxNameLength = 63

// MaxSearchNames is the maximum number of names in one SearchNames call.
const MaxSearchNames = pageSize

// SearchNames returns those of the named jobs that the Search index has, with their tags.
func (c *Client) SearchNames(ctx context.Context, names []string) ([]*Job, error) {
	expression := types.SearchExpression{Operator: types.BooleanOperatorOr}
	for chunk := range slices.Chunk(names, maxFilterLength/(MaxNameLength+1)) {
		expression.Filters = append(expression.Filters, types.Filter{
			Name: new("TrainingJobName"), Operator: types.OperatorIn, Value: new(strings.Join(chunk, ",")),
		})
	}
	jobs, _, err := c.search(ctx, expression, "")
	return jobs, err
}

func (c *Client) search(ctx context.Context, expression types.SearchExpression, token string) (jobs []*Job, next string, err error) {
	// The default order, by modification, would let a job that changes move between pages.
	input := &sagemaker.SearchInput{
		Resource: types.ResourceTypeTrainingJob, SortBy: new("CreationTime"), SortOrder: types.SearchSortOrderAscending,
		MaxResults: aws.Int32(pageSize), NextToken: nilIfZero(token),
	}
	if len(expression.Filters) > 0 {
		input.SearchExpression = &expression
	}
	output, err := call(ctx, c, "Search", "", c.sdk.Search, input)
	if err != nil {
		return nil, "", err
	}
	for _, result := range output.Results {
		if result.TrainingJob == nil {
			continue
		}
		record := *result.TrainingJob
		record.FinalMetricDataList, record.Tags = nil, nil
		job, err := newJob(record, result.TrainingJob.FinalMetricDataList)
		if err != nil {
			return nil, "", err
		}
		job.Tags = map[string]string{}
		addTags(job.Tags, result.TrainingJob.Tags)
		jobs = append(jobs, job)
	}
	return jobs, aws.ToString(output.NextToken), nil
}
