package web

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/trainyard/trainyard/internal/jobclient"
	"github.com/trainyard/trainyard/internal/logs"
)

const (
	// A job's page follows its first few replicas, unless one is selected.
	maxLogs = 8
	logTail = 2000
	// Lines are sent in batches, so that the browser renders once for each.
	batchInterval = 100 * time.Millisecond
	maxBatchLines = 2000
)

// update is one message to the page. Only what has changed is set.
type update struct {
	Scope          *string           `json:"scope,omitempty"`
	Changed        []*jobclient.Job  `json:"changed,omitempty"`
	Removed        []types.UID       `json:"removed,omitempty"`
	ForbiddenKinds []string          `json:"hidden,omitempty"`
	Detail         *jobclient.Detail `json:"detail,omitempty"`
	Lines          []logs.Line       `json:"lines,omitempty"`
	Error          string            `json:"error,omitempty"`
}

// eventStream is a stream of server-sent events.
type eventStream struct {
	mu         sync.Mutex
	writer     http.ResponseWriter
	lastUpdate []byte
}

func newEventStream(w http.ResponseWriter) *eventStream {
	w.Header().Set("Content-Type", "text/event-stream")
	return &eventStream{writer: w}
}

// send skips an update without lines that equals the previous one.
func (e *eventStream) send(u update, cause error) error {
	if cause != nil {
		u.Error = cause.Error()
	}
	content, err := json.Marshal(u)
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil || u.Lines == nil && bytes.Equal(content, e.lastUpdate) {
		return err
	}
	if u.Lines == nil {
		e.lastUpdate = content
	}
	fmt.Fprintf(e.writer, "data: %s\n\n", content)
	return http.NewResponseController(e.writer).Flush()
}

func (s *Server) streamList(w http.ResponseWriter, r *http.Request) {
	events := newEventStream(w)
	// An error means that the browser has disconnected, so it cannot be reported.
	_ = s.client.WatchList(r.Context(), s.selection, func(changes jobclient.Changes) error {
		u := update{Scope: &s.selection.Namespace, Changed: changes.Changed, ForbiddenKinds: changes.ForbiddenKinds}
		for _, job := range changes.Removed {
			u.Removed = append(u.Removed, job.UID)
		}
		return events.send(u, changes.Err)
	})
}

// streamJob ends if the job is missing or deleted. The browser then reconnects, and finds a new job of the same name.
func (s *Server) streamJob(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	var logReader sync.WaitGroup
	defer logReader.Wait()
	defer cancel()
	events := newEventStream(w)
	job, err := s.client.Find(ctx, r.PathValue("namespace"), r.PathValue("kind")+"/"+r.PathValue("name"))
	if err != nil {
		_ = events.send(update{}, err)
		return
	}
	watcher := s.client.WatchJob(ctx, job)
	options := logs.Options{Replicas: r.URL.Query()["replica"], Tail: logTail, Follow: true, MaxFollowed: maxLogs, MaxBacklog: maxLogs}
	logReader.Go(func() { streamLogs(ctx, watcher, options, events) })
	_ = watcher.Poll(ctx, func() (bool, error) {
		job, err := watcher.GetJob()
		if watcher.IsDeleted() {
			return true, events.send(update{}, jobclient.ErrDeleted)
		}
		return false, events.send(update{Detail: watcher.Describe(ctx, job)}, err)
	})
}

func streamLogs(ctx context.Context, watcher *jobclient.JobWatcher, options logs.Options, events *eventStream) {
	lines := make(chan logs.Line, maxBatchLines)
	go func() {
		defer close(lines)
		if err := watcher.ReadLogs(ctx, options, func(line logs.Line) { lines <- line }); err != nil {
			lines <- logs.Line{Text: err.Error()}
		}
	}()
	for first := range lines {
		batch := []logs.Line{first}
		for range len(lines) {
			batch = append(batch, <-lines)
		}
		if events.send(update{Lines: batch}, nil) == nil && len(batch) < maxBatchLines {
			time.Sleep(batchInterval)
		}
	}
}
