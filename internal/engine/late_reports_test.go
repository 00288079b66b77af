package engine

import (
	"testing"

	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideCorrectsRootCauseFromLateReports(t *testing.T) {
	f := newJobScopeFixture(t).failPod("w-0", 1, "", "").decide()
	f.assertRestarts(1, 1)
	f.failPod("w-1", 137, "OOMKilled", "").failPod("w-2", 143, "", "").decide().decide()
	f.assertRootCause("w-1 on node node exited with code 137 (OOMKilled, SIGKILL), and 1 other replica followed (the order is a guess)")
	f.assertRestarts(1, 1)

	f = newJobScopeFixture(t).failPod("w-0", 1, "", "").decide().evictPod("w-2").decide()
	f.assertRestarts(1, 0)
	assert.Equal(t, f.Run.Failures[0].Replica, "w-2")
}
