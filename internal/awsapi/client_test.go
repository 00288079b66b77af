package awsapi_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/sagemaker"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/randfill"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/test/assert"
	"github.com/trainyard/trainyard/test/sagemakertest"
	"github.com/trainyard/trainyard/test/testenv"
)

func newClient(t *testing.T, endpoint string) *awsapi.Client {
	for _, variable := range testenv.AWSEnv(endpoint) {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, value)
		}
	}
	aws, err := new(awsapi.Clients).For(t.Context(), awsapi.Location{})
	if err != nil {
		t.Fatal(err)
	}
	return aws
}

// newFilled returns a value in which it has set every field, at every depth.
func newFilled[T any]() *T {
	count, value := 0, new(T)
	randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(text *string, _ randfill.Continue) { count++; *text = fmt.Sprint("v", count) },
		func(number *int64, _ randfill.Continue) { count++; *number = int64(count) },
		func(at **metav1.Time, _ randfill.Continue) { count++; *at = new(metav1.Unix(int64(count), 0)) },
	).Fill(value)
	return value
}

func TestBuildCreateRequestRoundTripsEveryField(t *testing.T) {
	server := sagemakertest.Start()
	defer server.Close()
	aws, spec := newClient(t, server.URL), newFilled[v1alpha1.TrainingJobSpec]()
	tags := map[string]string{spec.Tags[0].Key: spec.Tags[0].Value}
	request, err := awsapi.BuildCreateRequest(spec, spec.TrainingJobName, tags)
	if err == nil {
		_, err = aws.Create(t.Context(), request)
	}
	if err != nil {
		t.Fatal(err)
	}
	job, err := aws.DescribeWithTags(t.Context(), spec.TrainingJobName)
	if err != nil {
		t.Fatal(err)
	}
	spec.Tags = nil
	if diff := cmp.Diff(*spec, job.Spec) + cmp.Diff(tags, job.Tags); diff != "" {
		t.Error(diff)
	}
}

func TestConvertRoundTripsReport(t *testing.T) {
	report := newFilled[v1alpha1.Report]()
	report.FinalMetrics = nil
	var described sdk.DescribeTrainingJobOutput
	var back v1alpha1.Report
	if err := errors.Join(awsapi.Convert(report, &described), awsapi.Convert(&described, &back)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(*report, back); diff != "" {
		t.Error(diff)
	}
}

func TestDescribeWithNaNMetric(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"FinalMetricDataList": []any{
			map[string]any{"MetricName": "loss", "Value": "NaN"}, map[string]any{"MetricName": "accuracy", "Value": 0.9},
		}})
	}))
	defer server.Close()
	job, err := newClient(t, server.URL).Describe(t.Context(), "j")
	if err != nil || fmt.Sprint(job.Report.FinalMetrics) != "[{loss NaN} {accuracy 0.9}]" {
		t.Errorf("got %+v, %v", job, err)
	}
}

func TestBuildCreateRequestNamesOverflowingField(t *testing.T) {
	spec := &v1alpha1.TrainingJobSpec{ResourceConfig: &v1alpha1.ResourceConfig{InstanceCount: new(int64(math.MaxInt64))}}
	if _, err := awsapi.BuildCreateRequest(spec, "j", nil); !strings.Contains(fmt.Sprint(err), "resourceConfig.instanceCount") {
		t.Errorf("got %v", err)
	}
}

func TestClientsForRejectsInvalidRegion(t *testing.T) {
	newClient(t, "")
	if _, err := new(awsapi.Clients).For(t.Context(), awsapi.Location{Region: "x.example/"}); err == nil {
		t.Error("the region was accepted")
	}
}

// moto is an independent implementation of the wire format.
func TestClientAgainstMoto(t *testing.T) {
	program := os.Getenv("TRAINYARD_MOTO")
	if program == "" {
		t.Skip("TRAINYARD_MOTO does not name moto_server")
	}
	address, err := testenv.FindFreeAddress()
	assert.NoError(t, err)
	host, port, _ := strings.Cut(address, ":")
	moto, err := testenv.StartProcess(program, testenv.AWSEnv("http://"+address), "-H", host, "-p", port)
	assert.NoError(t, err)
	defer moto.Kill()
	aws := newClient(t, "http://"+address)
	err = wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, _, err := aws.List(ctx, awsapi.Window{}, "")
		return err == nil, nil
	})
	assert.NoError(t, err)

	spec := newFilled[v1alpha1.TrainingJobSpec]()
	for i := range 101 {
		request, err := awsapi.BuildCreateRequest(spec, fmt.Sprint("job-", i), map[string]string{"team": "a"})
		assert.NoError(t, err)
		_, err = aws.Create(t.Context(), request)
		assert.NoError(t, err)
	}
	job, err := aws.DescribeWithTags(t.Context(), "job-7")
	assert.NoError(t, err)
	if job.Report.TrainingJobStatus != "Completed" || job.Spec.RoleARN != spec.RoleARN || job.Tags["team"] != "a" {
		t.Errorf("the job is %+v", job)
	}
	first, token, err := aws.List(t.Context(), awsapi.Window{}, "")
	assert.NoError(t, err)
	second, _, err := aws.List(t.Context(), awsapi.Window{}, token)
	assert.NoError(t, err)
	if len(first) != 100 || len(second) != 1 || first[0].Status != "Completed" {
		t.Errorf("the pages have %d and %d jobs", len(first), len(second))
	}
}
