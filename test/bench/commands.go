package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/trainyard/trainyard/test/testenv"
)

// timer keeps the first error, so that several measurements need only one error check.
type timer struct {
	*environment
	err error
}

// measureSeconds returns the median duration of five calls of run.
func (t *timer) measureSeconds(run func() error) float64 {
	var times []float64
	for range 5 {
		start := time.Now()
		if t.err == nil {
			t.err = run()
		}
		times = append(times, time.Since(start).Seconds())
	}
	slices.Sort(times)
	return getMedian(times)
}

// timeCommand times a program, and checks that its output contains expected.
func (t *timer) timeCommand(expected, program string, args ...string) float64 {
	if _, err := exec.LookPath(program); err != nil {
		log.Printf("leaving out %s: %v", program, err)
		return math.NaN()
	}
	return t.measureSeconds(func() error {
		command := exec.Command(program, args...)
		command.Env = append(testenv.AWSEnv(""), "KUBECONFIG="+t.Kubeconfig, "KUBECACHEDIR="+filepath.Dir(t.Kubeconfig))
		if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), expected) {
			return errors.Join(err, fmt.Errorf("%s %v printed:\n%.500s", program, args, output))
		}
		return nil
	})
}

// timePage times a browser that is open already, from the navigation to route until the JavaScript expression condition is true.
func (t *timer) timePage(ctx context.Context, namespace, route, condition string) float64 {
	browser, stop, err := testenv.StartBrowser(ctx)
	if errors.Is(err, testenv.ErrNoBrowser) {
		log.Printf("leaving out the page: %v", err)
		return math.NaN()
	}
	defer stop()
	server, address, serverErr := testenv.StartPage(*operatorPath, t.Kubeconfig, "-n", namespace)
	t.err = errors.Join(t.err, err, serverErr)
	if serverErr != nil {
		return 0
	}
	defer server.Kill()
	time.Sleep(lateWriteDelay)
	loadCount := 0
	return t.measureSeconds(func() error {
		// A new query makes the browser reload the page.
		loadCount++
		err := chromedp.Do(browser, chromedp.Navigate(fmt.Sprint(address, "?", loadCount, route)))
		if err == nil {
			_, err = chromedp.Run(browser, chromedp.Poll[bool](condition, chromedp.WithPollingMutation()))
		}
		return err
	})
}

func measureOneJobCommands(ctx context.Context, e *environment) ([]metric, error) {
	w := workload{jobs: 1, pods: 4}
	small, smallErr := e.launchAndRun(ctx, w)
	wide, err := e.launchAndRun(ctx, wideWorkload)
	job, file := w.buildJob(e.kind, "", "j"), filepath.Join(filepath.Dir(e.Kubeconfig), "job.yaml")
	kind, kindErr := apiutil.GVKForObject(job, e.Scheme())
	job.GetObjectKind().SetGroupVersionKind(kind)
	jobText, jobErr := yaml.Marshal(job)
	if e.kind == trainJob {
		runtimeText, runtimeErr := yaml.Marshal(w.buildRuntime())
		jobText, jobErr = slices.Concat(jobText, []byte("---\n"), runtimeText), errors.Join(jobErr, runtimeErr)
	}
	t := &timer{environment: e, err: errors.Join(smallErr, err, kindErr, jobErr, os.WriteFile(file, jobText, 0o600))}
	time.Sleep(lateWriteDelay)
	return []metric{
		{"plan, s", t.timeCommand("kind: Pod", *operatorPath, "plan", file), 0.3},
		{"run, s", t.timeCommand("succeeded", *operatorPath, "run", file, "--", "true"), 0.3},
		{"list, s", t.timeCommand("Running", *operatorPath, "list", "-n", small.namespaces[0]), 0.3},
		{"status, s", t.timeCommand("4 Running", *operatorPath, "status", "job-0", "-n", small.namespaces[0]), 0.3},
		{"status of 1,000 replicas, s", t.timeCommand("1000 Running", *operatorPath, "status", "job-0", "-n", wide.namespaces[0]), 0.3},
		{"page of 1,000 replicas, s", t.timePage(ctx, wide.namespaces[0], "#/"+wide.namespaces[0]+"/"+e.kind.name+"/job-0", "document.querySelectorAll('.grid .Running').length == 1000"), 0},
	}, t.err
}

func measureManyJobCommands(ctx context.Context, e *environment) ([]metric, error) {
	t, namespace := &timer{environment: e}, ""
	if e.kind == sageMaker {
		_, t.err = measureAdoptCommand(ctx, e)
		namespace = e.namespaces[0]
	} else {
		jobs, err := e.finishJobs(ctx, workload{jobs: adoptedJobs, pods: 2})
		namespace, t.err = jobs.namespaces[0], err
	}
	kubectl := t.timeCommand("job-4999", "kubectl", "get", e.kind.name, "-n", namespace)
	list := t.timeCommand("job-4999", *operatorPath, "list", "-n", namespace)
	page := t.timePage(ctx, namespace, "", "document.querySelector('.chips b')?.textContent == 5000")
	return []metric{{"kubectl get, s", kubectl, 0}, {"list, s", list, 0}, {"list / kubectl get", list / kubectl, 1.5}, {"page, s", page, 0}, {"page / kubectl get", page / kubectl, 1.5}}, t.err
}
