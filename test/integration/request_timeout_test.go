package integration

import (
	"bufio"
	"errors"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/test/assert"
	"github.com/trainyard/trainyard/test/testenv"
)

func TestRequestTimeoutEndsUnansweredRequest(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	command := exec.CommandContext(t.Context(), program, "list", "--server", server.URL, "--request-timeout", "200ms")
	command.Env = append(testenv.AWSEnv(""), "KUBECONFIG="+t.TempDir()+"/missing")
	output, _ := command.CombinedOutput()
	assert.Equal(t, command.ProcessState.ExitCode(), 1)
	assert.Contains(t, string(output), "cannot reach the cluster at "+server.URL, "exceeded")
}

func TestRequestTimeoutDoesNotEndWatchesOrLogs(t *testing.T) {
	const requestTimeout, retryInterval = 3 * time.Second, 2 * time.Second
	f := setUp(t)
	node, proxy := f.newNode(), f.startWatchProxy(func() {})
	f.Submit(formatPyTorchJob("Never", ""))
	master := f.runOn(node, threePods...)["j-master-0"]
	f.awaitCommand("3 Running", "status", "j")

	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), program, "logs", "-f", "j", "--replica", "master",
		"--request-timeout", requestTimeout.String(), "--kubeconfig", proxy.kubeconfig, "-n", f.Name)
	command.Env, command.Stderr = testenv.AWSEnv(""), &stderr
	pipe, err := command.StdoutPipe()
	f.Must(errors.Join(err, command.Start()))
	// One request reads the existing lines, and one follows the log. The job and the pods have one watch each.
	f.WaitUntil(func() error {
		if node.Requests() < 2 || proxy.getWatchCount() < 2 {
			return errors.New("trainyard logs does not follow the log yet")
		}
		return nil
	})
	// The job's first watch is repeated if its resource version has expired.
	time.Sleep(time.Second)
	watchCount := proxy.getWatchCount()
	time.Sleep(requestTimeout + retryInterval)
	node.Print(client.ObjectKeyFromObject(master), "after the timeout")
	line, err := bufio.NewReader(pipe).ReadString('\n')
	f.Must(err)
	assert.Equal(t, line, "master-0 | after the timeout\n")
	assert.Equal(t, node.Requests(), 2)
	assert.Equal(t, proxy.getWatchCount(), watchCount)

	f.Must(node.Exit(t.Context(), master, 1))
	f.Must(command.Wait())
	assert.Equal(t, stderr.String(), "")
}
