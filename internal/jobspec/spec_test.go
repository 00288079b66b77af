package jobspec_test

import (
	"testing"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

// Running pods carry these hashes, so a change would restart every job on upgrade. The values are
// those of plan.Job.Fingerprint at commit a933e16.
func TestComputeHashIsStable(t *testing.T) {
	for name, test := range map[string]struct {
		snapshot  string
		isElastic bool
		expected  string
	}{
		"no snapshot":  {expected: "e3b0c44298fcc90b447ef806"},
		"snapshot":     {snapshot: `{"runtime":{}}`, expected: "c2409e8d40ddc90b447ef806"},
		"elastic role": {isElastic: true, expected: "e3b0c44298fc2a9959afcacc"},
	} {
		t.Run(name, func(t *testing.T) {
			spec := jobspec.Spec{Snapshot: test.snapshot, Roles: []*jobspec.Role{
				{Name: "Master", Replicas: 1}, {Name: "Worker", Replicas: 2, Elastic: test.isElastic},
			}}
			assert.Equal(t, spec.ComputeHash(), test.expected)
		})
	}
}
