package trainjob

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// accelerators describes the devices that one container requests.
type accelerators struct {
	// count is the number of processes that get a device each, or 0 without accelerators.
	count int
	// isGPU is false for other accelerators, which XGBoost cannot use.
	isGPU bool
	// isAutoDetected means that torchrun's auto is the best value. It counts the visible CUDA or
	// ROCm devices. For other devices it depends on the PyTorch version and its plugins, and
	// falls back to the CPU count of the whole node.
	isAutoDetected bool
	// uncertainty, if set, explains why count is an assumption.
	uncertainty string
	// isCountVisible means that auto resolves the uncertainty when the container starts.
	isCountVisible bool
}

// resourceClass is a set of extended resources that are counted in the same way.
type resourceClass struct {
	pattern *regexp.Regexp
	// describe returns the accelerators for the total quantity of the class's resources.
	describe func(quantity int) accelerators
}

// resourceClasses is ordered: a resource belongs to the first class that matches it, and the first
// class that a container requests determines its count.
var resourceClasses = []resourceClass{
	{
		regexp.MustCompile(`/(v?gpu|v?gpu-number|gpu-count)$`),
		func(quantity int) accelerators {
			return accelerators{count: quantity, isGPU: true, isAutoDetected: true}
		},
	},
	{
		regexp.MustCompile(`^nvidia\.com/mig-`),
		func(quantity int) accelerators {
			devices := accelerators{count: 1, isGPU: true, isAutoDetected: true}
			if quantity > 1 {
				devices.uncertainty = "a CUDA process may see only one of several MIG instances"
			}
			return devices
		},
	},
	{
		regexp.MustCompile(`^nvidia\.com/.*\.shared$`),
		func(quantity int) accelerators {
			devices := accelerators{count: 1, isGPU: true, isAutoDetected: true, isCountVisible: true}
			if quantity > 1 {
				devices.uncertainty = "several shares may be on the same GPU"
			}
			return devices
		},
	},
	{
		regexp.MustCompile(`^gpu\.intel\.com/(i915|xe)$`),
		func(quantity int) accelerators { return accelerators{count: quantity, isGPU: true} },
	},
	{
		regexp.MustCompile(`^(habana\.ai/gaudi|aws\.amazon\.com/neuroncore|google\.com/tpu)$`),
		func(quantity int) accelerators { return accelerators{count: quantity} },
	},
	{
		regexp.MustCompile(`^aws\.amazon\.com/neuron(device)?$`),
		func(quantity int) accelerators {
			return accelerators{count: quantity, uncertainty: "the number of NeuronCores per device depends on the instance type"}
		},
	},
	{
		// Memory and compute quantities are fractions of a GPU. Without a count, they imply one.
		regexp.MustCompile(`/v?gpu[-.]?(mem|core)|^gpu\.intel\.com/(millicores|memory\.max|tiles)$`),
		func(int) accelerators { return accelerators{count: 1, isGPU: true, isAutoDetected: true} },
	},
}

// nonAcceleratorPattern matches extended resources that are known not to compute, such as network devices.
var nonAcceleratorPattern = regexp.MustCompile(
	`kubernetes\.io/|^vpc\.amazonaws\.com/|^networking\.gke\.io|rdma|roce|infiniband|sriov|hostdev|mlnx|/(fuse|kvm|tun)$|_monitoring$`)

// countAccelerators derives a container's accelerators from its extended resources and claims.
func countAccelerators(resources corev1.ResourceRequirements) accelerators {
	quantities, names := make([]int, len(resourceClasses)), make([][]string, len(resourceClasses))
	var unrecognized []string
	merged := mergeResources(resources.Requests, resources.Limits)
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		name, quantity := string(key), merged[key]
		if quantity.Sign() <= 0 || !strings.Contains(name, "/") {
			continue
		}
		if index := slices.IndexFunc(resourceClasses, func(c resourceClass) bool { return c.pattern.MatchString(name) }); index >= 0 {
			// The upper bound prevents an overflow when the count is multiplied by the number of nodes.
			quantities[index] += int(min(math.Ceil(quantity.AsApproximateFloat64()), math.MaxUint16))
			names[index] = append(names[index], name)
		} else if !nonAcceleratorPattern.MatchString(name) {
			unrecognized = append(unrecognized, name)
		}
	}
	if index := slices.IndexFunc(quantities, func(quantity int) bool { return quantity > 0 }); index >= 0 {
		devices := resourceClasses[index].describe(quantities[index])
		// The last class qualifies a device of another class, and adds none.
		if others := slices.Concat(names[index+1 : max(index+1, len(names)-1)]...); len(others) > 0 {
			devices.uncertainty, devices.isCountVisible = "the container also requests "+strings.Join(others, ", "), false
		}
		if devices.uncertainty != "" {
			devices.uncertainty = strings.Join(names[index], ", ") + ": " + devices.uncertainty
		}
		return devices
	}
	if len(resources.Claims) > 0 {
		return accelerators{
			count: 1, isGPU: true, isAutoDetected: true,
			uncertainty: fmt.Sprintf("the devices of claim %q are allocated only when the pod is scheduled", resources.Claims[0].Name),
		}
	}
	if len(unrecognized) == 0 {
		return accelerators{}
	}
	devices := accelerators{uncertainty: "unrecognized resource " + strings.Join(unrecognized, ", ")}
	if slices.ContainsFunc(unrecognized, func(name string) bool { return strings.Contains(name, "gpu") }) {
		devices.count, devices.isGPU, devices.isAutoDetected, devices.isCountVisible = 1, true, true, true
	}
	return devices
}

// countLegacyAccelerators takes the first resource whose name contains "gpu".
func countLegacyAccelerators(resources corev1.ResourceRequirements) accelerators {
	for _, list := range []corev1.ResourceList{resources.Requests, resources.Limits} {
		for _, name := range slices.Sorted(maps.Keys(list)) {
			if quantity := list[name]; strings.Contains(string(name), "gpu") && !quantity.IsZero() {
				return accelerators{count: int(quantity.Value()), isGPU: true, isAutoDetected: true}
			}
		}
	}
	return accelerators{}
}

// getAccelerators counts by the rule recorded in the job's snapshot, so that a pod that is
// replaced after an upgrade agrees with its peers on the number of processes.
func (t *translation) getAccelerators(container *corev1.Container) accelerators {
	if !t.snapshot.CountsByResourceName {
		return countLegacyAccelerators(container.Resources)
	}
	return countAccelerators(container.Resources)
}

// warnOfUncertainCount reports the assumption, such as "slots=1", made for an uncertain count.
func (t mlPolicyTranslator) warnOfUncertainCount(devices accelerators, assumption string) {
	if devices.uncertainty != "" {
		t.spec.AddWarning(trainerPath, "the number of accelerators per node is unknown (%s); using %s", devices.uncertainty, assumption)
	}
}
