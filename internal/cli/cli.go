// Package cli is the command line.
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/trainyard/trainyard/internal/backend/local"
	"github.com/trainyard/trainyard/internal/terminal"
)

const (
	exitFailed      = 1
	exitBadInput    = 2
	exitInterrupted = 130
)

var errInterrupted = errors.New("interrupted")

// commandError is an error that is not the input's fault. Without a cause, it has been reported already.
type commandError struct{ cause error }

func (f commandError) Error() string { return fmt.Sprint(f.cause) }
func (f commandError) Unwrap() error { return f.cause }

// wrapFailure marks an error, if there is one, as a failure.
func wrapFailure(err error) error {
	if err == nil {
		return nil
	}
	return commandError{cause: err}
}

// Main runs the command that the process was started with, and returns its exit code.
func Main() int {
	if local.IsSupervisor() {
		return local.Supervise()
	}
	err := newRootCommand().Execute()
	if err == nil {
		return 0
	}
	if errors.Is(err, errInterrupted) {
		return exitInterrupted
	}
	commandFailure, isFailure := errors.AsType[commandError](err)
	if !isFailure || commandFailure.cause != nil {
		fmt.Fprintln(os.Stderr, "trainyard: "+terminal.EscapeLines(err.Error(), "trainyard: "))
	}
	if isFailure {
		return exitFailed
	}
	return exitBadInput
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "trainyard",
		Short:         "Run distributed training jobs on this machine, on Kubernetes or on SageMaker",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"On this machine:", []*cobra.Command{newRunCommand(), newPlanCommand()}},
		{"On a cluster:", []*cobra.Command{
			newSubmitCommand(), newListCommand(), newStatusCommand(), newLogsCommand(), newWaitCommand(),
			newSuspendCommand(), newResumeCommand(), newDeleteCommand(), newUICommand(), newAdoptCommand(),
		}},
		{"For administrators:", []*cobra.Command{newCRDsCommand(), newRuntimesCommand(), newControllerCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(newVersionCommand())

	// kubectl finds a plugin, and its completions, by these names.
	switch filepath.Base(os.Args[0]) {
	case "kubectl_complete-trainyard":
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	case "kubectl-trainyard":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl trainyard"}
	}
	return root
}

// printNotice tells the user something on stderr.
func printNotice(cmd *cobra.Command, format string, args ...any) {
	cmd.PrintErrln("trainyard: " + terminal.EscapeLine(fmt.Sprintf(format, args...)))
}
