package simulation

import (
	"context"
	"slices"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter/registry"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/backend/kubernetes"
	"github.com/trainyard/trainyard/internal/backend/owned"

	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	jobcontroller "github.com/trainyard/trainyard/internal/controller/job"
	"github.com/trainyard/trainyard/internal/kube"
)

var watchedKinds = []string{"job", "Pod", "Service"}

// controller is one process: the real reconciler, with a cache and a queue that the simulator drives.
type controller struct {
	*simulator
	name       string
	reconciler *jobcontroller.Reconciler
	handler    toolscache.ResourceEventHandler
	cache      []storedObject
	// watchIndexes holds, by kind, the index in the history of the watch's next event.
	watchIndexes map[string]int
	// dueAt is zero while the queue is empty.
	dueAt     time.Time
	tasks     []*task
	isStopped bool
}

// task is a reconcile or a background task. It runs only from a call of resume until its next request.
type task struct {
	resume, parked    chan struct{}
	isReconcile, done bool
	job               *job
	// version is the job's as the task began, or after its own last write.
	version string
}

type taskKey struct{}

// startController lists from a replica of the API server that may be behind.
func (s *simulator) startController() {
	s.eventCounts["controllers"]++
	c := &controller{simulator: s, name: string(rune('A' + s.eventCounts["controllers"] - 1)), watchIndexes: map[string]int{}}
	now, client := func() time.Time { return s.now }, apiClient{controller: c}
	pods := kubernetes.New(kubernetes.Config{
		Client: client, Now: now, Limiter: owned.NewLimiter(1, 100), LogLimiter: owned.NewLimiter(1, 100),
		Events: &record.FakeRecorder{}, ReadLog: c.readLog, LostNodeTimeout: s.lostNodeTimeout,
		RunInBackground: func(_ backend.JobKey, work func(context.Context)) {
			c.spawn(false, func(ctx context.Context) {
				work(ctx)
				c.enqueue(0)
			})
		},
	})
	c.reconciler = &jobcontroller.Reconciler{
		Client: client, Jobs: c, Adapters: registry.New(), Backends: map[string]jobcontroller.Backend{trainyard.BackendKubernetes: pods},
		Events: &record.FakeRecorder{}, Now: now, LeadingSince: s.now,
	}
	// The delays that only batch events are left out, since the clock advances only in advanceClock.
	c.handler = pods.NewEventHandler(func(backend.JobKey, time.Duration) { c.enqueue(0) })
	s.controllers = append(s.controllers, c)
	s.tracef("%s starts", c.name)
	for _, kind := range watchedKinds {
		upTo := len(s.api.history)
		if s.injectsFaults && s.sampleBool(0.5) {
			upTo = s.IntN(upTo + 1)
		}
		c.list(kind, upTo)
	}
}

func (c *controller) Get(string, types.NamespacedName) *kube.Object {
	if i := findIndex(c.cache, "job", "j"); i >= 0 {
		return c.cache[i].Object.(*kube.Object)
	}
	return nil
}

func (c *controller) enqueue(after time.Duration) {
	if at := c.now.Add(after); c.dueAt.IsZero() || at.Before(c.dueAt) {
		c.dueAt = at
	}
}

func (c *controller) handleEvent(event change, missed bool) {
	var before client.Object
	if i := findIndex(c.cache, event.kind, event.GetName()); i >= 0 {
		before = c.cache[i].Object
	}
	if event.kind == "Pod" && !missed {
		transformed, _ := kubernetes.TransformForCache(event.Object) // It never fails.
		event.Object = transformed.(client.Object)
	}
	c.cache = event.applyTo(c.cache)
	switch {
	case event.kind == "job":
		c.enqueue(0)
	case missed:
		c.handler.OnDelete(toolscache.DeletedFinalStateUnknown{Obj: before})
	case event.deleted:
		c.handler.OnDelete(event.Object)
	case before == nil:
		c.handler.OnAdd(event.Object, false)
	default:
		c.handler.OnUpdate(before, event.Object)
	}
}

// list simulates an informer's relist: it skips to the state after upTo events of the history.
func (c *controller) list(kind string, upTo int) {
	var objects []storedObject
	for _, event := range c.api.history[:upTo] {
		if event.kind == kind {
			objects = event.applyTo(objects)
		}
	}
	for _, cached := range slices.Clone(c.cache) {
		if cached.kind == kind && findIndex(objects, kind, cached.GetName()) < 0 {
			c.handleEvent(change{cached, true}, true)
		}
	}
	for _, object := range objects {
		c.handleEvent(change{storedObject: object}, false)
	}
	c.watchIndexes[kind] = upTo
	c.tracef("%s lists %ss as of version %d of %d", c.name, kind, upTo+1, len(c.api.history)+1)
}

