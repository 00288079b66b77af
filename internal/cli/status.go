package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobclient"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/logs"
	"github.com/trainyard/trainyard/internal/terminal"
)

// These limits keep a status on one screen. They do not apply with -o wide.
const (
	maxStatusLogLines = 12
	maxStatusEntries  = 4
	maxStatusRanges   = 5
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status JOB", Short: "Show a job's phase, why it waits, and what failed first", Args: requireOneJob}
	s := newSession(cmd, func(ctx context.Context, s *session, args []string) error {
		job, err := s.findJob(ctx, args[0])
		if err != nil {
			return err
		}
		detail := s.client.Describe(ctx, job)
		if s.output == "json" || s.output == "yaml" {
			return wrapFailure(encode(cmd.OutOrStdout(), s.output, detail))
		}
		return wrapFailure(s.printStatus(cmd.OutOrStdout(), detail))
	})
	s.addOutputFlag("wide", "json", "yaml")
	cmd.ValidArgsFunction = s.completeJobs
	return cmd
}

func (s *session) printStatus(out io.Writer, detail *jobclient.Detail) error {
	formatter := &statusFormatter{palette: terminal.NewPalette(out), wide: s.output == "wide", now: time.Now()}
	_, err := io.WriteString(out, formatter.format(detail, s.formatJobArguments(detail.Job)))
	return err
}

// statusFormatter builds the text of trainyard status.
type statusFormatter struct {
	text    strings.Builder
	palette terminal.Palette
	wide    bool
	now     time.Time
}

// format uses jobArguments to name the job in a suggested command.
func (f *statusFormatter) format(d *jobclient.Detail, jobArguments string) string {
	fmt.Fprintf(&f.text, "%s %s/%s: %s", d.Kind, d.Namespace, d.Name, f.palette.Paint(phaseColours[d.Phase], terminal.EscapeLine(string(d.Phase))))
	if d.Reason != "" && d.Reason != string(d.Phase) {
		fmt.Fprintf(&f.text, " (%s)", terminal.EscapeLine(d.Reason))
	}
	f.text.WriteString("\n")
	f.addField("Why:", cmp.Or(d.QueueState, d.MessageWithoutCause))
	for _, warning := range keepLast(d.Warnings, maxStatusEntries, f.wide) {
		f.addField("Warning:", warning)
	}
	f.addField(d.RemoteService+":", d.RemoteName)
	times := "created " + f.formatAge(d.Created.Time)
	if runTime := formatRunTime(d.Job, f.now); d.Ended != nil && runTime != "" {
		times += ", ended " + f.formatAge(d.Ended.Time) + " after " + runTime
	} else if runTime != "" {
		times += ", started " + runTime + " ago"
	}
	f.addField("Time:", times)
	f.addReplicas(d.Replicas)
	f.addField("Attempt:", fmt.Sprintf("%d; restarts: %d; retries spent: %d", d.Attempt, d.Restarts, d.Retries))

	earlier, showsCause := d.Failures, len(d.Failures) > 0 && (d.Phase != trainyard.Succeeded || f.wide)
	if showsCause {
		earlier = earlier[:len(earlier)-1]
	}
	for _, failure := range keepLast(earlier, maxStatusEntries, f.wide) {
		f.addField("", f.formatAge(failure.Time.Time)+": "+failure.Summary)
	}
	if showsCause {
		f.addCause(d, jobArguments)
	}
	return f.text.String()
}

// addField adds nothing for an empty value.
func (f *statusFormatter) addField(label, value string) {
	if value != "" {
		fmt.Fprintf(&f.text, "%-11s%s\n", label, terminal.EscapeLine(value))
	}
}

func (f *statusFormatter) formatAge(t time.Time) string {
	return duration.HumanDuration(max(0, f.now.Sub(t))) + " ago"
}

// addCause adds the last failure, and the command that prints its log if that still exists.
func (f *statusFormatter) addCause(d *jobclient.Detail, jobArguments string) {
	cause := d.Failures[len(d.Failures)-1]
	title := f.palette.Paint(terminal.Red, "First failure, "+f.formatAge(cause.Time.Time)+":")
	fmt.Fprintf(&f.text, "\n%s %s\n", title, terminal.EscapeLine(cause.Summary))
	for _, line := range keepLast(slices.Collect(strings.Lines(cause.LogTail)), maxStatusLogLines, f.wide) {
		fmt.Fprintf(&f.text, "  | %s\n", terminal.EscapeLine(logs.ToPlainText(line)))
	}
	name := d.TrimJobName(cause.Replica)
	hasPod := slices.ContainsFunc(d.Replicas, func(replica jobclient.Replica) bool {
		return replica.Name == name && replica.Node != "" && replica.State == jobclient.ReplicaFailed
	})
	if d.Backend != jobclient.BackendCluster {
		fmt.Fprintf(&f.text, "Whole log: trainyard logs %s\n", jobArguments)
	} else if d.Phase.Final() && cause.Container != "" && hasPod {
		fmt.Fprintf(&f.text, "Whole log: trainyard logs %s --replica %s -c %s\n", jobArguments, name, terminal.EscapeLine(cause.Container))
	}
}

func (f *statusFormatter) addReplicas(replicas []jobclient.Replica) {
	label := "Replicas:"
	for _, state := range jobclient.ReplicaStates {
		var names []string
		reasons := sets.New[string]()
		for _, replica := range replicas {
			if replica.State == state {
				names = append(names, replica.Name)
				reasons.Insert(replica.Reason)
			}
		}
		if len(names) == 0 {
			continue
		}
		ranges := formatNameRanges(names)
		if len(ranges) > maxStatusRanges && !f.wide {
			ranges = append(ranges[:maxStatusRanges], "...")
		}
		value := fmt.Sprintf("%d %s: %s", len(names), state, strings.Join(ranges, ", "))
		reasons.Delete("")
		if len(reasons) > 0 {
			value += " (" + strings.Join(sets.List(reasons), ", ") + ")"
		}
		f.addField(label, value)
		label = ""
	}
}

// keepLast returns the last count items, or with keepAll, all of them.
func keepLast[T any](items []T, count int, keepAll bool) []T {
	if keepAll {
		return items
	}
	return items[max(0, len(items)-count):]
}

// formatNameRanges writes worker-0, worker-1 and worker-2 as worker-0..2.
func formatNameRanges(names []string) (ranges []string) {
	for i := 0; i < len(names); i++ {
		prefix, first, _ := jobspec.ParseReplicaName(names[i])
		text, last := names[i], first
		for i+1 < len(names) && names[i+1] == fmt.Sprintf("%s-%d", prefix, last+1) {
			i, last = i+1, last+1
		}
		if last > first {
			text += fmt.Sprint("..", last)
		}
		ranges = append(ranges, text)
	}
	return ranges
}
