package golden

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/trainyard/trainyard/test/testenv"
)

// generatedName matches the random suffix of the example that has a generateName.
var generatedName = regexp.MustCompile(`(trainingJobName: train-)\w{5}`)

func TestPlanOutput(t *testing.T) {
	program, err := testenv.Build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	const inputs = "test/golden/testdata/input/"
	argumentsByName := map[string][]string{
		"sagemaker-template": {"examples/sagemaker/template.yaml", inputs + "sagemaker.yaml"},
		"volcano":            {"--gang-scheduler-name=volcano", inputs + "overrides.yaml"},
		"jobset-features":    {inputs + "jobset.yaml"},
	}
	examples, err := filepath.Glob(filepath.Join(testenv.Root(), "examples", "*", "*.yaml"))
	if err != nil || len(examples) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	for _, path := range examples {
		directory, file := filepath.Base(filepath.Dir(path)), filepath.Base(path)
		if name := directory + "-" + strings.TrimSuffix(file, ".yaml"); argumentsByName[name] == nil {
			argumentsByName[name] = []string{filepath.Join("examples", directory, file)}
		}
	}
	for name, arguments := range argumentsByName {
		t.Run(name, func(t *testing.T) {
			command := exec.Command(program, append([]string{"plan"}, arguments...)...)
			command.Dir = testenv.Root()
			output, err := command.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			output = generatedName.ReplaceAll(output, []byte("${1}xxxxx"))
			assertMatchesFile(t, filepath.Join("testdata", "plan", name+".txt"), output)
		})
	}
}
