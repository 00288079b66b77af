package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/trainyard/trainyard/internal/logs"
	"github.com/trainyard/trainyard/internal/terminal"
)

const (
	// defaultMaxFollowed keeps a large job from holding thousands of requests open on the API server.
	defaultMaxFollowed = 64
	// A job with more than largeJobReplicaCount shows only largeJobTail lines of each, by default.
	largeJobReplicaCount = 64
	largeJobTail         = 10
	flushInterval        = 50 * time.Millisecond
)

var replicaColours = []terminal.Colour{terminal.Cyan, terminal.Green, terminal.Purple, terminal.Yellow, terminal.Blue}

func newLogsCommand() *cobra.Command {
	var options logs.Options
	var timestamps bool
	cmd := &cobra.Command{
		Use:     "logs JOB",
		Short:   "Print the logs of a job's replicas, merged by time",
		Example: "  trainyard logs mnist -f\n  trainyard logs mnist --replica worker-3 --tail 50",
		Args:    requireOneJob,
	}
	s := newSession(cmd, func(ctx context.Context, s *session, args []string) error {
		if options.MaxFollowed < 1 {
			return errors.New("--max-log-requests must be at least 1")
		}
		job, err := s.findJob(ctx, args[0])
		if err != nil {
			return err
		}
		if job.ReplicaCount > largeJobReplicaCount && len(options.Replicas) == 0 && !cmd.Flag("tail").Changed {
			options.Tail = largeJobTail
			printNotice(cmd, "showing the last %d lines of each of %d replicas; --replica or --tail shows more", largeJobTail, job.ReplicaCount)
		}
		printer := newLogPrinter(cmd, timestamps)
		defer printer.flush()
		return wrapFailure(s.client.WatchJob(ctx, job).ReadLogs(ctx, options, printer.printLine))
	})
	flags := cmd.Flags()
	flags.BoolVarP(&options.Follow, "follow", "f", false, "follow the logs, across restarts, until the job ends")
	flags.StringSliceVar(&options.Replicas, "replica", nil, "only these replicas or roles, such as worker-3 or worker")
	flags.StringVarP(&options.Container, "container", "c", "", "container (default the main container)")
	flags.IntVar(&options.Tail, "tail", -1, "lines of each replica to start with; -1 is all")
	flags.BoolVar(&timestamps, "timestamps", false, "start each line with its time")
	flags.IntVar(&options.MaxFollowed, "max-log-requests", defaultMaxFollowed, "maximum number of replicas to follow")
	cmd.ValidArgsFunction = s.completeJobs
	return cmd
}

// logPrinter prefixes lines, and writes them in batches.
type logPrinter struct {
	cmd        *cobra.Command
	palette    terminal.Palette
	timestamps bool

	mu      sync.Mutex
	out     *bufio.Writer
	colours map[string]terminal.Colour
	width   int
}

func newLogPrinter(cmd *cobra.Command, timestamps bool) *logPrinter {
	return &logPrinter{
		cmd: cmd, palette: terminal.NewPalette(cmd.OutOrStdout()), timestamps: timestamps,
		out: bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10), colours: map[string]terminal.Colour{},
	}
}

func (p *logPrinter) printLine(line logs.Line) {
	if line.Replica == "" {
		p.flush()
		printNotice(p.cmd, "%s", line.Text)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out.Buffered() == 0 {
		time.AfterFunc(flushInterval, p.flush)
	}
	if p.colours[line.Replica] == "" {
		p.colours[line.Replica] = replicaColours[len(p.colours)%len(replicaColours)]
		p.width = max(p.width, len(line.Replica))
	}
	if p.timestamps {
		fmt.Fprint(p.out, line.Time.UTC().Format("2006-01-02T15:04:05.000Z "))
	}
	prefix := fmt.Sprintf("%-*s |", p.width, terminal.EscapeLine(line.Replica))
	fmt.Fprintf(p.out, "%s %s\n", p.palette.Paint(p.colours[line.Replica], prefix), terminal.EscapeLine(line.Text))
}

func (p *logPrinter) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.out.Flush() // A closed pipe ends the process with SIGPIPE.
}
