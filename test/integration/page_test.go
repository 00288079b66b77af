package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/test/assert"
	"github.com/trainyard/trainyard/test/testenv"
)

func (f *fixture) startPage() (*testenv.Process, string) {
	server, address, err := testenv.StartPage(program, f.kubeconfig, "-n", f.Name)
	f.Must(err)
	f.T.Cleanup(server.Kill)
	return server, address
}

func TestPageRequiresTokenAndLoopbackHost(t *testing.T) {
	f := setUp(t)
	_, address := f.startPage()
	root := address[:strings.LastIndex(address[:len(address)-1], "/")]
	assert.Contains(t, root, "http://127.0.0.1:")
	for _, c := range []struct {
		method, url, host string
		expectedCode      int
	}{
		{http.MethodGet, address, "", http.StatusOK},
		{http.MethodGet, address, "localhost:1", http.StatusOK},
		{http.MethodGet, address, "rebound.example:80", http.StatusForbidden},
		{http.MethodGet, root + "/", "", http.StatusForbidden},
		{http.MethodGet, root + "/api/jobs", "", http.StatusForbidden},
		{http.MethodGet, root + "/WRONG/api/jobs", "", http.StatusForbidden},
		{http.MethodDelete, address + "api/jobs/" + f.Name + "/PyTorchJob/j", "", http.StatusMethodNotAllowed},
	} {
		request, err := http.NewRequest(c.method, c.url, nil)
		f.Must(err)
		request.Host = c.host
		response, err := http.DefaultClient.Do(request)
		f.Must(err)
		response.Body.Close()
		if response.StatusCode != c.expectedCode {
			t.Errorf("%+v: got %d", c, response.StatusCode)
		}
	}
}

// tab is a page in a real browser.
type tab struct {
	*fixture
	ctx context.Context
}

func (b tab) runAction(action chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	b.Must(chromedp.Do(b.ctx, action))
}

// waitForValue waits until the value of a JavaScript expression contains substring.
func (b tab) waitForValue(expression, substring string) {
	b.T.Helper()
	b.WaitUntil(func() error {
		actual, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if err != nil || !strings.Contains(actual, substring) {
			return errors.Join(err, fmt.Errorf("%s is %q, expected it to contain %q", expression, actual, substring))
		}
		return nil
	})
}

func (b tab) waitForText(selector, substring string) {
	b.T.Helper()
	b.waitForValue(fmt.Sprintf("document.querySelector(%q)?.innerText", selector), substring)
}

// saveScreenshot saves a screenshot, if TRAINYARD_SCREENSHOTS names a directory.
func (b tab) saveScreenshot(name string) {
	if directory := os.Getenv("TRAINYARD_SCREENSHOTS"); directory != "" {
		screenshot, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.Must(errors.Join(err, os.WriteFile(filepath.Join(directory, name+".png"), screenshot, 0o644)))
	}
}

func TestPageInBrowser(t *testing.T) {
	f := setUp(t)
	ctx, stop, err := testenv.StartBrowser(t.Context())
	if errors.Is(err, testenv.ErrNoBrowser) {
		t.Skip(err)
	}
	f.Must(err)
	defer stop()
	server, address := f.startPage()
	b := tab{f, ctx}
	b.runAction(chromedp.Navigate(address))
	b.waitForText("main", "There are no jobs here yet")
	b.saveScreenshot("empty")

	manifest, names := ranks(60)
	node, job := f.newNode(), f.Submit(manifest)
	f.Submit(strings.Replace(formatTrainJob(""), "name: j", "name: other", 1))
	pods := f.runOn(node, names...)
	b.waitForText("table", "Running")
	b.waitForText("table", `there is no TrainingRuntime "r"`)
	b.saveScreenshot("list")

	// The keyboard alone filters the list, opens a job and selects a replica.
	b.runAction(chromedp.KeyEvent("/nothing"))
	b.waitForText("main", "No job matches")
	b.runAction(chromedp.KeyEvent(strings.Repeat(kb.Backspace, 8) + "pytorch"))
	b.waitForValue("document.querySelectorAll('tbody tr').length", "1")
	b.runAction(chromedp.KeyEvent(strings.Repeat(kb.Tab, 8) + kb.Enter))
	b.waitForValue("document.querySelectorAll('.grid .Running').length", "60")

	const markup = `<img src=x onerror="document.title='taken'"><script>document.title='taken'</script>`
	node.Print(client.ObjectKeyFromObject(pods["j-master-0"]), "lr=0.1\nstep=1 loss=2.5 acc=0.1\nstep=2 loss=1.5e0 acc=0.4\nstep=4, loss=0.25 acc=0.5\n"+markup)
	b.waitForText(".log", markup)
	b.waitForValue("[...document.querySelectorAll('figcaption')].map((c) => c.textContent).join(' ') + '.'", "loss0.25 acc0.5.")
	b.waitForValue("document.querySelector('polyline').getAttribute('points')", "0.0,4.0 106.7,49.3 320.0,106.0")
	b.saveScreenshot("running")
	node.Print(client.ObjectKeyFromObject(pods["j-master-0"]), "epoch=0 step=0 val=3\nepoch=0 step=1 val=2\nepoch=1 step=0 val=1\nstep=5 loss=nan")
	b.waitForText("figcaption", "not finite")
	b.waitForValue("document.querySelectorAll('polyline')[2].getAttribute('points')", "0.0,4.0 160.0,55.0 320.0,106.0")

	node.Print(client.ObjectKeyFromObject(pods["j-worker-1"]), "KeyError: "+markup)
	b.runAction(chromedp.KeyEvent(kb.Tab + kb.ArrowRight + kb.ArrowRight + kb.Enter))
	b.waitForValue("document.querySelector('.log').innerText.startsWith('worker-1KeyError')", "true")
	f.Must(node.Exit(t.Context(), pods["j-worker-1"], 1))
	b.waitForText(".card", "j-worker-1 on node "+node.Name+" exited with code 1")
	b.waitForText(".card pre", markup)
	b.waitForValue("document.title + ' ' + document.querySelectorAll('main img, main script').length", "j · Trainyard 0")
	b.waitForValue("performance.getEntriesByType('resource').every((r) => r.name.startsWith(location.origin))", "true")

	for scheme, background := range map[string]string{"dark": "rgb(18, 21, 26)", "light": "rgb(245, 246, 248)"} {
		_, err = chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		f.Must(err)
		b.waitForValue("getComputedStyle(document.body).backgroundColor", background)
		b.saveScreenshot("failed-" + scheme)
	}

	f.Must(f.Delete(t.Context(), job.Unstructured))
	b.waitForText("#error", "there is no job")
	b.saveScreenshot("deleted")
	b.runAction(chromedp.Click("header a"))
	b.waitForText("table", "other")
	server.Kill()
	b.waitForText("#error", "The connection to trainyard ui is lost")
}