func (c *controller) deliver(kind string, maxEvents int) (delivered bool) {
	for ; maxEvents > 0 && c.watchIndexes[kind] < len(c.api.history); c.watchIndexes[kind]++ {
		if event := c.api.history[c.watchIndexes[kind]]; event.kind == kind {
			c.tracef("%s sees %s %s at version %s", c.name, kind, event.GetName(), event.GetResourceVersion())
			c.handleEvent(event, false)
			maxEvents, delivered = maxEvents-1, true
		}
	}
	return delivered
}

func (c *controller) deliverSome() { c.deliver(pickRandom(c.simulator, watchedKinds), 1+c.IntN(4)) }

func (c *controller) deliverAll() (delivered bool) {
	for _, kind := range watchedKinds {
		delivered = c.deliver(kind, len(c.api.history)) || delivered
	}
	return delivered
}

// runStep starts a reconcile that is due, or lets a task make one request.
func (c *controller) runStep() (hasRun bool) {
	if !c.isStopped && !c.dueAt.IsZero() && !c.dueAt.After(c.now) && !slices.ContainsFunc(c.tasks, func(t *task) bool { return t.isReconcile }) {
		c.dueAt = time.Time{}
		c.resume(c.spawn(true, func(ctx context.Context) {
			result, err := c.reconciler.Reconcile(ctx, backend.JobKey{Kind: c.kind, Namespace: namespace, Name: "j"})
			if err != nil || result.RequeueAfter > 0 {
				c.enqueue(result.RequeueAfter.Truncate(time.Microsecond))
			}
		}))
		return true
	}
	if len(c.tasks) == 0 {
		return false
	}
	c.resume(pickRandom(c.simulator, c.tasks))
	if c.isStopped {
		c.replace()
	}
	return true
}

func (c *controller) spawn(isReconcile bool, run func(context.Context)) *task {
	t := &task{resume: make(chan struct{}), parked: make(chan struct{}), isReconcile: isReconcile, version: c.api.get("job", "j").GetResourceVersion()}
	if cached := c.Get("", types.NamespacedName{}); cached != nil {
		t.job = c.jobs[slices.IndexFunc(c.jobs, func(j *job) bool { return j.uid == cached.UID })]
		// A new job is launched from the cached version, so a concurrent edit counts as later than the launch.
		if cached.Status == nil && c.now.Sub(cached.CreationTimestamp.Time) < 10*time.Second {
			t.version = cached.ResourceVersion
		}
	}
	c.tasks = append(c.tasks, t)
	go func() {
		<-t.resume
		run(context.WithValue(context.Background(), taskKey{}, t))
		t.done = true
		t.parked <- struct{}{}
	}()
	return t
}

func (c *controller) resume(t *task) {
	t.resume <- struct{}{}
	<-t.parked
	c.tasks = slices.DeleteFunc(c.tasks, func(t *task) bool { return t.done })
}

// send blocks a task until it is resumed, and then serves its request, possibly with a fault.
func (c *controller) send(ctx context.Context, isWrite bool, description string, serve func(*task) error) error {
	t := ctx.Value(taskKey{}).(*task)
	t.parked <- struct{}{}
	<-t.resume
	hasFault := c.injectsFaults && c.sampleBool(c.requestFaultRate)
	if c.isStopped || hasFault && c.sampleBool(0.3) {
		c.tracef("%s: %s is not delivered", c.name, description)
		return errNoResponse
	}
	if isWrite {
		c.api.writeCount++
	}
	err := serve(t)
	c.tracef("%s: %s: %v", c.name, description, err)
	switch {
	case !hasFault:
		return err
	case isWrite && c.sampleBool(0.5):
		c.countEvent("controller crash")
		c.isStopped = true
	default:
		c.countEvent("lost reply")
	}
	return errNoResponse
}

func (c *controller) kill() {
	c.isStopped = true
	for len(c.tasks) > 0 {
		c.resume(c.tasks[0])
	}
}

func (c *controller) replace() {
	c.kill()
	c.controllers = slices.DeleteFunc(slices.Clone(c.controllers), func(other *controller) bool { return other == c })
	if len(c.controllers) == 0 {
		c.startController()
	}
}

func (s *simulator) crashController() {
	s.countEvent("controller crash")
	pickRandom(s, s.controllers).replace()
}

func (s *simulator) addLeader() {
	if len(s.controllers) < 2 {
		s.countEvent("second leader")
		s.startController()
	}
}

func (s *simulator) relist() {
	s.countEvent("relist")
	pickRandom(s, s.controllers).list(pickRandom(s, watchedKinds), len(s.api.history))
}
