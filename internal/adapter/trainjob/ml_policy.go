package trainjob

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
)

const (
	trainerPort    = 29500
	tensorFlowPort = 2222
)

var policyPath = runtimePath.Child("mlPolicy")

func (t mlPolicyTranslator) readPolicy() {
	policy, injector := t.getMLPolicy(), framework.Injector{Targets: map[framework.Target]bool{}}
	switch {
	case policy.Flux != nil:
		t.spec.AddError(policyPath.Child("flux"), "not supported")
	case policy.MPI != nil:
		t.readMPI(&injector)
	case policy.Torch != nil || policy.JAX != nil || policy.XGBoost != nil:
		t.readNodes(&injector)
	case t.snapshot.Framework == "tensorflow":
		t.readTensorFlow(&injector)
	}
	if t.getTrainer().NumProcPerNode != nil && policy.Torch == nil && policy.MPI == nil && policy.Flux == nil {
		t.spec.AddError(trainerPath.Child("numProcPerNode"), "only the torch and mpi policies start several processes")
	}
	if t.spec.HasErrors() || injector.Framework == nil {
		return
	}
	t.spec.Framework = injector
	t.requireHostname(t.spec.Roles[0].Replica(0), policyPath)
	for _, job := range t.replicatedJobs {
		for _, container := range jobspec.ListContainers(&job.getPodTemplate().Spec) {
			if len(job.roles) > 0 {
				t.removeReservedVariables(job, container, t.spec.PreviewEnv(job.roles[0].Replica(0), container.Name))
			}
		}
	}
}

// removeReservedVariables keeps a container's own variables from hiding the policy's.
func (t mlPolicyTranslator) removeReservedVariables(job *replicatedJob, container *corev1.Container, reserved []corev1.EnvVar) {
	for _, variable := range reserved {
		name := variable.Name
		named := func(v corev1.EnvVar) bool { return v.Name == name }
		if !jobspec.HasVariable(container, name) {
			continue
		}
		if slices.ContainsFunc(t.getTrainer().Env, named) {
			t.spec.AddError(trainerPath.Child("env").Key(name), "this variable is reserved: the runtime's policy sets it")
		} else {
			t.spec.AddWarning(job.path, "the policy sets %s, so the value for container %s has no effect", name, container.Name)
		}
		job.editPods(func(*corev1.PodTemplateSpec) { container.Env = slices.DeleteFunc(container.Env, named) })
	}
}

// readNodes reads the policies whose nodes are all equal.
func (t mlPolicyTranslator) readNodes(injector *framework.Injector) {
	jobs := t.listByAncestor(ancestorTrainer)
	if len(jobs) != 1 {
		t.spec.AddError(policyPath, "needs exactly one replicated job whose step is %s", ancestorTrainer)
		return
	}
	job := jobs[0]
	nodes, devices := job.roles[0], t.getAccelerators(job.getMainContainer())
	job.declarePort(trainerPort)
	injector.AddTargets(job.roles, node)
	switch policy := t.getMLPolicy(); {
	case policy.JAX != nil:
		injector.Framework, injector.IsOverridable = framework.JAX{Nodes: nodes}, true
	case policy.XGBoost != nil:
		workerCount := 1
		if devices.isGPU {
			workerCount, nodes.CountsDevices = max(1, devices.count), true
		}
		t.warnOfUncertainCount(devices, fmt.Sprintf("DMLC_NUM_WORKER=%d", nodes.Replicas*workerCount))
		injector.Framework = framework.XGBoost{Nodes: nodes, WorkersPerNode: workerCount}
	default:
		processCount := t.getTorchProcessCount(job.getMainContainer())
		switch {
		case t.getTrainer().NumProcPerNode != nil:
		case !t.usesPods():
			// The machine type determines the devices, not the container's resources.
			processCount = "auto"
		case !devices.isCountVisible:
			t.warnOfUncertainCount(devices, "PET_NPROC_PER_NODE="+processCount+" unless numProcPerNode is set")
		}
		injector.Framework = framework.Torchrun{Nodes: nodes, ProcsPerNode: processCount, NoMaster: t.isTorchtune()}
		t.readEnvInjection(injector)
		if t.isTorchtune() {
			t.readTorchtune(job)
		}
	}
}

func (t mlPolicyTranslator) readEnvInjection(injector *framework.Injector) {
	injection := t.getMLPolicy().Torch.EnvInjection
	if injection == nil {
		return
	}
	path := policyPath.Child("torch", "envInjection", "targets")
	for _, declared := range injection.Targets {
		job := t.requireReplicatedJob(declared.JobName, path)
		for _, name := range declared.ContainerNames {
			if job != nil && jobspec.FindContainer(&job.getPodTemplate().Spec, name) != nil {
				injector.AddTargets(job.roles, name)
			} else if job != nil {
				t.spec.AddError(path.Key(job.Name), "there is no container %q", name)
			}
		}
	}
}

// getTorchProcessCount avoids auto without GPUs, where it would count the node's cores and not the pod's.
func (t mlPolicyTranslator) getTorchProcessCount(container *corev1.Container) string {
	if procs := t.getTrainer().NumProcPerNode; procs != nil {
		return strconv.Itoa(int(*procs))
	}
	switch devices := t.getAccelerators(container); {
	case devices.isAutoDetected:
		return "auto"
	case devices.count > 0:
		return strconv.Itoa(devices.count)
	}
	resources := container.Resources
	return strconv.FormatInt(cmp.Or(resources.Requests.Cpu().Value(), resources.Limits.Cpu().Value(), 1), 10)
}

// readTensorFlow takes each replicated job's name for its task type. The trainer's are workers by default.
func (t mlPolicyTranslator) readTensorFlow(injector *framework.Injector) {
	var tensorFlow framework.TensorFlow
	for _, job := range t.replicatedJobs {
		taskType := job.Name
		if !slices.Contains([]string{"chief", "master", "ps", "worker", "evaluator"}, taskType) {
			if job.ancestor != ancestorTrainer {
				continue
			}
			taskType = "worker"
		}
		if len(job.roles) != 1 || slices.ContainsFunc(tensorFlow.Tasks, func(t framework.Task) bool { return t.Type == taskType }) {
			t.spec.AddError(job.path, "TensorFlow needs exactly one Job of type %s; set its size with parallelism", taskType)
			return
		}
		job.declarePort(tensorFlowPort)
		injector.AddTargets(job.roles, job.getMainContainer().Name)
		framework.SetTensorFlowDefaults(job.roles[0], taskType)
		tensorFlow.Tasks = append(tensorFlow.Tasks, framework.Task{Type: taskType, Role: job.roles[0]})
	}
	// Parameter servers never finish, so by default success cannot wait for them.
	if t.runtime.Template.Spec.SuccessPolicy == nil {
		t.spec.SuccessPolicy.Roles = t.spec.ListFinishingRoles()
	}
	injector.Framework, injector.IsOverridable = tensorFlow, true
}

// declarePort declares the framework's port on the replicated job's main container.
func (job *replicatedJob) declarePort(port int32) {
	job.editPods(func(*corev1.PodTemplateSpec) {
		if main := job.getMainContainer(); !slices.ContainsFunc(main.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == port }) {
			main.Ports = append(main.Ports, corev1.ContainerPort{ContainerPort: port})
		}
	})
	for _, role := range job.roles {
		role.Port, role.Auxiliary = port, false
	}
}
