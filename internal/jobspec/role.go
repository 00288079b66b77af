package jobspec

import (
	"maps"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Role is a set of replicas that run the same template.
type Role struct {
	Name string
	// Path locates the pod template in the manifest, for error messages.
	Path *field.Path
	// NamePrefix starts each replica's name, which ends with a dash and the index.
	NamePrefix string
	Replicas   int
	// DependsOn lists what must happen before the role starts.
	DependsOn []Dependency
	// MinAvailable is how many replicas must have started for the job to count as running.
	MinAvailable int
	// Elastic roles change size in place. Resizing any other role restarts the job, because its
	// replicas were configured with the old size.
	Elastic bool

	Template corev1.PodTemplateSpec
	// MainContainer names the container that trains.
	MainContainer string
	// Auxiliary roles run something other than the user's training, such as a download.
	Auxiliary bool
	// EnvFirst puts the framework's variables before a container's own, which can then refer to
	// them, and gives them to init containers too. Otherwise they come last, and so take precedence.
	EnvFirst bool
	// Port is where the framework listens.
	Port int32
	// IsTorchtune means that a distributed recipe in the command needs the rendezvous endpoint.
	IsTorchtune bool
	// CountsDevices means that the framework's variables derive from the main container's resources.
	CountsDevices bool

	// Labels are set on every replica, and LeaderLabels on replica 0. IndexLabel holds the replica's index.
	Labels, LeaderLabels map[string]string
	IndexLabel           string
	Overrides            []Override
	// HasInvalidOverrides blocks new pods of this role, which would lack their overrides.
	HasInvalidOverrides bool

	// PodRules are matched before OnFailure applies.
	PodRules []PodRule
	// RetryLimit and Deadline, if set, are the role's own. Exceeding one is a failure of the role.
	RetryLimit   *int32
	Deadline     *time.Duration
	OnFailure    OnFailure
	AfterSuccess AfterSuccess
}

// Override gives a range of a role's replicas their own labels, annotations and environment.
type Override struct {
	// Key is the index or range as the user wrote it.
	Key         string
	First, Last int
	Labels      []Setting
	Annotations []Setting
	Env         []Setting
}

// Setting is a name and its value.
type Setting struct{ Name, Value string }

// Replica returns the role's replica with this index.
func (r *Role) Replica(index int) Replica { return Replica{Role: r, Index: index} }

// Size is the number of replicas. It is 0 for a nil role.
func (r *Role) Size() int {
	if r == nil {
		return 0
	}
	return r.Replicas
}

// Replica is one member of a job.
type Replica struct {
	Role  *Role
	Index int
}

// Name is the name of the replica's pod.
func (r Replica) Name() string { return r.Role.NamePrefix + "-" + strconv.Itoa(r.Index) }

// BuildLabels returns the labels that tell the replica from the job's others.
func (r Replica) BuildLabels() map[string]string {
	result := labels.Merge(r.Role.Labels, nil)
	if r.Index == 0 {
		maps.Copy(result, r.Role.LeaderLabels)
	}
	if r.Role.IndexLabel != "" {
		result[r.Role.IndexLabel] = strconv.Itoa(r.Index)
	}
	return result
}

// ParseReplicaName is the inverse of Replica.Name.
func ParseReplicaName(name string) (prefix string, index int, ok bool) {
	prefix, digits, _ := strings.CutLast(name, "-")
	index, err := strconv.Atoi(digits)
	if err != nil || strconv.Itoa(index) != digits {
		return "", 0, false
	}
	return prefix, index, true
}
