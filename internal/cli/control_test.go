package cli

import (
	"testing"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/assert"
)

func TestPhaseFlagIsReachedBy(t *testing.T) {
	for _, test := range []struct {
		value    string
		phase    trainyard.Phase
		expected bool
	}{
		{"running", trainyard.Running, true},
		{"Running", trainyard.Succeeded, true},
		{"Running", trainyard.Failed, false},
		{"SUCCEEDED", trainyard.Running, false},
		{"Suspended", trainyard.Succeeded, false},
	} {
		t.Run(test.value+"/"+string(test.phase), func(t *testing.T) {
			var flag phaseFlag
			assert.NoError(t, flag.Set(test.value))
			assert.Equal(t, flag.isReachedBy(test.phase), test.expected)
		})
	}
}

func TestPhaseFlagSetRejectsOtherPhases(t *testing.T) {
	assert.Equal(t, new(phaseFlag).Set("Pending") != nil, true)
}
