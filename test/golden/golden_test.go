// Package golden compares what users see and store with checked-in copies: the output of trainyard
// plan, and the serialized statuses. After an intended change, run: go test ./test/golden -update
package golden

import (
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func assertMatchesFile(t *testing.T, path string, actual []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, actual, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	expected, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(expected), string(actual)); diff != "" {
		t.Errorf("%s differs (-expected +actual):\n%s", path, diff)
	}
}
