package jobclient

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/duration"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// maxReconcileErrorAge is how long an Event counts as current. The controller repeats it every five minutes.
const maxReconcileErrorAge = 6 * time.Minute

// findReconcileError returns the message of the controller's latest error on a job, with its age.
// Events that cannot be listed count as none.
func findReconcileError(ctx context.Context, api *apiClient, job *Job) (message string) {
	selector := fields.Set{"involvedObject.uid": string(job.UID), "reason": trainyard.ReasonReconcileError}.String()
	events, err := api.core.Events(job.Namespace).List(ctx, metav1.ListOptions{FieldSelector: selector})
	if err != nil {
		return ""
	}
	latest := time.Now().Add(-maxReconcileErrorAge)
	for _, event := range events.Items {
		if event.LastTimestamp.After(latest) {
			latest = event.LastTimestamp.Time
			age := duration.HumanDuration(max(0, time.Since(latest)))
			message = fmt.Sprintf("the controller reported an error %s ago: %s", age, event.Message)
		}
	}
	return message
}
