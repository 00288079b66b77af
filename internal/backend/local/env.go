package local

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/podspec"
)

// Sources are the objects that a job's environment can refer to.
type Sources struct {
	ConfigMaps []*corev1.ConfigMap
	Secrets    []*corev1.Secret
}

// maxPodEnvironmentSize limits the expanded variables and arguments of a pod, whose containers get
// equal shares. It is the most that Linux passes to one process.
const maxPodEnvironmentSize = 6 << 20

// environmentBudget counts bytes as execve does, with a terminator and a pointer for each string.
type environmentBudget struct{ size, limit int }

func (b *environmentBudget) reserve(length int) error {
	const stringOverhead = 1 + 8
	b.size += length + stringOverhead
	if b.size > b.limit {
		return fmt.Errorf("the expanded variables and arguments are larger than the limit of %d bytes, this container's share of %d MiB for the pod",
			b.limit, maxPodEnvironmentSize>>20)
	}
	return nil
}

func (s Sources) buildEnvironment(pod *corev1.Pod, container *corev1.Container) (podspec.Variables, error) {
	env := podspec.Variables{}
	budget := environmentBudget{limit: maxPodEnvironmentSize / max(1, len(pod.Spec.InitContainers)+len(pod.Spec.Containers))}
	for _, from := range container.EnvFrom {
		var data map[string]string
		var err error
		if ref := from.ConfigMapRef; ref != nil {
			data, err = s.getData("ConfigMap", ref.Name, ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			data, err = s.getData("Secret", ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, fmt.Errorf("envFrom: %w", err)
		}
		for name, value := range data {
			if err := budget.reserve(len(from.Prefix) + len(name) + len(value)); err != nil {
				return nil, fmt.Errorf("envFrom: %w", err)
			}
			env[from.Prefix+name] = value
		}
	}
	for _, variable := range container.Env {
		value, defined := env.Expand(variable.Value), true
		if variable.ValueFrom != nil {
			var err error
			if value, defined, err = s.resolve(variable.ValueFrom, pod, container); err != nil {
				return nil, fmt.Errorf("env %s: %w", variable.Name, err)
			}
		}
		if len(value) >= podspec.MaxVariableSize {
			return nil, fmt.Errorf("env %s: longer than the limit of %d bytes", variable.Name, podspec.MaxVariableSize)
		}
		if err := budget.reserve(len(variable.Name) + len(value)); err != nil {
			return nil, fmt.Errorf("env %s: %w", variable.Name, err)
		}
		if defined {
			env[variable.Name] = value
		}
	}
	for _, word := range slices.Concat(container.Command, container.Args) {
		if err := budget.reserve(len(env.Expand(word))); err != nil {
			return nil, fmt.Errorf("command and args: %w", err)
		}
	}
	return env, nil
}

func (s Sources) resolve(source *corev1.EnvVarSource, pod *corev1.Pod, container *corev1.Container) (value string, defined bool, err error) {
	switch {
	case source.ConfigMapKeyRef != nil:
		ref := source.ConfigMapKeyRef
		return s.getValue("ConfigMap", ref.Name, ref.Key, ref.Optional)
	case source.SecretKeyRef != nil:
		ref := source.SecretKeyRef
		return s.getValue("Secret", ref.Name, ref.Key, ref.Optional)
	case source.FieldRef != nil:
		value, err = getPodField(pod, source.FieldRef.FieldPath)
	case source.ResourceFieldRef != nil:
		value, err = getResourceField(source.ResourceFieldRef, pod, container)
	default:
		err = fmt.Errorf("this form of valueFrom is not supported on this machine")
	}
	return value, true, err
}

func (s Sources) getValue(kind, name, key string, optional *bool) (string, bool, error) {
	text, binary, err := s.findData(kind, name, optional)
	value, found := text[key]
	if content, isBinary := binary[key]; isBinary && !found {
		value, found = string(content), true
	}
	if err == nil && !found && (optional == nil || !*optional) {
		err = fmt.Errorf("%s %q has no key %q", kind, name, key)
	}
	return value, found, err
}

func (s Sources) getData(kind, name string, optional *bool) (map[string]string, error) {
	text, binary, err := s.findData(kind, name, optional)
	data := make(map[string]string, len(text)+len(binary))
	for key, value := range binary {
		data[key] = string(value)
	}
	maps.Copy(data, text)
	return data, err
}

// findData returns the maps of the last object of a name, as applying the files in order would,
// without copying them. A key in text takes precedence over the same key in binary.
func (s Sources) findData(kind, name string, optional *bool) (text map[string]string, binary map[string][]byte, _ error) {
	for _, configMap := range slices.Backward(s.ConfigMaps) {
		if kind == "ConfigMap" && configMap.Name == name {
			return configMap.Data, nil, nil
		}
	}
	for _, secret := range slices.Backward(s.Secrets) {
		if kind == "Secret" && secret.Name == name {
			return secret.StringData, secret.Data, nil
		}
	}
	if optional == nil || !*optional {
		return nil, nil, fmt.Errorf("%s %q is not in the given files; pass its file as another argument", kind, name)
	}
	return nil, nil, nil
}

var metadataKey = regexp.MustCompile(`^metadata\.(labels|annotations)\['(.*)'\]$`)

func getPodField(pod *corev1.Pod, path string) (string, error) {
	if match := metadataKey.FindStringSubmatch(path); match != nil {
		if match[1] == "labels" {
			return pod.Labels[match[2]], nil
		}
		return pod.Annotations[match[2]], nil
	}
	switch path {
	case "metadata.name":
		return pod.Name, nil
	case "metadata.namespace":
		return pod.Namespace, nil
	case "metadata.uid":
		return string(pod.UID), nil
	case "spec.nodeName":
		return "localhost", nil
	case "spec.serviceAccountName":
		return cmp.Or(pod.Spec.ServiceAccountName, "default"), nil
	case "status.podIP", "status.podIPs", "status.hostIP", "status.hostIPs":
		return loopbackAddress, nil
	}
	return "", fmt.Errorf("fieldPath %q is not one that a variable can refer to", path)
}

func getResourceField(ref *corev1.ResourceFieldSelector, pod *corev1.Pod, container *corev1.Container) (string, error) {
	for i, other := range pod.Spec.Containers {
		if other.Name == ref.ContainerName {
			container = &pod.Spec.Containers[i]
		}
	}
	list, name, _ := strings.Cut(ref.Resource, ".")
	amount, set := container.Resources.Limits[corev1.ResourceName(name)]
	if requested, isRequested := container.Resources.Requests[corev1.ResourceName(name)]; list == "requests" {
		set = true
		if isRequested {
			amount = requested
		}
	}
	if !set {
		return "", fmt.Errorf("resources.%s is not set, and there is no node to take it from", ref.Resource)
	}
	divisor := cmp.Or(ref.Divisor.MilliValue(), 1000)
	return strconv.FormatFloat(math.Ceil(float64(amount.MilliValue())/float64(divisor)), 'f', 0, 64), nil
}
