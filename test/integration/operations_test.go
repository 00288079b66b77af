package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/sagemakertest"
	"github.com/trainyard/trainyard/test/testenv"
)

func TestMetrics(t *testing.T) {
	f := setUpAWS(t)
	job := f.Submit(formatPyTorchJob("OnFailure", ""))
	pods := f.runPods(threePods...)
	job.Await(trainyard.Running, "")
	f.exitPod(pods["j-worker-0"], 1)
	job.Await(trainyard.Restarting, "Starting")
	f.aws.SetFaults(sagemakertest.Faults{Throttle: 1})
	f.Submit(formatTrainingJob("name: j", "")).Await(trainyard.Pending, "Throttled")
	for _, series := range [][3]string{
		{"trainyard_jobs", "phase", "Restarting"}, {"trainyard_job_restarts_total", "cause", "Error"},
		{"trainyard_job_start_seconds", "kind", "PyTorchJob"}, {"trainyard_aws_calls_total", "result", "throttled"},
	} {
		f.WaitUntil(func() error {
			if sum, err := f.operator.Sum(series[0], series[1], series[2]); sum == 0 {
				return errors.Join(err, fmt.Errorf("%v is zero", series))
			}
			return nil
		})
	}
}

func TestArgoCDHealthScript(t *testing.T) {
	script, err := os.ReadFile(filepath.Join(testenv.Root(), "deploy", "argo", "health.lua"))
	assertEqual(t, err, nil)
	for object, expected := range map[string]string{
		`{}`:                                     "Progressing: Waiting for Trainyard",
		`{status = {}}`:                          "Progressing: Waiting for Trainyard",
		`{status = {run = {phase = "Running"}}}`: "Progressing: Running",
		`{status = {run = {phase = "Suspended"}}}`:               "Suspended: Suspended",
		`{status = {run = {phase = "Succeeded"}}}`:               "Healthy: Succeeded",
		`{status = {run = {phase = "Failed", message = "why"}}}`: "Degraded: why",
	} {
		// Argo CD runs these scripts in this same interpreter, without its libraries.
		state := lua.NewState(lua.Options{SkipOpenLibs: true})
		assertEqual(t, state.DoString("obj = "+object+"\n"+string(script)), nil)
		assertEqual(t, fmt.Sprint(state.GetField(state.Get(-1), "status"), ": ", state.GetField(state.Get(-1), "message")), expected)
		state.Close()
	}
}

// Argo Workflows reads its conditions as label selectors over an object's fields.
func TestArgoWorkflowsConditions(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "deploy", "argo", "workflow.yaml"))
	var recipe struct {
		Spec struct {
			Templates []struct {
				Resource struct{ SuccessCondition, FailureCondition string }
			}
		}
	}
	assertEqual(t, errors.Join(err, yaml.Unmarshal(text, &recipe)), nil)
	step := recipe.Spec.Templates[0].Resource
	for condition, decisive := range map[string]trainyard.Phase{step.SuccessCondition: trainyard.Succeeded, step.FailureCondition: trainyard.Failed} {
		selector, err := labels.Parse(condition)
		assertEqual(t, err, nil)
		for _, phase := range []trainyard.Phase{trainyard.Pending, trainyard.Restarting, trainyard.Succeeded, trainyard.Failed} {
			assertEqual(t, selector.Matches(labels.Set{"status.run.phase": string(phase)}), phase == decisive)
		}
	}
}
