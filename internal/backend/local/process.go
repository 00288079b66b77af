package local

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/podspec"
)

// drainTimeout limits the wait for output from processes that escaped their supervisor.
const drainTimeout = time.Second

// process is one run of one container.
type process struct {
	supervisor       *exec.Cmd
	parentPipe, logs *os.File
	exited           atomic.Bool
	copying          sync.WaitGroup
}

func startProcess(hostname string, container *corev1.Container, env podspec.Variables, output io.Writer) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	supervisor := exec.Command(self, supervisorArgument)
	for _, word := range slices.Concat(container.Command, container.Args) {
		supervisor.Args = append(supervisor.Args, env.Expand(word))
	}
	if container.WorkingDir != "" {
		if _, err := os.Stat(container.WorkingDir); err != nil {
			return nil, errors.New("workingDir: " + err.Error())
		}
		supervisor.Dir = filepath.Clean(container.WorkingDir)
	}
	// This machine's environment substitutes for the image's.
	supervisor.Env = append(supervisor.Environ(), "HOSTNAME="+hostname)
	for name, value := range env {
		supervisor.Env = append(supervisor.Env, name+"="+value)
	}
	// In a session of its own, it does not get the terminal's Ctrl-C.
	supervisor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}

	parentPipeEnd, parentPipe, parentPipeErr := os.Pipe()
	report, reportEnd, reportErr := os.Pipe()
	logs, logsEnd, logsErr := os.Pipe()
	defer report.Close()
	supervisor.Stdout, supervisor.Stderr, supervisor.ExtraFiles = logsEnd, logsEnd, []*os.File{parentPipeEnd, reportEnd}
	if err = errors.Join(parentPipeErr, reportErr, logsErr); err == nil {
		err = supervisor.Start()
	}
	closeAll(parentPipeEnd, reportEnd, logsEnd)
	if err != nil {
		closeAll(parentPipe, logs)
		return nil, err
	}

	p := &process{supervisor: supervisor, parentPipe: parentPipe, logs: logs}
	p.copying.Go(func() { _, _ = io.Copy(output, p) })
	if cause, _ := io.ReadAll(report); len(cause) > 0 {
		p.wait(context.Background(), context.Background())
		return nil, errors.New(string(cause))
	}
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// Read reads the output. After the exit, only drainTimeout without output ends it early: a slow reader loses nothing.
func (p *process) Read(buffer []byte) (int, error) {
	if p.exited.Load() {
		_ = p.logs.SetReadDeadline(time.Now().Add(drainTimeout))
	}
	return p.logs.Read(buffer)
}

// wait returns the command's exit code and when it exited, once all its output is written.
// Canceling stop sends it SIGTERM, and canceling kill sends SIGKILL.
func (p *process) wait(stop, kill context.Context) (int32, time.Time) {
	defer closeAll(p.parentPipe, p.logs)
	defer context.AfterFunc(stop, func() { _ = p.supervisor.Process.Signal(syscall.SIGTERM) })()
	defer context.AfterFunc(kill, func() { p.parentPipe.Close() })()
	_ = p.supervisor.Wait() // The process's state holds the outcome.
	exitedAt := time.Now()
	p.exited.Store(true)
	_ = p.logs.SetReadDeadline(exitedAt.Add(drainTimeout))
	p.copying.Wait()
	return int32(getExitCode(p.supervisor.ProcessState.Sys().(syscall.WaitStatus))), exitedAt
}
