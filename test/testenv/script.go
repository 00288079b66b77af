package testenv

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// Commands are a script's own commands, by name.
type Commands = map[string]func(script *testscript.TestScript, negated bool, args []string)

// Scripts returns the settings for scripts that run the program, with these commands and two more:
//
//	exits CODE ARGS...    runs trainyard, and checks its exit code
//	awaits REGEXP FILE... waits until the files match
func Scripts(program string, commands Commands, env ...string) testscript.Params {
	commands["exits"], commands["awaits"] = exits, awaits
	return testscript.Params{Cmds: commands, Setup: func(script *testscript.Env) error {
		script.Setenv("PATH", filepath.Dir(program)+string(os.PathListSeparator)+script.Getenv("PATH"))
		script.Setenv("EXAMPLES", filepath.Join(Root(), "examples"))
		script.Vars = slices.Concat(script.Vars, buildAWSSettings(""), env)
		return nil
	}}
}

func exits(script *testscript.TestScript, _ bool, args []string) {
	code := 0
	if exit, failed := errors.AsType[*exec.ExitError](script.Exec("trainyard", args[1:]...)); failed {
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		script.Fatalf("the exit code is %d", code)
	}
}

func awaits(script *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for _, file := range args[1:] {
		WaitInScript(script, func() error {
			if content, _ := os.ReadFile(script.MkAbs(file)); !pattern.Match(content) {
				return errors.New(file + " does not match, and holds:\n" + string(content))
			}
			return nil
		})
	}
}

// WaitInScript waits until a check returns no error.
func WaitInScript(script *testscript.TestScript, check func() error) {
	deadline := time.Now().Add(time.Minute)
	for err := check(); err != nil; err = check() {
		time.Sleep(20 * time.Millisecond)
		if time.Now().After(deadline) {
			script.Fatalf("%v", err)
		}
	}
}
