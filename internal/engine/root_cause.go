package engine

import (
	"cmp"
	"slices"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
)

// secondaryFailureWindow is how much earlier than the root cause its peers can exit: they lose their
// connection as soon as its process stops, and its container can take longer to terminate.
const secondaryFailureWindow = 5 * time.Second

// failureClass is what a failure's reason, signal and log indicate about its origin.
type failureClass string

const (
	// secondaryFailure shows only that a peer has gone.
	secondaryFailure failureClass = "Secondary"
	ownErrorFailure  failureClass = "OwnError"
	signalFailure    failureClass = "Signal"
	// externalFailure is an interruption or an OOM kill.
	externalFailure failureClass = "External"
)

// rootCausePriorities breaks ties between simultaneous failures. The highest is the root cause.
var rootCausePriorities = map[failureClass]int{secondaryFailure: 0, ownErrorFailure: 1, signalFailure: 2, externalFailure: 3}

// podRulePriority applies to a failure that matches a PodRule which fails the role: the user asked to act on it.
const podRulePriority = 4

// mayBeConsequence reports whether another replica's failure can cause a failure of this class.
func (c failureClass) mayBeConsequence() bool { return c == secondaryFailure || c == ownErrorFailure }

func getFailureClass(failure trainyard.Failure) failureClass {
	switch {
	case failure.Interrupted || failure.Reason == "OOMKilled":
		return externalFailure
	case failure.Reason == ReasonProbeFailed:
		return ownErrorFailure
	// When a peer exits, a launcher sends SIGTERM, and NCCL's watchdog sends SIGABRT.
	case failure.Signal != "" && failure.Signal != "SIGTERM" && failure.Signal != "SIGABRT":
		return signalFailure
	case diagnosis.IsPeerDisconnect(failure.LogTail) || diagnosis.HasTorchrunSummary(failure.LogTail):
		return secondaryFailure
	}
	return ownErrorFailure
}

// rootCauseKey sorts failures by time and then by priority, the most likely root cause first.
type rootCauseKey struct {
	time     time.Time
	priority int
}

func newRootCauseKey(failedAt time.Time, class failureClass) rootCauseKey {
	if class == secondaryFailure {
		failedAt = failedAt.Add(secondaryFailureWindow)
	}
	return rootCauseKey{time: failedAt, priority: rootCausePriorities[class]}
}

func (k rootCauseKey) compare(other rootCauseKey) int {
	return cmp.Or(k.time.Compare(other.time), cmp.Compare(other.priority, k.priority))
}

// compareRootCauses returns a negative number if a is more likely than b to be the root cause.
func compareRootCauses(a, b trainyard.Failure) int {
	return newRootCauseKey(a.Time.Time, getFailureClass(a)).compare(newRootCauseKey(b.Time.Time, getFailureClass(b)))
}

// sortByRootCause puts the most likely root cause first. An interruption without a time gets that of
// the first secondary failure, since the deleted pod is most likely the peer that was lost.
func sortByRootCause(failures []replicaFailure) {
	if len(failures) < 2 {
		return
	}
	type entry struct {
		failure replicaFailure
		key     rootCauseKey
	}
	entries := make([]entry, len(failures))
	var firstSecondaryAt time.Time
	for i, failure := range failures {
		class := failure.getClass()
		entries[i] = entry{failure, newRootCauseKey(failure.Time, class)}
		if class == secondaryFailure && (firstSecondaryAt.IsZero() || failure.Time.Before(firstSecondaryAt)) {
			firstSecondaryAt = failure.Time
		}
		if class != secondaryFailure && failure.matchesFailRoleRule() {
			entries[i].key.priority = podRulePriority
		}
	}
	for i, failure := range failures {
		if failure.isTimeUnknown && failure.kind == podInterrupted && !firstSecondaryAt.IsZero() {
			entries[i].failure.Time, entries[i].key.time = firstSecondaryAt, firstSecondaryAt
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.key.compare(b.key) })
	for i := range entries {
		failures[i] = entries[i].failure
	}
}
