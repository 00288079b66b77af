package trainingjob

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	sdk "github.com/aws/aws-sdk-go-v2/service/sagemaker"
	sdktypes "github.com/aws/aws-sdk-go-v2/service/sagemaker/types"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

// The spec fields that SageMaker can update.
const (
	fieldKeepAlive     = "resourceConfig.keepAlivePeriodInSeconds"
	fieldProfiler      = "profilerConfig"
	fieldProfilerRules = "profilerRuleConfigurations"
	fieldRemoteDebug   = "remoteDebugConfig"
	fieldTags          = "tags"
)

const rejectionNoWarmPool = "SageMaker accepts it only after the job has ended, while its warm pool is available"

// computeSpecDigests returns the record against which edits are detected. The output of Describe cannot
// serve as that, since it includes SageMaker's defaults.
func computeSpecDigests(spec *v1alpha1.TrainingJobSpec) *v1alpha1.SpecDigests {
	spec = cmp.Or(spec, &v1alpha1.TrainingJobSpec{}).DeepCopy()
	record := &v1alpha1.SpecDigests{Digests: map[string]string{}}
	if resources := spec.ResourceConfig; resources != nil && resources.KeepAlivePeriodInSeconds != nil {
		record.Digests[fieldKeepAlive] = strconv.FormatInt(*resources.KeepAlivePeriodInSeconds, 10)
		resources.KeepAlivePeriodInSeconds = nil
	}
	var fields map[string]json.RawMessage
	_ = awsapi.Convert(spec, &fields) // A spec always converts to a map.
	for name, value := range fields {
		record.Digests[name] = jobspec.ComputeDigest(string(value))
	}
	for _, tag := range spec.Tags {
		record.TagKeys = append(record.TagKeys, tag.Key)
	}
	return record
}

// sendEdits sends the edits of the spec that SageMaker allows, and adds a warning for each other one.
func (c *reconcileContext) sendEdits(ctx context.Context) error {
	applied := c.resource.status.LastAppliedDigests
	if c.resource.spec == nil || applied == nil {
		return nil
	}
	desired := computeSpecDigests(c.resource.spec)
	var errs []error
	for _, field := range slices.Sorted(maps.Keys(labels.Merge(desired.Digests, applied.Digests))) {
		digest := desired.Digests[field]
		if digest == applied.Digests[field] {
			continue
		}
		var err error
		editKey := field + "=" + digest
		rejection := c.state.rejectedEdits[editKey]
		if rejection == "" {
			rejection, err = c.sendEdit(ctx, field)
		}
		if awsapi.IsInvalid(err) {
			rejection, err = err.Error(), nil
			c.state.rejectedEdits = labels.Merge(c.state.rejectedEdits, labels.Set{editKey: rejection})
		}
		switch {
		case err != nil:
			errs = append(errs, err)
		case rejection != "":
			c.resource.status.addWarning("the edit of spec." + field + " is not applied: " + rejection)
		default:
			applied.Digests = labels.Merge(applied.Digests, labels.Set{field: digest})
			if digest == "" {
				delete(applied.Digests, field)
			}
			if field == fieldTags {
				applied.TagKeys = desired.TagKeys
			}
		}
	}
	return errors.Join(errs...)
}

