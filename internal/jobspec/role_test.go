package jobspec_test

import (
	"testing"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestBuildLabels(t *testing.T) {
	role := &jobspec.Role{Labels: map[string]string{"role": "worker"}, LeaderLabels: map[string]string{"leader": "true"}, IndexLabel: "index"}
	for name, test := range map[string]struct {
		replica  jobspec.Replica
		expected map[string]string
	}{
		"leader":              {role.Replica(0), map[string]string{"role": "worker", "leader": "true", "index": "0"}},
		"other replica":       {role.Replica(12), map[string]string{"role": "worker", "index": "12"}},
		"role without labels": {new(jobspec.Role).Replica(0), map[string]string{}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.replica.BuildLabels(), test.expected)
			assert.Equal(t, role.Labels, map[string]string{"role": "worker"})
		})
	}
}
