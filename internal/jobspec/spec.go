// Package jobspec defines the normalized job that adapters produce, and that the engine and the
// backends consume. It does no I/O.
package jobspec

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// MaxReplicas is the most replicas that one job may have.
const MaxReplicas = 10_000

// Spec is everything needed to run one job. It is plain data, and is not modified once adapter.Load
// has returned it. A backend that runs the job differently makes a copy.
type Spec struct {
	Kind      schema.GroupVersionKind
	Name      string
	Namespace string
	UID       types.UID
	// Labels are set on every object of the job, and select its pods.
	Labels map[string]string
	// Snapshot is the job's copy of the objects that it refers to, if any. The engine stores it in the status.
	Snapshot string

	// Backend names the backend that runs the job. BackendConfig is that backend's own configuration.
	Backend       string
	BackendConfig json.RawMessage

	Roles          []*Role
	Framework      Framework
	PodConventions PodConventions
	Services       Services
	Resources      Resources
	Gang           *Gang
	// Autoscaler, if set, resizes the job while it runs.
	Autoscaler *autoscalingv2.HorizontalPodAutoscalerSpec

	// ManagedElsewhere means that another controller runs the job, so nothing may be written.
	ManagedElsewhere bool
	// Mirror, if set, is the state of a job that another operator started and still runs. It is only reported.
	Mirror *trainyard.Run

	Suspended bool
	// SuspendKeepsResults means that replicas that have succeeded do not run again on resume.
	SuspendKeepsResults bool
	SuccessPolicy       SuccessPolicy
	// FailureRules apply to the failure of a role. If none matches, the job fails.
	FailureRules []FailureRule
	// Each limit is nil if there is none. RetryLimit covers restarts of the whole job, and
	// those of roles that have no limit of their own.
	RetryLimit     *int32
	Deadline       *time.Duration
	PendingTimeout *time.Duration
	SilenceTimeout *time.Duration
	TTL            *time.Duration
	// PodTTL deletes all pods this long after the job ends.
	PodTTL        *time.Duration
	CleanupPolicy CleanupPolicy

	// Blocker, if set, is an unmet precondition such as a missing runtime. The job waits for it.
	Blocker *Blocker
	Diagnostics
	Source Source
}

// Source relates a Spec to its manifest, so that a backend can name the fields that it does not support.
type Source struct {
	// These paths locate the list of roles, the number of replicas, the main container's command and
	// variables, and the annotations that set SilenceTimeout and Backend.
	Roles, Replicas, Command, Env, SilenceTimeout, Backend *field.Path
	// ClusterOnlyField, if set, is a field that needs real pods.
	ClusterOnlyField *field.Path
	// PodOnlyFields names the fields outside the pod templates that have no effect without pods.
	// It is set only for a backend that needs it.
	PodOnlyFields []string
}

// PodConventions names the metadata that an API's own controller sets on each pod. An empty name is not set.
type PodConventions struct {
	// JobRestartsLabel holds the number of whole-job restarts.
	JobRestartsLabel string
	// IndexAnnotation and IndexVariable hold the replica's index.
	IndexAnnotation, IndexVariable string
	// AnnotatedLabels are copied to the annotations of the pods that have them.
	AnnotatedLabels []string
}

// Services says how replicas are reached on a cluster.
type Services struct {
	// Subdomain names the job's Service. If it is empty, replicas have no DNS names.
	Subdomain string
	// BareNames makes a replica's name resolve without the subdomain, and lets the job do without
	// its Service if that name is taken.
	BareNames bool
	// OnlyReady keeps replicas out of DNS until they are ready.
	OnlyReady bool
	// PerReplica asks for one Service per pod, in place of one for the job.
	PerReplica bool
	// Leader, if set, gets its own Service in any case.
	Leader *Replica
}

// Resources are the further objects that a job's pods mount.
type Resources struct {
	VolumeClaims []VolumeClaim
	ConfigMaps   []ConfigMap
	// SSHKeySecret, if set, names a Secret whose key pair is generated once for the job.
	SSHKeySecret string
}

// VolumeClaim is a PersistentVolumeClaim that is created for the job.
type VolumeClaim struct {
	Name                string
	Labels, Annotations map[string]string
	Spec                corev1.PersistentVolumeClaimSpec
	// Retained claims are not deleted with the job.
	Retained bool
}

// ConfigMap is a ConfigMap that is created for the job.
type ConfigMap struct {
	Name string
	Data map[string]string
}

// FindRole returns the role with this name, or nil.
func (s *Spec) FindRole(name string) *Role {
	for _, role := range s.Roles {
		if role.Name == name {
			return role
		}
	}
	return nil
}

// ListFinishingRoles leaves out servers and evaluators, which may never finish.
func (s *Spec) ListFinishingRoles() []*Role {
	return slices.DeleteFunc(slices.Clone(s.Roles), func(role *Role) bool { return role.AfterSuccess != StopAfterGracePeriod })
}

// Size is the number of replicas in all roles.
func (s *Spec) Size() int {
	size := 0
	for _, role := range s.Roles {
		size += role.Replicas
	}
	return size
}

// ListReplicas lists every replica, role by role.
func (s *Spec) ListReplicas() []Replica {
	replicas := make([]Replica, 0, s.Size())
	for _, role := range s.Roles {
		for index := range role.Replicas {
			replicas = append(replicas, role.Replica(index))
		}
	}
	return replicas
}

// ComputeHash returns a digest of what all replicas of an attempt must agree on: the snapshot and
// the sizes. Running pods carry it in an annotation, so its input and format must not change.
func (s *Spec) ComputeHash() string {
	var sizes []byte
	for _, role := range s.Roles {
		if !role.Elastic {
			sizes = fmt.Appendf(sizes, " %s=%d", role.Name, role.Replicas)
		}
	}
	return ComputeDigest(s.Snapshot) + ComputeDigest(string(sizes))
}

// ComputeDigest returns a short digest that is valid in an object's name.
func ComputeDigest(content string) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:6])
}

// ConvertSeconds converts an optional number of seconds, without overflow.
func ConvertSeconds[N int32 | int64](seconds *N) *time.Duration {
	if seconds == nil {
		return nil
	}
	return new(time.Duration(min(int64(*seconds), math.MaxInt64/int64(time.Second))) * time.Second)
}
