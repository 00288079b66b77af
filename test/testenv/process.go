package testenv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Process is a program running in the background.
type Process struct {
	command *exec.Cmd
	mu      sync.Mutex
	log     bytes.Buffer
}

// StartProcess starts a program and keeps its output.
func StartProcess(program string, env []string, args ...string) (*Process, error) {
	p := &Process{command: exec.Command(program, args...)}
	p.command.Env = env
	p.command.Stdout, p.command.Stderr = p, p
	return p, p.command.Start()
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(data)
}

// Log returns the output so far.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// PID returns the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Kill ends the process without warning, and waits for that.
func (p *Process) Kill() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}

// Operator is a controller that runs. It has no Process if someone else started it.
type Operator struct {
	*Process
	// Metrics is the address of its Prometheus metrics.
	Metrics string
}

// StartOperator starts our controller and waits until it answers.
func StartOperator(program, kubeconfig, awsEndpoint string, flags ...string) (*Operator, error) {
	return StartController(program, AWSEnv(awsEndpoint), append([]string{"controller", "--kubeconfig=" + kubeconfig}, flags...)...)
}

// StartController starts any program that takes --metrics-bind-address, and waits until it answers.
func StartController(program string, env []string, args ...string) (*Operator, error) {
	address, err := FindFreeAddress()
	if err != nil {
		return nil, err
	}
	process, err := StartProcess(program, env, append(args, "--metrics-bind-address="+address)...)
	if err != nil {
		return nil, err
	}
	operator := &Operator{Process: process, Metrics: "http://" + address + "/metrics"}
	if err := wait.PollUntilContextTimeout(context.Background(), 20*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		_, err := operator.CountWrites()
		return err == nil, nil
	}); err != nil {
		process.Kill()
		return nil, fmt.Errorf("the controller did not start: %w\n%s", err, process.Log())
	}
	return operator, nil
}

// AWSEnv returns an environment in which the AWS SDK reaches only the given loopback endpoint, or
// with none, nothing.
func AWSEnv(endpoint string) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "AWS_") })
	return append(env, buildAWSSettings(endpoint)...)
}

func buildAWSSettings(endpoint string) []string {
	return []string{
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_REGION=us-west-2",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_ENDPOINT_URL=" + cmp.Or(endpoint, "http://127.0.0.1:1"),
	}
}

// reservedAddresses holds the addresses whose programs may not be listening yet.
var reservedAddresses sync.Map

// FindFreeAddress returns a loopback address that nothing listens on.
func FindFreeAddress() (string, error) {
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		address := listener.Addr().String()
		if _, taken := reservedAddresses.LoadOrStore(address, true); listener.Close() == nil && !taken {
			return address, nil
		}
	}
}

// CountWrites counts the operator's create, update, patch and delete requests, refused ones included.
func (o *Operator) CountWrites() (int, error) {
	const metric = "rest_client_requests_total"
	// Every controller reads before it writes, so a missing metric cannot pass for a count of 0.
	if reads, err := o.Sum(metric, "method", "GET"); err != nil || reads == 0 {
		return 0, errors.Join(err, errors.New(metric+" counts no GET requests"))
	}
	return o.Sum(metric, "method", "POST", "PUT", "PATCH", "DELETE")
}

// CountReconciles counts the finished reconciles of jobs, TrainingJobs and AdoptedResources.
func (o *Operator) CountReconciles() (int, error) {
	return o.Sum("controller_runtime_reconcile_total", "controller", "jobs", "trainingjobs", "adoptedresources")
}

// Sum adds up the series of a metric whose label has one of the given values. A histogram counts its samples.
func (o *Operator) Sum(metric, label string, values ...string) (int, error) {
	all, err := o.Series(metric)
	sum := 0.0
	for _, series := range all {
		for _, pair := range series.GetLabel() {
			if pair.GetName() == label && slices.Contains(values, pair.GetValue()) {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
			}
		}
	}
	return int(sum), err
}

// Series returns all series of a metric.
func (o *Operator) Series(metric string) ([]*dto.Metric, error) {
	response, err := http.Get(o.Metrics)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	return families[metric].GetMetric(), err
}
