package trainjob

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
)

const (
	launcher = "launcher"

	hostfileVolume    = "mpi-hostfile"
	hostfileDirectory = "/etc/mpi"
	hostfileKey       = "hostfile"

	keysVolume       = "mpi-ssh-auth"
	rootSSHDirectory = "/root/.ssh"
)

var mpiPath = policyPath.Child("mpi")

// configureMPIWorkers sets the size, variables and resources of the workers, which are the replicated job named node.
func (t runtimeMerger) configureMPIWorkers() {
	launcherJob, workers, nodes := t.findReplicatedJob(launcher), t.findReplicatedJob(node), t.getNodeCount(1)
	if t.getMLPolicy().MPI.RunLauncherAsNode {
		nodes--
	}
	if launcherJob == nil || workers == nil && nodes > 0 {
		t.spec.AddError(mpiPath, "needs replicated jobs named %s and %s", launcher, node)
		return
	}
	launcherJob.parallelism = 1
	if workers == nil {
		return
	}
	workers.parallelism = nodes
	if workers.jobCount > 1 {
		t.spec.AddWarning(workers.path.Child("replicas"), "each of these %d Jobs gets all the nodes; leave it at 1, and set numNodes", workers.jobCount)
	}
	if workers.ancestor != ancestorTrainer {
		t.applyTrainerOverrides(workers.getMainContainer())
		t.applyNodeClaims(workers)
		// mpirun starts the launcher's program on the workers, so they need its image too.
		if workers.getMainContainer().Image == launcherJob.getMainContainer().Image {
			workers.getMainContainer().Image = cmp.Or(t.getTrainer().Image, workers.getMainContainer().Image)
		}
	}
}

func (t mlPolicyTranslator) readMPI(injector *framework.Injector) {
	policy, launcherJob := t.getMLPolicy().MPI, t.findReplicatedJob(launcher)
	slots := max(1, int(*cmp.Or(t.getTrainer().NumProcPerNode, &policy.NumProcPerNode)))
	if t.getTrainer().NumProcPerNode == nil && slots == 1 {
		devices := t.getAccelerators(cmp.Or(t.findReplicatedJob(node), launcherJob).getMainContainer())
		slots = max(1, devices.count)
		t.warnOfUncertainCount(devices, fmt.Sprintf("slots=%d unless numProcPerNode is set", slots))
	}
	injector.Framework = framework.OpenMPI{Hostfile: hostfileDirectory + "/" + hostfileKey, Slots: slots}
	// Stored jobs may set these in trainer.env, which is immutable, so they cannot be reserved.
	injector.OverridableNames = []string{framework.PRTEKeepFQDNVariable, framework.PRTEDefaultSlotsVariable}
	injector.AddTargets(launcherJob.roles, launcherJob.getMainContainer().Name)

	var hostfile strings.Builder
	for _, job := range t.replicatedJobs {
		if job != launcherJob && job.Name != node {
			continue
		}
		job.editPods(func(*corev1.PodTemplateSpec) {
			main := job.getMainContainer()
			main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: keysVolume, MountPath: cmp.Or(policy.SSHAuthMountPath, rootSSHDirectory)})
			if job == launcherJob {
				main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: hostfileVolume, MountPath: hostfileDirectory})
			}
		})
		for _, role := range job.roles {
			if job != launcherJob {
				role.AfterSuccess = jobspec.StopAfterOtherReplicas
			}
			for index := range role.Replicas {
				if job != launcherJob || policy.RunLauncherAsNode {
					fmt.Fprintf(&hostfile, "%s.%s slots=%d\n", role.Replica(index).Name(), t.spec.Services.Subdomain, slots)
				}
			}
		}
	}
	t.spec.Source.ClusterOnlyField = mpiPath
	t.addHostfile(hostfile.String())
	t.addSSHKeys(cmp.Or(policy.SSHAuthMountPath, rootSSHDirectory) == rootSSHDirectory)
}

func (t mlPolicyTranslator) addHostfile(content string) {
	name := t.spec.Name + "-mpi-hostfile"
	t.spec.Resources.ConfigMaps = append(t.spec.Resources.ConfigMaps, jobspec.ConfigMap{Name: name, Data: map[string]string{hostfileKey: content}})
	t.addVolume(corev1.Volume{Name: hostfileVolume, ConfigMap: &corev1.ConfigMapVolumeSource{
		Name: name, DefaultMode: new(int32(0o444)),
	}})
}

func (t mlPolicyTranslator) addSSHKeys(forRoot bool) {
	name := t.spec.Name + "-mpi-ssh-auth"
	t.spec.Resources.SSHKeySecret = name
	// The files belong to root. Other users read the key through their group, but ssh refuses its
	// owner a key that a group can read.
	keyMode := int32(0o640)
	if forRoot {
		keyMode = 0o600
	}
	t.addVolume(corev1.Volume{Name: keysVolume, Secret: &corev1.SecretVolumeSource{
		SecretName: name,
		Items: []corev1.KeyToPath{
			{Key: corev1.SSHAuthPrivateKey, Path: "id_rsa", Mode: &keyMode},
			{Key: framework.SSHPublicKey, Path: "id_rsa.pub"},
			{Key: framework.SSHPublicKey, Path: "authorized_keys"},
		},
	}})
}
