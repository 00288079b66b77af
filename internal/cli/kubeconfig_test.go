package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/trainyard/trainyard/test/assert"
)

func TestAddKubeconfigFlagsHasNoDefaultServer(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "missing"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	_, err := addKubeconfigFlags(&cobra.Command{}).ClientConfig()
	assert.Equal(t, clientcmd.IsEmptyConfig(err), true)
}

func TestFormatConnectionFlags(t *testing.T) {
	for _, test := range []struct {
		args     []string
		expected string
	}{
		{[]string{"-n", "team", "--token", "secret", "--request-timeout", "1s"}, ""},
		{[]string{"--kubeconfig", "it's here", "--context", "a"}, `--context a --kubeconfig 'it'\''s here'`},
		{[]string{"-s", "https://host", "--as=u", "--as-group=a", "--as-group=b"}, "--server https://host --as u --as-group a --as-group b"},
	} {
		cmd := &cobra.Command{}
		addKubeconfigFlags(cmd)
		assert.NoError(t, cmd.ParseFlags(test.args))
		assert.Equal(t, strings.Join(formatConnectionFlags(cmd.Flags()), " "), test.expected)
	}
}
