package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"path"
	"slices"
	"strings"
	"time"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/timing"
)

// eventReader reads the CloudWatch events of one SageMaker job, each once.
type eventReader struct {
	listEvents      func(ctx context.Context, trainingJobName string, since time.Time, handlePage func([]awsapi.LogEvent)) error
	trainingJobName string
	// seen holds the time of each event since windowStart, by ID.
	seen                         map[string]time.Time
	windowStart, latestEventTime time.Time
	// receivedAt is when the last new event was read, and scannedAt when the whole window was.
	receivedAt, scannedAt time.Time
}

// newEventReader uses the user's credentials, or else the job's role. It checks the account, because another
// account can have a job of the same name.
func newEventReader(ctx context.Context, status *sagemakerv1.TrainingJobStatus) (*eventReader, error) {
	reader := &eventReader{trainingJobName: status.TrainingJobName, seen: map[string]time.Time{}}
	// Earlier events belong to a deleted job of the same name.
	if status.CreationTime != nil {
		reader.windowStart = status.CreationTime.Time
	} else if status.Run != nil && status.Run.StartTime != nil {
		reader.windowStart = status.Run.StartTime.Add(-maxIngestionDelay)
	}
	var clients awsapi.Clients
	owner, account := status.ACKResourceMetadata.OwnerAccountID, ""
	for _, role := range slices.Compact([]string{"", status.AssumedRole}) {
		client, err := clients.For(ctx, awsapi.Location{Region: status.ACKResourceMetadata.Region, Role: role})
		if err == nil {
			account, err = client.Account(ctx)
		}
		switch _, isNetworkError := errors.AsType[*net.OpError](err); {
		case isNetworkError || awsapi.IsThrottled(err):
			return nil, err
		case err != nil:
			return nil, permanentError{fmt.Errorf("the logs are in CloudWatch, and need AWS credentials for account %s: %w", owner, err)}
		case account == owner:
			reader.listEvents = client.Logs
			return reader, nil
		}
	}
	const format = "the logs are in AWS account %s, and your credentials are for %s; select other credentials with AWS_PROFILE"
	return nil, permanentError{fmt.Errorf(format, owner, account)}
}

// read emits the lines of new events, or unless tail is negative, the last tail lines of each host.
// Without fullScan, most calls query only the last usualIngestionDelay of the window.
func (r *eventReader) read(ctx context.Context, tail int, fullScan bool, emit func(Line)) error {
	since := r.windowStart
	if fullScan || time.Since(r.scannedAt) >= maxIngestionDelay/2 {
		r.scannedAt = time.Now()
	} else {
		since = timing.Latest(since, r.latestEventTime.Add(-usualIngestionDelay))
	}
	tails := map[string][]Line{}
	err := r.listEvents(ctx, r.trainingJobName, since, func(page []awsapi.LogEvent) {
		for _, line := range r.parseNewEvents(page) {
			if tail < 0 {
				emit(line)
				continue
			}
			tails[line.Replica] = append(tails[line.Replica], line)
			if len(tails[line.Replica]) > tail {
				tails[line.Replica] = tails[line.Replica][1:]
			}
		}
	})
	lines := slices.Concat(slices.Collect(maps.Values(tails))...)
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Replica, b.Replica)) })
	for _, line := range lines {
		emit(line)
	}
	if awsapi.IsDenied(err) {
		return permanentError{fmt.Errorf("%w; your AWS role needs logs:FilterLogEvents on %s", err, awsapi.LogGroup)}
	}
	return err
}

// parseNewEvents returns the lines of the events that have not been seen, and advances the window.
func (r *eventReader) parseNewEvents(events []awsapi.LogEvent) (lines []Line) {
	for _, event := range events {
		if _, isDuplicate := r.seen[event.ID]; isDuplicate {
			continue
		}
		r.seen[event.ID] = event.Time
		r.latestEventTime, r.receivedAt = timing.Latest(r.latestEventTime, event.Time), time.Now()
		// A stream is named JOB/algo-1-1700000000.
		host, _, _ := strings.CutLast(path.Base(event.Stream), "-")
		for text := range strings.SplitSeq(strings.TrimRight(event.Message, "\n"), "\n") {
			lines = append(lines, Line{Replica: host, Time: event.Time, Text: ToPlainText(text)})
		}
	}
	if start := r.latestEventTime.Add(-maxIngestionDelay); start.After(r.windowStart) {
		r.windowStart = start
		maps.DeleteFunc(r.seen, func(_ string, eventTime time.Time) bool { return eventTime.Before(start) })
	}
	return lines
}
