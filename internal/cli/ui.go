package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trainyard/trainyard/internal/web"
)

func newUICommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{Use: "ui", Short: "Show the jobs in a web page that only this machine can reach", Args: cobra.NoArgs}
	s := newSession(cmd, func(ctx context.Context, s *session, _ []string) error {
		if err := s.connect(); err != nil {
			return err
		}
		server, err := web.Listen(s.client, s.getSelection(), port)
		if err != nil {
			return wrapFailure(fmt.Errorf("%w; select another port with --port", err))
		}
		printNotice(cmd, "open this address, which holds a secret token; Ctrl-C stops the server")
		fmt.Fprintln(cmd.OutOrStdout(), server.URL)
		return wrapFailure(server.Serve(ctx))
	})
	s.addSelectionFlags()
	cmd.Flags().Uint16Var(&port, "port", 0, "port on 127.0.0.1 (default a free one)")
	return cmd
}
