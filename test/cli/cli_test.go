// Package cli tests the commands that need no cluster, as scripts that run the real program.
package cli

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/trainyard/trainyard/test/testenv"
)

var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "trainyard-")
	if err == nil {
		program, err = testenv.Build(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

func TestScripts(t *testing.T) {
	scripts := testenv.Scripts(program, testenv.Commands{"dead": waitForExit})
	scripts.Dir = "testdata"
	testscript.Run(t, scripts)
}

// waitForExit implements "dead FILE...": it waits until the process whose ID each file holds has exited.
func waitForExit(script *testscript.TestScript, _ bool, files []string) {
	for _, file := range files {
		pid, err := strconv.Atoi(strings.TrimSpace(script.ReadFile(file)))
		script.Check(err)
		testenv.WaitInScript(script, func() error {
			if syscall.Kill(pid, 0) == nil {
				return fmt.Errorf("process %d is alive", pid)
			}
			return nil
		})
	}
}

func TestREADMEExampleConverges(t *testing.T) {
	command := exec.Command(program, "run", "examples/hello/job.yaml")
	command.Dir = testenv.Root()
	output, err := command.CombinedOutput()
	if err != nil || strings.Count(string(output), "learned [1.98 -2.94 0.95 0.48]") != 3 {
		t.Fatalf("%v\n%s", err, output)
	}
}
