package awsapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sagemaker"
	"github.com/aws/aws-sdk-go-v2/service/sagemaker/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
)

// Values of a job's TrainingJobStatus.
const (
	StatusInProgress = "InProgress"
	StatusStopping   = "Stopping"
	StatusCompleted  = "Completed"
	StatusFailed     = "Failed"
	StatusStopped    = "Stopped"
)

// HasEnded reports whether a TrainingJobStatus is final.
func HasEnded(status string) bool {
	return status == StatusCompleted || status == StatusFailed || status == StatusStopped
}

// Job is a training job as SageMaker describes it.
type Job struct {
	ARN    string
	Spec   v1alpha1.TrainingJobSpec
	Report v1alpha1.Report
	// Message is the message of the job's last secondary status transition.
	Message string
	// Tags is nil unless they were requested.
	Tags map[string]string
}

// Summary returns the job as List would.
func (j *Job) Summary() Summary { return Summarize(j.Spec.TrainingJobName, j.ARN, j.Report) }

// Summarize returns a job with this report as List would.
func Summarize(name, arn string, report v1alpha1.Report) Summary {
	return Summary{
		Name: name, ARN: arn, Status: report.TrainingJobStatus, SecondaryStatus: report.SecondaryStatus,
		WarmPool: cmp.Or(report.WarmPoolStatus, &v1alpha1.WarmPoolStatus{}).Status,
		Created:  cmp.Or(report.CreationTime, &metav1.Time{}).Time, Modified: cmp.Or(report.LastModifiedTime, &metav1.Time{}).Time,
	}
}

// Convert copies between our types and the SDK's. Their names differ only in case, which
// encoding/json ignores.
func Convert(from any, into ...any) error {
	content, err := json.Marshal(from)
	for _, target := range into {
		if err == nil {
			err = json.Unmarshal(content, target)
		}
	}
	return err
}

// BuildCreateRequest returns the request that creates a job. tags replaces the spec's.
func BuildCreateRequest(spec *v1alpha1.TrainingJobSpec, name string, tags map[string]string) (*sagemaker.CreateTrainingJobInput, error) {
	request := &sagemaker.CreateTrainingJobInput{}
	if err := Convert(spec, request); err != nil {
		return nil, err
	}
	request.TrainingJobName, request.Tags = &name, toSDKTags(tags)
	return request, nil
}

// newJob takes the metrics separately from the SDK record, since JSON cannot hold a NaN.
func newJob(record any, metrics []types.MetricData) (*Job, error) {
	job := &Job{}
	var rest struct {
		TrainingJobArn             string
		SecondaryStatusTransitions []struct{ StatusMessage string }
	}
	if err := Convert(record, &job.Spec, &job.Report, &rest); err != nil {
		return nil, fmt.Errorf("reading SageMaker's response: %w", err)
	}
	job.ARN = rest.TrainingJobArn
	if n := len(rest.SecondaryStatusTransitions); n > 0 {
		job.Message = rest.SecondaryStatusTransitions[n-1].StatusMessage
	}
	for _, metric := range metrics {
		job.Report.FinalMetrics = append(job.Report.FinalMetrics, v1alpha1.Metric{
			Name: aws.ToString(metric.MetricName), Value: strconv.FormatFloat(float64(aws.ToFloat32(metric.Value)), 'g', -1, 32),
		})
	}
	return job, nil
}

func toSDKTags(tags map[string]string) (list []types.Tag) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: &key, Value: new(tags[key])})
	}
	return list
}

func addTags(tags map[string]string, list []types.Tag) {
	for _, tag := range list {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
}
