package cli

import (
	"github.com/spf13/cobra"

	"github.com/trainyard/trainyard/charts"
	"github.com/trainyard/trainyard/internal/adapter/trainjob"
)

func newCRDsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "crds",
		Short:   "Print the CustomResourceDefinitions",
		Example: "  trainyard crds | kubectl apply -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			text, err := charts.CRDs()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return wrapFailure(err)
		},
	}
}

func newRuntimesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "runtimes",
		Short:   "Print the default ClusterTrainingRuntimes",
		Example: "  trainyard runtimes | kubectl apply -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, runtime := range trainjob.DefaultRuntimes() {
				if err := printObject(cmd.OutOrStdout(), runtime); err != nil {
					return wrapFailure(err)
				}
			}
			return nil
		},
	}
}
