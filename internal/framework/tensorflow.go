package framework

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// TensorFlow writes TF_CONFIG.
type TensorFlow struct {
	Tasks []Task
	// Sparse tells each worker only of itself and the parameter servers.
	Sparse bool
}

// Task is a role under the name that TensorFlow knows it by, such as chief, ps or worker.
type Task struct {
	Type string
	Role *jobspec.Role
}

// SetTensorFlowDefaults sets the policies of role that follow from taskType.
func SetTensorFlowDefaults(role *jobspec.Role, taskType string) {
	switch taskType {
	case "ps":
		role.AfterSuccess = jobspec.StopAfterOtherReplicas
	case "evaluator":
		// Training does not wait for an evaluator, and never talks to it.
		role.AfterSuccess, role.MinAvailable, role.Elastic = jobspec.StopWhenIdle, 0, true
	}
}

// BuildPeerList is the cluster object of TF_CONFIG or, in the sparse form, its list of parameter servers.
func (t TensorFlow) BuildPeerList(network jobspec.Network) string {
	var members []string
	for _, task := range t.Tasks {
		if task.Role.Replicas == 0 || t.Sparse && task.Type != "ps" {
			continue
		}
		addresses := make([]string, task.Role.Replicas)
		for index := range addresses {
			addresses[index] = formatQuotedAddress(network, task.Role.Replica(index))
		}
		list := "[" + strings.Join(addresses, ",") + "]"
		if t.Sparse {
			return list
		}
		members = append(members, strconv.Quote(task.Type)+":"+list)
	}
	if t.Sparse {
		return "null"
	}
	slices.Sort(members)
	return "{" + strings.Join(members, ",") + "}"
}

// BuildEnv implements jobspec.Framework. A replica that is alone gets no TF_CONFIG, and so trains locally.
func (t TensorFlow) BuildEnv(self jobspec.Replica, container string, peers jobspec.Peers) []corev1.EnvVar {
	size, taskType := 0, ""
	for _, task := range t.Tasks {
		size += task.Role.Replicas
		if task.Role == self.Role {
			taskType = task.Type
		}
	}
	if size == 1 || taskType == "" || container != self.Role.MainContainer {
		return nil
	}
	cluster, environment := peers.List, `,"environment":"cloud"`
	if t.Sparse {
		cluster, environment = formatSparseCluster(self, taskType, peers), ""
	}
	return []corev1.EnvVar{newVariable("TF_CONFIG",
		fmt.Sprintf(`{"cluster":%s,"task":{"type":%q,"index":%d}%s}`, cluster, taskType, self.Index, environment))}
}

func formatSparseCluster(self jobspec.Replica, taskType string, peers jobspec.Peers) string {
	switch taskType {
	case "worker":
		return fmt.Sprintf(`{"worker":{"%d":%s},"ps":%s}`, self.Index, formatQuotedAddress(peers, self), peers.List)
	case "ps":
		return fmt.Sprintf(`{"worker":{},"ps":[%s]}`, formatQuotedAddress(peers, self))
	}
	return `{"worker":{},"ps":[]}`
}

func formatQuotedAddress(network jobspec.Network, replica jobspec.Replica) string {
	return `"` + joinHostPort(network.QualifiedHost(replica), network.Port(replica)) + `"`
}
