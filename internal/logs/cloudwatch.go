package logs

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

const (
	// maxIngestionDelay is how late an event may appear in CloudWatch and still be followed.
	maxIngestionDelay = time.Minute
	// usualIngestionDelay is the delay within which most events appear.
	usualIngestionDelay = 5 * time.Second
)

var hostPattern = regexp.MustCompile(`^algo(-[1-9][0-9]*)?$`)

// AttemptFunc returns the state of a job, also with an error, and the status of the TrainingJob of its latest attempt, if any.
type AttemptFunc func(ctx context.Context) (trainyard.Run, *sagemakerv1.TrainingJobStatus, error)

// cloudWatchSource has one Log for all hosts and attempts, because one query returns the events of all hosts.
// Each segment is one poll.
type cloudWatchSource struct {
	getAttempt AttemptFunc
	jobName    string
	options    Options
	// reader is nil until an attempt has a job in SageMaker.
	reader *eventReader
	// lastActiveAt is when a poll last found the job unfinished.
	lastActiveAt time.Time
	complete     atomic.Bool
}

// NewCloudWatchSource returns a Source that reads the logs of SageMaker jobs with the user's AWS credentials.
func NewCloudWatchSource(getAttempt AttemptFunc, jobName string, options Options) Source {
	return &cloudWatchSource{getAttempt: getAttempt, jobName: jobName, options: options, lastActiveAt: time.Now()}
}

func (s *cloudWatchSource) List(context.Context) (Listing, error) {
	if s.options.Container != "" {
		return Listing{}, permanentError{errors.New("a container cannot be selected for a job on SageMaker")}
	}
	for _, name := range s.options.Replicas {
		if !hostPattern.MatchString(name) {
			return Listing{}, permanentError{fmt.Errorf("the job has no replica %s; on SageMaker they are algo-1, algo-2 and so on", name)}
		}
	}
	log := Log{Name: s.jobName, Growing: true, ListSegments: s.listSegments}
	return Listing{Logs: []Log{log}, Final: s.complete.Load()}, nil
}

func (s *cloudWatchSource) listSegments(ReadMode) []Segment {
	if s.complete.Load() {
		return nil
	}
	return []Segment{func(ctx context.Context) (Lines, error) {
		return func(yield func(Line, error) bool) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			stopped := false
			err := s.poll(ctx, func(line Line) {
				if !stopped && matchesReplica(s.options.Replicas, s.jobName, line.Replica) && !yield(line, nil) {
					stopped = true
					cancel()
				}
			})
			if err != nil && !stopped {
				yield(Line{}, err)
			}
		}, nil
	}}
}

// poll emits the new lines, and sets complete once no more are expected.
func (s *cloudWatchSource) poll(ctx context.Context, emit func(Line)) error {
	run, attempt, err := s.getAttempt(ctx)
	if err == nil {
		err = s.readAttempt(ctx, attempt, emit)
	}
	if !run.Phase.Final() {
		s.lastActiveAt = time.Now()
	}
	switch {
	case err != nil && (apierrors.IsForbidden(err) || run.Phase.Final()):
		return permanentError{err}
	case err != nil:
		return err
	case s.reader == nil && (!s.options.Follow || run.Phase.Final()):
		return permanentError{fmt.Errorf("%w: the job is %s and has no job in SageMaker; its status has the reason", ErrNoLogs, run.Phase)}
	case run.Phase.Final():
		endedRecently := run.EndTime != nil && time.Since(run.EndTime.Time) <= maxIngestionDelay
		isIdle := time.Since(s.lastActiveAt) > usualIngestionDelay && time.Since(s.reader.receivedAt) > usualIngestionDelay
		s.complete.Store(!endedRecently || isIdle)
	}
	return nil
}

// readAttempt emits the remaining lines of the current reader, and then starts a new one if attempt is another job.
func (s *cloudWatchSource) readAttempt(ctx context.Context, attempt *sagemakerv1.TrainingJobStatus, emit func(Line)) error {
	tail := s.options.Tail
	if s.reader != nil {
		tail = -1
		isSameJob := attempt != nil && attempt.TrainingJobName == s.reader.trainingJobName
		hasEnded := !isSameJob || attempt.Run != nil && attempt.Run.Phase.Final()
		if err := s.reader.read(ctx, tail, hasEnded, emit); err != nil || isSameJob {
			return err
		}
	}
	// Without an ARN, a SageMaker job of this name belongs to someone else.
	if attempt == nil || attempt.ACKResourceMetadata == nil {
		return nil
	}
	reader, err := newEventReader(ctx, attempt)
	if err != nil {
		return err
	}
	s.reader = reader
	return reader.read(ctx, tail, true, emit)
}
