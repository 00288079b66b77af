package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/trainyard/trainyard/internal/adapter/registry"
	"github.com/trainyard/trainyard/internal/planner"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/operator"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

func newControllerCommand() *cobra.Command {
	var options operator.Options
	var rates map[string]string
	var kinds []string
	kubeconfig := clientcmd.NewDefaultClientConfigLoadingRules()
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run the operator",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(selectKinds(&options, kinds), checkSageMakerFlags(&options.SageMaker, rates)); err != nil {
				return err
			}
			if options.LostNodeTimeout < 0 {
				return errors.New("--lost-node-timeout must not be negative")
			}
			config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(kubeconfig, nil).ClientConfig()
			if err != nil {
				return fmt.Errorf("no cluster to serve; set KUBECONFIG or --kubeconfig: %w", err)
			}
			// The controller bounds its requests in flight, and obeys the server's 429s.
			config.QPS = -1
			// The API server would compress each event of a watch by itself, which costs more than it saves.
			config.DisableCompression = true
			config.WarningHandler = rest.NoWarnings{}
			config.UserAgent = kube.FieldManager

			// Much of the heap is tables that the libraries build at start and never change, so
			// the default would keep room for garbage that does not come.
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(70)
			}
			if options.PprofAddress == "0" {
				goruntime.MemProfileRate = 0
			}
			logger := logr.FromSlogHandler(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
			log.SetLogger(logger)
			klog.SetLogger(logger)
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			return wrapFailure(operator.Run(ctx, config, options))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&kubeconfig.ExplicitPath, "kubeconfig", "", "kubeconfig file; in a pod, the default is its service account")
	flags.StringSliceVar(&options.Namespaces, "namespace", nil, "namespaces to serve (default all)")
	flags.StringSliceVar(&kinds, "kinds", nil, "kinds to serve (default all): "+planner.FormatKinds(planner.ListServedTypes()))
	flags.BoolVar(&options.LeaderElect, "leader-elect", false, "act only while holding a lease, so that a standby can take over")
	flags.StringVar(&options.LeaderElectionNamespace, "leader-election-namespace", "", "namespace of the lease (default the pod's own)")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", "0", `address for /metrics, such as :8080; "0" serves none`)
	flags.StringVar(&options.HealthProbeAddress, "health-probe-bind-address", "0", `address for /healthz and /readyz; "0" serves none`)
	flags.StringVar(&options.PprofAddress, "pprof-bind-address", "0", `address for /debug/pprof; "0" serves none`)
	flags.BoolVar(&options.DefaultRuntimes, "default-runtimes", false, "create the default ClusterTrainingRuntimes that are missing")
	flags.DurationVar(&options.LostNodeTimeout, "lost-node-timeout", 0, "delete pods by force that are stuck on an unreachable node for this long, although their processes may live on (default never)")
	addClusterFlags(cmd, &options.ClusterDomain, &options.GangScheduler)

	aws := &options.SageMaker
	flags.StringVar(&aws.DeletionPolicy, "deletion-policy", ack.DeletionDelete, "what deleting a TrainingJob does to its job by default: delete (stop it) or retain")
	flags.StringToStringVar(&aws.Tags, "resource-tags", sagemakerjob.DefaultTags(), "tags for every SageMaker job, with ACK's placeholders")
	flags.StringVar(&aws.SystemNamespace, "ack-system-namespace", cmp.Or(os.Getenv("ACK_SYSTEM_NAMESPACE"), "ack-system"), "namespace of the ConfigMaps that map accounts to roles")
	flags.BoolVar(&aws.AdoptAcrossNamespaces, "adopt-across-namespaces", false, "allow adopting a job whose tags name another namespace")
	flags.StringToStringVar(&rates, "sagemaker-rates", nil, "most calls a second, such as CreateTrainingJob=1 (default: slow down when throttled)")
	flags.DurationVar(&aws.PollInterval, "sagemaker-poll-interval", 6*time.Second, "time between looks at running SageMaker jobs")
	flags.DurationVar(&aws.Lag, "sagemaker-lag", 30*time.Second, "how long a new SageMaker job may take to become visible; the warm pool of an ended job gets ten times as long")
	return cmd
}

func selectKinds(options *operator.Options, names []string) error {
	served, adapters := planner.ListServedTypes(), registry.New()
	for _, name := range names {
		if !slices.ContainsFunc(served, func(kind kube.Type) bool { return strings.EqualFold(kind.Kind, name) }) {
			return fmt.Errorf("--kinds: unknown kind %q; the kinds are %s", name, planner.FormatKinds(served))
		}
	}
	for _, kind := range served {
		if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(kind.Kind, name) }) {
			continue
		}
		if jobAdapter := adapters.Find(kind.GroupKind()); jobAdapter != nil {
			options.Adapters = append(options.Adapters, jobAdapter)
		} else {
			options.SageMaker.Kinds = append(options.SageMaker.Kinds, kind.Kind)
		}
	}
	if slices.Equal(options.SageMaker.Kinds, []string{sagemakerjob.AdoptedResource.Kind}) {
		return errors.New("--kinds: AdoptedResource needs TrainingJob")
	}
	return nil
}

func checkSageMakerFlags(options *operator.SageMakerOptions, rates map[string]string) error {
	if options.DeletionPolicy != ack.DeletionDelete && options.DeletionPolicy != ack.DeletionRetain {
		return fmt.Errorf("--deletion-policy: %q is neither delete nor retain", options.DeletionPolicy)
	}
	if options.PollInterval <= 0 || options.Lag <= 0 {
		return errors.New("--sagemaker-poll-interval and --sagemaker-lag must be positive")
	}
	// Adoption tells tenants apart by this tag, so other tags do not replace it.
	options.Tags = labels.Merge(labels.Set{sagemakerjob.TagNamespace: sagemakerjob.DefaultTags()[sagemakerjob.TagNamespace]}, options.Tags)
	options.Rates = map[string]float64{}
	for operation, text := range rates {
		rate, err := strconv.ParseFloat(text, 64)
		if err != nil || !(rate >= 0.01) || !slices.Contains(awsapi.Operations, operation) {
			return fmt.Errorf("--sagemaker-rates: %s=%s is not OPERATION=RATE; the operations are %s", operation, text, strings.Join(awsapi.Operations, ", "))
		}
		options.Rates[operation] = rate
	}
	return nil
}
