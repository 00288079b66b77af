package sagemaker

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	templatev1 "github.com/trainyard/trainyard/api/template/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

// SageMaker's limits on a job's environment.
const (
	maxVariableCount = 100
	maxValueLength   = 512
)

var (
	trainingJobKind     = sagemakerv1.GroupVersion.WithKind("TrainingJob")
	variableNamePattern = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)
)

func decodeTemplate(spec *jobspec.Spec) (template templatev1.TrainingJobTemplateSpec, err error) {
	err = kubejson.Unmarshal(spec.BackendConfig, &template)
	return template, err
}

// buildTrainingJob merges a spec that passes validateSupport into its template, for the current attempt of run.
func buildTrainingJob(spec *jobspec.Spec, run trainyard.Run) (_ *sagemakerv1.TrainingJob, diagnostics jobspec.Diagnostics) {
	decoded, err := decodeTemplate(spec)
	if err != nil {
		diagnostics.AddError(spec.Source.Backend, "%v", err)
		return nil, diagnostics
	}
	template := decoded.Template
	if template.Metadata.Annotations[ack.AnnotationDeletionPolicy] == ack.DeletionRetain {
		diagnostics.AddWarning(spec.Source.Backend, "the template's %s has no effect: an attempt that is replaced or deleted is always stopped",
			ack.AnnotationDeletionPolicy)
	}
	request := &template.Spec
	setContainer(request, spec, run, &diagnostics)
	request.ResourceConfig = cmp.Or(request.ResourceConfig, &sagemakerv1.ResourceConfig{})
	request.ResourceConfig.InstanceCount = new(int64(spec.Size()))
	if checkpoints := request.CheckpointConfig; checkpoints != nil {
		checkpoints.S3URI = fmt.Sprintf("%s/%s/%s-%s/", strings.TrimRight(checkpoints.S3URI, "/"), spec.Namespace, spec.Name, spec.UID)
	}
	return &sagemakerv1.TrainingJob{
		APIVersion: trainingJobKind.GroupVersion().String(), Kind: trainingJobKind.Kind,
		Labels: template.Metadata.Labels,
		// Whatever the namespace's policy is, an attempt whose object is deleted must stop.
		Annotations: labels.Merge(template.Metadata.Annotations, labels.Set{ack.AnnotationDeletionPolicy: ack.DeletionDelete}),
		Spec:        request,
	}, diagnostics
}

// setContainer sets the image, command and environment of request from the job's main container.
func setContainer(request *sagemakerv1.TrainingJobSpec, spec *jobspec.Spec, run trainyard.Run, diagnostics *jobspec.Diagnostics) {
	nodes := spec.Roles[0]
	builder := podspec.Builder{Spec: spec, Peers: jobspec.Peers{Network: hostNetwork{}, RankPlaceholder: rankPlaceholder}, AlwaysRestartsJob: true}
	container := jobspec.FindContainer(&builder.Build(nodes.Replica(0), run).Spec, nodes.MainContainer)
	env := splitEnvironment(container.Env, request.Environment, spec, diagnostics)

	command := slices.Concat(container.Command, container.Args)
	for index, word := range command {
		command[index] = env.all.Expand(word)
	}
	arguments, err := buildScriptArguments(command, container.WorkingDir, env.exported)
	if err != nil {
		diagnostics.AddError(spec.Source.Command, "%v", err)
	}
	algorithm := cmp.Or(request.AlgorithmSpecification, &sagemakerv1.AlgorithmSpecification{})
	algorithm.TrainingImage, algorithm.TrainingInputMode = container.Image, cmp.Or(algorithm.TrainingInputMode, "File")
	algorithm.ContainerEntrypoint, algorithm.ContainerArguments = buildEntrypoint(), arguments
	request.AlgorithmSpecification, request.Environment = algorithm, env.shared
}

// environment holds a container's expanded variables, by how they reach the process.
type environment struct {
	all podspec.Variables
	// shared goes into the request, and exported into the launch script, which fills in the placeholders.
	shared   map[string]string
	exported []corev1.EnvVar
}

func splitEnvironment(variables []corev1.EnvVar, fromTemplate map[string]string, spec *jobspec.Spec, diagnostics *jobspec.Diagnostics) environment {
	nodes, userNames := spec.Roles[0], sets.New[string]()
	for _, variable := range jobspec.FindContainer(&nodes.Template.Spec, nodes.MainContainer).Env {
		userNames.Insert(variable.Name)
	}
	env := environment{all: podspec.Variables(labels.Merge(nil, fromTemplate)), shared: labels.Merge(nil, fromTemplate)}
	for _, variable := range variables {
		name, value := variable.Name, env.all.Expand(variable.Value)
		_, isInTemplate := fromTemplate[name]
		switch {
		case !userNames.Has(name):
			if isInTemplate {
				diagnostics.AddWarning(spec.Source.Backend, "the runtime's policy sets %s, so the template's value has no effect", name)
			}
			env.exported = append(env.exported, corev1.EnvVar{Name: name, Value: value})
		case isInTemplate:
			diagnostics.AddError(spec.Source.Env.Key(name), "the TrainingJobTemplate sets this variable")
		case !variableNamePattern.MatchString(name) || len(value) > maxValueLength:
			diagnostics.AddError(spec.Source.Env.Key(name),
				"SageMaker takes names of letters, digits and underscores, and values of up to %d characters", maxValueLength)
		case strings.Contains(value, rankPlaceholder) || strings.Contains(value, masterPlaceholder):
			env.exported = append(env.exported, corev1.EnvVar{Name: name, Value: value})
		default:
			env.shared[name] = value
		}
		env.all[name] = value
	}
	if len(env.shared) > maxVariableCount {
		diagnostics.AddError(spec.Source.Env, "SageMaker takes at most %d variables", maxVariableCount)
	}
	return env
}

// hostNetwork is SageMaker's network, in which only the master can be named.
type hostNetwork struct{}

func (hostNetwork) Host(jobspec.Replica) string          { return masterPlaceholder }
func (hostNetwork) QualifiedHost(jobspec.Replica) string { return masterPlaceholder }
func (hostNetwork) Port(replica jobspec.Replica) int32   { return replica.Role.Port }
