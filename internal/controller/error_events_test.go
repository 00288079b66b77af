package controller

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/record"

	"github.com/trainyard/trainyard/internal/kube"
)

func TestRecordError(t *testing.T) {
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	expired, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	for name, test := range map[string]struct {
		ctx           context.Context
		err           error
		expectedCount int
	}{
		"no error":          {t.Context(), nil, 0},
		"forbidden":         {t.Context(), apierrors.NewForbidden(schema.GroupResource{}, "j", errors.New("denied")), 1},
		"stale version":     {t.Context(), fmt.Errorf("writing: %w", kube.ErrStale), 0},
		"conflict":          {t.Context(), apierrors.NewConflict(schema.GroupResource{}, "j", errors.New("modified")), 0},
		"shutdown":          {canceled, context.Canceled, 0},
		"reconcile timeout": {expired, context.DeadlineExceeded, 1},
	} {
		recorder := record.NewFakeRecorder(10)
		new(ErrorEvents).RecordError(test.ctx, recorder, &kube.Object{}, test.err)
		if len(recorder.Events) != test.expectedCount {
			t.Errorf("%s: %d Events, expected %d", name, len(recorder.Events), test.expectedCount)
		}
	}
}

func TestRecordErrorLimitsRepeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var events ErrorEvents
		recorder := record.NewFakeRecorder(10)
		for i, step := range []struct {
			delay         time.Duration
			message       string
			expectedCount int
		}{{0, "a", 1}, {time.Minute, "a", 1}, {0, "b", 2}, {errorEventInterval, "b", 3}} {
			time.Sleep(step.delay)
			events.RecordError(t.Context(), recorder, &kube.Object{}, errors.New(step.message))
			if len(recorder.Events) != step.expectedCount {
				t.Fatalf("step %d: %d Events, expected %d", i, len(recorder.Events), step.expectedCount)
			}
		}
	})
}
