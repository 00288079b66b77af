package trainingjob

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
	"github.com/trainyard/trainyard/test/invariant"
	"github.com/trainyard/trainyard/test/sagemakertest"
)

var (
	runs      = flag.Int("runs", 300, "how many seeds to run")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
)

// leaseOverlap is the longest that a controller keeps running after another has taken its lease.
const leaseOverlap = 10 * time.Second

// simulation is one TrainingJob name, a fake SageMaker, and the controllers. Its clock is synctest's.
type simulation struct {
	*rand.Rand
	t   *testing.T
	aws *sagemakertest.Server
	// objectVersions holds the object's history. It is nil where there was none.
	objectVersions []*kube.Object
	status         invariant.Status
	controllers    []*simulatedController
	faultRate      float64
	fixedName      string
	// keepAliveSeconds is the keep-alive period of every object that is submitted.
	keepAliveSeconds int
	writes           int
	trace            []string
}

func TestTrainingJobsUnderFaults(t *testing.T) {
	outcomes := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+uint64(*runs) && !t.Failed(); seed++ {
		synctest.Test(t, func(t *testing.T) {
			s := &simulation{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, aws: sagemakertest.New(), objectVersions: []*kube.Object{nil}}
			defer func() {
				if t.Failed() {
					t.Logf("%s\nreplay it with: go test ./internal/controller/trainingjob -run UnderFaults -seed %d -runs 1",
						strings.Join(s.trace, "\n"), seed)
				}
			}()
			s.run()
			outcomes[s.status.Run.Reason]++
		})
	}
	t.Log(outcomes)
	if *runs >= 300 && (outcomes["Completed"] == 0 || outcomes[reasonNameConflict] == 0) {
		t.Error("the runs do not reach every outcome")
	}
}

func (s *simulation) run() {
	s.faultRate, s.fixedName = []float64{0, 0.1, 0.3}[s.IntN(3)], []string{"", "fixed"}[s.IntN(2)]
	s.keepAliveSeconds = []int{0, 3600}[s.IntN(2)]
	s.aws.SetFaults(sagemakertest.Faults{
		Lag:             time.Duration(s.IntN(3)) * 5 * time.Second,
		WarmPoolLag:     []time.Duration{0, 10 * time.Second, 3 * time.Minute}[s.IntN(3)],
		NoWarmPoolQuota: s.IntN(4) == 0,
	})
	s.startController()
	s.submit()
	for range 40 {
		switch c, n := s.controllers[s.IntN(len(s.controllers))], s.IntN(100); {
		case n < 4:
			s.deleteOrSubmit()
		case n < 8:
			c.dead = true
		case n < 12 && len(s.controllers) == 1:
			c.leaseLostAt = time.Now()
			s.startController()
		case n < 15:
			s.finishJobs()
		case n < 30:
			time.Sleep([]time.Duration{time.Second, 7 * time.Second, time.Minute}[s.IntN(3)])
		case n < 60:
			c.version += s.IntN(len(s.objectVersions) - c.version)
		default:
			c.runReconcile()
		}
		s.replaceControllers()
	}

	s.faultRate = 0
	for round := 0; s.getLiveObject() == nil || s.getLiveObject().DeletionTimestamp != nil || !s.status.Run.Phase.Final(); round++ {
		s.require(round < 80, "the object never reaches a final phase: %+v", s.status.Run)
		if s.getLiveObject() == nil {
			s.submit()
		}
		s.finishJobs()
		s.advanceAndReconcile(20 * time.Second)
	}
	s.advanceAndReconcile(time.Minute)
	s.expireWarmPools()
	writes, calls := s.writes, s.aws.Calls()
	s.controllers[0].dead = true
	s.advanceAndReconcile(time.Hour)
	s.require(s.writes == writes && s.aws.Calls() == calls, "a finished job causes requests")
}

// expireWarmPools checks that the status shows the job's warm pool, and then ends all pools.
func (s *simulation) expireWarmPools() {
	// A new controller needs one reconcile to track the job, and one to describe it.
	s.advanceAndReconcile(10 * time.Minute)
	s.advanceAndReconcile(time.Minute)
	reported := cmp.Or(ackruntime.DecodeStatus(s.getLiveObject()).WarmPoolStatus, &v1alpha1.WarmPoolStatus{}).Status
	for _, job := range s.aws.Jobs() {
		s.require(job.Tags[sagemakerjob.TagUID] != string(s.getLiveObject().UID) || job.WarmPool == reported,
			"the warm pool is %q, and the status has %q", job.WarmPool, reported)
	}
	s.aws.Change("", func(job *sagemakertest.Job) {
		if job.WarmPool == poolAvailable {
			job.WarmPool = "Terminated"
		}
	})
	s.advanceAndReconcile(time.Minute)
}

