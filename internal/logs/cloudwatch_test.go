package logs

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/test/assert"
)

// delayedEvent appears in CloudWatch ingestedAfter the start of a test. Its time is loggedAfter that start.
type delayedEvent struct {
	host, message              string
	loggedAfter, ingestedAfter time.Duration
}

func newFakeEventReader(events []delayedEvent) *eventReader {
	start := time.Now()
	listEvents := func(_ context.Context, _ string, since time.Time, handlePage func([]awsapi.LogEvent)) error {
		for _, event := range events {
			eventTime := start.Add(event.loggedAfter)
			if time.Since(start) >= event.ingestedAfter && !eventTime.Before(since) {
				handlePage([]awsapi.LogEvent{{ID: event.message, Stream: "j/" + event.host + "-1700000000", Message: event.message, Time: eventTime}})
			}
		}
		return nil
	}
	return &eventReader{trainingJobName: "j", seen: map[string]time.Time{}, listEvents: listEvents}
}

func TestEventReaderRead(t *testing.T) {
	events := []delayedEvent{{"algo-1", "a\nb\n", 1, 0}, {"algo-2", "c", 2, 0}, {"algo-1", "d", 3, 0}}
	for tail, expected := range map[int][]string{
		-1: {"algo-1:a", "algo-1:b", "algo-2:c", "algo-1:d"},
		0:  nil,
		2:  {"algo-1:b", "algo-2:c", "algo-1:d"},
	} {
		var actual []string
		reader, emit := newFakeEventReader(events), func(line Line) { actual = append(actual, line.Replica+":"+line.Text) }
		assert.NoError(t, reader.read(t.Context(), tail, true, emit))
		assert.NoError(t, reader.read(t.Context(), -1, true, emit))
		assert.Equal(t, actual, expected)
	}
}

func TestCloudWatchSourceFollowsLateEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		end := metav1.NewTime(time.Now().Add(50 * time.Second))
		getAttempt := func(context.Context) (trainyard.Run, *sagemakerv1.TrainingJobStatus, error) {
			run := trainyard.Run{Phase: trainyard.Running}
			if time.Now().After(end.Time) {
				run = trainyard.Run{Phase: trainyard.Succeeded, EndTime: &end}
			}
			return run, &sagemakerv1.TrainingJobStatus{TrainingJobName: "j", Run: &run}, nil
		}
		options := Options{Follow: true, MaxFollowed: 1, Replicas: []string{"algo-1"}}
		source := &cloudWatchSource{getAttempt: getAttempt, options: options, reader: newFakeEventReader([]delayedEvent{
			{"algo-1", "delayed by 20s", time.Second, 21 * time.Second},
			{"algo-1", "on time", 10 * time.Second, 10 * time.Second},
			{"algo-2", "not selected", 10 * time.Second, 10 * time.Second},
			{"algo-1", "after the end", 50 * time.Second, 54 * time.Second},
		})}
		assert.Equal(t, readAll(t, source, options), []string{"algo-1:on time", "algo-1:delayed by 20s", "algo-1:after the end"})
	})
}

func TestCloudWatchSourceErrors(t *testing.T) {
	for expected, test := range map[string]struct {
		options Options
		err     error
	}{
		"a container cannot be selected":                      {options: Options{Container: "main"}},
		"no replica node-0; on SageMaker they are algo-1":     {options: Options{Replicas: []string{"node-0"}}},
		"there are no logs: the job is Failed and has no job": {options: Options{Follow: true}},
		"error: unreachable":                                  {options: Options{Follow: true}, err: errors.New("unreachable")},
	} {
		source := NewCloudWatchSource(func(context.Context) (trainyard.Run, *sagemakerv1.TrainingJobStatus, error) {
			return trainyard.Run{Phase: trainyard.Failed}, &sagemakerv1.TrainingJobStatus{TrainingJobName: "not created"}, test.err
		}, "j", test.options)
		assert.Contains(t, readAll(t, source, test.options)[0], expected)
	}
}
