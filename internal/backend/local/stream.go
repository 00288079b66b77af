package local

import (
	"errors"
	"io"
	"sync"
	"syscall"
	"time"
)

// stallTimeout is how long a write may block after an interrupt, before the stream discards all output.
const stallTimeout = time.Second

// stream is the run's stdout or stderr. A reader that pauses blocks writers and loses nothing,
// until the run is interrupted.
type stream struct {
	writer      io.Writer
	interrupted chan struct{}
	interrupt   func()

	mu      sync.Mutex
	stalled bool
	err     error
}

func newStream(writer io.Writer) *stream {
	s := &stream{writer: writer, interrupted: make(chan struct{})}
	s.interrupt = sync.OnceFunc(func() { close(s.interrupted) })
	return s
}

// write never fails, since a full disk or a closed terminal is no reason to end the training.
// The caller must not change the text afterwards.
func (s *stream) write(text []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stalled || len(text) == 0 {
		return
	}
	result := make(chan error, 1)
	go func() {
		_, err := s.writer.Write(text)
		result <- err
	}()
	var err error
	select {
	case err = <-result:
	case <-s.interrupted:
		select {
		case err = <-result:
		case <-time.After(stallTimeout):
			s.stalled = true
		}
	}
	// A reader that closes the pipe, as head does, is no error.
	if s.err == nil && !errors.Is(err, syscall.EPIPE) {
		s.err = err
	}
}

// getError returns the first error that lost output.
func (s *stream) getError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}
