package controller

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/internal/kube"
)

const (
	// errorEventInterval is the minimum time between two Events with the same message. It matches the
	// refill rate of the recorder's per-object rate limit, so that retries do not crowd out other Events.
	errorEventInterval = 5 * time.Minute
)

// ErrorEvents records the errors that stop one object's reconciles as Events.
type ErrorEvents struct {
	lastMessage string
	lastTime    time.Time
}

// RecordError ignores a nil err, a stale resource version, and the cancellation of ctx at shutdown.
func (e *ErrorEvents) RecordError(ctx context.Context, recorder record.EventRecorder, object *kube.Object, err error) {
	if err == nil || errors.Is(kube.ConvertToStale(err), kube.ErrStale) || errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	if message := diagnosis.TruncateMessage(err.Error()); message != e.lastMessage || time.Since(e.lastTime) >= errorEventInterval {
		e.lastMessage, e.lastTime = message, time.Now()
		kube.RecordEvent(recorder, object, corev1.EventTypeWarning, trainyard.ReasonReconcileError, message)
	}
}
