package framework

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// Paddle writes the variables that paddle.distributed.launch reads.
type Paddle struct {
	noPeerList
	JobName        string
	Master, Worker *jobspec.Role
}

// BuildEnv implements jobspec.Framework.
func (p Paddle) BuildEnv(self jobspec.Replica, _ string, peers jobspec.Peers) []corev1.EnvVar {
	env := []corev1.EnvVar{
		unbufferedOutput,
		newVariable("PADDLE_JOB_ID", p.JobName),
		newNumericVariable("PADDLE_NNODES", p.Master.Size()+p.Worker.Size()),
	}
	leader := cmp.Or(p.Master, p.Worker).Replica(0)
	host := peers.Host(leader)
	if self == leader {
		// The launcher becomes the master only if it finds its own IP address here.
		host = "$(POD_IP_DUMMY)"
		env = append(env, corev1.EnvVar{Name: "POD_IP_DUMMY", ValueFrom: &corev1.EnvVarSource{
			FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"},
		}})
	}
	env = append(env, newVariable("PADDLE_MASTER", joinHostPort(host, peers.Port(leader))))
	switch {
	case p.Master == nil:
		return env
	case self.Role == p.Master:
		return append(env, newVariable("PADDLE_SERVER_NUM", "1"))
	}
	return append(env, newVariable("PADDLE_TRAINER_NUM", "1"))
}
