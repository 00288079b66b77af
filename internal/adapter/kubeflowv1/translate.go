package kubeflowv1

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kubeflow "github.com/trainyard/trainyard/api/kubeflow/v1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

var specPath = field.NewPath("spec")

// translator holds the state of one call of Translate.
type translator struct {
	kindConfig
	input adapter.Input
	spec  *jobspec.Spec
}

// Translate implements adapter.Adapter.
func (a kindAdapter[Source]) Translate(input adapter.Input, references adapter.References) (*jobspec.Spec, adapter.StatusBuilder) {
	object, rolesPath := input.Object, specPath.Child(a.replicasField)
	spec := &jobspec.Spec{
		Kind: a.Type().GroupVersionKind, Name: object.Name, Namespace: object.Namespace, UID: object.UID,
		Labels:   a.buildJobLabels(object.Name),
		Backend:  trainyard.BackendKubernetes,
		Services: jobspec.Services{Subdomain: object.Name, BareNames: true},
		Source:   jobspec.Source{Roles: rolesPath, Replicas: rolesPath},
	}
	var source Source
	if err := json.Unmarshal(object.Spec, &source); err != nil {
		spec.AddError(specPath, "%v", err)
		return spec, a.kindConfig
	}
	t := &translator{kindConfig: a.kindConfig, input: input, spec: spec}
	a.readSource(t, &source)
	podspec.CheckLimits(spec, &spec.Diagnostics)
	if !spec.HasErrors() {
		adapter.ReadAnnotations(spec, object.Annotations, jobspec.AnnotationReaders{
			trainyard.AnnotationServicePerReplica: t.readServicePerReplica,
			trainyard.AnnotationRestartScope:      t.readRestartScope,
		})
		t.checkBackoffLimit()
		t.completeGang()
		for _, role := range spec.Roles {
			adapter.WarnOfUnusedPodMetadata(spec, role, role.Path.Child("metadata"))
		}
	}
	if references.HasPodOutsideGang {
		t.deferGang()
	}
	spec.Blocker = cmp.Or(references.Blocker, spec.Blocker)
	return spec, a.kindConfig
}

func (t *translator) readServicePerReplica(value string) error {
	if value != "true" && value != "false" {
		return fmt.Errorf(`%q is neither "true" nor "false"`, value)
	}
	t.spec.Services.PerReplica = t.spec.Services.PerReplica || value == "true"
	return nil
}

// readRestartScope gives a job the rules of a TrainJob whose Jobs have no retries of their own.
func (t *translator) readRestartScope(value string) error {
	switch {
	case value == "replica":
		return nil
	case value != "job":
		return fmt.Errorf(`%q is neither "replica" nor "job"`, value)
	case slices.ContainsFunc(t.spec.Roles, func(role *jobspec.Role) bool { return role.OnFailure == jobspec.OnFailureTolerate }):
		return errors.New(`"job" conflicts with spec.enableDynamicWorker=true; use "replica"`)
	}
	t.spec.FailureRules = []jobspec.FailureRule{{Restart: true, LimitReason: engine.ReasonBackoffLimit}}
	for _, role := range t.spec.Roles {
		if role.Template.Spec.RestartPolicy == corev1.RestartPolicyAlways {
			t.spec.AddWarning(field.NewPath(role.Name), "with %s: job, restartPolicy Always acts as OnFailure", trainyard.AnnotationRestartScope)
		}
		// The kubelet would restart one container while its peers continue.
		role.RetryLimit, role.Template.Spec.RestartPolicy = new(int32), corev1.RestartPolicyNever
	}
	return nil
}

