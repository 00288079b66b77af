package local

import (
	"net"

	"github.com/trainyard/trainyard/internal/jobspec"
)

const loopbackAddress = "127.0.0.1"

// loopback gives each replica a free port on this machine.
type loopback map[jobspec.Replica]int32

func newLoopback(spec *jobspec.Spec) (loopback, error) {
	ports := loopback{}
	for _, replica := range spec.ListReplicas() {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopbackAddress)})
		if err != nil {
			return nil, err
		}
		// All stay open until the end, so that no port is handed out twice.
		defer listener.Close()
		ports[replica] = int32(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

func (loopback) Host(jobspec.Replica) string          { return loopbackAddress }
func (loopback) QualifiedHost(jobspec.Replica) string { return loopbackAddress }
func (l loopback) Port(replica jobspec.Replica) int32 { return l[replica] }
