package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/jobspec"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend/local"
	"github.com/trainyard/trainyard/internal/manifest"
)

func newRunCommand() *cobra.Command {
	var sizes []string
	localBackend := &local.Backend{}
	cmd := &cobra.Command{
		Use:   "run FILE... [-- COMMAND]",
		Short: "Run a job as processes on this machine",
		Long: "Run a job as processes on this machine. The files hold one job, and the ConfigMaps and Secrets\n" +
			"that its environment refers to. COMMAND replaces each replica's command and arguments.\n\n" +
			"The exit code is 0 if the job succeeds, 1 if it fails, is interrupted or cannot write its output, and 2 for bad input.",
		Example: "  trainyard run job.yaml\n  trainyard run job.yaml --replicas Worker=2 -- python train.py",
		RunE: func(cmd *cobra.Command, files []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				files, localBackend.Command = files[:dash], files[dash:]
			}
			if len(files) == 0 {
				return errors.New("name the file that holds the job")
			}
			localBackend.Stdout, localBackend.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
			spec, err := planLocalRun(cmd, files, sizes, localBackend)
			if err != nil {
				return err
			}
			interrupts := make(chan os.Signal, 1)
			signal.Notify(interrupts, syscall.SIGINT, syscall.SIGTERM)
			// Under nohup, a logout must not end the training.
			if !signal.Ignored(syscall.SIGHUP) {
				signal.Notify(interrupts, syscall.SIGHUP)
			}
			// Nor must a reader that closes the pipe, as head does.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			result, err := localBackend.Run(spec, interrupts)
			if err != nil {
				return wrapFailure(err)
			}
			if result.OutputError != nil {
				return wrapFailure(fmt.Errorf("the replicas' output was lost: %w", result.OutputError))
			}
			if result.Phase != trainyard.Succeeded {
				return commandError{}
			}
			return nil
		},
	}
	cmd.Flags().StringSliceVar(&sizes, "replicas", nil, "number of replicas of a type, such as Worker=2, or node=2 for a TrainJob")
	cmd.Flags().BoolVar(&localBackend.IgnoreMounts, "ignore-mounts", false, "run without the volumes, so that their paths mean this machine's own directories")
	return cmd
}

func planLocalRun(cmd *cobra.Command, files, sizes []string, localBackend *local.Backend) (*jobspec.Spec, error) {
	input, err := readInput(cmd, files, metav1.NamespaceDefault)
	if err != nil {
		return nil, err
	}
	if len(input.Jobs) == 0 {
		return nil, input.NewNoJobError()
	}
	document := input.Jobs[0]
	if len(input.Jobs) > 1 {
		return nil, input.Jobs[1].Errorf("run takes one job, and %s came first", document)
	}
	for _, size := range sizes {
		role, number, _ := strings.Cut(size, "=")
		replicas, err := strconv.ParseInt(number, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("--replicas: %q is not TYPE=NUMBER, such as Worker=2", size)
		}
		if err := document.Adapter.Resize(&document.Unstructured, role, replicas); err != nil {
			return nil, document.Errorf("--replicas: %w", err)
		}
	}
	for _, other := range input.Others {
		if err := addSource(cmd, &localBackend.Sources, other); err != nil {
			return nil, err
		}
	}
	jobPlanner := newPlanner(cmd, input, "")
	jobPlanner.Options.Local, jobPlanner.SelectBackend = true, func(string) backend.Backend { return localBackend }
	job, err := jobPlanner.Plan(cmd.Context(), document)
	return job.Spec, err
}

func addSource(cmd *cobra.Command, sources *local.Sources, document *manifest.Document) (err error) {
	switch document.GroupVersionKind() {
	case corev1.SchemeGroupVersion.WithKind("ConfigMap"):
		configMap := &corev1.ConfigMap{}
		err = document.Decode(configMap)
		sources.ConfigMaps = append(sources.ConfigMaps, configMap)
	case corev1.SchemeGroupVersion.WithKind("Secret"):
		secret := &corev1.Secret{}
		err = document.Decode(secret)
		sources.Secrets = append(sources.Secrets, secret)
	default:
		printNotice(cmd, "%v", document.Errorf("skipped, since it is not a job, ConfigMap or Secret"))
	}
	return err
}
