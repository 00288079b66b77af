package sagemaker

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/test/assert"
)

// fakeAPIServer stores one TrainingJob, and sends its changes to handler.
type fakeAPIServer struct {
	client.Client
	handler toolscache.ResourceEventHandler
	version int
	current *sagemakerv1.TrainingJob
	// scripts holds the launch script of each TrainingJob that was created.
	scripts []string
}

func (s *fakeAPIServer) incrementVersion() client.Object {
	s.version++
	s.current.ResourceVersion = strconv.Itoa(s.version)
	return owned.NewCachedReplica(s.current, observeTrainingJob(s.current))
}

func (s *fakeAPIServer) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	if s.current != nil {
		return errors.New("the previous TrainingJob still exists")
	}
	s.current = object.(*sagemakerv1.TrainingJob)
	s.current.UID = types.UID(fmt.Sprint("uid-", len(s.scripts)))
	s.scripts = append(s.scripts, strings.Join(s.current.Spec.AlgorithmSpecification.ContainerArguments, ""))
	s.handler.OnAdd(s.incrementVersion(), false)
	return nil
}

func (s *fakeAPIServer) Delete(context.Context, client.Object, ...client.DeleteOption) error {
	s.handler.OnDelete(s.incrementVersion())
	s.current = nil
	return nil
}

func (s *fakeAPIServer) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	list := into.(*sagemakerv1.TrainingJobList)
	list.ResourceVersion = strconv.Itoa(s.version)
	if s.current != nil {
		list.Items = append(list.Items, *s.current)
	}
	return nil
}

// memoryStore implements backend.Store and backend.WriteScheduler.
type memoryStore struct{ run trainyard.Run }

func (s *memoryStore) GetRun() trainyard.Run         { return s.run }
func (*memoryStore) DeleteJob(context.Context) error { return errors.ErrUnsupported }
func (*memoryStore) RecordCreate()                   {}
func (*memoryStore) DeferWrite() bool                { return false }

func (s *memoryStore) Commit(ctx context.Context, decision engine.Decision, _ backend.Changes) error {
	return s.Report(ctx, decision)
}

func (s *memoryStore) Report(_ context.Context, decision engine.Decision) error {
	s.run = decision.Run
	return nil
}

func TestExecuteExportsTheAttemptNumberOfEachRetry(t *testing.T) {
	now, server, store, source := testTime, &fakeAPIServer{}, &memoryStore{}, loadJob(t)
	getTime := func() time.Time { return now }
	sageMaker := New(owned.Config{Client: server, Limiter: owned.NewLimiter(1, 1), Now: getTime})
	server.handler = sageMaker.NewEventHandler(func(backend.JobKey, time.Duration) {})
	syncRepeatedly := func() {
		for range 4 {
			now = now.Add(10 * time.Minute)
			job := &backend.Job{
				Spec: backend.AdaptAndValidate(sageMaker, source.Spec, store.run), SourceSpec: source.Spec, Run: store.run, Now: getTime,
				Key: backend.JobKey{Kind: "TrainJob", Namespace: "ns", Name: "j"}, Object: source.Object, Writes: store,
			}
			jobRunner, err := sageMaker.Open(t.Context(), job)
			assert.NoError(t, err)
			assert.NoError(t, backend.Sync(t.Context(), job, jobRunner, store))
		}
	}
	const attemptCount = 4
	syncRepeatedly()
	for attempt := range attemptCount {
		assert.Equal(t, len(server.scripts), attempt+1)
		assert.Contains(t, server.scripts[attempt], fmt.Sprintf("export TRAINYARD_ATTEMPT='%d';", attempt))
		assert.Equal(t, store.run.GetAttemptNumber(), int32(attempt))
		server.current.Status.Run = &trainyard.Run{Phase: trainyard.Failed, Reason: sagemakerv1.ReasonTrainingFailed, EndTime: new(metav1.NewTime(now))}
		server.handler.OnAdd(server.incrementVersion(), false)
		syncRepeatedly()
	}
	assert.Equal(t, store.run.Phase, trainyard.Failed)
	assert.Equal(t, len(server.scripts), attemptCount)
}
