package integration

import (
	"strings"
	"testing"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

func TestTrainingJobInvalidRetainKeyBlocksDeletion(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		key         string
		onNamespace bool
	}{
		"mistyped key":                {key: "services.k8s.aws/deletion-plicy"},
		"namespace key on the object": {key: ack.AnnotationNamespaceDeletionPolicy},
		"object key on the namespace": {key: ack.AnnotationDeletionPolicy, onNamespace: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUpAWS(t)
			annotations := test.key + ": retain"
			if test.onNamespace {
				f.annotateNamespace(map[string]string{test.key: "retain"})
				annotations = ""
			}
			job := f.Submit(formatTrainingJob("name: j, annotations: {"+annotations+"}", ""))
			f.waitForJobName(job)
			assertContains(t, getAWSStatus(job).Run.Warnings, "annotation "+test.key+" has no effect")
			f.awaitEvent("NoEffect", test.key)
			f.assertNoWrites(job)

			f.Must(f.Delete(t.Context(), job.Unstructured))
			job.AwaitRun(func(trainyard.Run) bool {
				return strings.Contains(formatACKConditions(getAWSStatus(job).Conditions), "Misconfigured")
			})
			job.Edit(`metadata: {annotations: {` + ack.AnnotationDeletionPolicy + `: retain}}`)
			f.awaitGone(job.Unstructured)
			assertEqual(t, f.aws.Calls("StopTrainingJob"), 0)
		})
	}
}
