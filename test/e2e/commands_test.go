//go:build e2e

package e2e

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/trainyard/trainyard/test/testenv"
)

func TestClusterCommands(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	scripts := testenv.Scripts(program, testenv.Commands{}, "KUBECONFIG="+os.Getenv("KUBECONFIG"), "NS="+f.Name, "IMAGE="+image)
	scripts.Dir = "testdata"
	testscript.Run(t, scripts)
}
