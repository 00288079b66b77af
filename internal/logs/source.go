// Package logs reads a job's logs from a Source, merges them by time, and follows them.
package logs

import (
	"context"
	"errors"
	"iter"
	"time"
)

// Source is a store of one job's logs. It remembers which lines it has returned, and returns none twice.
type Source interface {
	// List returns the selected logs that exist now. It is never called concurrently. With an error
	// that is not permanent, it may also return the last known listing.
	List(ctx context.Context) (Listing, error)
}

// Listing is the result of Source.List.
type Listing struct {
	// Logs is in replica order, so that a limit keeps the first replicas.
	Logs []Log
	// Final means that no later listing will have another log or Version.
	Final bool
	// EmptyReason, if set, says why there is nothing to read.
	EmptyReason string
}

// Log is a sequence of lines that is followed independently of the others.
type Log struct {
	// Name identifies the log across listings.
	Name string
	// Version changes when the log must be opened again, such as after a container restart.
	Version string
	// Growing means that lines can be added while Version stays the same.
	Growing bool
	// ListSegments returns the unread parts of the log, oldest first. Calls for one Name never overlap.
	ListSegments func(ReadMode) []Segment
}

// ReadMode says which lines of a log to read.
type ReadMode int

const (
	// ReadBacklog reads the existing lines, limited by Options.Tail. Its segments are read concurrently.
	ReadBacklog ReadMode = iota
	// ReadFollow continues after the last line that was read, and may block for new lines.
	ReadFollow
	// ReadRemainder continues after the last line that was read, and does not wait for new lines.
	ReadRemainder
)

// Segment opens one part of a log. The caller must iterate over the result, which releases it.
type Segment func(ctx context.Context) (Lines, error)

// Lines yields lines in order of time. It ends after an error.
type Lines = iter.Seq2[Line, error]

// Line is one line of a log. If Replica is empty, Text is a notice from Trainyard.
type Line struct {
	Replica string    `json:"replica,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Text    string    `json:"text"`
}

// ErrNoLogs means that a job has not started, or that its logs were deleted.
var ErrNoLogs = errors.New("there are no logs")

// A follower does not report these errors. It retries after errNotReady, and not after errNotFound.
var (
	errNotFound = errors.New("the log no longer exists")
	errNotReady = errors.New("the log does not exist yet")
)

// permanentError marks an error that ends the read. A follower retries after any other.
type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

func isPermanent(err error) bool {
	_, ok := errors.AsType[permanentError](err)
	return ok
}
