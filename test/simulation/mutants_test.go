//go:build mutants

package simulation

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// safeguards maps each to a file, the code that provides it, and what takes that code's place.
var safeguards = map[string][3]string{
	"a status write carries its version": {"kube/kube.go", "body, err := json.Marshal(Object{", "written.ResourceVersion = \"\"\nbody, err := json.Marshal(Object{"},
	"a live list precedes a root cause":  {"backend/owned/replicas.go", "(decision.Requests.LiveList || startsAttempt)", "startsAttempt"},
	"a decision is stored first":         {"controller/job/status_writer.go", "if changes.Deletes || engine.RequiresImmediateWrite(w.stored.Run, decision) {", "if false {"},
	"the job is current before a create": {"controller/job/status_writer.go", "if !w.isLatest && ", "if false && "},
	"a delete carries its UID":           {"backend/owned/client.go", "append(options, client.Preconditions{UID: new(object.GetUID())})...", "options..."},
	"pods belong to one job UID":         {"backend/owned/replicas.go", "if entry.owner == r.job.Object.UID {", "if true {"},
	"old pods go before new ones start":  {"engine/launch.go", "if run.RetryAt == nil && job.findFencedPod() == nil {", "if run.RetryAt == nil {"},
	"success waits for the workers":      {"engine/finish_grace.go", "if len(unfinished) > 0 {", "if false {"},
	"a status is valid YAML":             {"kube/kube.go", "return fmt.Appendf(nil, `\\u%04x`, codePoint)", "return utf8.AppendRune(nil, codePoint)"},
	"a denial is retried": {
		"engine/create_errors.go", "err.Kind == CreateErrorDenied && !hasRun && err.LastSeen.Sub(err.FirstSeen) >= AdmissionTimeout", "err.Kind == CreateErrorDenied",
	},
	"a partial launch is released":    {"engine/launch.go", "releasePartialLaunch(job, out)", ""},
	"a failure waits for node probes": {"engine/failure_report_wait.go", "len(probeTargets) > 0 && mayBeDueToLostNode(job, first, outcome)", "false"},
	"an interruption is no success":   {"podstatus/podstatus.go", "observed); isInterrupted {", "observed); isInterrupted && observed.State != engine.PodSucceeded {"},
}

var brokenInvariant = regexp.MustCompile(`seed \d+: .*`)

func TestRemovingASafeguardIsCaught(t *testing.T) {
	for name, mutation := range safeguards {
		t.Run(name, func(t *testing.T) {
			path, pathErr := filepath.Abs(filepath.Join("..", "..", "internal", mutation[0]))
			source, err := os.ReadFile(path)
			if err = errors.Join(pathErr, err); err != nil || strings.Count(string(source), mutation[1]) != 1 {
				t.Fatalf("%s does not hold %q once: %v", path, mutation[1], err)
			}
			mutant, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
			replace, err := json.Marshal(map[string]map[string]string{"Replace": {path: mutant}})
			if err = errors.Join(err, os.WriteFile(overlay, replace, 0o600),
				os.WriteFile(mutant, []byte(strings.Replace(string(source), mutation[1], mutation[2], 1)), 0o600)); err != nil {
				t.Fatal(err)
			}
			output, _ := exec.Command("go", "test", "-overlay", overlay, "-run", "TestPodsUnderFaults", ".", "-runs", "10000").CombinedOutput()
			caught := brokenInvariant.Find(output)
			if caught == nil {
				t.Fatalf("no invariant broke:\n%s", output)
			}
			t.Logf("%.150s", caught)
		})
	}
}
