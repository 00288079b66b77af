package jobclient

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/internal/kube"
)

const (
	kueueGroup     = "kueue.x-k8s.io"
	labelQueueName = kueueGroup + "/queue-name"
	// workloadTimeout is how long Kueue may take to create the Workload of a new job.
	workloadTimeout = 5 * time.Second
)

// workload holds the fields of Kueue's Workload that this package uses.
type workload struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   workloadSpec
	Status struct {
		Conditions      []metav1.Condition
		AdmissionChecks []struct{ Name, State, Message string }
	}
	servedType kube.Type
}

type workloadSpec struct {
	Active    *bool  `json:"active,omitempty"`
	QueueName string `json:"queueName,omitempty"`
}

// findWorkload returns the job's unfinished Workload or nil, and whether the job should have one.
func findWorkload(ctx context.Context, api *apiClient, job *Job) (_ *workload, isExpected bool, _ error) {
	hasQueue := job.Object.Labels[labelQueueName] != ""
	for _, version := range []string{"v1beta2", "v1beta1"} {
		t := kube.Type{Group: kueueGroup, Version: version, Kind: "Workload"}
		request := setResource(api.custom.Get(), t, job.Namespace).Param("labelSelector", kueueGroup+"/job-uid="+string(job.UID))
		list, err := decodeResult[struct{ Items []*workload }](request.Do(ctx))
		if isNotServed(err) {
			continue
		}
		if apierrors.IsForbidden(err) && !hasQueue {
			break
		}
		for _, w := range list.Items {
			if !meta.IsStatusConditionTrue(w.Status.Conditions, "Finished") {
				w.servedType = t
				return w, hasQueue, err
			}
		}
		return nil, hasQueue, api.explainError(err)
	}
	return nil, false, nil
}

// waitForWorkload returns nil if Kueue does not manage the job.
func waitForWorkload(ctx context.Context, api *apiClient, job *Job) (*workload, error) {
	for deadline := time.Now().Add(workloadTimeout); time.Now().Before(deadline); sleep(ctx, debounceInterval) {
		if w, isExpected, err := findWorkload(ctx, api, job); w != nil || !isExpected || err != nil {
			return w, err
		}
	}
	const format = "the job is in the queue %s, but Kueue has created no Workload for it; check that Kueue is running"
	return nil, fmt.Errorf(format, job.Object.Labels[labelQueueName])
}

func (w *workload) setActive(ctx context.Context, api *apiClient, active bool) error {
	patch, err := json.Marshal(workloadSpec{Active: &active})
	if err != nil {
		return err
	}
	return api.patchSpec(ctx, w.servedType, &w.ObjectMeta, patch)
}

// describeQueueState returns an empty string if Kueue does not manage the job.
func describeQueueState(ctx context.Context, api *apiClient, job *Job) string {
	switch w, isExpected, err := findWorkload(ctx, api, job); {
	case err != nil:
		return "cannot read the job's Workload: " + err.Error()
	case w != nil:
		return fmt.Sprintf("Workload %s in queue %s %s", w.Name, w.Spec.QueueName, w.describeState())
	case isExpected:
		return "Kueue has created no Workload for this job yet; if this persists, check that Kueue is running and manages this kind"
	}
	return ""
}

func (w *workload) describeState() string {
	if w.Spec.Active != nil && !*w.Spec.Active {
		return "is on hold; trainyard resume queues it again"
	}
	reserved := meta.FindStatusCondition(w.Status.Conditions, "QuotaReserved")
	if reserved != nil && reserved.Status == metav1.ConditionFalse {
		return "waits: " + reserved.Message
	}
	for _, check := range w.Status.AdmissionChecks {
		if check.State != "Ready" {
			return fmt.Sprintf("waits for the admission check %s: %s", check.Name, check.Message)
		}
	}
	if meta.IsStatusConditionTrue(w.Status.Conditions, "Admitted") {
		return "is admitted"
	}
	return "waits for admission"
}
