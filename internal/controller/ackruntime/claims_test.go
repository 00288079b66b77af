package ackruntime

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
	"github.com/trainyard/trainyard/test/assert"
)

var firstKey, secondKey = types.NamespacedName{Name: "first"}, types.NamespacedName{Name: "second"}

func newJob(tags map[string]string) *awsapi.Job {
	return &awsapi.Job{ARN: "arn:Job", Spec: v1alpha1.TrainingJobSpec{TrainingJobName: "Job"}, Tags: tags}
}

func TestClaim(t *testing.T) {
	const (
		nameStored = `"trainingJobName": "Job", "region": "us-west-2"`
		arnStored  = `"ackResourceMetadata": {"arn": "arn:job"}`
		running    = arnStored + `, "run": {"phase": "Running"}`
	)
	newObject := func(uid types.UID, statusFields string, finalizers ...string) *kube.Object {
		return &kube.Object{UID: uid, Finalizers: finalizers, Status: []byte("{" + statusFields + "}")}
	}
	uidTag := map[string]string{sagemakerjob.TagUID: "1"}
	for name, test := range map[string]struct {
		// versions is the history of firstKey, with nil for its deletion. secondKey then claims the job.
		versions      []*kube.Object
		tags          map[string]string
		expectedOwner types.NamespacedName
	}{
		"no other object":             {nil, nil, secondKey},
		"ARN stored in another case":  {[]*kube.Object{newObject("1", running)}, nil, firstKey},
		"owner deleted":               {[]*kube.Object{newObject("1", running), nil}, uidTag, secondKey},
		"owner replaced":              {[]*kube.Object{newObject("1", running), newObject("2", "")}, uidTag, secondKey},
		"read-only object":            {[]*kube.Object{newObject("1", running+`, "mirror": true`)}, nil, secondKey},
		"creator known by its tag":    {[]*kube.Object{newObject("1", "")}, uidTag, firstKey},
		"name stored, no tags yet":    {[]*kube.Object{newObject("1", nameStored)}, nil, firstKey},
		"name stored, foreign tags":   {[]*kube.Object{newObject("1", nameStored)}, map[string]string{"team": "a"}, secondKey},
		"ACK status with finalizer":   {[]*kube.Object{newObject("1", arnStored, v1alpha1.Finalizer)}, nil, firstKey},
		"ACK status after a conflict": {[]*kube.Object{newObject("1", arnStored)}, nil, secondKey},
		"name stored, then failed": {
			[]*kube.Object{newObject("1", nameStored), newObject("1", nameStored+`, "run": {"phase": "Failed"}`)}, nil, secondKey,
		},
	} {
		t.Run(name, func(t *testing.T) {
			claims := newClaims()
			var before *kube.Object
			for _, after := range test.versions {
				claims.HandleChange(kube.Change{Name: firstKey, Before: before, After: after})
				before = after
			}
			assert.Equal(t, claims.claim(newJob(test.tags), "us-west-2", secondKey), test.expectedOwner)
		})
	}
}

func TestRelease(t *testing.T) {
	claims, job := newClaims(), newJob(nil)
	assert.Equal(t, claims.claim(job, "us-west-2", firstKey), firstKey)
	assert.Equal(t, claims.claim(job, "us-west-2", secondKey), firstKey)
	claims.Release(firstKey)
	assert.Equal(t, claims.claim(job, "us-west-2", secondKey), secondKey)
}
