package local

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
)

// Each container runs under a copy of this program that outlives everything the container starts.
// It does what a container runtime would: it kills the remaining processes when the command exits,
// and it kills them all if the run itself is killed.
const (
	supervisorArgument = "__supervise"
	// parentPipeFD is a pipe from the run. When it is closed, everything is killed at once.
	parentPipeFD = 3
	// reportFD is a pipe to the run. It carries why the command did not start, if it did not.
	reportFD = 4
)

// IsSupervisor reports whether this process was started to supervise a container.
func IsSupervisor() bool { return len(os.Args) > 2 && os.Args[1] == supervisorArgument }

// Supervise runs the command in this process's arguments, and returns its exit code.
func Supervise() int {
	// The command is tied to the life of the thread that starts it.
	runtime.LockOSThread()
	syscall.CloseOnExec(parentPipeFD)
	syscall.CloseOnExec(reportFD)
	parentPipe, report := os.NewFile(parentPipeFD, "parent"), os.NewFile(reportFD, "report")
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM)
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)

	command := exec.Command(os.Args[2], os.Args[3:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	command.SysProcAttr = commandAttributes()
	if err := errors.Join(adoptOrphans(), command.Start()); err != nil {
		fmt.Fprint(report, err)
		return 1
	}
	report.Close()
	parentExited := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, parentPipe)
		close(parentExited)
	}()

	leader, code := command.Process.Pid, -1
	stopping, killing := false, false
	for {
		select {
		case <-signals:
			stopping = true
			_ = syscall.Kill(-leader, syscall.SIGTERM)
		case <-parentExited:
			parentExited, killing = nil, true
		case <-exits:
		}
		remaining := reap(leader, &code)
		// When asked to stop, what a wrapper script started still has the grace period to finish.
		if killing || code >= 0 && (!stopping || !remaining) {
			_ = syscall.Kill(-leader, syscall.SIGKILL)
			if !remaining {
				return code
			}
			killChildren()
		}
	}
}

// reap collects the children that have ended, and reports whether any are left.
func reap(leader int, code *int) bool {
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil); {
		case errors.Is(err, syscall.EINTR):
		case pid <= 0:
			return err == nil
		case pid == leader:
			*code = getExitCode(status)
		}
	}
}

func getExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
