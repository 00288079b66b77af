package local

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/terminal"
)

const (
	// maxLine is where a line that never ends is broken.
	maxLine = 64 << 10
	// maxTail reaches past a launcher's report to the error.
	maxTail      = 32 << 10
	summaryLines = 10
)

// console writes the replicas' output to stdout, a whole line at a time, and our own to stderr.
type console struct {
	spec           *jobspec.Spec
	stdout, stderr *stream
	width          int

	// last is the container that printed last. lastMu guards it and every output's tail.
	lastMu sync.Mutex
	last   *containerOutput
	lastAt time.Time
	// writing counts the containers that a slow terminal blocks, which are not silent.
	writing int
}

func newConsole(spec *jobspec.Spec, stdout, stderr io.Writer) *console {
	c := &console{spec: spec, stdout: newStream(stdout), stderr: newStream(stderr)}
	for _, replica := range spec.ListReplicas() {
		c.width = max(c.width, len(c.getShortName(replica.Name())))
	}
	return c
}

func (c *console) getShortName(pod string) string { return strings.TrimPrefix(pod, c.spec.Name+"-") }

func (c *console) printMessage(format string, args ...any) {
	c.stderr.write(fmt.Appendln(nil, "trainyard:", terminal.EscapeLine(fmt.Sprintf(format, args...))))
}

func (c *console) printHeader(unusedFields []string) {
	var roles []string
	for _, role := range c.spec.Roles {
		roles = append(roles, fmt.Sprintf("%d %s", role.Replicas, role.Name))
	}
	c.printMessage("running %s %s (%s) as processes on this machine; images are not used", c.spec.Kind.Kind, c.spec.Name, strings.Join(roles, ", "))
	if len(unusedFields) > 0 {
		c.printMessage("these fields have no effect here: %s", strings.Join(unusedFields, ", "))
	}
}

// printProgress reports restarts, and a wait for replicas that outlive the job's success.
func (c *console) printProgress(before, after trainyard.Run, runningCount int) {
	switch {
	case after.Restarts > before.Restarts && !after.Phase.Final():
		hint, cause := "", after.Failures[len(after.Failures)-1]
		if before.Retries == 0 && after.Retries > 0 && c.spec.RetryLimit == nil && (c.spec.Roles[0].RetryLimit == nil || len(c.spec.FailureRules) > 0) {
			hint = fmt.Sprintf("; the job has no backoffLimit, so it ends after %d failures in a row", engine.MaxConsecutiveFailures)
		}
		c.printMessage("restart %d: %s%s", after.Restarts, engine.DescribeFailure(cause), hint)
	case after.SuccessRuleMetAt != nil && before.SuccessRuleMetAt == nil && after.Reason == engine.ReasonFinishing:
		c.printMessage("%s", after.Message)
	case after.Phase == trainyard.Succeeded && before.Phase != after.Phase && runningCount > 0:
		c.printMessage("%s; waiting for the other replicas to finish (Ctrl-C stops them)", after.Message)
	}
}

func (c *console) printSummary(run trainyard.Run) {
	duration := run.EndTime.Sub(cmp.Or(run.StartTime, run.EndTime).Time).Round(100 * time.Millisecond)
	summary := fmt.Sprintf("%s %s %s after %s", c.spec.Kind.Kind, c.spec.Name, strings.ToLower(string(run.Phase)), duration)
	if run.Restarts > 0 {
		summary += fmt.Sprintf(" (restarts: %d)", run.Restarts)
	}
	// After a wait for other replicas, the message names any that did not succeed.
	if run.Phase == trainyard.Failed || run.SuccessRuleMetAt != nil {
		summary += ": " + run.Message
	}
	c.printMessage("%s", summary)
	if len(run.Failures) == 0 || run.Phase == trainyard.Succeeded {
		return
	}
	// Earlier incidents were reported at their restarts.
	first := run.Failures[len(run.Failures)-1]
	c.printMessage("first failure: %s", engine.DescribeFailure(first))
	lines := strings.Split(strings.TrimSpace(first.LogTail), "\n")
	for _, line := range lines[max(0, len(lines)-summaryLines):] {
		if line != "" {
			c.printMessage("  | %s", line)
		}
	}
}

func (c *console) recordOutput(o *containerOutput, writing int) {
	c.lastMu.Lock()
	defer c.lastMu.Unlock()
	c.last, c.lastAt, c.writing = o, time.Now(), c.writing+writing
}

// getLogActivity returns when the replicas last printed, and what.
func (c *console) getLogActivity(now time.Time) engine.LogActivity {
	c.lastMu.Lock()
	defer c.lastMu.Unlock()
	activity := engine.LogActivity{LastOutputAt: c.lastAt}
	if c.writing > 0 {
		activity.LastOutputAt = now
	}
	if c.last != nil {
		activity.LastContainer, activity.Log = c.last.container, string(c.last.tail)
	}
	return activity
}

// containerOutput is one container's stdout and stderr.
type containerOutput struct {
	console   *console
	container engine.ContainerRef
	prefix    string
	// partial is the line that has not ended yet.
	partial []byte
	afterCR bool
	tail    []byte
}

func (c *console) newOutput(pod *corev1.Pod, container *corev1.Container) *containerOutput {
	name := c.getShortName(pod.Name)
	if main, _, _ := strings.Cut(pod.Annotations[trainyard.AnnotationContainers], ","); container.Name != main {
		name += "/" + terminal.EscapeLine(container.Name)
	}
	return &containerOutput{console: c, container: engine.ContainerRef{Pod: pod.Name, UID: pod.UID, Container: container.Name}, prefix: fmt.Sprintf("%-*s | ", c.width, name)}
}

// Write also ends a line at a carriage return, so that a progress bar shows and keeps its prefix.
func (o *containerOutput) Write(data []byte) (int, error) {
	o.console.recordOutput(o, 1)
	defer o.console.recordOutput(o, -1)
	var lines []byte
	for rest := data; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			o.partial = append(o.partial, rest...)
			if len(o.partial) >= maxLine {
				lines = o.appendLine(lines)
			}
			break
		}
		o.partial = append(o.partial, rest[:end]...)
		if len(o.partial) > 0 || rest[end] == '\n' && !o.afterCR {
			lines = o.appendLine(lines)
		}
		o.afterCR, rest = rest[end] == '\r', rest[end+1:]
	}
	o.console.stdout.write(lines)
	return len(data), nil
}

func (o *containerOutput) appendLine(lines []byte) []byte {
	o.partial = append(o.partial, '\n')
	lines = append(append(lines, o.prefix...), o.partial...)
	o.console.lastMu.Lock()
	o.tail = append(o.tail[max(0, len(o.tail)-maxTail):], o.partial...)
	o.console.lastMu.Unlock()
	o.partial = o.partial[:0]
	return lines
}

// finish writes a last line that had no end, and returns the tail of the log.
func (o *containerOutput) finish() string {
	if len(o.partial) > 0 {
		o.console.stdout.write(o.appendLine(nil))
	}
	return diagnosis.ExtractLogTail(string(o.tail))
}
