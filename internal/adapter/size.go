package adapter

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// MaxStoredBytes limits a job together with its snapshot. It leaves a third of etcd's 1.5 MiB for the rest of the status.
const MaxStoredBytes = 1 << 20

// checkStoredSize rejects a new job whose status might not fit in etcd, before any pod exists.
func checkStoredSize(object *kube.Object, spec *jobspec.Spec) {
	snapshot, _ := json.Marshal(spec.Snapshot) // A string always marshals.
	ownBytes := len(object.Spec) + object.ObjectMeta.Size()
	if ownBytes+len(snapshot) <= MaxStoredBytes {
		return
	}
	spec.AddError(field.NewPath("spec"), "the job takes %d KiB and its copy of the runtime %d KiB, which is more than the limit of %d KiB for both; "+
		"move large values to a ConfigMap or the image", ownBytes>>10, len(snapshot)>>10, MaxStoredBytes>>10)
	spec.Snapshot = ""
}
