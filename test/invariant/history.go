package invariant

import (
	"reflect"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// checkHistory checks attempts and phaseChanges. Either can be empty, as in a status from before they existed.
func (v *violations) checkHistory(run trainyard.Run) {
	number := run.GetAttemptNumber()
	v.require(number >= 0 && number <= run.PodGeneration, "attemptNumber is not between 0 and the pod generation")
	for _, failure := range run.Failures {
		v.require(failure.AttemptNumber == nil || *failure.AttemptNumber <= number, "a failure's attemptNumber exceeds the job's")
	}

	v.require(len(run.Attempts) <= trainyard.MaxAttempts, "attempts exceeds its bound")
	for i, attempt := range run.Attempts {
		hasEnded := attempt.EndTime != nil
		v.require(hasEnded == (attempt.EndReason != ""), "an attempt has only one of endTime and endReason")
		if i == len(run.Attempts)-1 {
			v.require(attempt.Number == number, "the last attempt's number is not attemptNumber")
			v.require(hasEnded == run.Phase.Final() || run.Phase == trainyard.Suspended, "the last attempt and the phase disagree")
			continue
		}
		step := run.Attempts[i+1].Number - attempt.Number
		mayHaveGap := i+1 == trainyard.RetainedFirstEntries && len(run.Attempts) == trainyard.MaxAttempts
		v.require(step == 1 || step > 1 && mayHaveGap, "the attempts' numbers are not consecutive")
		v.require(hasEnded, "an attempt other than the last has no endTime")
	}

	v.require(len(run.PhaseChanges) <= trainyard.MaxPhaseChanges, "phaseChanges exceeds its bound")
	v.require(run.OmittedPhaseChanges == 0 || len(run.PhaseChanges) == trainyard.MaxPhaseChanges, "phase changes were omitted below the bound")
	for i, change := range run.PhaseChanges {
		if i == len(run.PhaseChanges)-1 {
			v.require(change.Phase == run.Phase, "the last phase change is not to the current phase")
			continue
		}
		hasGap := i+1 == trainyard.RetainedFirstEntries && run.OmittedPhaseChanges > 0
		v.require(hasGap || change.Phase != run.PhaseChanges[i+1].Phase, "consecutive phase changes have the same phase")
	}
}

// checkHistoryChange checks that the histories only grow. Other statuses may have been stored between old and run.
func (v *violations) checkHistoryChange(old, run trainyard.Run) {
	v.require(run.GetAttemptNumber() >= old.GetAttemptNumber(), "attemptNumber decreased")
	v.require(!old.Phase.Final() || reflect.DeepEqual(old.Attempts, run.Attempts) && reflect.DeepEqual(old.PhaseChanges, run.PhaseChanges),
		"the history of a finished job changed")
	if len(run.Attempts) < len(old.Attempts) || len(run.PhaseChanges) < len(old.PhaseChanges) {
		v.require(false, "attempts or phaseChanges became shorter")
		return
	}
	for i, attempt := range old.Attempts[:min(len(old.Attempts), trainyard.RetainedFirstEntries)] {
		v.require(run.Attempts[i].Number == attempt.Number && run.Attempts[i].StartTime.Equal(&attempt.StartTime),
			"one of the first attempts changed")
	}
	for i, change := range old.PhaseChanges[:min(len(old.PhaseChanges), trainyard.RetainedFirstEntries)] {
		v.require(run.PhaseChanges[i].Phase == change.Phase && run.PhaseChanges[i].Time.Equal(&change.Time),
			"one of the first phase changes changed")
	}
}
