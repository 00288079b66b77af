package sagemaker

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

// validateSupport reports the fields that one container on each of several equal hosts cannot provide.
func validateSupport(spec *jobspec.Spec) (diagnostics jobspec.Diagnostics) {
	source := spec.Source
	reject := func(path *field.Path, reason string) {
		diagnostics.AddError(path, "not supported on SageMaker: %s", reason)
	}
	if spec.SilenceTimeout != nil {
		diagnostics.AddAnnotationErrors(field.Invalid(source.SilenceTimeout, field.OmitValueType{}, "not supported on SageMaker"))
	}
	switch {
	case source.ClusterOnlyField != nil:
		reject(source.ClusterOnlyField, "it needs pods")
	case spec.Size() > 1 && spec.Framework.BuildPeerList(hostNetwork{}) != "":
		reject(source.Replicas, "with several nodes, a variable such as TF_CONFIG must list every host")
	case len(spec.Roles) != 1:
		reject(source.Roles, "a job must consist of exactly one Job")
	}
	if diagnostics.HasErrors() {
		return diagnostics
	}

	role := spec.Roles[0]
	pod, path := &role.Template.Spec, role.Path.Child("spec")
	if len(jobspec.ListContainers(pod)) > 1 {
		reject(path, "the pod has more than one container")
	}
	if _, hasOverrides := role.Template.Annotations[trainyard.AnnotationReplicaOverrides]; hasOverrides {
		reject(role.Path.Child("metadata", "annotations").Key(trainyard.AnnotationReplicaOverrides), "all hosts get the same settings")
	}
	container := jobspec.FindContainer(pod, role.MainContainer)
	for _, mount := range container.VolumeMounts {
		if !podspec.IsSharedMemory(pod, mount) {
			reject(path.Child("volumes").Key(mount.Name), "a volume cannot be mounted; use the template's inputDataConfig")
		}
	}
	const plainText = "DescribeTrainingJob returns environment values in plain text"
	for _, variable := range container.Env {
		if variable.ValueFrom != nil {
			reject(source.Env.Key(variable.Name).Child("valueFrom"), plainText)
		}
	}
	if len(container.EnvFrom) > 0 {
		reject(path.Child("containers").Key(container.Name).Child("envFrom"), plainText)
	}
	if len(container.Command) == 0 {
		diagnostics.AddError(source.Command, "required on SageMaker, where a launch script replaces the image's entrypoint")
	}
	if unused := listUnusedFields(spec, container); len(unused) > 0 {
		diagnostics.Warnings = []string{"on SageMaker the template decides, so these have no effect: " + strings.Join(unused, ", ")}
	}
	return diagnostics
}

func listUnusedFields(spec *jobspec.Spec, container *corev1.Container) []string {
	role := spec.Roles[0]
	supported := []string{"name", "image", "command", "args", "env", "workingDir", "ports", "volumeMounts"}
	if role.CountsDevices {
		supported = append(supported, "resources")
	}
	return slices.Concat(
		podspec.ListFieldsOtherThan(&role.Template.ObjectMeta),
		podspec.ListFieldsOtherThan(&role.Template.Spec, "containers", "restartPolicy", "volumes"),
		podspec.ListFieldsOtherThan(container, supported...),
		spec.Source.PodOnlyFields,
	)
}
