package sagemaker

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
)

// runScript executes the command as SageMaker would on one host.
func runScript(t *testing.T, config string, command []string, variables ...corev1.EnvVar) (string, error) {
	dir := t.TempDir()
	arguments, err := buildScriptArguments(command, filepath.Join(dir, "it's new"), variables)
	if err != nil {
		t.Fatal(err)
	}
	for _, argument := range append(buildEntrypoint(), arguments...) {
		if len(argument) > 256 || !utf8.ValidString(argument) || strings.ContainsAny(argument, "\n\r\u0085\u2028\u2029") {
			t.Fatalf("SageMaker would reject %q", argument)
		}
	}
	path := filepath.Join(dir, "config.json")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	arguments[0] = strings.Replace(arguments[0], "/opt/ml/input/config/resourceconfig.json", path, 1)
	output, err := exec.Command(buildEntrypoint()[0], append(buildEntrypoint()[1:], arguments...)...).CombinedOutput()
	return string(output), err
}

func TestBuildScriptArgumentsResolvesRankAndMaster(t *testing.T) {
	const config = `{"current_group_name": "g", "current_host": "HOST", "hosts": [
		"127.0.0.3", "127.0.0.1", "127.0.0.2"], "instance_groups": [{"hosts": ["127.0.0.2", "127.0.0.3", "127.0.0.1"]}], "network_interface_name": "eth7"}`
	for host, expected := range map[string]string{"127.0.0.1": "0 127.0.0.1:5 eth7\n", "127.0.0.3": "2 127.0.0.1:5 eth7\n"} {
		actual, err := runScript(t, strings.Replace(config, "HOST", host, 1), []string{"sh", "-c", "echo $0 $ADDRESS $NCCL_SOCKET_IFNAME", rankPlaceholder},
			corev1.EnvVar{Name: "ADDRESS", Value: masterPlaceholder + ":5"})
		if err != nil || actual != expected {
			t.Errorf("%s printed %q, %v; expected %q", host, actual, err, expected)
		}
	}
	if actual, err := runScript(t, strings.Replace(config, "HOST", "other", 1), []string{"true"}); err == nil {
		t.Errorf("expected an error for a host that is not listed; the output is %q", actual)
	}
}

func TestBuildScriptArgumentsQuotesWords(t *testing.T) {
	words := []string{"", " a  b ", `it's "so"`, "$(id) `id` $HOME *", `back\slash\n`, "two\nlines\n\n", "\r\u2028\u0085", "; exit 1 #", strings.Repeat("é世 '", 900)}
	actual, err := runScript(t, `{"current_host":"localhost","hosts":["localhost"]}`, append([]string{"printf", "<%s>"}, words...))
	if expected := "<" + strings.Join(words, "><") + ">"; err != nil || actual != expected {
		t.Errorf("the output is %q, %v; expected %q", actual, err, expected)
	}
}

func TestBuildScriptArgumentsPreservesJobVariables(t *testing.T) {
	names := []string{"config", "value", "self", "hosts", "host", "rank", "master", "count", "nl", "script"}
	for _, name := range names {
		t.Setenv(name, "mine")
	}
	actual, err := runScript(t, `{"current_host":"localhost","hosts":["localhost"]}`, append([]string{"printenv"}, names...))
	if err != nil || actual != strings.Repeat("mine\n", len(names)) {
		t.Errorf("the output is %q, %v", actual, err)
	}
}

func TestBuildScriptArgumentsRejectsLongCommand(t *testing.T) {
	if _, err := buildScriptArguments([]string{strings.Repeat("x", 26_000)}, "", nil); err == nil {
		t.Error("expected an error for a command of 26,000 bytes")
	}
}
