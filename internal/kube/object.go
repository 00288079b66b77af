package kube

import (
	"bytes"
	"encoding/json"
	"slices"

	kubejson "k8s.io/apimachinery/pkg/util/json"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Type is a kind of object that one of our CRDs defines.
type Type struct {
	schema.GroupVersionKind
	ClusterScoped bool
	// RequiredStatusField, if set, is a status field that tells our CRD from another operator's.
	RequiredStatusField string
}

// Resource names the type's resource, and so its CRD.
func (t Type) Resource() schema.GroupResource {
	plural, _ := meta.UnsafeGuessKindToResource(t.GroupVersionKind)
	return plural.GroupResource()
}

// NewJobType returns the type of a kind of job.
func NewJobType(kind schema.GroupVersionKind) Type {
	return Type{GroupVersionKind: kind, RequiredStatusField: "run"}
}

// Object is a job of any kind. Its spec stays undecoded, so that it takes little memory in a
// cache and so that one job that cannot be decoded does not stop a watch on all of them.
type Object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   json.RawMessage `json:"spec,omitempty"`
	Status json.RawMessage `json:"status,omitempty"`
}

// DeepCopyObject implements runtime.Object.
func (o *Object) DeepCopyObject() runtime.Object {
	return &Object{TypeMeta: o.TypeMeta, ObjectMeta: *o.DeepCopy(), Spec: slices.Clone(o.Spec), Status: slices.Clone(o.Status)}
}

// ObjectList is a list of jobs of any one kind.
type ObjectList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []Object `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (l *ObjectList) DeepCopyObject() runtime.Object {
	list := &ObjectList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]Object, len(l.Items))}
	for i := range l.Items {
		list.Items[i] = *l.Items[i].DeepCopyObject().(*Object)
	}
	return list
}

// MarshalIfChanged returns the new status as JSON, or nil if the API server would store the same as the old.
func MarshalIfChanged[Status any](old, next Status) (json.RawMessage, error) {
	before, err := json.Marshal(old)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(next)
	if err != nil || bytes.Equal(before, after) {
		return nil, err
	}
	return after, nil
}

// negligibleMetadataBytes may be left out of a job's size.
const negligibleMetadataBytes = 32 << 10

// NeedsWholeMetadata reports whether a cache must keep an object's managed fields and kubectl's copy
// of its manifest. They show who created a new job, and count toward the size of one that has not started.
func (o *Object) NeedsWholeMetadata() bool {
	return o.Status == nil || o.ObjectMeta.Size() > negligibleMetadataBytes && !bytes.Contains(o.Status, []byte(`"startTime":`))
}

// DecodeStatus decodes an object's status. It returns the zero Status for an object that has none.
func DecodeStatus[Status any](content json.RawMessage) (status Status, err error) {
	if content != nil {
		err = kubejson.Unmarshal(content, &status)
	}
	return status, err
}
