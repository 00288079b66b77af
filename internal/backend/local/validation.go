package local

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

// MaxReplicas keeps a manifest written for a cluster from overloading a laptop.
const MaxReplicas = 256

// Validate implements backend.Backend.
func (b *Backend) Validate(spec *jobspec.Spec, _ trainyard.Run) (diagnostics jobspec.Diagnostics) {
	switch path := field.NewPath("spec"); {
	case spec.Suspended:
		diagnostics.AddError(path, "suspend is true, and nothing here would resume the job")
	case spec.ManagedElsewhere:
		diagnostics.AddError(path, "managedBy gives the job to another controller")
	case spec.Source.ClusterOnlyField != nil:
		diagnostics.AddError(spec.Source.ClusterOnlyField, "not supported on this machine")
		return diagnostics
	case spec.Size() == 0:
		diagnostics.AddError(path, "the job has no replicas")
	case spec.Size() > MaxReplicas:
		diagnostics.AddError(path, "%d replicas are more than the limit of %d on one machine; lower the number with --replicas", spec.Size(), MaxReplicas)
	}
	for _, role := range spec.Roles {
		if role.Replicas > 0 {
			b.validateRole(role, &diagnostics)
		}
	}
	if spec.Size() <= MaxReplicas {
		b.validateEnvironments(spec, &diagnostics)
	}
	return diagnostics
}

func (b *Backend) validateRole(role *jobspec.Role, diagnostics *jobspec.Diagnostics) {
	pod := &role.Template.Spec
	if pod.ActiveDeadlineSeconds != nil {
		diagnostics.AddError(role.Path.Child("spec", "activeDeadlineSeconds"), "not supported on this machine; give the job a deadline instead")
	}
	for index, container := range jobspec.ListContainers(pod) {
		path := getContainerPath(role, index)
		const missingCommand = "missing, and the image that would supply it is not used here; add one"
		isTrainer := container.Name == role.MainContainer && !role.Auxiliary
		if len(container.Command) == 0 && !isTrainer {
			diagnostics.AddError(path.Child("command"), missingCommand)
		} else if len(container.Command) == 0 && len(b.Command) == 0 {
			diagnostics.AddError(path.Child("command"), missingCommand+", or give it after --, as in: trainyard run FILE -- python train.py")
		}
		if container.Lifecycle != nil {
			diagnostics.AddError(path.Child("lifecycle"), "not supported on this machine")
		}
		if b.IgnoreMounts {
			continue
		}
		for mountIndex, mount := range container.VolumeMounts {
			if !podspec.IsSharedMemory(pod, mount) {
				diagnostics.AddError(path.Child("volumeMounts").Index(mountIndex), "volume %q is not mounted here, so %s would be this machine's own directory; "+
					"pass --ignore-mounts to run anyway", mount.Name, mount.MountPath)
			}
		}
		if len(container.VolumeDevices) > 0 {
			diagnostics.AddError(path.Child("volumeDevices"), "these paths would be this machine's own devices; pass --ignore-mounts to run anyway")
		}
	}
}

func (b *Backend) validateEnvironments(spec *jobspec.Spec, diagnostics *jobspec.Diagnostics) {
	replicas := spec.ListReplicas()
	for object := range b.Render(spec) {
		pod, role := object.(*corev1.Pod), replicas[0].Role
		replicas = replicas[1:]
		for index, container := range jobspec.ListContainers(&pod.Spec) {
			if _, err := b.Sources.buildEnvironment(pod, container); err != nil {
				diagnostics.AddError(getContainerPath(role, index), "%v", err)
			}
		}
	}
}

// getContainerPath locates the container with this index in jobspec.ListContainers.
func getContainerPath(role *jobspec.Role, index int) *field.Path {
	if initCount := len(role.Template.Spec.InitContainers); index >= initCount {
		return role.Path.Child("spec", "containers").Index(index - initCount)
	}
	return role.Path.Child("spec", "initContainers").Index(index)
}

// listUnusedFields names the fields that are set and have no effect outside a cluster.
func listUnusedFields(spec *jobspec.Spec) []string {
	unused := sets.New[string]()
	if spec.Gang != nil {
		unused.Insert("podGroupPolicy")
	}
	if spec.Autoscaler != nil {
		unused.Insert("elasticPolicy.metrics")
	}
	for _, role := range spec.Roles {
		if role.Replicas == 0 {
			continue
		}
		pod := &role.Template.Spec
		unused.Insert(podspec.ListFieldsOtherThan(pod, "containers", "initContainers", "restartPolicy", "terminationGracePeriodSeconds")...)
		for _, container := range jobspec.ListContainers(pod) {
			unused.Insert(podspec.ListFieldsOtherThan(container, "name", "image", "imagePullPolicy", "command", "args", "env", "envFrom",
				"workingDir", "ports", "restartPolicy", "restartPolicyRules")...)
		}
	}
	return sets.List(unused)
}
