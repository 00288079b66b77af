package resources

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/trainyard/trainyard/internal/podspec"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// The two kinds of PodGroup.
var (
	VolcanoPodGroup      = schema.GroupVersionKind{Group: "scheduling.volcano.sh", Version: "v1beta1", Kind: "PodGroup"}
	CoschedulingPodGroup = schema.GroupVersionKind{Group: "scheduling.x-k8s.io", Version: "v1alpha1", Kind: "PodGroup"}
)

// The keys with which a pod names its PodGroup.
const (
	volcanoGroupAnnotation = "scheduling.k8s.io/group-name"
	coschedulingGroupLabel = "scheduling.x-k8s.io/pod-group"
)

// IsGangMember reports whether pod names a PodGroup of the kind that scheduler uses.
func IsGangMember(pod metav1.Object, scheduler string) bool {
	if scheduler == jobspec.Volcano {
		return pod.GetAnnotations()[volcanoGroupAnnotation] != ""
	}
	return pod.GetLabels()[coschedulingGroupLabel] != ""
}

// podGroupSpec holds the fields of both kinds.
type podGroupSpec struct {
	MinMember              int32               `json:"minMember"`
	MinResources           corev1.ResourceList `json:"minResources,omitempty"`
	Queue                  string              `json:"queue,omitempty"`
	PriorityClassName      string              `json:"priorityClassName,omitempty"`
	NetworkTopology        *jobspec.Topology   `json:"networkTopology,omitempty"`
	ScheduleTimeoutSeconds *int32              `json:"scheduleTimeoutSeconds,omitempty"`
}

// getGangName names a role's PodGroup. Roles start together if they wait for the same things, and one
// gang of all roles could never be complete while some of them wait.
func (b *Builder) getGangName(role *jobspec.Role) string {
	if len(role.DependsOn) == 0 {
		return b.spec.Name
	}
	return b.spec.Roles[slices.IndexFunc(b.spec.Roles, func(r *jobspec.Role) bool { return slices.Equal(r.DependsOn, role.DependsOn) })].NamePrefix
}

func (b *Builder) buildPodGroups() (groups []client.Object) {
	gang := b.spec.Gang
	if gang == nil {
		return nil
	}
	members := map[string][]*jobspec.Role{}
	for _, role := range b.spec.Roles {
		if role.Replicas > 0 {
			members[b.getGangName(role)] = append(members[b.getGangName(role)], role)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		spec, kind := buildPodGroupSpec(gang, members[name]), CoschedulingPodGroup
		if gang.Volcano {
			kind = VolcanoPodGroup
		}
		meta := b.buildMetadata(name, nil)
		meta.Annotations = gang.Annotations
		fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&struct { // It holds nothing that fails to convert.
			Metadata metav1.ObjectMeta `json:"metadata"`
			Spec     podGroupSpec      `json:"spec"`
		}{meta, spec})
		group := &unstructured.Unstructured{Object: fields}
		group.SetGroupVersionKind(kind)
		groups = append(groups, group)
	}
	return groups
}

func buildPodGroupSpec(gang *jobspec.Gang, roles []*jobspec.Role) podGroupSpec {
	spec := podGroupSpec{
		MinResources: corev1.ResourceList{}, Queue: gang.Queue, PriorityClassName: gang.PriorityClass,
		NetworkTopology: gang.Topology, ScheduleTimeoutSeconds: gang.TimeoutSeconds,
	}
	for _, role := range roles {
		count := int32(min(role.MinAvailable, role.Replicas))
		if gang.MinMember != nil {
			count = min(int32(role.Replicas), *gang.MinMember-spec.MinMember)
		}
		spec.MinMember += max(count, 0)
		for name, amount := range podspec.GetRequests(role) {
			if total := spec.MinResources[name]; count > 0 {
				amount.Mul(int64(count))
				total.Add(amount)
				spec.MinResources[name] = total
			}
		}
		if gang.Volcano {
			spec.PriorityClassName = cmp.Or(spec.PriorityClassName, role.Template.Spec.PriorityClassName)
		}
	}
	spec.MinMember = max(spec.MinMember, 1)
	if gang.MinResources != nil {
		spec.MinResources = gang.MinResources
	}
	return spec
}

func (b *Builder) joinGang(pod *corev1.Pod, role *jobspec.Role) {
	gang := b.spec.Gang
	if gang == nil {
		return
	}
	pod.Spec.SchedulerName = cmp.Or(pod.Spec.SchedulerName, gang.SchedulerName)
	if gang.Volcano {
		pod.Annotations[volcanoGroupAnnotation], pod.Annotations["volcano.sh/task-spec"] = b.getGangName(role), strings.ToLower(role.Name)
	} else {
		pod.Labels[coschedulingGroupLabel] = b.getGangName(role)
	}
}