// sendEdit applies the edit of one field, or returns why it cannot be applied at present.
func (c *reconcileContext) sendEdit(ctx context.Context, field string) (rejection string, err error) {
	spec, status := c.resource.spec, c.resource.status
	switch {
	case c.resource.isReadOnly():
		return "the object is read-only", nil
	case field == fieldTags:
		if err := sagemakerjob.ValidateTags(spec, c.resource.key.Namespace); err != nil {
			return err.Error(), nil
		}
	case field == fieldKeepAlive:
		if !status.isWarmPoolAvailable() {
			return rejectionNoWarmPool, nil
		}
	case field != fieldProfiler && field != fieldProfilerRules && field != fieldRemoteDebug:
		return "SageMaker cannot change it; create a new TrainingJob", nil
	case status.TrainingJobStatus != awsapi.StatusInProgress || status.Run.Phase != trainyard.Running:
		return "SageMaker accepts it only while the job is training", nil
	}
	aws, err := c.remote.describeOnce(ctx)
	switch {
	case err != nil || c.remote.description == nil:
		return "the job no longer exists", err
	case field == fieldTags:
		return "", c.updateTags(ctx, aws)
	// SageMaker's own error would be cached in rejectedEdits, and the edit never retried.
	case field == fieldKeepAlive && !status.isWarmPoolAvailable():
		return rejectionNoWarmPool, nil
	}
	request, err := buildUpdateRequest(status.TrainingJobName, field, spec, &c.remote.description.Spec)
	if err != nil {
		return err.Error(), nil
	}
	if request == nil {
		return "", nil
	}
	return "", aws.Update(ctx, request)
}

// buildUpdateRequest returns the request that sets field to its value in spec, or nil if the described job needs none.
func buildUpdateRequest(jobName, field string, spec, described *v1alpha1.TrainingJobSpec) (request *sdk.UpdateTrainingJobInput, err error) {
	request = &sdk.UpdateTrainingJobInput{TrainingJobName: &jobName}
	switch field {
	case fieldKeepAlive:
		seconds := ptr.Deref(cmp.Or(spec.ResourceConfig, &v1alpha1.ResourceConfig{}).KeepAlivePeriodInSeconds, 0)
		request = newKeepAliveRequest(jobName, int32(min(seconds, math.MaxInt32)))
	case fieldRemoteDebug:
		disabled := &v1alpha1.RemoteDebugConfig{EnableRemoteDebug: new(false)}
		err = awsapi.Convert(cmp.Or(spec.RemoteDebugConfig, disabled), &request.RemoteDebugConfig)
	case fieldProfiler:
		if spec.ProfilerConfig == nil {
			request.ProfilerConfig = &sdktypes.ProfilerConfigForUpdate{DisableProfiler: new(true)}
		} else {
			err = awsapi.Convert(spec.ProfilerConfig, &request.ProfilerConfig)
		}
	case fieldProfilerRules:
		existing := described.ProfilerRuleConfigurations
		added := slices.DeleteFunc(slices.Clone(spec.ProfilerRuleConfigurations), func(rule v1alpha1.RuleConfiguration) bool {
			return slices.ContainsFunc(existing, func(old v1alpha1.RuleConfiguration) bool { return equality.Semantic.DeepDerivative(rule, old) })
		})
		if len(spec.ProfilerRuleConfigurations)-len(added) != len(existing) {
			return nil, errors.New("rules can only be added")
		}
		if len(added) == 0 {
			return nil, nil
		}
		err = awsapi.Convert(added, &request.ProfilerRuleConfigurations)
	}
	return request, err
}

func newKeepAliveRequest(jobName string, seconds int32) *sdk.UpdateTrainingJobInput {
	resources := &sdktypes.ResourceConfigForUpdate{KeepAlivePeriodInSeconds: &seconds}
	return &sdk.UpdateTrainingJobInput{TrainingJobName: &jobName, ResourceConfig: resources}
}

func (c *reconcileContext) updateTags(ctx context.Context, aws *awsapi.Client) error {
	resource := c.resource
	desired, set := sagemakerjob.BuildTags(resource.object, resource.spec, c.runtime.Options.Tags), map[string]string{}
	for _, tag := range resource.spec.Tags {
		set[tag.Key] = tag.Value
	}
	var remove []string
	for _, key := range resource.status.LastAppliedDigests.TagKeys {
		// A default tag is restored once the spec no longer overrides it.
		if value, isDesired := desired[key]; isDesired {
			set[key] = value
		} else {
			remove = append(remove, key)
		}
	}
	return aws.UpdateTags(ctx, resource.status.ACKResourceMetadata.ARN, set, remove)
}
