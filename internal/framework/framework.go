// Package framework builds the environment variables that each ML framework reads. It does no I/O.
package framework

import (
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// noPeerList is embedded by frameworks whose replicas need only their leader's address.
type noPeerList struct{}

func (noPeerList) BuildPeerList(jobspec.Network) string { return "" }

var unbufferedOutput = newVariable("PYTHONUNBUFFERED", "1")

func newVariable(name, value string) corev1.EnvVar { return corev1.EnvVar{Name: name, Value: value} }

func newNumericVariable[N int | int32](name string, value N) corev1.EnvVar {
	return newVariable(name, strconv.Itoa(int(value)))
}

func joinHostPort(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// getRank numbers the master 0 and the workers from 1.
func getRank(self jobspec.Replica, master *jobspec.Role) int {
	if self.Role == master {
		return self.Index
	}
	return master.Size() + self.Index
}
