package v1alpha1

import (
	"iter"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Indexes is a set of replica indexes written as ranges, such as "0-3,7".
type Indexes string

// Below yields the indexes that are less than size.
func (i Indexes) Below(size int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for span := range strings.SplitSeq(string(i), ",") {
			from, to, _ := strings.Cut(span, "-")
			first, err := strconv.Atoi(from)
			last, _ := strconv.Atoi(to)
			for index := first; err == nil && index <= max(first, last) && index < size; index++ {
				if !yield(index) {
					return
				}
			}
		}
	}
}

// RoleRecord is the state of a role's replicas. It remains after their pods are deleted.
type RoleRecord struct {
	// name is the name of the role, such as Worker.
	Name string `json:"name"`
	// replicas is the number of replicas that the role currently runs with.
	Replicas int32 `json:"replicas,omitempty"`
	// startTime is when the role started. It is set only for a role that has its own deadline or depends on another role.
	StartTime *metav1.Time `json:"startTime,omitempty,omitzero"`
	// retries is the number of restarts that count toward the role's own retry limit.
	Retries int32 `json:"retries,omitempty"`
	// launched lists the replicas whose current pod has been observed, or that have a result.
	Created Indexes `json:"launched,omitempty"`
	// succeeded lists the replicas that have succeeded.
	Succeeded Indexes `json:"succeeded,omitempty"`
	// failed lists the replicas that have failed and are not replaced.
	Failed Indexes `json:"failed,omitempty"`
	// disconnected lists the replicas that exited only because they lost the connection to a peer that had succeeded.
	Disconnected Indexes `json:"disconnected,omitempty"`
	// failedBeforePeers lists the replicas whose last failure occurred before their peers had started.
	FailedBeforePeers Indexes `json:"failedBeforePeers,omitempty"`
	// inLastIncident lists the replicas that failed in the last incident, or got their pod after it.
	// A failure of one of them starts a new incident.
	InLastIncident Indexes `json:"inLastIncident,omitempty"`
	// unheard lists the replicas that the last restart of the whole job stopped, and whose exit status is not yet known.
	AwaitingTermination Indexes `json:"unheard,omitempty"`
	// containerRestarts holds the container restarts of the current pods that have been counted.
	ContainerRestarts []RestartCount `json:"containerRestarts,omitempty"`
}

// RestartCount lists the replicas whose containers have restarted a given number of times.
type RestartCount struct {
	// count is the number of container restarts.
	Count int32 `json:"count"`
	// replicas lists the replicas with that count.
	Replicas Indexes `json:"replicas"`
}
