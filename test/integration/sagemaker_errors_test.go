package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/sagemakertest"
)

// restartOperatorWithoutPatch restarts the controller as a user who can read everything and create Events.
func (f awsFixture) restartOperatorWithoutPatch() {
	var err error
	f.kubeconfig, err = f.plane.AddUser(f.Name)
	f.Must(err)
	role := &rbacv1.ClusterRole{Name: f.Name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch"}},
		{APIGroups: []string{""}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}},
	}}
	binding := &rbacv1.ClusterRoleBinding{Name: f.Name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: f.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: f.Name}}}
	f.Must(f.plane.Create(f.T.Context(), role))
	f.Must(f.plane.Create(f.T.Context(), binding))
	f.T.Cleanup(func() { _ = f.plane.Delete(context.Background(), binding) })
	f.restartOperator()
}

func TestTrainingJobReconcileErrorsAreEvents(t *testing.T) {
	f := setUpAWS(t)
	f.restartOperatorWithoutPatch()
	f.aws.Seed("existing", "Completed", time.Now().Add(-time.Hour), nil)
	f.Submit(formatTrainingJob("name: finalizer", ""))
	f.Submit(formatTrainingJob("name: status, annotations: {trainyard.dev/pending-timeout: invalid}", ""))
	f.Submit(`{apiVersion: services.k8s.aws/v1alpha1, kind: AdoptedResource, metadata: {name: adoption},
		spec: {aws: {nameOrID: existing}, kubernetes: {group: sagemaker.services.k8s.aws, kind: TrainingJob}}}`)
	for name, resource := range map[string]string{"finalizer": "trainingjobs", "status": "trainingjobs/status", "adoption": "adoptedresources/status"} {
		f.WaitUntil(func() error {
			var events corev1.EventList
			f.Must(f.List(t.Context(), &events))
			if !slices.ContainsFunc(events.Items, func(event corev1.Event) bool {
				return event.InvolvedObject.Name == name && event.Type == corev1.EventTypeWarning && event.Reason == "ReconcileError" &&
					strings.Contains(event.Message, fmt.Sprintf("cannot patch resource %q", resource))
			}) {
				return fmt.Errorf("%s has no ReconcileError Event about %s", name, resource)
			}
			return nil
		})
	}
}

func TestTrainingJobOversizedTextIsTruncated(t *testing.T) {
	f := setUpAWS(t)
	job := f.Submit(formatTrainingJob("name: j", ""))
	text := strings.Repeat("x", 2<<20)
	f.aws.Change(f.waitForJobName(job), func(job *sagemakertest.Job) {
		sagemakertest.Fail("AlgorithmError: " + text)(job)
		job.Fields["DebugRuleEvaluationStatuses"] = []any{map[string]any{"RuleEvaluationStatus": "Error", "StatusDetails": text}}
	})
	job.Await(trainyard.Failed, "TrainingFailed", "AlgorithmError: xxx")
	status := getAWSStatus(job)
	assertEqual(t, []int{len(status.FailureReason), len(status.DebugRuleEvaluationStatuses[0].StatusDetails)}, []int{1024, 512})
}
