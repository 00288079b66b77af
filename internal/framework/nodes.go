package framework

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// The frameworks in this file have one role of equal nodes, whose replica 0 is the leader. They use
// TrainJob's variables. The types whose names end in V1 use those of the kubeflow.org/v1 kinds.

// Torchrun writes the variables that torchrun reads.
type Torchrun struct {
	noPeerList
	Nodes *jobspec.Role
	// ProcsPerNode is a number, or a word that torchrun resolves.
	ProcsPerNode string
	// NoMaster leaves out the master's address, for a launcher that is given a rendezvous.
	NoMaster bool
}

// BuildEnv implements jobspec.Framework.
func (t Torchrun) BuildEnv(self jobspec.Replica, _ string, peers jobspec.Peers) []corev1.EnvVar {
	env := []corev1.EnvVar{
		newNumericVariable("PET_NNODES", t.Nodes.Replicas),
		newVariable("PET_NPROC_PER_NODE", t.ProcsPerNode),
		newVariable("PET_NODE_RANK", peers.FormatRank(self.Index)),
	}
	if master := t.Nodes.Replica(0); !t.NoMaster {
		env = append(env, newVariable("PET_MASTER_ADDR", peers.Host(master)), newNumericVariable("PET_MASTER_PORT", peers.Port(master)))
	}
	return env
}

// JAX writes the variables for jax.distributed.initialize, under JAX's own names.
type JAX struct {
	noPeerList
	Nodes *jobspec.Role
}

// BuildEnv implements jobspec.Framework.
func (j JAX) BuildEnv(self jobspec.Replica, _ string, peers jobspec.Peers) []corev1.EnvVar {
	return []corev1.EnvVar{
		newNumericVariable("JAX_NUM_PROCESSES", j.Nodes.Replicas),
		newVariable("JAX_PROCESS_ID", peers.FormatRank(self.Index)),
		newVariable("JAX_COORDINATOR_ADDRESS", FormatAddress(peers, j.Nodes.Replica(0))),
	}
}

// XGBoost writes the variables that lead XGBoost's workers to their tracker.
type XGBoost struct {
	noPeerList
	Nodes          *jobspec.Role
	WorkersPerNode int
}

// BuildEnv implements jobspec.Framework.
func (x XGBoost) BuildEnv(self jobspec.Replica, _ string, peers jobspec.Peers) []corev1.EnvVar {
	tracker := x.Nodes.Replica(0)
	return []corev1.EnvVar{
		newVariable("DMLC_TRACKER_URI", peers.Host(tracker)),
		newNumericVariable("DMLC_TRACKER_PORT", peers.Port(tracker)),
		newVariable("DMLC_TASK_ID", peers.FormatRank(self.Index)),
		newNumericVariable("DMLC_NUM_WORKER", x.Nodes.Replicas*x.WorkersPerNode),
	}
}

// FormatAddress is a replica's host and port.
func FormatAddress(network jobspec.Network, replica jobspec.Replica) string {
	return joinHostPort(network.Host(replica), network.Port(replica))
}

// AddTorchtuneRendezvous returns a "tune run RECIPE" command with the endpoint that a distributed recipe needs.
func AddTorchtuneRendezvous(command []string, endpoint string) []string {
	const recipeIndex = 2
	if len(command) <= recipeIndex || !strings.HasSuffix(command[recipeIndex], "_distributed") {
		return command
	}
	return slices.Insert(command, recipeIndex, "--rdzv_endpoint="+endpoint)
}
