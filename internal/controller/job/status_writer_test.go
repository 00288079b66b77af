package job

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/assert"
)

// versionedClient serves one job at version, and records its requests.
type versionedClient struct {
	client.Client
	version  string
	requests []string
}

func (c *versionedClient) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	c.requests = append(c.requests, "get")
	into.SetResourceVersion(c.version)
	return nil
}

func (c *versionedClient) Status() client.SubResourceWriter { return versionedStatusClient{server: c} }

type versionedStatusClient struct {
	client.SubResourceWriter
	server *versionedClient
}

func (c versionedStatusClient) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.SubResourcePatchOption) error {
	c.server.requests = append(c.server.requests, "write")
	if object.GetResourceVersion() != c.server.version {
		return apierrors.NewConflict(schema.GroupResource{}, object.GetName(), errors.New("changed"))
	}
	return nil
}

// runStatusBuilder builds a status that is the run itself.
type runStatusBuilder struct{}

func (runStatusBuilder) BuildStatus(stored json.RawMessage, _ *jobspec.Spec, decision engine.Decision, _ time.Time) (json.RawMessage, error) {
	previous, err := kube.DecodeStatus[trainyard.Run](stored)
	if err != nil {
		return nil, err
	}
	return kube.MarshalIfChanged(previous, decision.Run)
}

func TestStatusWriterCommit(t *testing.T) {
	stored := trainyard.Run{Phase: trainyard.Pending}
	progress, failed := trainyard.Run{Phase: trainyard.Pending, Message: "1 of 2"}, trainyard.Run{Phase: trainyard.Failed}
	creates, deletes := backend.Changes{Creates: true}, backend.Changes{Deletes: true}
	for name, test := range map[string]struct {
		run               trainyard.Run
		changes           backend.Changes
		isNewJob, isStale bool
		expectedRequests  []string
	}{
		"create checks the version":          {run: progress, changes: creates, expectedRequests: []string{"get"}},
		"create for a stale job":             {run: progress, changes: creates, isStale: true, expectedRequests: []string{"get"}},
		"create for a new job":               {run: progress, changes: creates, isNewJob: true},
		"create with a change of phase":      {run: failed, changes: creates, expectedRequests: []string{"write"}},
		"delete writes first":                {run: progress, changes: deletes, expectedRequests: []string{"write"}},
		"delete for a stale job":             {run: progress, changes: deletes, isStale: true, expectedRequests: []string{"write"}},
		"delete that is stored already":      {run: stored, changes: deletes, expectedRequests: []string{"get"}},
		"only the create error gets cleared": {run: progress, changes: backend.Changes{ClearsCreateError: true}},
	} {
		t.Run(name, func(t *testing.T) {
			server, getTime := &versionedClient{version: "1"}, func() time.Time { return testTime }
			if test.isStale {
				server.version = "2"
			}
			translated := &adapter.Job{Object: &kube.Object{ResourceVersion: "1", CreationTimestamp: metav1.NewTime(testTime)}, StatusBuilder: runStatusBuilder{}}
			if !test.isNewJob {
				translated.Object.Status, translated.Status = []byte(`{"phase":"Pending"}`), adapter.Status{Run: stored, HasRun: true}
			}
			reconciler, state := &Reconciler{Client: server, Events: &record.FakeRecorder{}, Now: getTime}, &statusState{}
			writer := newStatusWriter(reconciler, translated, &backend.Job{Spec: &jobspec.Spec{}, Run: stored, Now: getTime}, state)

			err := writer.Commit(t.Context(), engine.Decision{Run: test.run}, test.changes)
			assert.Equal(t, server.requests, test.expectedRequests)
			if test.isStale {
				assert.Equal(t, errors.Is(err, kube.ErrStale), true)
				assert.Equal(t, state.getUnsavedRun(writer.object), nil)
				return
			}
			assert.NoError(t, err)
			assert.Equal(t, writer.GetRun(), test.run)
			assert.Equal(t, state.getUnsavedRun(writer.object), &test.run)
			assert.Equal(t, state.getUnsavedRun(&kube.Object{Status: []byte(`{"phase":"Running"}`)}), nil)
		})
	}
}
