package manifest_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trainyard/trainyard/internal/manifest"
)

func TestReadFilesLimitsExpansion(t *testing.T) {
	formatDocument := func(data string) string { return "---\napiVersion: v1\nkind: Example\ndata: " + data + "\n" }
	formatAliases := func(count int) string {
		return formatDocument("[&text " + strings.Repeat("t", 1<<16) + strings.Repeat(", *text", count) + "]")
	}
	formatNesting := func(depth int, innermost string) string {
		return strings.Repeat("[", depth) + innermost + strings.Repeat("]", depth)
	}
	exponential := "[&level0 []"
	for level := range 40 {
		exponential += fmt.Sprintf(", &level%d [*level%[2]d, *level%[2]d]", level+1, level)
	}
	for _, test := range []struct{ name, text, expectedError string }{
		{"merge key", formatDocument("[&base {a: b}, {<<: *base, c: d}]"), ""},
		{"only comments", "# comment\n---\n---\n", ""},
		{"aliases at the limit", formatAliases(48), ""},
		{"aliases over the limit", formatAliases(49), `line \d+: data\[49\]: YAML aliases add more than the limit of 3 MiB`},
		{"aliases in several documents", strings.Repeat(formatAliases(20), 3), "document 3: .*limit of 3 MiB"},
		{"exponential aliases", formatDocument(exponential + "]"), `data\[\d+\]\[\d\]: .*limit of 250000 keys and values`},
		{"many values", formatDocument("[" + strings.Repeat("1,", 250_000) + "]"), "limit of 250000 keys and values"},
		{"nesting at the limit", formatDocument(formatNesting(99, "x")), ""},
		{"nesting over the limit", formatDocument(formatNesting(100, "x")), `data\[0\].*limit of 100 levels`},
		{"nesting through an alias", formatDocument("[&deep " + formatNesting(60, "x") + ", " + formatNesting(60, "*deep") + "]"), "limit of 100 levels"},
		{"alias of itself", formatDocument("&self [*self]"), "limit of 100 levels"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := manifest.ReadFiles([]string{"-"}, strings.NewReader(test.text))
			if (err != nil) != (test.expectedError != "") || !regexp.MustCompile(test.expectedError).MatchString(fmt.Sprint(err)) {
				t.Errorf("error is %v, expected a match of %q", err, test.expectedError)
			}
		})
	}
}

func TestAdmitLimitsSchemaErrors(t *testing.T) {
	const argsPath = `spec\.tfReplicaSpecs\.Worker\.template\.spec\.containers\[0\]\.args`
	for _, test := range []struct {
		name                     string
		validCount, invalidCount int
		expectedError            string
	}{
		{"no error", 3000, 0, ""},
		{"one error", 3000, 1, `^[^\n]*` + argsPath + `\[3000\]: [^\n]*must be of type string[^\n]*$`},
		{"too many values", 50_000, 0, argsPath + ": has more than the limit of 50000 values"},
		{"many errors", 0, 3000, `(?s)` + argsPath + `\[0\]: .*validation stopped after 501 schema errors$`},
	} {
		t.Run(test.name, func(t *testing.T) {
			args := strings.Repeat("text,", test.validCount) + strings.Repeat("1,", test.invalidCount)
			documents, err := manifest.ReadFiles([]string{"-"}, strings.NewReader(`{apiVersion: kubeflow.org/v1, kind: TFJob, metadata: {name: j},
  spec: {tfReplicaSpecs: {Worker: {template: {spec: {containers: [{name: tensorflow, image: i, args: [`+args+`]}]}}}}}}`))
			if err != nil {
				t.Fatal(err)
			}
			err = documents[0].Admit(t.Context(), schema.GroupResource{Group: "kubeflow.org", Resource: "tfjobs"}, "default")
			if (err != nil) != (test.expectedError != "") || !regexp.MustCompile(test.expectedError).MatchString(fmt.Sprint(err)) {
				t.Errorf("error is %v, expected a match of %q", err, test.expectedError)
			}
		})
	}
}
