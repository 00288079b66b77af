package jobclient

import (
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trainyard/trainyard/test/assert"
)

func TestParseReference(t *testing.T) {
	for reference, expectedKindCount := range map[string]int{
		"j": len(listKinds()), "tfjob/j": 1, "TFJobs/j": 1, "tfjob.kubeflow.org/j": 1, "tfjobs.kubeflow.org/j": 1,
		"": 0, "pod/j": 0, "tfjob/": 0, "/j": 0, "tfjob/a/b": 0, "a%2Fb": 0,
	} {
		t.Run(reference, func(t *testing.T) {
			kinds, name, err := parseReference(reference)
			assert.Equal(t, len(kinds), expectedKindCount)
			assert.Equal(t, err == nil && name == "j", expectedKindCount > 0)
			if expectedKindCount == 1 {
				assert.Equal(t, kinds[0].getType().Kind, "TFJob")
			}
		})
	}
}

func TestQueryKinds(t *testing.T) {
	resource := schema.GroupResource{Resource: "jobs"}
	forbidden := apierrors.NewForbidden(resource, "", errors.New("denied"))
	notServed, notFound := apierrors.NewNotFound(resource, ""), apierrors.NewNotFound(resource, "j")
	for name, test := range map[string]struct {
		otherErr, trainingJobErr error
		expected                 string
	}{
		"sorted by kind":   {nil, nil, "[trainjob/j trainingjob/j] [] <nil>"},
		"one forbidden":    {nil, forbidden, "[trainjob/j] [TrainingJob] <nil>"},
		"one not served":   {nil, notServed, "[trainjob/j] [] <nil>"},
		"object not found": {notFound, notServed, "[] [] <nil>"},
		"none allowed":     {notServed, forbidden, "[] [TrainingJob] not allowed"},
		"none served":      {notServed, notServed, ErrNoCRDs.Error()},
		"other error":      {nil, errors.New("internal error"), "internal error"},
	} {
		t.Run(name, func(t *testing.T) {
			kinds := []kind{trainingJobKind{}, newTestJob(t, "TrainJob", "{}", "").kind}
			listing, err := (&Client{api: &apiClient{}}).queryKinds(kinds, func(k kind) ([]*Job, error) {
				err := test.otherErr
				if k == kinds[0] {
					err = test.trainingJobErr
				}
				if err != nil {
					return nil, err
				}
				return []*Job{{Kind: k.getType().Kind, Name: "j"}}, nil
			})
			assert.Contains(t, fmt.Sprint(listing.Jobs, listing.ForbiddenKinds, err), test.expected)
		})
	}
}
