package cli

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
)

// visibleConnectionFlags maps the connection flags that --help lists to their usage. The others are hidden.
var visibleConnectionFlags = map[string]string{
	"kubeconfig":      "kubeconfig file; kubectl's other connection flags, such as --server and --token, also work",
	"context":         "kubeconfig context",
	"namespace":       "namespace (default the context's)",
	"as":              "user or service account to impersonate",
	"request-timeout": "timeout of one API request, such as 10s; it does not end watches or logs",
}

// addKubeconfigFlags adds kubectl's connection flags to cmd. It does not use cli-runtime's ConfigFlags, whose
// printers import text/template. That disables the linker's removal of unused methods, and doubles the binary.
func addKubeconfigFlags(cmd *cobra.Command) clientcmd.ClientConfig {
	rules, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&rules.ExplicitPath, "kubeconfig", "", "")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(overrides, flags, names)
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Usage = visibleConnectionFlags[flag.Name]
		flag.Hidden = flag.Usage == ""
		cmd.Flags().AddFlag(flag)
	})
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

// formatConnectionFlags returns the given flags that select a cluster or a user, as shell words. It omits credentials.
func formatConnectionFlags(flags *pflag.FlagSet) (words []string) {
	for _, name := range []string{"context", "kubeconfig", "cluster", "server", "user", "as", "as-group"} {
		flag := flags.Lookup(name)
		if !flag.Changed {
			continue
		}
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		for _, value := range values {
			words = append(words, "--"+name, quoteShellWord(value))
		}
	}
	return words
}

var safeShellWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func quoteShellWord(text string) string {
	if safeShellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
