package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobclient"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/terminal"
)

const listHeader = "NAMESPACE NAME KIND PHASE REASON REPLICAS RESTARTS DURATION AGE RUNS-ON MESSAGE"

var phaseColours = map[trainyard.Phase]terminal.Colour{
	trainyard.Pending: terminal.Yellow, trainyard.Restarting: terminal.Yellow, trainyard.Running: terminal.Blue,
	trainyard.Succeeded: terminal.Green, trainyard.Failed: terminal.Red,
}

func newListCommand() *cobra.Command {
	var watch bool
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List the jobs of all kinds", Args: cobra.NoArgs}
	s := newSession(cmd, func(ctx context.Context, s *session, _ []string) error {
		if err := s.connect(); err != nil {
			return err
		}
		printer := &listPrinter{session: s, table: terminal.Table{Out: cmd.OutOrStdout()}}
		if watch {
			return wrapFailure(printer.watchJobs(ctx))
		}
		listing, err := s.client.List(ctx, s.getSelection())
		if err != nil {
			return wrapFailure(err)
		}
		s.warnOfForbiddenKinds(listing.ForbiddenKinds)
		if s.output != "json" && s.output != "yaml" {
			s.warnIfEmpty(listing.Jobs)
			return wrapFailure(printer.printJobs(listing.Jobs))
		}
		list := kube.ObjectList{APIVersion: "v1", Kind: "List", Items: []kube.Object{}}
		for _, job := range listing.Jobs {
			list.Items = append(list.Items, *job.Object)
		}
		return wrapFailure(encode(cmd.OutOrStdout(), s.output, list))
	})
	s.addSelectionFlags()
	s.addOutputFlag("wide", "name", "json", "yaml")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "after listing, print each job that changes")
	return cmd
}

func (s *session) warnIfEmpty(jobs []*jobclient.Job) {
	switch {
	case len(jobs) > 0:
	case s.selector != "":
		printNotice(s.cmd, "no job matches %s", s.selector)
	case s.allNamespaces:
		printNotice(s.cmd, "there are no jobs; start one with: trainyard submit FILE")
	default:
		printNotice(s.cmd, "there are no jobs in namespace %s; -A lists all namespaces, and trainyard submit FILE starts one", s.client.Namespace)
	}
}

type listPrinter struct {
	*session
	table     terminal.Table
	hasHeader bool
}

func (p *listPrinter) watchJobs(ctx context.Context) error {
	isFirst, isDisconnected := true, false
	return p.client.WatchList(ctx, p.getSelection(), func(changes jobclient.Changes) error {
		switch {
		case changes.Err != nil && isFirst:
			return changes.Err
		case changes.Err != nil && !isDisconnected:
			printNotice(p.cmd, "%v; retrying", changes.Err)
		case isFirst:
			p.warnOfForbiddenKinds(changes.ForbiddenKinds)
			p.warnIfEmpty(changes.Changed)
		}
		isFirst, isDisconnected = false, changes.Err != nil
		for i, job := range changes.Removed {
			deleted := *job
			deleted.Phase, deleted.Reason, deleted.Message = "Deleted", "", ""
			changes.Removed[i] = &deleted
		}
		return p.printJobs(slices.Concat(changes.Removed, changes.Changed))
	})
}

func (p *listPrinter) printJobs(jobs []*jobclient.Job) error {
	var rows [][]terminal.Cell
	now := time.Now()
	for _, job := range jobs {
		switch p.output {
		case "json", "yaml":
			if err := encode(p.table.Out, p.output, job.Object); err != nil {
				return err
			}
		case "name":
			rows = append(rows, []terminal.Cell{{Text: job.String()}})
		default:
			if !p.hasHeader {
				rows = append(rows, p.buildRow(strings.Fields(listHeader)))
				p.hasHeader = true
			}
			rows = append(rows, p.buildRow(formatListFields(job.ExplainMissingStatus(now), now)))
		}
	}
	return p.table.Print(rows)
}

// formatListFields returns a field for each column of listHeader.
func formatListFields(job *jobclient.Job, now time.Time) []string {
	replicaCount := "-"
	if job.ReplicaCount > 0 {
		replicaCount = strconv.Itoa(job.ReplicaCount)
	}
	return []string{
		job.Namespace, job.Name, job.Kind, string(job.Phase), cmp.Or(job.Reason, "-"), replicaCount, fmt.Sprint(job.Restarts),
		cmp.Or(formatRunTime(job, now), "-"), duration.HumanDuration(now.Sub(job.Created.Time)), string(job.Backend), job.Message,
	}
}

func (p *listPrinter) buildRow(fields []string) []terminal.Cell {
	const phaseColumn = 3
	cells := make([]terminal.Cell, len(fields))
	for i, field := range fields {
		cells[i].Text = field
	}
	cells[phaseColumn].Colour = phaseColours[trainyard.Phase(fields[phaseColumn])]
	if !p.allNamespaces {
		cells = cells[1:]
	}
	if p.output != "wide" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// formatRunTime returns the time from the last start to the end or now. It is empty if the job has not started or is suspended.
func formatRunTime(job *jobclient.Job, now time.Time) string {
	if job.Started == nil || job.Phase == trainyard.Suspended {
		return ""
	}
	return duration.HumanDuration(max(0, cmp.Or(job.Ended, &metav1.Time{Time: now}).Sub(job.Started.Time)))
}
