package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/trainyard/trainyard/internal/backend/kubernetes/resources"
	"github.com/trainyard/trainyard/internal/planner"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	"github.com/trainyard/trainyard/internal/manifest"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

func newPlanCommand() *cobra.Command {
	var namespace, clusterDomain, gangScheduler string
	cmd := &cobra.Command{
		Use:   "plan FILE...",
		Short: "Validate jobs offline, and print what they would create on a cluster",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			input, err := readInput(cmd, files, namespace)
			if err != nil {
				return err
			}
			if len(input.Jobs)+len(input.Known) == 0 {
				return input.NewNoJobError()
			}
			for _, other := range input.Others {
				printNotice(cmd, "%v", other.Errorf("skipped, since it is not a job"))
			}
			jobPlanner := newPlanner(cmd, input, clusterDomain)
			jobPlanner.Options.GangScheduler = gangScheduler
			// Nothing is printed unless every job is valid.
			jobs, err := jobPlanner.PlanAll(cmd.Context())
			errs := []error{err}
			var requests bytes.Buffer
			for _, document := range input.Known {
				if document.GetKind() == sagemakerjob.TrainingJob.Kind {
					errs = append(errs, printCreateRequest(cmd, &requests, document))
				}
			}
			if err := errors.Join(errs...); err != nil {
				return err
			}
			_, err = requests.WriteTo(cmd.OutOrStdout())
			return wrapFailure(errors.Join(err, printPlans(cmd, jobs)))
		},
	}
	cmd.Flags().StringVarP(&namespace, "namespace", "n", metav1.NamespaceDefault, "namespace of jobs that name none")
	addClusterFlags(cmd, &clusterDomain, &gangScheduler)
	return cmd
}

func readInput(cmd *cobra.Command, files []string, namespace string) (*planner.Input, error) {
	documents, err := manifest.ReadFiles(files, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	return planner.NewInput(cmd.Context(), files, documents, namespace)
}

// newPlanner returns a planner for a cluster, which prints its warnings on stderr.
func newPlanner(cmd *cobra.Command, input *planner.Input, clusterDomain string) *planner.Planner {
	return &planner.Planner{
		Input: input, SelectBackend: planner.SelectClusterBackend(clusterDomain),
		Warn: func(warning error) { printNotice(cmd, "warning: %v", warning) },
	}
}

func printPlans(cmd *cobra.Command, jobs []planner.Job) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	for _, job := range jobs {
		if spec := job.Spec; spec.Suspended || spec.ManagedElsewhere {
			printNotice(cmd, "%s %q is suspended or managed by another controller; this is what it creates once it runs", spec.Kind.Kind, spec.Name)
		}
		for object := range job.Backend.Render(job.SourceSpec) {
			if err := printObject(out, object); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// printCreateRequest prints the spec from which a TrainingJob would make its CreateTrainingJob request.
func printCreateRequest(cmd *cobra.Command, out io.Writer, document *manifest.Document) error {
	job := &sagemakerv1.TrainingJob{}
	if err := document.Decode(job); err != nil {
		return err
	}
	request, err := sagemakerjob.Plan(job)
	if err != nil {
		return document.Errorf("%w", err)
	}
	if request == nil {
		printNotice(cmd, "%v", document.Errorf("stands for an existing job, and creates none"))
		return nil
	}
	text, err := yaml.Marshal(request)
	fmt.Fprintf(out, "---\n# CreateTrainingJob\n%s", text)
	return err
}

// addClusterFlags adds the flags that shape a job's objects, which plan shares with the controller.
func addClusterFlags(cmd *cobra.Command, domain, gangScheduler *string) {
	cmd.Flags().StringVar(gangScheduler, "gang-scheduler-name", "", "gang-schedule kubeflow.org/v1 jobs with volcano, or with the scheduler-plugins scheduler of this name")
	cmd.Flags().StringVar(domain, "cluster-domain", resources.DefaultClusterDomain, "the cluster's DNS suffix")
}
