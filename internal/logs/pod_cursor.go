package logs

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// maxLineBytes is the length at which a line is split.
const maxLineBytes = 64 << 10

// cursor is the position up to which a replica's log has been read.
type cursor struct {
	node         string
	podUID       types.UID
	restartCount int32
	time         time.Time
	// lineCount is the number of lines read since time last advanced.
	lineCount int
}

// moveToContainer records the container that is read next, and reports whether it has restarted since the last call.
func (c *cursor) moveToContainer(pod *corev1.Pod, container *corev1.ContainerStatus) (hasRestarted bool) {
	// Timestamps from different nodes are not comparable.
	if c.node != pod.Spec.NodeName {
		*c = cursor{node: pod.Spec.NodeName}
	}
	if c.podUID != pod.UID {
		c.podUID, c.restartCount = pod.UID, 0
	}
	hasRestarted = container.RestartCount > c.restartCount
	c.restartCount = max(c.restartCount, container.RestartCount)
	return hasRestarted
}

func (c *cursor) getSinceTime() *metav1.Time {
	if c.time.IsZero() {
		return nil
	}
	return &metav1.Time{Time: c.time}
}

// skipReadLines drops the leading lines that precede the cursor, and advances it past the others.
// Later lines are not compared, because stdout and stderr can be slightly out of order.
func (c *cursor) skipReadLines(lines Lines) Lines {
	return func(yield func(Line, error) bool) {
		skipping, duplicateCount := true, c.lineCount
		for line, err := range lines {
			switch {
			case err != nil:
			case skipping && line.Time.Before(c.time):
				continue
			case skipping && duplicateCount > 0 && line.Time.Equal(c.time):
				duplicateCount--
				continue
			case line.Time.After(c.time):
				c.time, c.lineCount = line.Time, 1
			default:
				c.lineCount++
			}
			skipping = false
			if !yield(line, err) {
				return
			}
		}
	}
}

// parseLines parses a container log that was requested with timestamps.
func parseLines(body io.Reader, replica string) Lines {
	return func(yield func(Line, error) bool) {
		reader := bufio.NewReaderSize(body, maxLineBytes)
		line, isContinuation := Line{Replica: replica}, false
		for {
			content, isPrefix, err := reader.ReadLine()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(Line{}, err)
				}
				return
			}
			text := string(content)
			if !isContinuation {
				timestamp, rest, _ := strings.Cut(text, " ")
				parsed, err := time.Parse(time.RFC3339Nano, timestamp)
				if err != nil {
					// The kubelet's own message about a removed container has no timestamp.
					continue
				}
				line.Time, text = parsed, rest
			}
			line.Text, isContinuation = ToPlainText(text), isPrefix
			if !yield(line, nil) {
				return
			}
		}
	}
}
