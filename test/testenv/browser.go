package testenv

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"time"

	"github.com/chromedp/chromedp"
	"k8s.io/apimachinery/pkg/util/wait"
)

// ErrNoBrowser means that Chromium is not installed.
var ErrNoBrowser = errors.New("chromium is not on the PATH")

// StartBrowser starts a Chromium that reaches only loopback. The returned context drives it.
func StartBrowser(ctx context.Context) (context.Context, func(), error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, nil, ErrNoBrowser
	}
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))...)
	ctx, _ = chromedp.NewContext(ctx) // Stopping the browser ends its tab.
	return ctx, stop, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800))
}

var pageAddress = regexp.MustCompile(`http://\S+`)

// StartPage runs trainyard ui, and returns the address that it prints.
func StartPage(program, kubeconfig string, flags ...string) (*Process, string, error) {
	process, err := StartProcess(program, AWSEnv(""), append([]string{"ui", "--kubeconfig=" + kubeconfig}, flags...)...)
	if err != nil {
		return nil, "", err
	}
	if err := wait.PollUntilContextTimeout(context.Background(), 10*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		return pageAddress.MatchString(process.Log()), nil
	}); err != nil {
		process.Kill()
		return nil, "", fmt.Errorf("the page did not start: %w\n%s", err, process.Log())
	}
	return process, pageAddress.FindString(process.Log()), nil
}
