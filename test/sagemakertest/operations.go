package sagemakertest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type tag struct{ Key, Value string }

// request holds the fields of every operation that the server reads.
type request struct {
	// prefix starts the ARNs of the caller's account and region.
	prefix string
	fields map[string]any

	TrainingJobName, ResourceArn, NextToken, SortOrder string
	LogGroupName, LogStreamNamePrefix                  string
	StartTime                                          int64
	MaxResults                                         int
	CreationTimeAfter, CreationTimeBefore              float64
	Tags                                               []tag
	TagKeys                                            []string
	Environment                                        map[string]string
	AlgorithmSpecification                             struct{ ContainerEntrypoint, ContainerArguments []string }
	ResourceConfig                                     struct{ KeepAlivePeriodInSeconds *int }
	SearchExpression                                   struct {
		Operator string
		Filters  []struct{ Name, Operator, Value string }
	}
}

var (
	validName     = regexp.MustCompile(`^[a-zA-Z0-9](-*[a-zA-Z0-9]){0,62}$`)
	validTag      = regexp.MustCompile(`^[\pL\pZ\pN_.:/=+\-@]{0,256}$`)
	validArgument = regexp.MustCompile(`^[^\n\r\x{85}\x{2028}\x{2029}]{0,256}$`)
)

func (s *Server) handleOperation(operation string, r *request) (any, *Error) {
	switch operation {
	case "CreateTrainingJob":
		return s.create(r)
	case "ListTrainingJobs":
		return s.list(r), nil
	case "FilterLogEvents":
		return s.filterLogs(r)
	case "Search":
		return s.search(r)
	}
	job := s.byARN[cmp.Or(r.ResourceArn, r.prefix+r.TrainingJobName)]
	if job == nil || !s.isVisible(job, r) {
		return nil, newValidationError("Requested resource not found.")
	}
	job.finishStopping()
	switch operation {
	case "DescribeTrainingJob":
		return job.describe(), nil
	case "ListTags":
		if time.Since(job.Created) < 2*s.faults.Lag {
			return struct{}{}, nil
		}
		return map[string]any{"Tags": job.listTags()}, nil
	case "AddTags":
		for _, tag := range r.Tags {
			job.Tags[tag.Key] = tag.Value
		}
	case "DeleteTags":
		maps.DeleteFunc(job.Tags, func(key, _ string) bool { return slices.Contains(r.TagKeys, key) })
	case "StopTrainingJob":
		if job.Status != "InProgress" {
			return nil, newValidationError("The request was rejected because the training job is in status %s.", job.Status)
		}
		job.Enter("Stopping", "Stopping")
	case "UpdateTrainingJob":
		return struct{}{}, update(job, r)
	default:
		return nil, &Error{Code: "UnknownOperationException"}
	}
	return struct{}{}, nil
}

func (s *Server) isVisible(job *Job, r *request) bool {
	return strings.HasPrefix(job.ARN, r.prefix) && time.Since(job.Created) >= s.faults.Lag
}

func (s *Server) create(r *request) (any, *Error) {
	job := &Job{Name: r.TrainingJobName, ARN: r.prefix + r.TrainingJobName, Fields: r.fields, Tags: map[string]string{}, Created: time.Now()}
	delete(job.Fields, "Tags")
	valid := validName.MatchString(job.Name) && len(job.Name) <= 63 && len(r.Tags) <= 50 && len(r.Environment) <= 100
	for _, tag := range r.Tags {
		job.Tags[tag.Key] = tag.Value
		valid = valid && validTag.MatchString(tag.Key) && validTag.MatchString(tag.Value)
	}
	for _, value := range r.Environment {
		valid = valid && len(value) <= 512
	}
	for _, arguments := range [][]string{r.AlgorithmSpecification.ContainerEntrypoint, r.AlgorithmSpecification.ContainerArguments} {
		valid = valid && len(arguments) <= 100 && !slices.ContainsFunc(arguments, func(argument string) bool { return !validArgument.MatchString(argument) })
	}
	if !valid {
		return nil, newValidationError("1 validation error detected: a value failed to satisfy its constraint")
	}
	if s.byARN[job.ARN] != nil {
		return nil, &Error{Code: "ResourceInUse", Message: "Training job names must be unique within an AWS account and region, " +
			"and a training job with this name already exists (" + job.ARN + ")"}
	}
	if seconds := r.ResourceConfig.KeepAlivePeriodInSeconds; seconds != nil && *seconds > 0 && !s.faults.NoWarmPoolQuota {
		job.WarmPool, job.WarmPoolLag = "InUse", s.faults.WarmPoolLag
	}
	job.Enter("InProgress", "Starting")
	job.Modified = job.Created
	s.add(job)
	return map[string]any{"TrainingJobArn": job.ARN}, nil
}

