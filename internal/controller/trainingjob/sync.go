package trainingjob

import (
	"context"
	"errors"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

// reconcileContext sequences the steps of one reconcile of one TrainingJob.
type reconcileContext struct {
	runtime  *ackruntime.Runtime
	state    *objectState
	resource *resource
	remote   *remoteJob
	requeue  func()
}

// syncOutcome tells Reconcile what follows a sync that returned no error.
type syncOutcome int

const (
	// reportStatus writes the status if it has changed.
	reportStatus syncOutcome = iota
	// awaitEvent writes nothing: the object is released for deletion, or a pending lookup will requeue it.
	awaitEvent
)

func (c *reconcileContext) sync(ctx context.Context) (syncOutcome, error) {
	resource := c.resource
	if resource.object.DeletionTimestamp != nil {
		return c.finalize(ctx)
	}
	if c.state.protocol.needsJob() {
		if outcome, err := c.ensureJob(ctx); err != nil || outcome == awaitEvent {
			return outcome, err
		}
	}
	if !resource.status.isBound() {
		return reportStatus, nil
	}
	resource.addAnnotationWarnings()
	if resource.status.mayHaveInstances() && !resource.isReadOnly() {
		if err := resource.setFinalizer(ctx, true); err != nil {
			return reportStatus, err
		}
	}
	err := c.remote.refreshStatus(ctx)
	c.state.lastRefreshSucceeded = err == nil
	return reportStatus, errors.Join(err, c.enforcePendingTimeout(ctx), c.sendEdits(ctx))
}

// writeStatus stores the status if it has changed. cause is nil unless something blocks the object.
func (c *reconcileContext) writeStatus(ctx context.Context, cause *ackruntime.RetryableError) error {
	if err := c.resource.writeStatus(ctx, cause); err != nil {
		return err
	}
	c.remote.updatePoller()
	return nil
}

func (c *reconcileContext) enforcePendingTimeout(ctx context.Context) error {
	resource, run := c.resource, c.resource.status.Run
	if resource.isPendingTimeoutExpired() {
		// The last poll may be seconds old.
		if _, err := c.remote.describeOnce(ctx); err != nil || !resource.isPendingTimeoutExpired() {
			return err
		}
		// The failure is stored before the job is stopped.
		*run = engine.Abort(*run, engine.ReasonPendingTimeout, resource.formatPendingTimeoutMessage(), c.runtime.Clock.Now())
		if err := c.writeStatus(ctx, nil); err != nil {
			return err
		}
	}
	if run.Reason == engine.ReasonPendingTimeout {
		return c.remote.stop(ctx)
	}
	return nil
}

// finalize removes the finalizer of a deleted object once its job has ended, is retained, or is known not to exist.
func (c *reconcileContext) finalize(ctx context.Context) (syncOutcome, error) {
	resource, status := c.resource, c.resource.status
	if !resource.hasFinalizer() {
		return awaitEvent, nil
	}
	mayHaveInstances := c.state.protocol.isCreateUnconfirmed() ||
		status.isBound() && (status.mayHaveInstances() || status.mayHaveUntrackedWarmPool(c.runtime.Clock.Now()))
	if mayHaveInstances && !resource.isReadOnly() {
		policy, err := c.resolveDeletionPolicy(ctx)
		if err != nil {
			return reportStatus, err
		}
		if policy == ack.DeletionDelete {
			if done, err := c.stopAndReleaseWarmPool(ctx); err != nil || !done {
				return reportStatus, err
			}
		}
	}
	return awaitEvent, resource.setFinalizer(ctx, false)
}

func (c *reconcileContext) resolveDeletionPolicy(ctx context.Context) (string, error) {
	resource := c.resource
	settings := sagemakerjob.DeletionSettings{
		ObjectPolicy: resource.object.Annotations[ack.AnnotationDeletionPolicy], InvalidOnObject: resource.invalidAnnotations,
		DefaultPolicy: c.runtime.Options.DeletionPolicy, IsAttempt: sagemakerjob.IsAttempt(resource.object),
	}
	if settings.ObjectPolicy == "" {
		namespace, err := c.runtime.GetNamespaceSettings(ctx, resource.key.Namespace)
		if err != nil {
			return "", err
		}
		settings.NamespacePolicy, settings.InvalidOnNamespace = namespace.DeletionPolicy, namespace.InvalidAnnotations
	}
	policy, err := settings.ResolvePolicy()
	if err != nil {
		resource.status.addWarning(err.Error())
		return "", ackruntime.NewRetryableError(ackruntime.ReasonMisconfigured, "%v", err)
	}
	return policy, nil
}

// stopAndReleaseWarmPool reports whether the job has no instances left.
func (c *reconcileContext) stopAndReleaseWarmPool(ctx context.Context) (done bool, err error) {
	status := c.resource.status
	aws, err := c.remote.getClient(ctx)
	if err == nil && !status.isBound() {
		err = c.remote.confirmCreate(ctx, aws)
	}
	if err != nil {
		return false, err
	}
	if !status.isBound() {
		if c.state.protocol.isCreateUnconfirmed() {
			return false, c.newUnconfirmedError()
		}
		return true, nil
	}
	if err := errors.Join(c.remote.refreshStatus(ctx), c.remote.stop(ctx)); err != nil {
		return false, err
	}
	if status.isWarmPoolAvailable() || status.mayHaveUntrackedWarmPool(c.runtime.Clock.Now()) {
		if _, err := c.remote.describeOnce(ctx); err != nil {
			return false, err
		}
		// The description may have a pool that the poller must now track.
		if err := c.remote.refreshStatus(ctx); err != nil {
			return false, err
		}
	}
	if status.isWarmPoolAvailable() {
		err := aws.Update(ctx, newKeepAliveRequest(status.TrainingJobName, 0))
		return err == nil, err
	}
	return !status.mayHaveInstances(), nil
}
