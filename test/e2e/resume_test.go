//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	policyv1 "k8s.io/api/policy/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/manifest"
	"github.com/trainyard/trainyard/test/testenv"
)

// readResumeExample returns the example's manifest, with its checkpoints in a new directory.
func readResumeExample(t *testing.T) (text, checkpoints string) {
	content, err := os.ReadFile(filepath.Join(testenv.Root(), "examples", "pytorch", "resume.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	checkpoints = t.TempDir()
	return strings.Replace(string(content), "value: /tmp", "value: "+checkpoints, 1), checkpoints
}

func TestFrameworksResumeAsProcesses(t *testing.T) {
	text, _ := readResumeExample(t)
	command := newIsolatedCommand(t, "run", "-")
	command.Stdin = strings.NewReader(text)
	output, err := command.CombinedOutput()
	for _, expected := range []string{
		`restart 1: resume-worker-0 exited with code 1 \(SIGKILL\)`, `attempt 1 starts at step 11`,
		`restart 2: the job hung`, `attempt 2 starts at step 21`, `succeeded after \S+ \(restarts: 2\)`,
	} {
		if err != nil || !regexp.MustCompile(expected).Match(output) {
			t.Fatalf("%v, or nothing matches %s in\n%s", err, expected, output)
		}
	}
}

func TestFrameworksResumeAsPods(t *testing.T) {
	prefix, f := getFrameworksPrefix(t), setUp(t)
	text, checkpoints := readResumeExample(t)
	documents, err := manifest.ReadFiles([]string{"-"}, strings.NewReader(text))
	f.Must(err)
	mountHostPaths(documents[0].Object, prefix, checkpoints)
	job := f.SubmitObject(&documents[0].Unstructured)

	f.waitForLog("attempt 1 starts at step 11")
	f.waitForLog("attempt 2 starts at step 21")
	f.waitForLog("step=25")
	f.Must(f.SubResource("eviction").Create(t.Context(), f.ListPods()["resume-worker-1"], &policyv1.Eviction{}))
	run := job.Await(trainyard.Succeeded, "Completed")
	parts := []string{fmt.Sprintf("%d restarts, %d retries", run.Restarts, run.Retries)}
	for _, failure := range run.Failures {
		parts = append(parts, fmt.Sprintf("%s %s %s", failure.Replica, failure.Reason, failure.Signal))
	}
	actual := strings.Join(parts, "; ")
	if expected := "3 restarts, 2 retries; resume-worker-0 Error SIGKILL; resume-master-0 Hung ; resume-worker-1 EvictionByEvictionAPI "; actual != expected {
		t.Errorf("the failures are %s, expected %s\n%+v", actual, expected, run)
	}
	if logs := f.readLogs(); !regexp.MustCompile(`attempt 3 starts at step [2-5]\d`).MatchString(logs) || !strings.Contains(logs, "converged: rank 0") {
		t.Error(logs)
	}
}
