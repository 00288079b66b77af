package simulation

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/invariant"
)

const silenceTimeout = time.Minute

// settings are the same for every job of a run.
type settings struct {
	kind, restartPolicy string
	// restartsWholeJob means that a failure restarts all replicas.
	restartsWholeJob  bool
	hasSilenceTimeout bool
	retryLimit        int32
	lostNodeTimeout   time.Duration
	// requestFaultRate is the probability of a fault in a request.
	requestFaultRate float64
}

func (s *simulator) chooseSettings() {
	s.settings = settings{
		kind: "PyTorchJob", restartPolicy: pickRandom(s, []string{"OnFailure", "OnFailure", "ExitCode", "Never"}),
		restartsWholeJob: s.sampleBool(0.6), hasSilenceTimeout: s.sampleBool(0.3), retryLimit: pickRandom(s, []int32{0, 2, 100}),
		lostNodeTimeout: pickRandom(s, []time.Duration{0, time.Minute}), requestFaultRate: pickRandom(s, []float64{0, 0.03, 0.15}),
	}
	if s.sampleBool(0.3) {
		s.kind, s.restartPolicy = "TrainJob", "OnFailure"
	}
	s.tracef("%+v", s.settings)
}

// job is one object of the name j, and its actual state, which the controller cannot see.
type job struct {
	uid       types.UID
	size      int
	suspended bool
	status    invariant.Status

	// finished holds the replicas whose process has exited 0 without being stopped.
	finished map[string]bool
	// exits holds how each replica's process last ended, unless it was stopped.
	exits map[string]processExit
	// firstDenial and lastDenial span the pods that a webhook has denied.
	firstDenial, lastDenial time.Time
	hasRun                  bool
	// incidentCount counts the events that can cause a restart, and retryableFaultCount those that may count as a retry.
	incidentCount, retryableFaultCount int32
	// hasFatalFailure is set after a failure that the restart policy does not retry.
	hasFatalFailure bool
	// pendingIncidents holds the incidents since the last steady state, whose status is steadyRun.
	pendingIncidents []incident
	steadyRun        trainyard.Run
}

type processExit struct {
	at time.Time
	// crashed means an error of the process's own.
	crashed bool
}

func (s *simulator) submitJob() {
	s.job = &job{uid: s.api.newUID(), size: 2 + s.IntN(2), suspended: s.sampleBool(0.05), finished: map[string]bool{}, exits: map[string]processExit{}}
	s.jobs = append(s.jobs, s.job)
	object := &kube.Object{
		APIVersion: "kubeflow.org/v1", Kind: s.kind,
		Namespace: namespace, Name: "j", UID: s.job.uid, Generation: 1,
		CreationTimestamp: metav1.NewTime(s.now.Truncate(time.Second)), Annotations: map[string]string{},
		Spec: s.buildSpec(),
	}
	if s.kind == "TrainJob" {
		object.APIVersion = "trainer.kubeflow.org/v1alpha1"
	} else if s.restartsWholeJob {
		object.Annotations[trainyard.AnnotationRestartScope] = "job"
	}
	if s.hasSilenceTimeout {
		object.Annotations[trainyard.AnnotationSilenceTimeout] = silenceTimeout.String()
	}
	s.api.put("job", object)
}

func (s *simulator) buildSpec() []byte {
	if s.kind == "TrainJob" {
		return fmt.Appendf(nil, `{"runtimeRef":{"name":"r"},"suspend":%t,"trainer":{"numNodes":%d}}`, s.job.suspended, s.job.size)
	}
	role := `{"replicas":%d,"restartPolicy":"` + s.restartPolicy + `","template":{"spec":{"containers":[{"name":"pytorch","image":"i"}]}}}`
	return fmt.Appendf(nil, `{"runPolicy":{"backoffLimit":%d,"suspend":%t},"pytorchReplicaSpecs":{"Master":`+role+`,"Worker":`+role+`}}`,
		s.retryLimit, s.job.suspended, 1, s.job.size-1)
}

func (s *simulator) buildRuntime() []byte {
	policy, backoffLimit := "", s.retryLimit
	if s.restartsWholeJob {
		policy, backoffLimit = fmt.Sprintf(`"failurePolicy":{"maxRestarts":%d},`, s.retryLimit), 0
	}
	return fmt.Appendf(nil, `{"apiVersion":"trainer.kubeflow.org/v1alpha1","kind":"ClusterTrainingRuntime","metadata":{"name":"r"},
		"spec":{"mlPolicy":{"torch":{}},"template":{"spec":{%s"replicatedJobs":[{"name":"node","template":{
		"metadata":{"labels":{"trainer.kubeflow.org/trainjob-ancestor-step":"trainer"}},
		"spec":{"backoffLimit":%d,"template":{"spec":{"restartPolicy":"Never","containers":[{"name":"node","image":"i"}]}}}}}]}}}}`, policy, backoffLimit)
}

func (s *simulator) editJob() {
	object := *s.api.get("job", "j").(*kube.Object)
	object.Spec, object.Generation = s.buildSpec(), object.Generation+1
	s.api.put("job", &object)
	s.recordIncident(incident{description: "edit"})
	s.tracef("the job has size %d, suspended: %t", s.job.size, s.job.suspended)
}

func (s *simulator) toggleSuspension() {
	s.job.suspended = !s.job.suspended
	s.editJob()
}

func (s *simulator) resizeJob() {
	s.job.size = 2 + s.IntN(3)
	s.editJob()
}

// recreateJob leaves the old job's children to the garbage collector.
func (s *simulator) recreateJob() {
	s.countEvent("job recreated")
	s.api.remove("job", s.api.get("job", "j"))
	s.submitJob()
}
