package jobclient

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/internal/kube"
)

// Selection selects jobs. An empty Namespace means all.
type Selection struct {
	Namespace, LabelSelector string
}

// Listing holds jobs by namespace, and then oldest first.
type Listing struct {
	Jobs []*Job
	// ForbiddenKinds names the kinds that the user may not list.
	ForbiddenKinds []string
}

// List returns the selected jobs of all kinds.
func (c *Client) List(ctx context.Context, selection Selection) (Listing, error) {
	return c.queryKinds(listKinds(), func(kind kind) ([]*Job, error) {
		jobs, _, err := c.api.listJobs(ctx, kind, selection.Namespace, metav1.ListOptions{LabelSelector: selection.LabelSelector})
		return slices.DeleteFunc(jobs, isAttempt), err
	})
}

// queryKinds calls query for all kinds concurrently. It skips kinds that are forbidden or not served, unless all are.
func (c *Client) queryKinds(kinds []kind, query func(kind) ([]*Job, error)) (listing Listing, _ error) {
	jobs, errs := make([][]*Job, len(kinds)), make([]error, len(kinds))
	var queries sync.WaitGroup
	for i, kind := range kinds {
		queries.Go(func() { jobs[i], errs[i] = query(kind) })
	}
	queries.Wait()

	var forbiddenErr error
	anySucceeded := false
	for i, err := range errs {
		switch {
		case apierrors.IsForbidden(err):
			forbiddenErr = cmp.Or(forbiddenErr, err)
			listing.ForbiddenKinds = append(listing.ForbiddenKinds, kinds[i].getType().Kind)
		case isNotServed(err):
		case err != nil && !apierrors.IsNotFound(err):
			return listing, c.api.explainError(err)
		default:
			anySucceeded = true
			listing.Jobs = append(listing.Jobs, jobs[i]...)
		}
	}
	if !anySucceeded {
		return listing, cmp.Or(c.api.explainError(forbiddenErr), ErrNoCRDs)
	}
	slices.SortFunc(listing.Jobs, func(a, b *Job) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), a.Created.Compare(b.Created.Time),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	return listing, nil
}

// parseReference parses NAME or KIND/NAME. KIND is singular or plural, with or without its group, in any case.
func parseReference(reference string) (kinds []kind, name string, _ error) {
	kinds, name = listKinds(), reference
	if prefix, suffix, hasKind := strings.Cut(reference, "/"); hasKind {
		name = suffix
		kinds = slices.DeleteFunc(kinds, func(kind kind) bool {
			t := kind.getType()
			spellings := []string{t.Kind, t.GroupKind().String(), t.Resource().Resource, t.Resource().String()}
			return !slices.ContainsFunc(spellings, func(spelling string) bool { return strings.EqualFold(spelling, prefix) })
		})
	}
	if len(kinds) == 0 || name == "" || strings.ContainsAny(name, "/%") {
		return nil, "", fmt.Errorf("%q is neither a job's name nor KIND/NAME, such as pytorchjob/mnist", reference)
	}
	return kinds, name, nil
}

// Find returns the one job that reference, as NAME or KIND/NAME, matches.
func (c *Client) Find(ctx context.Context, namespace, reference string) (*Job, error) {
	kinds, name, err := parseReference(reference)
	if err != nil {
		return nil, err
	}
	found, err := c.queryKinds(kinds, func(kind kind) ([]*Job, error) {
		object, err := c.api.getObject(ctx, kind.getType(), namespace, name)
		if err != nil {
			return nil, err
		}
		return []*Job{newJob(kind, object)}, nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(found.Jobs) == 1:
		return found.Jobs[0], nil
	case len(found.Jobs) > 1:
		var references []string
		for _, job := range found.Jobs {
			references = append(references, job.String())
		}
		return nil, fmt.Errorf("%d jobs are named %s; specify %s", len(references), name, strings.Join(references, " or "))
	}
	advice := "trainyard list -A shows the jobs of all namespaces"
	if len(found.ForbiddenKinds) > 0 {
		advice = "you are not allowed to get these kinds: " + strings.Join(found.ForbiddenKinds, ", ")
	}
	return nil, fmt.Errorf("there is no job %s in namespace %s; %s", reference, namespace, advice)
}

// FindDependency returns an object that a job refers to, or nil if it does not exist or the user may not read it.
func (c *Client) FindDependency(ctx context.Context, t kube.Type, namespace, name string) (*kube.Object, error) {
	object, err := c.api.getObject(ctx, t, namespace, name)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	if err != nil {
		return nil, c.api.explainError(err)
	}
	return object, nil
}
