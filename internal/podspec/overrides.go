package podspec

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
)

// OverridesParser parses the replica-overrides annotations of one job's roles, within the limits on their total size.
type OverridesParser struct {
	Spec   *jobspec.Spec
	budget overridesBudget
}

// Parse returns the overrides that text gives role.
func (p *OverridesParser) Parse(role *jobspec.Role, text string) ([]jobspec.Override, error) {
	if err := p.budget.reserveText(text); err != nil {
		return nil, err
	}
	overrides, err := parseOverrides(text)
	if err != nil {
		return nil, err
	}
	if err := p.budget.reservePods(p.Spec, role, overrides); err != nil {
		return nil, err
	}
	return overrides, checkReservedNames(p.Spec, role, overrides)
}

// checkReservedNames rejects the overrides of labels that select pods, and of the framework's variables.
func checkReservedNames(spec *jobspec.Spec, role *jobspec.Role, overrides []jobspec.Override) error {
	reservedLabels := labels.Merge(spec.Labels, role.Replica(0).BuildLabels())
	if leader := spec.Services.Leader; leader != nil {
		maps.Copy(reservedLabels, leader.BuildLabels())
	}
	frameworkContainer := &corev1.Container{Env: spec.PreviewEnv(role.Replica(0), role.MainContainer)}
	for _, override := range overrides {
		for _, setting := range slices.Concat(override.Labels, override.Annotations) {
			if reservedLabels.Has(setting.Name) || strings.HasPrefix(setting.Name, trainyard.Prefix) {
				return fmt.Errorf("%q: %s is set by Trainyard and cannot be overridden", override.Key, setting.Name)
			}
		}
		for _, setting := range override.Env {
			if jobspec.HasVariable(frameworkContainer, setting.Name) {
				return fmt.Errorf("%q: %s is set for the framework and cannot be overridden", override.Key, setting.Name)
			}
		}
	}
	return nil
}

// applyOverrides applies, in order, the overrides whose range holds replicaIndex.
func applyOverrides(pod *corev1.Pod, overrides []jobspec.Override, replicaIndex int) {
	var env []corev1.EnvVar
	for index := range overrides {
		override := &overrides[index]
		if replicaIndex < override.First || replicaIndex > override.Last {
			continue
		}
		for _, label := range override.Labels {
			pod.Labels[label.Name] = label.Value
		}
		for _, annotation := range override.Annotations {
			pod.Annotations[annotation.Name] = annotation.Value
		}
		for _, variable := range override.Env {
			env = append(env, corev1.EnvVar{Name: variable.Name, Value: variable.Value})
		}
	}
	for _, container := range jobspec.ListContainers(&pod.Spec) {
		jobspec.SetEnv(container, env...)
	}
}

// parseOverrides walks the YAML tree itself, because order matters and because a value such as
// 0012 must stay as it was typed.
func parseOverrides(text string) ([]jobspec.Override, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&yaml.Node{}); !errors.Is(err, io.EOF) {
		return nil, errors.New("must be one YAML document")
	}
	var overrides []jobspec.Override
	err := forEachEntry(document.Content[0], func(key string, value *yaml.Node) error {
		override, err := parseOverride(key, value)
		overrides = append(overrides, override)
		return err
	})
	return overrides, err
}

var indexRange = regexp.MustCompile(`^(\d{1,9})(?: ?- ?(\d{1,9}))?$`)

func parseOverride(key string, node *yaml.Node) (jobspec.Override, error) {
	override := jobspec.Override{Key: key}
	bounds := indexRange.FindStringSubmatch(key)
	if bounds == nil {
		return override, errors.New("must be an index, such as 0, or a range, such as 1-3")
	}
	override.First, _ = strconv.Atoi(bounds[1])
	override.Last = override.First
	if bounds[2] != "" {
		override.Last, _ = strconv.Atoi(bounds[2])
	}
	if override.Last < override.First {
		return override, errors.New("the range ends before it starts")
	}
	err := forEachEntry(node, func(section string, settings *yaml.Node) error {
		switch section {
		case "labels":
			return parseSettings(settings, &override.Labels, func(s jobspec.Setting) []string {
				return append(content.IsLabelKey(s.Name), content.IsLabelValue(s.Value)...)
			})
		case "annotations":
			return parseSettings(settings, &override.Annotations, func(s jobspec.Setting) []string {
				return content.IsLabelKey(strings.ToLower(s.Name))
			})
		case "env":
			return parseSettings(settings, &override.Env, func(s jobspec.Setting) []string {
				return validation.IsRelaxedEnvVarName(s.Name)
			})
		}
		return errors.New("unknown field; the fields are labels, annotations and env")
	})
	return override, err
}

func parseSettings(node *yaml.Node, into *[]jobspec.Setting, validate func(jobspec.Setting) []string) error {
	return forEachEntry(node, func(name string, value *yaml.Node) error {
		if value.Kind != yaml.ScalarNode || value.Tag == "!!null" {
			return errors.New("must be text")
		}
		setting := jobspec.Setting{Name: name, Value: value.Value}
		if errs := validate(setting); len(errs) > 0 {
			return errors.New(errs[0])
		}
		*into = append(*into, setting)
		return nil
	})
}

func forEachEntry(node *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	if node.Kind != yaml.MappingNode {
		return errors.New("must be a map")
	}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		// Aliases would let a short annotation expand to millions of settings.
		if key.Kind != yaml.ScalarNode || value.Kind == yaml.AliasNode {
			return fmt.Errorf("line %d: aliases and compound keys are not supported; use a range", key.Line)
		}
		if err := visit(key.Value, value); err != nil {
			return fmt.Errorf("%q: %w", key.Value, err)
		}
	}
	return nil
}