func (s *simulation) advanceAndReconcile(after time.Duration) {
	time.Sleep(after)
	s.replaceControllers()
	for _, c := range s.controllers {
		c.version = len(s.objectVersions) - 1
		c.runReconcile()
	}
}

func (s *simulation) replaceControllers() {
	s.controllers = slices.DeleteFunc(s.controllers, (*simulatedController).isDead)
	if len(s.controllers) == 0 {
		s.startController()
	}
}

func (s *simulation) getLiveObject() *kube.Object { return s.objectVersions[len(s.objectVersions)-1] }

func (s *simulation) storeObject(object kube.Object) {
	object.ResourceVersion = fmt.Sprint(len(s.objectVersions))
	if object.DeletionTimestamp == nil || len(object.Finalizers) > 0 {
		s.objectVersions = append(s.objectVersions, &object)
		return
	}
	s.objectVersions = append(s.objectVersions, nil)
	s.addTrace("the object is gone")
}

func (s *simulation) submit() {
	s.addTrace("an object is created")
	s.status = invariant.Status{}
	s.storeObject(kube.Object{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: sagemakerjob.TrainingJob.Kind,
		Namespace: "ns", Name: "j", UID: types.UID(fmt.Sprint("uid-", len(s.objectVersions))), Generation: 1, CreationTimestamp: metav1.Now(),
		Spec: fmt.Appendf(nil, `{"trainingJobName":%q,"roleARN":"arn:aws:iam::111111111111:role/r","outputDataConfig":{"s3OutputPath":"s3://o"},
			"algorithmSpecification":{"trainingImage":"i","trainingInputMode":"File"},
			"resourceConfig":{"keepAlivePeriodInSeconds":%d}}`, s.fixedName, s.keepAliveSeconds),
	})
}

func (s *simulation) deleteOrSubmit() {
	if s.getLiveObject() == nil {
		s.submit()
		return
	}
	s.addTrace("the object is deleted")
	object := *s.getLiveObject()
	object.DeletionTimestamp = cmp.Or(object.DeletionTimestamp, new(metav1.Now()))
	s.storeObject(object)
	s.checkJobs()
}

func (s *simulation) finishJobs() {
	s.aws.Change("", func(job *sagemakertest.Job) {
		if job.Status == awsapi.StatusInProgress {
			sagemakertest.Complete(job)
		}
	})
}

// checkJobs runs after every request.
func (s *simulation) checkJobs() {
	live, owners := cmp.Or(s.getLiveObject(), &kube.Object{}), map[string]bool{}
	var own sagemakertest.Job
	for _, job := range s.aws.Jobs() {
		owner := job.Tags[sagemakerjob.TagUID]
		s.require(!owners[owner], "%s has two jobs", owner)
		owners[owner] = true
		if owner == string(live.UID) {
			own = job
		}
		hasFinalizer := owner == string(live.UID) && slices.Contains(live.Finalizers, v1alpha1.Finalizer)
		s.require(awsapi.HasEnded(job.Status) || hasFinalizer, "%s runs, and no object has a finalizer for it", job.Name)
		s.require(job.WarmPool != poolAvailable || hasFinalizer, "the warm pool of %s is billed, and no object has a finalizer for it", job.Name)
		s.require(job.Status != awsapi.StatusStopping || live.DeletionTimestamp != nil,
			"%s is stopped, though its object is not deleted", job.Name)
	}
	if run := s.status.Run; s.getLiveObject() != nil {
		s.require(run.Phase != trainyard.Succeeded || own.Status == awsapi.StatusCompleted, "the object reports a success that is not its own")
		s.require(run.Phase != trainyard.Failed || own.Status == awsapi.StatusStopped || own.Name == "" && run.Reason == reasonNameConflict,
			"the object fails with %s, and its job is %s", run.Reason, own.Status)
	}
}

func (s *simulation) addTrace(format string, args ...any) {
	s.trace = append(s.trace, time.Now().Format("15:04:05 ")+fmt.Sprintf(format, args...))
}

func (s *simulation) require(condition bool, format string, args ...any) {
	if !condition {
		s.t.Fatalf(format, args...)
	}
}
