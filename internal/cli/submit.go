package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/trainyard/trainyard/internal/backend/kubernetes/resources"
	"github.com/trainyard/trainyard/internal/planner"

	"github.com/spf13/cobra"

	"github.com/trainyard/trainyard/internal/jobclient"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/manifest"
)

func newSubmitCommand() *cobra.Command {
	var follow bool
	var quick quickJob
	cmd := &cobra.Command{
		Use:   "submit FILE... | --image IMAGE -- COMMAND",
		Short: "Start jobs on the cluster",
		Long: "Start jobs on the cluster. Other objects in the files, such as ConfigMaps and runtimes, are applied first.\n\n" +
			"With --follow, the exit code is the job's: 0 if it succeeds, and 1 if it fails. Ctrl-C leaves it running.",
		Example: "  trainyard submit job.yaml --follow\n  trainyard submit --image my/image --nodes 4 --gpus 8 --follow -- torchrun train.py",
	}
	s := newSession(cmd, func(ctx context.Context, s *session, args []string) error {
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			args, quick.command = args[:dash], args[dash:]
		}
		files := slices.Concat(s.files, args)
		documents, err := quick.loadDocuments(cmd, files)
		if err != nil {
			return err
		}
		if quick.dryRun {
			return s.printQuickJob(documents[0])
		}
		if err := s.connect(); err != nil {
			return err
		}
		jobDocuments, dependencies, err := s.validateDocuments(ctx, files, documents)
		if err != nil {
			return err
		}
		if follow && len(jobDocuments) > 1 {
			return fmt.Errorf("--follow takes one job, and there are %d; submit them, and then use trainyard wait", len(jobDocuments))
		}
		job, err := s.createJobs(ctx, jobDocuments, dependencies)
		if err != nil || !follow {
			return wrapFailure(err)
		}
		return s.followJob(ctx, job)
	})
	s.addFileFlag("a file, as in kubectl")
	cmd.Flags().BoolVar(&follow, "follow", false, "show progress and logs until the job ends, and exit with its result")
	quick.addFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("follow", "dry-run")
	return cmd
}

// validateDocuments validates all documents before any is created, and separates the jobs from their dependencies.
func (s *session) validateDocuments(
	ctx context.Context, files []string, documents []*manifest.Document,
) (jobDocuments, dependencies []*manifest.Document, err error) {
	for _, document := range documents {
		if err := s.setDefaultNamespace(document); err != nil {
			return nil, nil, err
		}
	}
	input, err := planner.NewInput(ctx, files, documents, s.client.Namespace)
	if err != nil {
		return nil, nil, err
	}
	jobPlanner := newPlanner(s.cmd, input, resources.DefaultClusterDomain)
	jobPlanner.Options.IsNew = true
	jobPlanner.FindOnCluster = func(ctx context.Context, kind kube.Type, namespace, name string) (*kube.Object, error) {
		object, err := s.client.FindDependency(ctx, kind, namespace, name)
		return object, wrapFailure(err)
	}
	_, err = jobPlanner.PlanAll(ctx)
	errs := []error{err}
	for _, document := range documents {
		if !jobclient.IsJob(&document.Unstructured) {
			dependencies = append(dependencies, document)
			continue
		}
		jobDocuments = append(jobDocuments, document)
		if slices.Contains(input.Known, document) {
			errs = append(errs, printCreateRequest(s.cmd, io.Discard, document))
		}
	}
	if len(jobDocuments) == 0 {
		return nil, nil, input.NewNoJobError()
	}
	return jobDocuments, dependencies, errors.Join(errs...)
}

// createJobs applies the dependencies, creates the jobs, and returns the last job.
func (s *session) createJobs(ctx context.Context, jobDocuments, dependencies []*manifest.Document) (job *jobclient.Job, err error) {
	// Check the names first, so that a rejected job does not change the dependencies of the existing one.
	for _, document := range jobDocuments {
		existing, err := s.client.FindExisting(ctx, &document.Unstructured)
		if existing != nil {
			const format = "a job of this name exists; use another name or a generateName, or first run: trainyard delete %s"
			err = fmt.Errorf(format, s.formatJobArguments(existing))
		}
		if err != nil {
			return nil, document.Errorf("%w", err)
		}
	}
	for _, document := range dependencies {
		document.Detach()
		if err := s.client.Apply(ctx, &document.Unstructured); err != nil {
			return nil, document.Errorf("%w", err)
		}
		fmt.Fprintf(s.cmd.OutOrStdout(), "%s/%s applied\n", strings.ToLower(document.GetKind()), document.GetName())
	}
	for _, document := range jobDocuments {
		if job, err = s.client.Create(ctx, &document.Unstructured); err != nil {
			return nil, document.Errorf("%w", err)
		}
		fmt.Fprintln(s.cmd.OutOrStdout(), job, "created")
	}
	return job, nil
}
