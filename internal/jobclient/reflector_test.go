package jobclient

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/trainyard/trainyard/test/assert"
)

func TestReflectorRun(t *testing.T) {
	errRefused := errors.New("connection refused")
	forbidden := apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("denied"))
	deleted := watch.Event{Type: watch.Deleted, Object: &corev1.Pod{UID: "uid", ResourceVersion: "2"}}
	expired := watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("too old").ErrStatus}
	for name, test := range map[string]struct {
		event             watch.Event
		watchErr, listErr error
		expectedRequests  []string
		expectedVersion   string
		expectedExists    bool
	}{
		"deletion keeps the last version": {event: deleted, expectedRequests: []string{"watch 1", "watch 2", "watch 2"}, expectedVersion: "2"},
		"expired version": {
			event: expired, expectedRequests: []string{"watch 1", "list", "watch 9"}, expectedVersion: "9", expectedExists: true,
		},
		"forbidden watch": {
			watchErr: forbidden, expectedRequests: []string{"watch 1", "list", "watch 9", "list"}, expectedVersion: "9", expectedExists: true,
		},
		"unreachable server": {
			watchErr: errRefused, listErr: errRefused, expectedRequests: []string{"watch 1", "list", "list"}, expectedVersion: "1", expectedExists: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var requests []string
				recordRequest := func(request string) {
					requests = append(requests, request)
					if len(requests) == len(test.expectedRequests) {
						cancel()
					}
				}
				// Each item is the resource version of an object.
				r := &reflector[string]{
					resourceVersion: "1", items: map[types.UID]string{"uid": "1"}, tracked: map[types.UID]string{"uid": "1"}, changes: &notifier{},
					convert: func(object runtime.Object) string { return object.(*corev1.Pod).ResourceVersion },
					list: func(context.Context) (map[types.UID]string, string, error) {
						recordRequest("list")
						if test.listErr != nil {
							return nil, "", test.listErr
						}
						return map[types.UID]string{"uid": "9"}, "9", nil
					},
					watch: func(_ context.Context, resourceVersion string) (watch.Interface, error) {
						recordRequest("watch " + resourceVersion)
						events := make(chan watch.Event, 1)
						events <- test.event
						close(events)
						return watch.NewProxyWatcher(events), test.watchErr
					},
				}
				r.run(ctx)
				version, exists, err := r.getTracked("uid")
				assert.Equal(t, requests, test.expectedRequests)
				assert.Equal(t, version, test.expectedVersion)
				assert.Equal(t, exists, test.expectedExists)
				assert.Equal(t, errors.Is(err, test.listErr), true)
			})
		})
	}
}
