package jobclient

import (
	"fmt"
	"testing"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/assert"
)

func TestBuildTimeline(t *testing.T) {
	for name, test := range map[string]struct {
		run      trainyard.Run
		expected []string
	}{
		"no status": {trainyard.Run{}, []string{"Pending 100-"}},
		"succeeded": {
			trainyard.Run{Phase: trainyard.Succeeded, StartTime: newTime(101), RunningAt: newTime(105), EndTime: newTime(110)},
			[]string{"Pending 100-105", "Running 105-110"},
		},
		"succeeded without RunningAt": {
			trainyard.Run{Phase: trainyard.Succeeded, StartTime: newTime(101), EndTime: newTime(110)},
			[]string{"Pending 100-101", "Running 101-110"},
		},
		"failed before it ran": {
			trainyard.Run{Phase: trainyard.Failed, StartTime: newTime(101), EndTime: newTime(110), Failures: []trainyard.Failure{{Time: *newTime(109)}}},
			[]string{"Pending 100-110"},
		},
		"second restart": {
			trainyard.Run{Phase: trainyard.Restarting, RunningAt: newTime(105), Failures: []trainyard.Failure{
				{Time: *newTime(110), RecoveredAt: newTime(112)}, {Time: *newTime(120)},
			}},
			[]string{"Pending 100-105", "Running 105-110", "Restarting 110-112", "Running 112-120", "Restarting 120-"},
		},
		"suspended": {
			trainyard.Run{Phase: trainyard.Suspended, RunningAt: newTime(105), SuspendedAt: newTime(110)},
			[]string{"Pending 100-105", "Running 105-110", "Suspended 110-"},
		},
		"adopted": {
			trainyard.Run{Phase: trainyard.Running, StartTime: newTime(50), RunningAt: newTime(60)},
			[]string{"Pending 50-60", "Running 60-"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var actual []string
			for _, span := range buildTimeline(*newTime(100), test.run) {
				text := fmt.Sprintf("%s %d-", span.Phase, span.From.Unix())
				if span.To != nil {
					text += fmt.Sprint(span.To.Unix())
				}
				actual = append(actual, text)
			}
			assert.Equal(t, actual, test.expected)
		})
	}
}
