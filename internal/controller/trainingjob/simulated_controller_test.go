package trainingjob

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
	"github.com/trainyard/trainyard/test/invariant"
	"github.com/trainyard/trainyard/test/sagemakertest"
)

var errNoResponse = errors.New("no response")

// simulatedController is one controller: the real reconciler and SDK, whose requests go through the simulation.
type simulatedController struct {
	*simulation
	reconciler *reconciler
	// version is the index in objectVersions that its cache holds.
	version           int
	dead, reconciling bool
	leaseLostAt       time.Time
	name              int
}

func (s *simulation) startController() {
	c := &simulatedController{simulation: s, name: len(s.trace), version: len(s.objectVersions) - 1}
	if s.faultRate > 0 {
		c.version = s.IntN(len(s.objectVersions))
	}
	s.addTrace("controller %d starts", c.name)
	options := ackruntime.Options{DeletionPolicy: ack.DeletionDelete, Lag: 30 * time.Second, Tags: sagemakerjob.DefaultTags()}
	api := simulatedAPI{simulatedController: c}
	shared := ackruntime.New(s.t.Context(), options, api, simulatedCache{c}, &record.FakeRecorder{}, clock.RealClock{})
	shared.AWS.Config = sagemakertest.NewConfig(c)
	c.reconciler = newReconciler(shared, func(types.NamespacedName) {})
	s.controllers = append(s.controllers, c)
}

func (c *simulatedController) isDead() bool {
	return c.dead || !c.leaseLostAt.IsZero() && time.Since(c.leaseLostAt) > leaseOverlap
}

// runReconcile polls and then reconciles. It needs no queue, since the simulation schedules reconciles at random.
func (c *simulatedController) runReconcile() {
	if c.reconciling || c.isDead() {
		return
	}
	c.reconciling = true
	for _, job := range c.reconciler.poller.jobs {
		c.reconciler.poller.requestDescribesLocked([]*trackedJob{job})
	}
	_, _ = c.reconciler.Reconcile(context.Background(), reconcile.Request{Namespace: "ns", Name: "j"})
	c.reconciling = false
}

// send lets the other leader, or the user, act before a request, and may then lose its response.
func (c *simulatedController) send(description string, serve func() error) error {
	if c.Float64() < c.faultRate {
		other := c.controllers[c.IntN(len(c.controllers))]
		other.version = max(other.version, len(c.objectVersions)-1-c.IntN(2))
		other.runReconcile()
	} else if c.Float64() < c.faultRate/10 {
		c.deleteOrSubmit()
	}
	if c.isDead() || c.Float64() < c.faultRate/3 {
		return errNoResponse
	}
	err := serve()
	c.addTrace("controller %d: %s: %v", c.name, description, err)
	c.checkJobs()
	if c.Float64() < c.faultRate {
		c.dead = c.IntN(2) == 0
		c.addTrace("the response is lost; the controller dies: %t", c.dead)
		return errNoResponse
	}
	return err
}

// Do implements aws.HTTPClient.
func (c *simulatedController) Do(request *http.Request) (*http.Response, error) {
	response := httptest.NewRecorder()
	if err := c.send(request.Header.Get("X-Amz-Target"), func() error { c.aws.ServeHTTP(response, request); return nil }); err != nil {
		return nil, err
	}
	return response.Result(), nil
}

type simulatedCache struct{ *simulatedController }

func (c simulatedCache) Get(string, types.NamespacedName) *kube.Object {
	return c.objectVersions[c.version]
}
func (simulatedCache) HasSynced(string) bool { return true }

// simulatedAPI answers the requests that the reconciler makes. Any other panics.
type simulatedAPI struct {
	client.Client
	*simulatedController
}

func (a simulatedAPI) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if _, isJob := into.(*metav1.PartialObjectMetadata); !isJob {
		return nil
	}
	return a.send("get", func() error {
		into.SetResourceVersion(cmp.Or(a.getLiveObject(), &kube.Object{}).ResourceVersion)
		return nil
	})
}

func (c *simulatedController) write(description string, into client.Object, change func(*kube.Object)) error {
	return c.send(description, func() error {
		c.writes++
		if c.getLiveObject() == nil || c.getLiveObject().ResourceVersion != into.GetResourceVersion() {
			return apierrors.NewConflict(schema.GroupResource{}, "j", errors.New("the object has changed"))
		}
		object := *c.getLiveObject()
		change(&object)
		c.storeObject(object)
		into.SetResourceVersion(cmp.Or(c.getLiveObject(), &object).ResourceVersion)
		into.SetGeneration(object.Generation)
		return nil
	})
}

func (a simulatedAPI) Patch(_ context.Context, into client.Object, patch client.Patch, _ ...client.PatchOption) error {
	var patched metav1.PartialObjectMetadata
	body, err := patch.Data(into)
	err = errors.Join(err, json.Unmarshal(body, &patched))
	a.require(err == nil && patched.ResourceVersion == into.GetResourceVersion(), "the patch has no resource version: %s", body)
	description := "finalizers " + strings.Join(patched.Finalizers, ",")
	return a.write(description, into, func(object *kube.Object) { object.Finalizers = patched.Finalizers })
}

func (a simulatedAPI) Status() client.SubResourceWriter {
	return simulatedStatus{simulatedController: a.simulatedController}
}

type simulatedStatus struct {
	client.SubResourceWriter
	*simulatedController
}

func (s simulatedStatus) Patch(_ context.Context, into client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	var applied kube.Object
	body, err := patch.Data(nil)
	err = errors.Join(err, json.Unmarshal(body, &applied))
	status, parseErr := invariant.Parse(applied.Status)
	return s.write("status "+string(status.Run.Phase)+" "+status.Run.Reason, into, func(object *kube.Object) {
		err := errors.Join(err, parseErr, invariant.Check(sagemakerjob.TrainingJob.Kind, s.status, status))
		s.require(err == nil, "%v", err)
		object.Status, s.status = applied.Status, status
	})
}
