package awsapi

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// Select calls visit with each job that matches selection, including its tags. If names is not empty,
// it considers only those jobs, and returns the names that do not exist.
func (c *Client) Select(ctx context.Context, names []string, selection Selection, visit func(*Job)) (missing []string, err error) {
	seen := map[string]bool{}
	tagSelector := labels.SelectorFromValidatedSet(selection.Tags)
	visitIfMatching := func(job *Job) {
		if name := job.Spec.TrainingJobName; !seen[name] && selection.matchesSummary(job.Summary()) && tagSelector.Matches(labels.Set(job.Tags)) {
			seen[name] = true
			visit(job)
		}
	}
	describe := func(name string) error {
		return RetryOnThrottle(ctx, func() error {
			job, err := c.DescribeWithTags(ctx, name)
			if job != nil {
				visitIfMatching(job)
			} else if err == nil && len(names) > 0 {
				missing = append(missing, name)
			}
			return err
		})
	}
	if len(names) > 0 {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			if err := describe(name); err != nil {
				return nil, err
			}
		}
		return missing, nil
	}

	err = forEachPage(ctx, func(token string) (string, error) {
		jobs, next, err := c.searchSelection(ctx, selection, token)
		for _, job := range jobs {
			visitIfMatching(job)
		}
		return next, err
	})
	if !IsDenied(err) {
		return nil, err
	}
	return nil, forEachPage(ctx, func(token string) (string, error) {
		page, next, err := c.List(ctx, selection.Window, token)
		for _, summary := range page {
			if err == nil && selection.matchesSummary(summary) && !seen[summary.Name] {
				err = describe(summary.Name)
			}
		}
		return next, err
	})
}

// forEachPage continues until there is no next token, since a page can be empty without being the last.
func forEachPage(ctx context.Context, fetch func(token string) (next string, err error)) error {
	for token, more := "", true; more; more = token != "" {
		if err := RetryOnThrottle(ctx, func() error {
			next, err := fetch(token)
			if err == nil {
				token = next
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
