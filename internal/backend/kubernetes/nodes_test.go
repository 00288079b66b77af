package kubernetes

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/test/assert"
)

func TestFindNodeLoss(t *testing.T) {
	for name, test := range map[string]struct {
		readyStatus corev1.ConditionStatus
		isLost      bool
	}{
		"ready":                    {corev1.ConditionTrue, false},
		"kubelet reports NotReady": {corev1.ConditionFalse, false},
		"unreachable":              {corev1.ConditionUnknown, true},
		"empty status":             {"", true},
	} {
		t.Run(name, func(t *testing.T) {
			since, isLost := findNodeLoss(&corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeDiskPressure, Status: corev1.ConditionUnknown},
				{Type: corev1.NodeReady, Status: test.readyStatus, LastTransitionTime: metav1.NewTime(testTime)},
			}}})
			assert.Equal(t, isLost, test.isLost)
			assert.Equal(t, since, testTime)
		})
	}
	t.Run("deleted", func(t *testing.T) {
		since, isLost := findNodeLoss(&corev1.Node{})
		assert.Equal(t, isLost, true)
		assert.Equal(t, since, time.Time{})
	})
}

func TestNodeCheckerNeedsRead(t *testing.T) {
	checked, unchecked := []string{"a"}, []string{"a", "b"}
	for name, test := range map[string]struct {
		decision engine.Decision
		// readAge is how long before the start of the Sync the nodes were read.
		readAge  time.Duration
		expected bool
	}{
		"no request":                       {engine.Decision{LiveList: true}, time.Hour, false},
		"within the interval":              {engine.Decision{Nodes: checked}, nodeCheckInterval - 1, false},
		"after the interval":               {engine.Decision{Nodes: checked}, nodeCheckInterval, true},
		"failure, read in this Sync":       {engine.Decision{Nodes: checked, LiveList: true}, 0, false},
		"failure, read in an earlier Sync": {engine.Decision{Nodes: checked, LiveList: true}, 1, true},
		"failure on a further node":        {engine.Decision{Nodes: unchecked, LiveList: true}, 0, true},
		"forced deletion":                  {engine.Decision{Nodes: checked, ForceDelete: []engine.Pod{{}}}, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			checker := nodeChecker{checked: sets.New(checked...), checkedAt: testTime.Add(-test.readAge)}
			assert.Equal(t, checker.needsRead(test.decision, testTime, testTime), test.expected)
		})
	}
}
