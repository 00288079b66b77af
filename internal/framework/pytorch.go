package framework

import (
	"cmp"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// PyTorchV1 writes the variables that torch.distributed and torchrun read.
type PyTorchV1 struct {
	noPeerList
	Master, Worker *jobspec.Role
	// ProcsPerNode is a number, or a word that torchrun resolves.
	ProcsPerNode string
	Elastic      *Rendezvous
}

// Rendezvous configures elastic training.
type Rendezvous struct {
	MinNodes, MaxNodes int
	Backend            string
	// Host and Port default to worker 0's.
	Host        string
	Port        int32
	ID, Conf    string
	MaxRestarts *int32
	Standalone  bool
}

// BuildEnv implements jobspec.Framework.
func (p PyTorchV1) BuildEnv(self jobspec.Replica, _ string, peers jobspec.Peers) []corev1.EnvVar {
	nodes := p.Master.Size() + p.Worker.Size()
	env := []corev1.EnvVar{unbufferedOutput}
	if p.Master != nil {
		procs, err := strconv.Atoi(p.ProcsPerNode)
		if err != nil {
			procs = 1
		}
		host, port := peers.Host(p.Master.Replica(0)), peers.Port(p.Master.Replica(0))
		env = append(env,
			newNumericVariable("MASTER_PORT", port), newNumericVariable("PET_MASTER_PORT", port),
			newVariable("MASTER_ADDR", host), newVariable("PET_MASTER_ADDR", host),
			newNumericVariable("WORLD_SIZE", nodes*procs),
			newVariable("RANK", peers.FormatRank(getRank(self, p.Master))), newVariable("PET_NODE_RANK", peers.FormatRank(getRank(self, p.Master))),
		)
	}
	env = append(env, newVariable("PET_NPROC_PER_NODE", p.ProcsPerNode))
	if p.Elastic == nil {
		return append(env, newNumericVariable("PET_NNODES", nodes))
	}
	return append(env, p.Elastic.buildEnv(p.Worker.Replica(0), peers)...)
}

func (r *Rendezvous) buildEnv(leader jobspec.Replica, network jobspec.Network) []corev1.EnvVar {
	env := []corev1.EnvVar{
		newVariable("PET_NNODES", fmt.Sprintf("%d:%d", r.MinNodes, r.MaxNodes)),
		newVariable("PET_RDZV_ENDPOINT", joinHostPort(cmp.Or(r.Host, network.Host(leader)), cmp.Or(r.Port, network.Port(leader)))),
		newVariable("PET_RDZV_BACKEND", r.Backend),
	}
	if r.MaxRestarts != nil {
		env = append(env, newNumericVariable("PET_MAX_RESTARTS", *r.MaxRestarts))
	}
	if r.ID != "" {
		env = append(env, newVariable("PET_RDZV_ID", r.ID))
	}
	if r.Conf != "" {
		env = append(env, newVariable("PET_RDZV_CONF", r.Conf))
	}
	if r.Standalone {
		// torchrun parses this as an integer, so the empty value that Kubeflow sets would crash it.
		env = append(env, newVariable("PET_STANDALONE", "1"))
	}
	return env
}
