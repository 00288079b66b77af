package jobspec

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// Framework configures replicas in the way that one ML framework expects. Its implementations are plain data.
type Framework interface {
	// BuildPeerList returns the text that all replicas share and that grows with the job, if there is any.
	BuildPeerList(Network) string
	// BuildEnv returns the variables for one of a replica's containers.
	BuildEnv(self Replica, container string, peers Peers) []corev1.EnvVar
}

// Network says at which addresses replicas reach each other. Each backend has its own.
type Network interface {
	// Host is the shortest name by which the job's other replicas reach this one.
	Host(Replica) string
	// QualifiedHost also works from other namespaces.
	QualifiedHost(Replica) string
	Port(Replica) int32
}

// Peers holds a backend's values for what a framework tells a replica.
type Peers struct {
	Network
	// List is the framework's peer list, or a $(VAR) reference to it.
	List string
	// ListVariable, if set, is the variable that List refers to.
	ListVariable *corev1.EnvVar
	// RankPlaceholder, if set, stands for the replica's rank, which the backend knows only at run time.
	RankPlaceholder string
}

// FormatRank returns the text that gives a replica its own rank.
func (p Peers) FormatRank(rank int) string { return cmp.Or(p.RankPlaceholder, strconv.Itoa(rank)) }

// PreviewEnv returns the framework's variables for a container, with empty addresses.
func (s *Spec) PreviewEnv(replica Replica, container string) []corev1.EnvVar {
	if s.Framework == nil {
		return nil
	}
	return s.Framework.BuildEnv(replica, container, Peers{Network: noopNetwork{}})
}

type noopNetwork struct{}

func (noopNetwork) Host(Replica) string          { return "" }
func (noopNetwork) QualifiedHost(Replica) string { return "" }
func (noopNetwork) Port(Replica) int32           { return 0 }
