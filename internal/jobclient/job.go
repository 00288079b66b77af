package jobclient

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/kube"
)

// ReasonNoController is shown, never stored, for a job that has had no status for maxStatusDelay.
const ReasonNoController = "NoController"

// maxStatusDelay is longer than a running controller defers a status write.
const maxStatusDelay = 20 * time.Second

// Job is the summary of a job of any kind.
type Job struct {
	Kind      string          `json:"kind"`
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	UID       types.UID       `json:"uid"`
	Backend   Backend         `json:"backend"`
	Phase     trainyard.Phase `json:"phase"`
	Reason    string          `json:"reason,omitempty"`
	Message   string          `json:"message,omitempty"`
	// ReplicaCount is zero if it is unknown, or if the replicas are not pods.
	ReplicaCount int          `json:"size,omitempty"`
	Restarts     int32        `json:"restarts"`
	Created      metav1.Time  `json:"created"`
	Started      *metav1.Time `json:"started,omitempty"`
	Ended        *metav1.Time `json:"ended,omitempty"`

	// Object is the stored object, without its managed fields.
	Object *kube.Object `json:"-"`
	kind   kind
	run    trainyard.Run
}

// String returns the job's reference, as KIND/NAME.
func (j *Job) String() string { return strings.ToLower(j.Kind) + "/" + j.Name }

func newJob(kind kind, object *kube.Object) *Job {
	object.SetGroupVersionKind(kind.getType().GroupVersionKind)
	object.ManagedFields = nil
	run := kind.readRun(object)
	job := &Job{
		Kind: object.Kind, Namespace: object.Namespace, Name: object.Name, UID: object.UID, Backend: kind.getBackend(run),
		Phase: cmp.Or(run.Phase, trainyard.Pending), Reason: run.Reason, Message: run.Message, Restarts: run.Restarts,
		Created: object.CreationTimestamp, Started: run.StartTime, Ended: run.EndTime,
		Object: object, kind: kind, run: run,
	}
	if job.Backend == BackendCluster {
		for _, role := range run.Roles {
			job.ReplicaCount += int(role.Replicas)
		}
	}
	return job
}

// ExplainMissingStatus returns j, or if j has had no status for maxStatusDelay, a copy with a reason and a message.
func (j *Job) ExplainMissingStatus(now time.Time) *Job {
	if j.run.Phase != "" || now.Sub(j.Created.Time) < maxStatusDelay {
		return j
	}
	explained := *j
	explained.Reason = ReasonNoController
	explained.Message = "no Trainyard controller has acted on this job; check that one is running, " +
		"and that it serves this kind and namespace: kubectl get pods -A -l app.kubernetes.io/name=trainyard"
	if j.kind.translate(j.Object).ManagedElsewhere {
		explained.Reason, explained.Message = "ManagedElsewhere", "spec.managedBy assigns this job to another controller"
	}
	return &explained
}

// TrimJobName returns the replica name of one of the job's pods.
func (j *Job) TrimJobName(podName string) string { return strings.TrimPrefix(podName, j.Name+"-") }
