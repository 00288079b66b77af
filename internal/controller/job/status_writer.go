package job

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/controller"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/kube"
)

// statusState is what is remembered of a job's status between reconciles.
type statusState struct {
	// writtenVersion is the job's resourceVersion after our last status write, at writtenAt.
	writtenVersion string
	writtenAt      time.Time
	// writtenMilestones is nil if this process has not written the status.
	writtenMilestones []roleMilestones
	// unsavedRun, if set, is a state whose write has been postponed. It was derived from baseStatus.
	unsavedRun *trainyard.Run
	baseStatus json.RawMessage
	// unsavedSince is when the oldest postponed change was made, and countDelay how long the last write of counts waited.
	unsavedSince time.Time
	countDelay   time.Duration
}

// getUnsavedRun returns nil if someone else has written the status since, such as another leader.
func (s *statusState) getUnsavedRun(object *kube.Object) *trainyard.Run {
	if !bytes.Equal(s.baseStatus, object.Status) {
		s.unsavedRun = nil
	}
	return s.unsavedRun
}

// statusWriter implements backend.Store for one reconcile. It makes every status write of the job controller.
type statusWriter struct {
	reconciler *Reconciler
	job        *backend.Job
	builder    adapter.StatusBuilder
	state      *statusState
	// object is the job after our last write, and stored its decoded status.
	object *kube.Object
	stored adapter.Status
	// isLatest is set once the API server has confirmed that object is the latest version.
	isLatest bool
	// run is the state that the next decision starts from.
	run trainyard.Run
}

func newStatusWriter(reconciler *Reconciler, translated *adapter.Job, job *backend.Job, state *statusState) *statusWriter {
	return &statusWriter{
		reconciler: reconciler, job: job, builder: translated.StatusBuilder, state: state,
		object: translated.Object, stored: translated.Status, run: job.Run,
	}
}

// GetRun implements backend.Store.
func (w *statusWriter) GetRun() trainyard.Run { return w.run }

// Commit implements backend.Store. A decision that deletes anything is written first. One that only
// creates needs no more than proof that the job has not changed.
func (w *statusWriter) Commit(ctx context.Context, decision engine.Decision, changes backend.Changes) error {
	if changes.Deletes || engine.RequiresImmediateWrite(w.stored.Run, decision) {
		if err := w.writeIfChanged(ctx, decision); err != nil {
			return err
		}
	}
	if !w.isLatest && (changes.Creates || changes.Deletes) && !w.reconciler.isNewJob(w.object) {
		if err := kube.CheckResourceVersion(ctx, w.reconciler.Client, w.object); err != nil {
			return err
		}
		w.isLatest = true
	}
	w.keepUnsaved(decision.Run)
	return nil
}

// Report implements backend.Store.
func (w *statusWriter) Report(ctx context.Context, decision engine.Decision) error {
	if engine.RequiresImmediateWrite(w.stored.Run, decision) {
		return w.writeIfChanged(ctx, decision)
	}
	status, err := w.buildStatus(decision)
	if err != nil {
		return err
	}
	if status == nil {
		w.state.unsavedRun, w.state.unsavedSince = nil, time.Time{}
		return nil
	}
	w.keepUnsaved(decision.Run)
	w.state.unsavedSince = cmp.Or(w.state.unsavedSince, w.job.Now())
	hasNewMilestones := !slices.Equal(w.state.writtenMilestones, listMilestones(w.job.Spec, decision.Counts))
	dueAt, countDelay := scheduleWrite(classifyChange(w.stored.Run, decision.Run, hasNewMilestones), *w.state)
	if w.job.Now().Before(dueAt) {
		w.job.Requeue.Schedule(dueAt)
		return nil
	}
	if w.job.Writes.DeferWrite() {
		return nil
	}
	if err := w.write(ctx, decision, status); err != nil {
		return err
	}
	w.state.countDelay = countDelay
	return nil
}

// DeleteJob implements backend.Store.
func (w *statusWriter) DeleteJob(ctx context.Context) error {
	return kube.Delete(ctx, w.reconciler.Client, w.object)
}

func (w *statusWriter) keepUnsaved(run trainyard.Run) {
	w.run = run
	w.state.unsavedRun, w.state.baseStatus = &run, w.object.Status
}

// buildStatus returns nil if the stored status reports decision already.
func (w *statusWriter) buildStatus(decision engine.Decision) (json.RawMessage, error) {
	return w.builder.BuildStatus(w.object.Status, w.job.Spec, decision, w.job.Now())
}

func (w *statusWriter) writeIfChanged(ctx context.Context, decision engine.Decision) error {
	status, err := w.buildStatus(decision)
	if err != nil || status == nil {
		return err
	}
	return w.write(ctx, decision, status)
}

// write applies status, on condition that the job is still the version that it was decided from.
func (w *statusWriter) write(ctx context.Context, decision engine.Decision, status json.RawMessage) error {
	written, err := kube.ApplyStatus(ctx, w.reconciler.Client, w.object, status, !w.stored.HasRun)
	if err != nil {
		return err
	}
	controller.RecordTransition(w.reconciler.Events, written, w.stored.Run, decision.Run)
	w.object, w.isLatest = written, true
	w.run, w.stored.Run, w.stored.HasRun = decision.Run, decision.Run, true
	*w.state = statusState{writtenVersion: written.ResourceVersion, writtenAt: w.job.Now(), writtenMilestones: listMilestones(w.job.Spec, decision.Counts)}
	return nil
}