// readCommon reads the part of the spec that every kind has.
func (t *translator) readCommon(policy kubeflow.RunPolicy, specs kubeflow.ReplicaSpecs) {
	t.readRunPolicy(policy)
	getOrder := func(key string) int {
		if i := slices.IndexFunc(t.replicaTypes, func(t string) bool { return strings.EqualFold(t, key) }); i >= 0 {
			return i
		}
		return len(t.replicaTypes)
	}
	for _, key := range slices.SortedFunc(maps.Keys(specs), func(a, b string) int { return cmp.Or(getOrder(a)-getOrder(b), cmp.Compare(a, b)) }) {
		path, name := specPath.Child(t.replicasField, key), key
		if getOrder(key) < len(t.replicaTypes) {
			name = t.replicaTypes[getOrder(key)]
		} else if !t.allowsOtherTypes {
			t.spec.AddError(path, "the replica types are %s", strings.Join(t.replicaTypes, " and "))
			continue
		}
		if slices.ContainsFunc(t.spec.Roles, func(r *jobspec.Role) bool { return strings.EqualFold(r.Name, name) }) {
			t.spec.AddError(path, "%s is given twice, in different spellings", name)
			continue
		}
		t.spec.Roles = append(t.spec.Roles, t.readRole(name, specs[key], path))
	}
	if len(t.spec.Roles) == 0 {
		t.spec.AddError(specPath.Child(t.replicasField), "at least one replica type is required")
	}
}

func (t *translator) readRole(name string, source kubeflow.ReplicaSpec, path *field.Path) *jobspec.Role {
	replicaType := strings.ToLower(name)
	role := &jobspec.Role{
		Name:          name,
		Path:          path.Child("template"),
		NamePrefix:    t.spec.Name + "-" + replicaType,
		Replicas:      max(0, int(ptr.Deref(source.Replicas, 1))),
		Template:      source.Template,
		MainContainer: t.container,
	}
	role.MinAvailable = role.Replicas
	role.Labels, role.IndexLabel = map[string]string{kubeflow.LabelReplicaType: replicaType}, kubeflow.LabelReplicaIndex
	t.readRestartPolicy(role, cmp.Or(source.RestartPolicy, t.restartPolicy), path)
	t.readPort(role)
	// One Service for the job would need both fields for itself.
	if pod := role.Template.Spec; pod.Hostname != "" || pod.Subdomain != "" {
		t.spec.Services.PerReplica = true
	}
	return role
}

func (t *translator) readRestartPolicy(role *jobspec.Role, policy kubeflow.RestartPolicy, path *field.Path) {
	podPolicy := corev1.RestartPolicyNever
	switch policy {
	case kubeflow.RestartNever:
		role.OnFailure = jobspec.OnFailureFailJob
	case kubeflow.RestartExitCode:
		role.OnFailure = jobspec.OnFailureReplaceIfKilled
	case kubeflow.RestartOnFailure, kubeflow.RestartAlways:
		role.OnFailure, podPolicy = jobspec.OnFailureReplace, corev1.RestartPolicy(policy)
	default:
		t.spec.AddError(path.Child("restartPolicy"), "%q is not Always, OnFailure, Never or ExitCode", policy)
	}
	if declared := role.Template.Spec.RestartPolicy; declared != "" && declared != podPolicy {
		t.spec.AddWarning(role.Path.Child("spec", "restartPolicy"), "%s is overridden by %s, which is %s", declared, path.Child("restartPolicy"), policy)
	}
	role.Template.Spec.RestartPolicy = podPolicy
}

func (t *translator) readPort(role *jobspec.Role) {
	containers := role.Template.Spec.Containers
	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == t.container })
	if i < 0 {
		t.spec.AddError(role.Path.Child("spec", "containers"), "a container named %s is required", t.container)
		return
	}
	for _, port := range containers[i].Ports {
		if port.Name == t.portName {
			role.Port = port.ContainerPort
			return
		}
	}
	role.Port = t.port
	containers[i].Ports = append(containers[i].Ports, corev1.ContainerPort{Name: t.portName, ContainerPort: t.port})
}

// findNonEmptyRole returns the first of these roles that the job has replicas of, or nil.
func (t *translator) findNonEmptyRole(names ...string) *jobspec.Role {
	for _, name := range names {
		if role := t.spec.FindRole(name); role.Size() > 0 {
			return role
		}
	}
	return nil
}

// setLeader makes a role decide the job's success, and its first replica the leader.
func (t *translator) setLeader(role *jobspec.Role, operator jobspec.SuccessOperator) {
	if role == nil {
		return
	}
	t.spec.Services.Leader = new(role.Replica(0))
	t.spec.SuccessPolicy = jobspec.SuccessPolicy{Roles: []*jobspec.Role{role}, Operator: operator}
	// training-operator does not give this label to a PaddleJob's first worker.
	if t.kind != paddleJob.kind || role.Name == kubeflow.Master {
		role.LeaderLabels = map[string]string{kubeflow.LabelJobRole: "master"}
	}
}
