package framework

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// XGBoostV1 writes the variables from which XGBoost and LightGBM scripts form their group.
type XGBoostV1 struct{ Master, Worker *jobspec.Role }

// BuildPeerList is the value of WORKER_ADDRS.
func (x XGBoostV1) BuildPeerList(network jobspec.Network) string {
	hosts := make([]string, x.Worker.Size())
	for index := range hosts {
		hosts[index] = network.Host(x.Worker.Replica(index))
	}
	return strings.Join(hosts, ",")
}

// BuildEnv implements jobspec.Framework.
func (x XGBoostV1) BuildEnv(self jobspec.Replica, _ string, peers jobspec.Peers) []corev1.EnvVar {
	master := x.Master.Replica(0)
	env := []corev1.EnvVar{
		newNumericVariable("MASTER_PORT", peers.Port(master)),
		newVariable("MASTER_ADDR", peers.Host(master)),
		newNumericVariable("WORLD_SIZE", x.Master.Size()+x.Worker.Size()),
		newVariable("RANK", peers.FormatRank(getRank(self, x.Master))),
		unbufferedOutput,
	}
	if x.Worker.Size() == 0 {
		return env
	}
	// Workers that share a machine each have a port of their own.
	worker := self
	if self.Role != x.Worker {
		worker = x.Worker.Replica(0)
	}
	return append(env, newNumericVariable("WORKER_PORT", peers.Port(worker)), newVariable("WORKER_ADDRS", peers.List))
}
