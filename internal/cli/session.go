package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trainyard/trainyard/internal/jobclient"
)

// session holds the client and the shared flags of a command that uses a cluster.
type session struct {
	cmd        *cobra.Command
	kubeconfig clientcmd.ClientConfig
	// client is nil until connect is called.
	client        *jobclient.Client
	allNamespaces bool
	selector      string
	files         []string
	output        string
	outputFormats []string
}

// newSession adds the connection flags to cmd, and sets its RunE to validate the shared flags and call run.
func newSession(cmd *cobra.Command, run func(ctx context.Context, s *session, args []string) error) *session {
	s := &session{cmd: cmd, kubeconfig: addKubeconfigFlags(cmd)}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if s.output != "" && !slices.Contains(s.outputFormats, s.output) {
			return fmt.Errorf("--output: %q is not one of %s", s.output, strings.Join(s.outputFormats, ", "))
		}
		if _, err := labels.Parse(s.selector); err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
		requestTimeout := cmd.Flag("request-timeout").Value.String()
		if timeout, err := clientcmd.ParseTimeout(requestTimeout); err != nil || timeout < 0 {
			return fmt.Errorf("--request-timeout: %q is not a duration such as 10s, or 0 for none", requestTimeout)
		}
		return run(cmd.Context(), s, args)
	}
	return s
}

func (s *session) connect() (err error) {
	// The libraries' logs would duplicate the returned errors.
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())
	s.client, err = jobclient.New(s.kubeconfig)
	return wrapFailure(err)
}

func (s *session) addSelectionFlags() {
	s.cmd.Flags().BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "select jobs in all namespaces")
	s.cmd.Flags().StringVarP(&s.selector, "selector", "l", "", "select jobs by label, such as team=vision")
}

func (s *session) addFileFlag(usage string) {
	s.cmd.Flags().StringArrayVarP(&s.files, "filename", "f", nil, usage+`; "-" is standard input`)
}

func (s *session) addOutputFlag(formats ...string) {
	s.outputFormats = formats
	s.cmd.Flags().StringVarP(&s.output, "output", "o", "", "output format: "+strings.Join(formats, ", "))
	_ = s.cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}

func (s *session) getSelection() jobclient.Selection {
	if s.allNamespaces {
		return jobclient.Selection{LabelSelector: s.selector}
	}
	return jobclient.Selection{Namespace: s.client.Namespace, LabelSelector: s.selector}
}
