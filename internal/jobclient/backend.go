package jobclient

import (
	"context"
	"errors"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/logs"
)

// Backend names where a job runs.
type Backend string

// backendReader reads what depends on a job's Backend.
type backendReader interface {
	// describe adds to detail. It reports an error as a warning, if at all.
	describe(ctx context.Context, detail *Detail, spec *jobspec.Spec)
	newLogSource(options logs.Options) logs.Source
}

func (w *JobWatcher) getBackendReader(backend Backend) backendReader {
	if backend == BackendSageMaker {
		return sageMakerBackend{w}
	}
	return clusterBackend{w}
}

// ReadLogs calls logs.Read for the job. It returns ErrDeleted if the job is deleted while it is followed.
func (w *JobWatcher) ReadLogs(ctx context.Context, options logs.Options, emit func(logs.Line)) error {
	options.BacklogTimeout = w.api.config.Timeout
	pollUnlessDeleted := func(ctx context.Context, condition func() (bool, error)) error {
		return w.Poll(ctx, func() (bool, error) {
			if _, err := w.GetJob(); errors.Is(err, ErrDeleted) {
				return true, err
			}
			return condition()
		})
	}
	return logs.Read(ctx, &jobLogSource{watcher: w, options: options}, pollUnlessDeleted, options, emit)
}

// jobLogSource delegates to the source of the job's current backend, which a TrainJob shows only once it has a status.
type jobLogSource struct {
	watcher *JobWatcher
	options logs.Options
	backend Backend
	source  logs.Source
}

func (s *jobLogSource) List(ctx context.Context) (logs.Listing, error) {
	if job, _ := s.watcher.GetJob(); job.Backend != s.backend {
		s.backend, s.source = job.Backend, s.watcher.getBackendReader(job.Backend).newLogSource(s.options)
	}
	listing, err := s.source.List(ctx)
	// A listing from a backend that changed during the call could be final and incomplete.
	if job, _ := s.watcher.GetJob(); job.Backend != s.backend {
		return s.List(ctx)
	}
	return listing, err
}
