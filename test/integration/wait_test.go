package integration

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/test/testenv"
)

// watchProxy forwards requests to the API server, and records the watches among them.
type watchProxy struct {
	kubeconfig string

	mu sync.Mutex
	// fieldSelectors has the field selector of each watch that was forwarded.
	fieldSelectors []string
	// compacted fails every new watch as the API server does once its resource version has expired.
	compacted bool
	// beforeList runs before each list of PyTorchJobs that has no selector.
	beforeList func()
}

func (f *fixture) startWatchProxy(beforeList func()) *watchProxy {
	p := &watchProxy{kubeconfig: filepath.Join(f.T.TempDir(), "kubeconfig"), beforeList: beforeList}
	target, err := url.Parse(f.plane.Config.Host)
	f.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(f.plane.Config)
	f.Must(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("watch") == "true" && !p.admitWatch(r.URL.Query().Get("fieldSelector")) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusGone)
			fmt.Fprint(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}`)
			return
		}
		if strings.HasSuffix(r.URL.Path, "/pytorchjobs") && r.URL.RawQuery == "" {
			p.beforeList()
		}
		proxy.ServeHTTP(w, r)
	}))
	f.T.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	f.Must(os.WriteFile(p.kubeconfig, []byte(`{clusters: [{name: c, cluster: {server: "`+server.URL+`"}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}`), 0o600))
	return p
}

func (p *watchProxy) admitWatch(fieldSelector string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.compacted {
		p.fieldSelectors = append(p.fieldSelectors, fieldSelector)
	}
	return !p.compacted
}

func (p *watchProxy) getWatchCount() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.fieldSelectors)
}

// compact expires all resource versions, and returns the field selectors of the watches that are already open.
func (p *watchProxy) compact() map[string]bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.compacted = true
	selectors := map[string]bool{}
	for _, selector := range p.fieldSelectors {
		selectors[selector] = true
	}
	return selectors
}

// setUpSweep creates labelled jobs in a namespace that no controller serves.
func setUpSweep(t *testing.T, jobCount int) (f *fixture, sweep []*testenv.Object) {
	t.Parallel()
	f = &fixture{Namespace: testenv.NewNamespace(t, plane), plane: plane}
	for i := range jobCount {
		sweep = append(sweep, f.Submit(strings.Replace(formatPyTorchJob("Never", ""), "name: j}", fmt.Sprintf("name: j%d, labels: {sweep: a}}", i), 1)))
	}
	return f, sweep
}

// succeedAndDelete does what the controller does to a successful job whose TTL is 0.
func (f *fixture) succeedAndDelete(job *testenv.Object) error {
	status := client.RawPatch(types.MergePatchType, []byte(`{"status":{"run":{"phase":"Succeeded","reason":"Completed"}}}`))
	return errors.Join(f.Status().Patch(f.T.Context(), job.Unstructured, status), f.Delete(f.T.Context(), job.Unstructured))
}

// startWait starts trainyard wait, and returns a function that checks that it reports jobCount successes.
func (f *fixture) startWait(proxy *watchProxy, jobCount int) (checkResult func()) {
	var output bytes.Buffer
	command := exec.CommandContext(f.T.Context(), program, "wait", "-l", "sweep=a", "--timeout=3m", "--kubeconfig", proxy.kubeconfig, "-n", f.Name)
	command.Env, command.Stdout, command.Stderr = testenv.AWSEnv(""), &output, &output
	f.Must(command.Start())
	f.WaitUntil(func() error {
		if proxy.getWatchCount() == 0 {
			return errors.New("trainyard wait has opened no watch")
		}
		return nil
	})
	return func() {
		f.T.Helper()
		if err := command.Wait(); err != nil || strings.Count(output.String(), " Succeeded\n") != jobCount {
			f.T.Fatalf("expected %d successes; error: %v\n%s", jobCount, err, &output)
		}
	}
}

func TestWaitSeesResultsOfManyJobsWithShortTTL(t *testing.T) {
	f, sweep := setUpSweep(t, 120)
	proxy := f.startWatchProxy(func() {})
	checkResult := f.startWait(proxy, len(sweep))
	time.Sleep(2 * settleDelay)
	// Jobs with no watch of their own end first, so no client can be late in opening one for them.
	watched := proxy.compact()
	for _, hasOwnWatch := range []bool{false, true} {
		for _, job := range sweep {
			if watched["metadata.name="+job.GetName()] == hasOwnWatch {
				f.Must(f.succeedAndDelete(job))
			}
		}
	}
	checkResult()
	assertEqual(t, proxy.getWatchCount(), 1)
}

func TestWaitSeesResultOfJobDeletedBeforeSharedWatch(t *testing.T) {
	f, sweep := setUpSweep(t, 12)
	proxy := f.startWatchProxy(sync.OnceFunc(func() {
		if err := f.succeedAndDelete(sweep[0]); err != nil {
			t.Error(err)
		}
	}))
	checkResult := f.startWait(proxy, len(sweep))
	for _, job := range sweep[1:] {
		f.Must(f.succeedAndDelete(job))
	}
	checkResult()
}
