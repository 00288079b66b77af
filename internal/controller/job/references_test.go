package job

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/assert"
)

// blockingClient responds to each Get once release is closed. The object's name is the request's number.
type blockingClient struct {
	client.Client
	release      chan struct{}
	requestCount atomic.Int32
}

func (c *blockingClient) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.SetName(fmt.Sprint(c.requestCount.Add(1)))
	<-c.release
	return nil
}

func TestClusterReaderGetSharesOnlyRequestsSentAfterTheReconcileStarted(t *testing.T) {
	for name, test := range map[string]struct {
		// The second reconcile starts this long after the first one's request was sent.
		startOffset     time.Duration
		namespace       string
		isClusterScoped bool
		expectedRequest string
	}{
		"started before the request": {-time.Second, "ns", false, "1"},
		"started after the request":  {time.Nanosecond, "ns", false, "2"},
		"other namespace":            {-time.Second, "other", false, "2"},
		"cluster-scoped object":      {-time.Second, "other", true, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, shared, sentAt := &blockingClient{release: make(chan struct{})}, &referenceReader{}, time.Now()
				kind := kube.Type{Version: "v1", Kind: "Runtime", ClusterScoped: test.isClusterScoped}
				var objects [2]*kube.Object
				var errs [2]error
				startGet := func(index int, namespace string, startedAt time.Time) {
					reader := &clusterReader{shared: shared, client: server, job: &kube.Object{Namespace: namespace}, now: time.Now, startedAt: startedAt}
					go func() { objects[index], errs[index] = reader.Get(t.Context(), kind, "r") }()
					synctest.Wait()
				}
				startGet(0, "ns", sentAt)
				time.Sleep(time.Second)
				startGet(1, test.namespace, sentAt.Add(test.startOffset))
				close(server.release)
				synctest.Wait()

				assert.NoError(t, errors.Join(errs[:]...))
				assert.Equal(t, objects[0].Name, "1")
				assert.Equal(t, objects[1].Name, test.expectedRequest)
			})
		})
	}
}
