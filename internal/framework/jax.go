package framework

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// JAXV1 writes the variables that scripts pass to jax.distributed.initialize.
type JAXV1 struct {
	noPeerList
	Worker *jobspec.Role
}

// BuildEnv implements jobspec.Framework.
func (j JAXV1) BuildEnv(self jobspec.Replica, _ string, peers jobspec.Peers) []corev1.EnvVar {
	coordinator := j.Worker.Replica(0)
	return []corev1.EnvVar{
		unbufferedOutput,
		newNumericVariable("COORDINATOR_PORT", peers.Port(coordinator)),
		newVariable("COORDINATOR_ADDRESS", peers.Host(coordinator)),
		newNumericVariable("NUM_PROCESSES", j.Worker.Replicas),
		newVariable("PROCESS_ID", peers.FormatRank(self.Index)),
	}
}
