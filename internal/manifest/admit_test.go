package manifest_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trainyard/trainyard/internal/manifest"
)

func admitJob(t *testing.T, metadata string) (*manifest.Document, error) {
	t.Helper()
	documents, err := manifest.ReadFiles([]string{"-"}, strings.NewReader(`---
{apiVersion: kubeflow.org/v1, kind: TFJob,
  metadata: {name: j, finalizers: [example.com/f], ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: u}], `+metadata+`},
  spec: {tfReplicaSpecs: {Worker: {template: {spec: {containers: [{name: tensorflow, image: i}]}}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	return documents[0], documents[0].Admit(t.Context(), schema.GroupResource{Group: "kubeflow.org", Resource: "tfjobs"}, "default")
}

func TestAdmitRemovesOwnersAndFinalizersOnlyFromStoredCopy(t *testing.T) {
	for metadata, expectedCount := range map[string]int{"": 1, "uid: 0a1b": 0} {
		job, err := admitJob(t, metadata)
		if err != nil || len(job.GetOwnerReferences()) != expectedCount || len(job.GetFinalizers()) != expectedCount {
			t.Errorf("with %q, the metadata is %v and the error %v", metadata, job.Object["metadata"], err)
		}
	}
}

func TestAdmitRejectsMalformedMetadata(t *testing.T) {
	for _, metadata := range []string{"uid: 123", "resourceVersion: 7", "creationTimestamp: yesterday"} {
		if _, err := admitJob(t, metadata); err == nil || !strings.Contains(err.Error(), "metadata") {
			t.Errorf("with %q, the error is %v", metadata, err)
		}
	}
}
