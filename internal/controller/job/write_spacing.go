package job

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/timing"
)

// minWriteInterval is the least time between a status write and a later one that the engine does not require at once.
const minWriteInterval = time.Second

// countBackoff spaces out the writes that only change how many replicas have started, so that their
// number does not grow with the job's size. Any other write resets it, and so does a pause longer than Max.
var countBackoff = timing.Backoff{Initial: 2 * time.Second, Max: 30 * time.Second}

// changeClass says how long a change of status can wait.
type changeClass int

const (
	// changeOfState is any change that is not in one of the other classes.
	changeOfState changeClass = iota
	// changeOfProgress is a replica's success, or a new roleMilestones. It waits only to be merged with
	// the change of phase that usually follows.
	changeOfProgress
	// changeOfCounts changes only how many replicas exist or run.
	changeOfCounts
)

// roleMilestones is what clients read from a role's counts. The Running condition of the v1 kinds, and
// Kueue's checks for active and ready pods, derive from it.
type roleMilestones struct{ hasLive, hasActive, isReady bool }

func listMilestones(spec *jobspec.Spec, counts map[string]engine.Counts) []roleMilestones {
	milestones := make([]roleMilestones, len(spec.Roles))
	for index, role := range spec.Roles {
		count := counts[role.Name]
		milestones[index] = roleMilestones{hasLive: count.Live > 0, hasActive: count.Active > 0, isReady: int(count.Ready+count.Succeeded) == role.Replicas}
	}
	return milestones
}

// classifyChange classifies the change from stored to next. hasNewMilestones compares their counts.
func classifyChange(stored, next trainyard.Run, hasNewMilestones bool) changeClass {
	// The counts of a suspended or finished job release its quota, and a mirror's are not the engine's.
	isActive := next.Phase != trainyard.Suspended && !next.Phase.Final() && next.Reason != engine.ReasonMirrored
	if !isActive || !equality.Semantic.DeepEqual(omitProgress(stored), omitProgress(next)) {
		return changeOfState
	}
	hasSameResults := slices.EqualFunc(stored.Roles, next.Roles, func(a, b trainyard.RoleRecord) bool { return a.Succeeded == b.Succeeded })
	if hasNewMilestones || !hasSameResults {
		return changeOfProgress
	}
	return changeOfCounts
}

func omitProgress(run trainyard.Run) trainyard.Run {
	run.Message, run.Roles = "", slices.Clone(run.Roles)
	// These two follow from the replicas that have succeeded.
	if run.Reason == engine.ReasonFinishing {
		run.Reason, run.SuccessRuleMetAt = "", nil
	}
	for index := range run.Roles {
		run.Roles[index].Created, run.Roles[index].Succeeded = "", ""
	}
	return run
}

// scheduleWrite returns when a postponed change is due, and the statusState.countDelay that follows its write.
func scheduleWrite(class changeClass, state statusState) (dueAt time.Time, countDelay time.Duration) {
	switch class {
	case changeOfState:
		return state.writtenAt.Add(minWriteInterval), 0
	case changeOfProgress:
		return state.unsavedSince.Add(countBackoff.Initial), state.countDelay
	}
	previous := state.countDelay
	if state.unsavedSince.Sub(state.writtenAt) > countBackoff.Max {
		previous = 0
	}
	countDelay = countBackoff.Next(previous)
	return state.unsavedSince.Add(countDelay), countDelay
}
