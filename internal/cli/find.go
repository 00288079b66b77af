package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trainyard/trainyard/internal/jobclient"
	"github.com/trainyard/trainyard/internal/manifest"
)

// findJob connects, and returns the job that reference matches.
func (s *session) findJob(ctx context.Context, reference string) (*jobclient.Job, error) {
	if err := s.connect(); err != nil {
		return nil, err
	}
	job, err := s.client.Find(ctx, s.client.Namespace, reference)
	return job, wrapFailure(err)
}

// findJobs connects, and returns the jobs that references, -f or -l select. A missing job is an error.
func (s *session) findJobs(ctx context.Context, references []string) (jobs []*jobclient.Job, err error) {
	switch hasNames := len(references)+len(s.files) > 0; {
	case hasNames == (s.selector != ""):
		return nil, errors.New("name the jobs or pass their files with -f, or else select them with -l")
	case hasNames && s.allNamespaces:
		return nil, errors.New("-A requires -l; for a named job, pass its namespace with -n")
	}
	documents, err := manifest.ReadFiles(s.files, s.cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	if err := s.connect(); err != nil {
		return nil, err
	}
	if s.selector != "" {
		listing, err := s.client.List(ctx, s.getSelection())
		s.warnOfForbiddenKinds(listing.ForbiddenKinds)
		if err == nil && len(listing.Jobs) == 0 {
			err = errors.New("no job matches " + s.selector)
		}
		return listing.Jobs, wrapFailure(err)
	}
	var errs []error
	find := func(namespace, reference string) {
		job, err := s.client.Find(ctx, namespace, reference)
		jobs = append(jobs, job)
		errs = append(errs, err)
	}
	for _, reference := range references {
		find(s.client.Namespace, reference)
	}
	for _, document := range documents {
		if err := s.setDefaultNamespace(document); err != nil {
			return nil, err
		}
		if jobclient.IsJob(&document.Unstructured) {
			find(document.GetNamespace(), document.GetKind()+"/"+document.GetName())
		}
	}
	if len(jobs) == 0 {
		return nil, fmt.Errorf("%s: no job found", strings.Join(s.files, ", "))
	}
	return jobs, wrapFailure(errors.Join(errs...))
}

// setDefaultNamespace sets the namespace of a document that has none. It rejects one that differs from -n.
func (s *session) setDefaultNamespace(document *manifest.Document) error {
	switch namespace := document.GetNamespace(); {
	case namespace == "":
		document.SetNamespace(s.client.Namespace)
	case namespace != s.client.Namespace && s.client.NamespaceOverridden:
		return document.Errorf("metadata.namespace: %s conflicts with --namespace %s", namespace, s.client.Namespace)
	}
	return nil
}

func (s *session) warnOfForbiddenKinds(kinds []string) {
	if len(kinds) > 0 {
		printNotice(s.cmd, "you are not allowed to list these kinds, so they are omitted: %s", strings.Join(kinds, ", "))
	}
}

// formatJobArguments returns the arguments with which another command finds job.
func (s *session) formatJobArguments(job *jobclient.Job) string {
	words := []string{job.String()}
	if s.client.NamespaceOverridden || job.Namespace != s.client.Namespace {
		words = append(words, "-n", job.Namespace)
	}
	return strings.Join(append(words, formatConnectionFlags(s.cmd.Flags())...), " ")
}

func requireOneJob(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one job, as NAME or KIND/NAME; trainyard list shows them", cmd.Name())
	}
	return nil
}

const completionTimeout = 3 * time.Second

func (s *session) completeJobs(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
	defer cancel()
	if s.connect() == nil {
		listing, _ := s.client.List(ctx, s.getSelection()) // Completion cannot show an error.
		for _, job := range listing.Jobs {
			names = append(names, cobra.CompletionWithDesc(job.Name, job.Kind+", "+string(job.Phase)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
