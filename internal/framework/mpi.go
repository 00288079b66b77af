package framework

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// SSHPublicKey is the key of the public half in a job's SSH Secret.
const SSHPublicKey = "ssh-publickey"

// Variables of Open MPI 5 that a container may also set itself.
const (
	PRTEKeepFQDNVariable     = "PRTE_MCA_prte_keep_fqdn_hostnames"
	PRTEDefaultSlotsVariable = "PRTE_MCA_prte_set_default_slots"
)

// OpenMPI writes the variables that mpirun reads.
type OpenMPI struct {
	noPeerList
	Hostfile string
	Slots    int
}

// BuildEnv implements jobspec.Framework.
func (m OpenMPI) BuildEnv(jobspec.Replica, string, jobspec.Peers) []corev1.EnvVar {
	return []corev1.EnvVar{
		newVariable("OMPI_MCA_orte_default_hostfile", m.Hostfile),
		newVariable("OMPI_MCA_orte_keep_fqdn_hostnames", "true"),
		newNumericVariable("OMPI_MCA_orte_set_default_slots", m.Slots),
		newVariable("OMPI_MCA_plm_rsh_args", "-o ConnectionAttempts=10"),
		// Open MPI 5 launches through PRRTE, which has its own parameter names.
		newVariable("PRTE_MCA_prte_default_hostfile", m.Hostfile),
		// PRRTE would inherit true from the ORTE parameter. It may then take the launcher's
		// hostfile entry for a remote host, and connect to it over SSH.
		newVariable(PRTEKeepFQDNVariable, "false"),
		newNumericVariable(PRTEDefaultSlotsVariable, m.Slots),
		newVariable("PRTE_MCA_plm_ssh_args", "-o ConnectionAttempts=10"),
	}
}

// NewSSHKey returns a key pair with which one job's pods log in to each other.
func NewSSHKey() (private, public []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P521(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	authorized, err := ssh.NewPublicKey(&key.PublicKey)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded}), ssh.MarshalAuthorizedKey(authorized), nil
}
