package diagnosis_test

import (
	"strings"
	"testing"

	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/test/assert"
)

func TestExtractLogTail(t *testing.T) {
	const programOutput = "KeyError\nE0101 failed (exitcode: 1) local_rank: 0 (pid: 7)\n"
	torchrunSummary := strings.Repeat("torchrun\n", 500) + "Root Cause (first observed failure):\n"
	for name, test := range map[string]struct{ log, expected string }{
		"torchrun's summary is dropped":           {programOutput + torchrunSummary, programOutput},
		"output after an elastic restart is kept": {programOutput + "step=1\n", programOutput + "step=1\n"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, diagnosis.ExtractLogTail(test.log), test.expected) })
	}
}

func TestIsPeerConnectionError(t *testing.T) {
	for log, expected := range map[string]bool{
		"RuntimeError: Connection closed by peer":                             true,
		"Name or service not known":                                           true,
		"DistStoreError: Timed out":                                           true,
		"botocore.exceptions.ConnectionClosedError: Connection reset by peer": false,
		"connection refused\nTraceback (most recent call last):\nKeyError":    false,
	} {
		t.Run(log, func(t *testing.T) { assert.Equal(t, diagnosis.IsPeerConnectionError(log), expected) })
	}
}

func TestFindSignal(t *testing.T) {
	for name, test := range map[string]struct {
		exitCode      int32
		log, expected string
	}{
		"no signal":           {1, "KeyError", ""},
		"from the exit code":  {137, "", "SIGKILL"},
		"from torchrun's log": {1, "E failed (exitcode: -11) local_rank: 0", "SIGSEGV"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, diagnosis.FindSignal(test.exitCode, test.log), test.expected) })
	}
}