func update(job *Job, r *request) *Error {
	if seconds := r.ResourceConfig.KeepAlivePeriodInSeconds; seconds != nil {
		if job.WarmPool != "Available" || job.isWarmPoolHidden() {
			return newValidationError("The warm pool is not available.")
		}
		if *seconds == 0 {
			job.WarmPool = "Terminated"
		}
		return nil
	}
	if job.Status != "InProgress" {
		return newValidationError("The request was rejected because the training job is in status %s.", job.Status)
	}
	if added, found := r.fields["ProfilerRuleConfigurations"].([]any); found {
		existing, _ := job.Fields["ProfilerRuleConfigurations"].([]any)
		r.fields["ProfilerRuleConfigurations"] = append(existing, added...)
	}
	maps.Copy(job.Fields, r.fields)
	return nil
}

// getPage returns one page of the jobs that filter accepts. A token is an index in s.jobs, so
// that new jobs do not shift later pages.
func (s *Server) getPage(r *request, filter func(*Job) bool) (page []*Job, response map[string]any) {
	step, index := 1, 0
	if r.SortOrder == "Descending" {
		step, index = -1, len(s.jobs)-1
	}
	if r.NextToken != "" {
		index, _ = strconv.Atoi(r.NextToken)
	}
	for ; index >= 0 && index < len(s.jobs); index += step {
		if job := s.jobs[index]; s.isVisible(job, r) && filter(job) {
			if len(page) == cmp.Or(r.MaxResults, 10) {
				return page, map[string]any{"NextToken": strconv.Itoa(index)}
			}
			page = append(page, job)
		}
	}
	return page, map[string]any{}
}

// list pages by creation time, and applies the other filters afterwards.
func (s *Server) list(r *request) any {
	page, response := s.getPage(r, func(job *Job) bool {
		return toEpochSeconds(job.Created) > r.CreationTimeAfter && (r.CreationTimeBefore == 0 || toEpochSeconds(job.Created) < r.CreationTimeBefore)
	})
	status, _ := r.fields["StatusEquals"].(string)
	substring, _ := r.fields["NameContains"].(string)
	summaries := []any{}
	for _, job := range page {
		if summary := job.summarize(); cmp.Or(status, job.Status) == job.Status && strings.Contains(job.Name, substring) {
			summaries = append(summaries, summary)
		}
	}
	response["TrainingJobSummaries"] = summaries
	return response
}

func (s *Server) search(r *request) (any, *Error) {
	filters := r.SearchExpression.Filters
	lists := make([][]string, len(filters))
	for i, filter := range filters {
		lists[i] = strings.Split(filter.Value, ",")
		if len(filter.Value) > 1024 || i >= 20 {
			return nil, newValidationError("1 validation error detected: the search expression is too large")
		}
	}
	page, response := s.getPage(r, func(job *Job) bool {
		matches := 0
		for i, filter := range filters {
			var value string
			switch filter.Name {
			case "TrainingJobName":
				value = job.Name
			case "TrainingJobStatus":
				value = job.Status
			case "CreationTime":
				value = job.Created.UTC().Format(time.RFC3339)
			default:
				value = job.Tags[strings.TrimPrefix(filter.Name, "Tags.")]
			}
			if operator := filter.Operator; operator == "Equals" && value == filter.Value || operator == "In" && slices.Contains(lists[i], value) ||
				operator == "Contains" && strings.Contains(value, filter.Value) ||
				operator == "GreaterThan" && value > filter.Value || operator == "LessThan" && value < filter.Value {
				matches++
			}
		}
		return matches == len(filters) || matches > 0 && r.SearchExpression.Operator == "Or"
	})
	var results []any
	for _, job := range page {
		record := job.describe()
		record["Tags"] = job.listTags()
		delete(record, "ProfilerRuleConfigurations")
		results = append(results, map[string]any{"TrainingJob": record})
	}
	response["Results"] = results
	return response, nil
}
