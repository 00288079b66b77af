package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
	"github.com/trainyard/trainyard/internal/terminal"
)

const adoptWorkerCount = 16

type adoptFlags struct {
	selection        awsapi.Selection
	names            []string
	after, before    string
	all              bool
	region           string
	dryRun           bool
	output           string
	acrossNamespaces bool
}

func newAdoptCommand() *cobra.Command {
	var f adoptFlags
	var kubeconfig clientcmd.ClientConfig
	cmd := &cobra.Command{
		Use:   "adopt [NAME...]",
		Short: "Create TrainingJobs for jobs that already exist in SageMaker",
		Long: "Create TrainingJobs for jobs that already exist in SageMaker, which is read with your own AWS credentials.\n" +
			"Their deletion policy is retain, so deleting one never stops its job. Jobs that are already adopted are skipped.",
		Example: "  trainyard adopt --tag team=vision --status Completed --created-after 2026-01-01\n" +
			"  trainyard adopt --all --dry-run -o yaml > jobs.yaml",
		RunE: func(cmd *cobra.Command, names []string) error {
			f.names = names
			if err := f.validate(); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			return wrapFailure(f.run(ctx, cmd, kubeconfig))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.selection.NameContains, "name-contains", "", "select jobs whose name contains this text")
	flags.StringToStringVar(&f.selection.Tags, "tag", nil, "select jobs with these tags, as KEY=VALUE")
	flags.StringSliceVar(&f.selection.Statuses, "status", nil, "select jobs in one of these states: "+strings.Join(jobStatuses, ", "))
	flags.StringVar(&f.after, "created-after", "", "select jobs created after this date (UTC) or RFC 3339 time")
	flags.StringVar(&f.before, "created-before", "", "select jobs created before this date (UTC) or RFC 3339 time")
	flags.BoolVar(&f.all, "all", false, "select every job")
	flags.StringVar(&f.region, "region", "", "AWS region (default from your AWS configuration)")
	flags.BoolVar(&f.acrossNamespaces, "across-namespaces", false,
		"include jobs whose tags name another namespace; the controller must allow it too")
	flags.BoolVar(&f.dryRun, "dry-run", false, "create nothing, and do not contact the cluster")
	flags.StringVarP(&f.output, "output", "o", "", `"yaml" prints the manifests, with --dry-run`)
	kubeconfig = addKubeconfigFlags(cmd)
	return cmd
}

var jobStatuses = []string{"InProgress", "Completed", "Failed", "Stopping", "Stopped"}

func (f *adoptFlags) validate() error {
	s := &f.selection
	for _, bound := range []struct {
		flag, value string
		target      *time.Time
	}{{"--created-after", f.after, &s.After}, {"--created-before", f.before, &s.Before}} {
		layout := time.RFC3339
		if len(bound.value) == len(time.DateOnly) {
			layout = time.DateOnly
		}
		parsed, err := time.Parse(layout, bound.value)
		if err != nil && bound.value != "" {
			return fmt.Errorf("%s: %q is neither a date such as 2026-01-31 nor a time such as 2026-01-31T12:00:00Z", bound.flag, bound.value)
		}
		*bound.target = parsed
	}
	for _, status := range s.Statuses {
		if !slices.Contains(jobStatuses, status) {
			return fmt.Errorf("--status: %q is not one of %s", status, strings.Join(jobStatuses, ", "))
		}
	}
	switch {
	case f.output != "" && (f.output != "yaml" || !f.dryRun):
		return errors.New("--output: the only form is --dry-run -o yaml")
	case !f.all && len(f.names)+len(s.NameContains)+len(s.Tags)+len(s.Statuses)+len(f.after)+len(f.before) == 0:
		return errors.New("select jobs by NAME, --name-contains, --tag, --status or --created-after, or pass --all")
	}
	return nil
}

func (f *adoptFlags) run(ctx context.Context, cmd *cobra.Command, kubeconfig clientcmd.ClientConfig) error {
	namespace, _, err := kubeconfig.Namespace()
	if clientcmd.IsEmptyConfig(err) && f.dryRun {
		namespace, err = cmp.Or(cmd.Flag("namespace").Value.String(), metav1.NamespaceDefault), nil
	}
	if err != nil {
		return fmt.Errorf("no cluster; set KUBECONFIG or --kubeconfig: %w", err)
	}
	aws, err := (&awsapi.Clients{RetryOutages: true}).For(ctx, awsapi.Location{Region: f.region})
	if err != nil {
		return err
	}
	adopter := &sagemakerjob.Adopter{Namespace: namespace, Region: aws.Region, AcrossNamespaces: f.acrossNamespaces}
	if !f.dryRun {
		config, err := kubeconfig.ClientConfig()
		if err == nil {
			err = adopter.Connect(ctx, config)
		}
		if err != nil {
			return err
		}
	}

	progress := terminal.NewProgress(cmd.ErrOrStderr())
	var jobs []*awsapi.Job
	missing, err := aws.Select(ctx, f.names, f.selection, func(job *awsapi.Job) {
		jobs = append(jobs, job)
		progress.Show(0, 0, fmt.Sprintf("found %d jobs", len(jobs)))
	})
	if err != nil {
		progress.Clear()
		if ctx.Err() != nil {
			return errInterrupted
		}
		return err
	}
	counts := &adoptCounter{progress: progress, total: len(jobs) + len(missing)}
	for _, name := range missing {
		counts.recordResult(name, errors.New("there is no such job in "+aws.Region))
	}
	var workers errgroup.Group
	workers.SetLimit(adoptWorkerCount)
	if f.dryRun {
		workers.SetLimit(1)
	}
	for _, job := range jobs {
		workers.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			object, err := adopter.Adopt(ctx, job)
			counts.recordResult(job.Spec.TrainingJobName, err)
			if err != nil || f.output == "" {
				return nil
			}
			return printObject(cmd.OutOrStdout(), object)
		})
	}
	err = workers.Wait()
	progress.Clear()
	if f.dryRun {
		printNotice(cmd, "dry run: %s", counts)
	} else {
		printNotice(cmd, "%s", counts)
	}
	switch {
	case ctx.Err() != nil:
		printNotice(cmd, "interrupted; run it again to adopt the rest")
		return errInterrupted
	case counts.failed > 0:
		return errors.Join(err, errors.New("some jobs were not adopted"))
	}
	return err
}

// adoptCounter counts results, and prints each job that fails or belongs to another namespace.
type adoptCounter struct {
	progress *terminal.Progress
	total    int

	mu                       sync.Mutex
	adopted, skipped, failed int
}

func (t *adoptCounter) recordResult(name string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case err == nil:
		t.adopted++
	case errors.Is(err, sagemakerjob.ErrAlreadyAdopted):
		t.skipped++
	case errors.Is(err, sagemakerjob.ErrOtherNamespace):
		t.skipped++
		t.progress.Print("trainyard: skipped " + name + ": " + err.Error())
	default:
		t.failed++
		t.progress.Print("trainyard: failed " + name + ": " + err.Error())
	}
	t.progress.Show(t.adopted+t.skipped+t.failed, t.total, t.String())
}

func (t *adoptCounter) String() string {
	return fmt.Sprintf("%d adopted, %d skipped, %d failed", t.adopted, t.skipped, t.failed)
}
