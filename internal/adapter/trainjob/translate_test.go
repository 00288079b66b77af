package trainjob_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/trainyard/trainyard/internal/backend/kubernetes/resources"
	"github.com/trainyard/trainyard/test/assert"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/adapter/trainjob"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/testenv"
)

var shorthand = strings.NewReplacer(
	"TRAINER", "metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}",
	"POD", "template: {spec: {containers: [{name: node, image: i}]}}",
	" NODE", " {name: node, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, image: i}]}}}}}",
)

// translate translates a job. The runtime is a default one's name, or else a spec.
func translate(t *testing.T, runtime, spec string) *jobspec.Spec {
	t.Helper()
	name, text := "custom", []byte(shorthand.Replace("{metadata: {labels: {trainer.kubeflow.org/framework: tensorflow}}, spec: {"+runtime+"}}"))
	for _, builtin := range trainjob.DefaultRuntimes() {
		if builtin.Name == runtime {
			name = runtime
			text, _ = json.Marshal(builtin)
		}
	}
	object := &kube.Object{}
	if err := yaml.Unmarshal([]byte("{metadata: {name: j, namespace: ns, uid: u}, spec: {runtimeRef: {name: "+name+"}, "+spec+"}}"), object); err != nil {
		t.Fatal(err)
	}
	cluster := runtimeCluster{runtime: &kube.Object{}}
	assert.NoError(t, yaml.Unmarshal(text, cluster.runtime))
	return loadSpec(t, object, cluster)
}

// runtimeCluster returns one runtime under any name.
type runtimeCluster struct {
	adapter.EmptyCluster
	runtime *kube.Object
}

func (c runtimeCluster) Get(context.Context, kube.Type, string) (*kube.Object, error) {
	return c.runtime, nil
}

func loadSpec(t *testing.T, object *kube.Object, cluster adapter.Cluster) *jobspec.Spec {
	t.Helper()
	job, err := adapter.Load(t.Context(), trainjob.Adapter{}, object, cluster, adapter.Options{})
	assert.NoError(t, err)
	return job.Spec
}

func buildPods(t *testing.T, job *jobspec.Spec) map[string]*corev1.Pod {
	t.Helper()
	if len(job.ValidationErrors)+len(job.AnnotationErrors) > 0 {
		t.Fatal(job.ValidationErrors, job.AnnotationErrors)
	}
	pods := map[string]*corev1.Pod{}
	for _, replica := range job.ListReplicas() {
		pods[replica.Name()] = resources.NewBuilder(job, resources.DefaultClusterDomain, false).BuildPod(replica, trainyard.Run{JobRestarts: 2})
	}
	return pods
}

func TestEnvironment(t *testing.T) {
	const master = " PET_MASTER_ADDR=j-node-0-0.j PET_MASTER_PORT=29500"
	for _, c := range []struct{ runtime, spec, pod, env string }{
		{"torch-distributed", "", "j-node-0-0", "PET_NNODES=1 PET_NPROC_PER_NODE=1 PET_NODE_RANK=0" + master + " JOB_COMPLETION_INDEX=0"},
		{"torch-distributed", "trainer: {numNodes: 2, resourcesPerNode: {limits: {cpu: 2.5}}}", "j-node-0-1",
			"PET_NNODES=2 PET_NPROC_PER_NODE=3 PET_NODE_RANK=1" + master + " JOB_COMPLETION_INDEX=1"},
		{"torch-distributed", "trainer: {resourcesPerNode: {limits: {cpu: 8, amd.com/gpu: 2}}}", "j-node-0-0",
			"PET_NNODES=1 PET_NPROC_PER_NODE=auto PET_NODE_RANK=0" + master + " JOB_COMPLETION_INDEX=0"},
		{"jax-distributed", "trainer: {numNodes: 2, env: [{name: JAX_NUM_PROCESSES, value: '9'}]}", "j-node-0-1",
			"JAX_PROCESS_ID=1 JAX_COORDINATOR_ADDRESS=j-node-0-0.j:29500 JAX_NUM_PROCESSES=9 JOB_COMPLETION_INDEX=1"},
		{"xgboost-distributed", "trainer: {numNodes: 2, resourcesPerNode: {limits: {nvidia.com/gpu: 4}}}", "j-node-0-1",
			"DMLC_TRACKER_URI=j-node-0-0.j DMLC_TRACKER_PORT=29500 DMLC_TASK_ID=1 DMLC_NUM_WORKER=8 JOB_COMPLETION_INDEX=1"},
		{"deepspeed-distributed", "trainer: {numNodes: 2, resourcesPerNode: {limits: {nvidia.com/gpu: 4}}}", "j-launcher-0-0",
			"OMPI_MCA_orte_default_hostfile=/etc/mpi/hostfile OMPI_MCA_orte_keep_fqdn_hostnames=true OMPI_MCA_orte_set_default_slots=4 " +
				"OMPI_MCA_plm_rsh_args=-o ConnectionAttempts=10 PRTE_MCA_prte_default_hostfile=/etc/mpi/hostfile " +
				"PRTE_MCA_prte_keep_fqdn_hostnames=false PRTE_MCA_prte_set_default_slots=4 " +
				"PRTE_MCA_plm_ssh_args=-o ConnectionAttempts=10 JOB_COMPLETION_INDEX=0"},
		{"template: {spec: {network: {subdomain: net}, replicatedJobs: [{name: ps, template: {spec: {POD}}}, NODE]}}", "trainer: {numNodes: 2}", "j-node-0-1",
			`TF_CONFIG={"cluster":{"ps":["j-ps-0-0.net.ns.svc:2222"],"worker":["j-node-0-0.net.ns.svc:2222","j-node-0-1.net.ns.svc:2222"]},` +
				`"task":{"type":"worker","index":1},"environment":"cloud"} JOB_COMPLETION_INDEX=1`},
	} {
		assert.Equal(t, testenv.FormatEnv(buildPods(t, translate(t, c.runtime, c.spec))[c.pod].Spec.Containers[0]), c.env)
	}
}

func TestEnvInjectionReachesInitContainers(t *testing.T) {
	pod := buildPods(t, translate(t, `mlPolicy: {torch: {envInjection: {targets: [{jobName: node, containerNames: [check]}]}}}, template: {spec: {replicatedJobs: [{name: node,
		template: {TRAINER, spec: {template: {spec: {initContainers: [{name: check, image: i}, {name: other, image: i}], containers: [{name: node, image: i}]}}}}}]}}`, ""))["j-node-0-0"]
	assert.Equal(t, testenv.FormatEnv(pod.Spec.InitContainers[0]), testenv.FormatEnv(pod.Spec.Containers[0]))
	assert.Equal(t, testenv.FormatEnv(pod.Spec.InitContainers[1]), "JOB_COMPLETION_INDEX=0")
}

func TestMergeOrder(t *testing.T) {
	patch := func(manager, pod string) string {
		return "{manager: " + manager + ", trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: " + pod + "}}}]}}}}"
	}
	pod := buildPods(t, translate(t, `template: {spec: {replicatedJobs: [{name: node, template: {TRAINER, spec: {template: {spec: {
			nodeSelector: {a: runtime, b: runtime}, tolerations: [{key: runtime}],
			containers: [{name: node, image: i, command: [old], args: [kept], env: [{name: A, value: runtime}, {name: B, value: runtime}],
				resources: {limits: {cpu: 1, memory: 1Gi}}}]}}}}}]}}`,
		`trainer: {command: [new], env: [{name: B, value: trainer}], resourcesPerNode: {limits: {cpu: 2}}}, runtimePatches: [`+
			patch("first", `{metadata: {annotations: {trainyard.dev/replica-overrides: "0: {labels: {id: x}}"}},
				spec: {nodeSelector: {b: first, c: first}, containers: [{name: node, env: [{name: A, value: first}, {name: B, value: first}]}]}}`)+","+
			patch("second", `{spec: {nodeSelector: {c: second}, tolerations: [{key: second}]}}`)+"]"))["j-node-0-0"]
	container := pod.Spec.Containers[0]
	assert.Equal(t, pod.Spec.NodeSelector, map[string]string{"a": "runtime", "b": "first", "c": "second"})
	assert.Equal(t, pod.Spec.Tolerations, []corev1.Toleration{{Key: "second"}})
	assert.Equal(t, fmt.Sprint(container.Command, container.Args, container.Resources.Limits.Cpu(), container.Resources.Limits.Memory()), "[new] [kept] 2 1Gi")
	assert.Equal(t, testenv.FormatEnv(container), "A=first B=trainer JOB_COMPLETION_INDEX=0")
	assert.Equal(t, pod.Labels["id"], "x")
	assert.Equal(t, pod.Spec.RestartPolicy, corev1.RestartPolicyOnFailure)
}

func TestIdentity(t *testing.T) {
	pods := buildPods(t, translate(t, `template: {spec: {coordinator: {replicatedJob: a}, replicatedJobs: [
		{name: a, groupName: x, template: {spec: {POD}}}, {name: b, groupName: z, replicas: 2, template: {spec: {parallelism: 2, template: {spec: {
			containers: [{name: c, image: i}], volumes: [{name: v, downwardAPI: {items: [{fieldRef: {fieldPath: metadata.annotations}}]}}]}}}}}]}}`, ""))
	pod := pods["j-b-1-0"]
	assert.Equal(t, len(pods), 5)
	assert.Equal(t, pod.Spec.Hostname+"."+pod.Spec.Subdomain, "j-b-1-0.j")
	for name, expected := range map[string]string{
		"jobset-name": "j", "jobset-uid": "u", "replicatedjob-name": "b", "replicatedjob-replicas": "2", "global-replicas": "3", "job-index": "1",
		"job-global-index": "2", "group-name": "z", "group-replicas": "2", "job-group-index": "1", "restart-attempt": "2", "coordinator": "j-a-0-0.j",
	} {
		assert.Equal(t, name+"="+pod.Labels["jobset.sigs.k8s.io/"+name], name+"="+expected)
		assert.Equal(t, name+"="+pod.Annotations["jobset.sigs.k8s.io/"+name], name+"="+expected)
	}
	assert.Equal(t, pod.Labels["batch.kubernetes.io/job-completion-index"]+pod.Annotations["batch.kubernetes.io/job-completion-index"]+pod.Labels["job-name"], "00j-b-1")
}

func TestLabelsThatClientsSelectOn(t *testing.T) {
	assert.Equal(t, buildPods(t, translate(t, "torch-distributed", ""))["j-node-0-0"].Labels, map[string]string{
		"jobset.sigs.k8s.io/jobset-name": "j", "jobset.sigs.k8s.io/replicatedjob-name": "node", "jobset.sigs.k8s.io/job-index": "0",
		"jobset.sigs.k8s.io/restart-attempt": "2", "batch.kubernetes.io/job-completion-index": "0", "batch.kubernetes.io/job-name": "j-node-0",
		"trainyard.dev/job-uid": "u", "trainyard.dev/attempt": "0",
	})
}

func TestRuntimeCannotOverridePolicyVariables(t *testing.T) {
	job := translate(t, `mlPolicy: {torch: {}}, template: {spec: {replicatedJobs: [{name: node,
		template: {TRAINER, spec: {template: {spec: {containers: [{name: node, image: i, env: [{name: PET_NNODES, value: "9"}]}]}}}}}]}}`, "")
	assert.Equal(t, strings.Contains(testenv.FormatEnv(buildPods(t, job)["j-node-0-0"].Spec.Containers[0]), "=9"), false)
	assert.Equal(t, len(job.Warnings), 1)
}

func TestChainOfEmptyGroupsStaysSmall(t *testing.T) {
	jobs := []string{"{name: g0, template: {spec: {POD}}}", "{name: g1, template: {spec: {POD}}}"}
	for i := 2; i < 100; i++ {
		jobs = append(jobs, fmt.Sprintf("{name: g%d, dependsOn: [{name: g%d}, {name: g%d}], template: {spec: {parallelism: 0, POD}}}", i, i-1, i-2))
	}
	assert.Equal(t, len(translate(t, "template: {spec: {replicatedJobs: ["+strings.Join(jobs, ",")+"]}}", "").Roles[99].DependsOn), 2)
}

func TestDependenciesSpanAnEmptyReplicatedJob(t *testing.T) {
	job := translate(t, `template: {spec: {startupPolicy: {startupPolicyOrder: InOrder}, replicatedJobs: [
		{name: first, template: {spec: {POD}}}, {name: empty, replicas: 0, template: {spec: {POD}}}, NODE]}}`, "")
	assert.Equal(t, len(job.FindRole("node-0").DependsOn), 1)
	assert.Equal(t, job.FindRole("node-0").DependsOn[0].Role.Name, "first-0")
}

func TestWarnings(t *testing.T) {
	pod := func(fields string) string {
		return "template: {spec: {replicatedJobs: [{name: a, template: {spec: {template: {spec: {containers: [{name: c, image: i}], " + fields + "}}}}}]}}"
	}
	const queued = "template: {metadata: {annotations: {scheduling.volcano.sh/queue-name: q}}, spec: {replicatedJobs: [ NODE]}}"
	for _, c := range []struct{ runtime, spec, expected string }{
		{"torch-distributed", "trainer: {numNodes: 2}", "[]"},
		{pod("hostname: h"), "", "hostname: has no effect"},
		{pod("subdomain: s"), "", "is overridden by network.subdomain"},
		{"mlPolicy: {numNodes: 2}, " + pod(""), "", "numNodes: has no effect"},
		{"mlPolicy: {}, template: {spec: {replicatedJobs: [{name: node, template: {TRAINER, spec: {parallelism: 4, POD}}}]}}", "", "parallelism: is overridden"},
		{"mlPolicy: {mpi: {}}, template: {spec: {replicatedJobs: [{name: launcher, template: {spec: {POD}}}, {name: node, replicas: 2, template: {spec: {POD}}}]}}", "", "gets all the nodes"},
		{"template: {spec: {network: {enableDNSHostnames: false, subdomain: s}, replicatedJobs: [ NODE]}}", "", "subdomain: has no effect"},
		{"podGroupPolicy: {volcano: {}}, " + queued, "", "[]"},
		{"podGroupPolicy: {coscheduling: {}}, " + queued, "", "to carry scheduling.volcano.sh/queue-name"},
		{"torch-distributed", "runtimePatches: [{manager: m, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, " +
			"template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: other}}}}]}}}}]", "only the runtime decides"},
	} {
		if actual := fmt.Sprint(translate(t, c.runtime, c.spec).Warnings); !strings.Contains(actual, c.expected) {
			t.Errorf("%s, %s: the warnings are %s, expected %q", c.runtime, c.spec, actual, c.expected)
		}
	}
}

func TestStoredJobWithZeroNodesOnlyGetsAWarning(t *testing.T) {
	rejected := translate(t, "torch-distributed", "trainer: {numNodes: 0}")
	assert.Contains(t, fmt.Sprint(rejected.ValidationErrors), "spec.trainer.numNodes")

	status, err := json.Marshal(map[string]trainyard.Run{"run": {Phase: trainyard.Running, RuntimeSnapshot: rejected.Snapshot}})
	assert.NoError(t, err)
	object := &kube.Object{Name: "j", Spec: []byte(`{"runtimeRef": {"name": "torch-distributed"}, "trainer": {"numNodes": 0}}`), Status: status}
	running := loadSpec(t, object, adapter.EmptyCluster{})
	assert.Equal(t, running.ValidationErrors, nil)
	assert.Equal(t, running.Size(), 1)
	assert.Contains(t, fmt.Sprint(running.Warnings), "spec.trainer.numNodes")
}

func TestMPI(t *testing.T) {
	job := translate(t, "mlx-distributed", "trainer: {numNodes: 3, numProcPerNode: 2, image: mine, command: [mpirun]}")
	worker := buildPods(t, job)["j-node-0-1"].Spec.Containers[0]
	assert.Equal(t, fmt.Sprint(worker.Image, worker.Command), "mine[/usr/sbin/sshd]")
	assert.Equal(t, job.Resources.ConfigMaps[0].Data["hostfile"], "j-node-0-0.j slots=2\nj-node-0-1.j slots=2\nj-launcher-0-0.j slots=2\n")
	assert.Equal(t, len(buildPods(t, translate(t, "mlx-distributed", ""))), 1)
}

func TestTorchtune(t *testing.T) {
	const kept = " output_dir=/workspace/output checkpointer.checkpoint_dir=/workspace/model tokenizer.path=/workspace/model/original/tokenizer.model"
	for trainer, expected := range map[string]string{
		"":                                      "--rdzv_endpoint=j-node-0-0.j:29500 full_finetune_distributed --config llama3_2/1B_full",
		"args: ['model.lora_attn_modules=[q]']": "--rdzv_endpoint=j-node-0-0.j:29500 lora_finetune_distributed --config llama3_2/1B_lora",
		"numProcPerNode: 1, args: [model.quantize_base=True]": "lora_finetune_single_device --config llama3_2/1B_qlora_single_device",
		"resourcesPerNode: {limits: {nvidia.com/gpu: 1}}":     "full_finetune_single_device --config llama3_2/1B_full_single_device",
	} {
		pod := buildPods(t, translate(t, "torchtune-llama3.2-1b", "trainer: {command: [tune, run], "+trainer+"}"))["j-node-0-0"]
		assert.Equal(t, strings.Join(pod.Spec.Containers[0].Command, " "), "tune run "+expected+kept)
		assert.Equal(t, strings.Contains(testenv.FormatEnv(pod.Spec.Containers[0]), "PET_MASTER"), false)
		assert.Equal(t, pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName, "initializer-j")
	}
}

// formatJobSetRuntime returns a runtime whose JobSet has some more fields.
func formatJobSetRuntime(fields string) string {
	return "template: {spec: {replicatedJobs: [ NODE], " + fields + "}}"
}

// formatJobRuntime returns a runtime whose one Job has some more fields.
func formatJobRuntime(fields string) string {
	return "template: {spec: {replicatedJobs: [{name: a, template: {spec: {POD, " + fields + "}}}]}}"
}

func TestValidationErrors(t *testing.T) {
	for _, c := range []struct{ runtime, spec, cause string }{
		{"torch-distributed", "trainer: {env: [{name: PET_NNODES}]}", "spec.trainer.env[PET_NNODES]"},
		{"torch-distributed", "initializer: {model: {}}", "no step model-initializer"},
		{"torch-distributed", "runtimePatches: [{manager: m, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: nod}]}}}}]", `no replicated job "nod"; it has node`},
		{"torch-distributed", "runtimePatches: [{manager: m, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, " +
			"template: {spec: {template: {spec: {containers: [{name: x}]}}}}}]}}}}]", `no container "x"`},
		{"jax-distributed", "trainer: {numProcPerNode: 2}", "numProcPerNode"},
		{"torchtune-llama3.2-1b", "trainer: {command: [tune, run], numNodes: 2}", "numNodes"},
		{"torchtune-llama3.2-1b", "trainer: {command: [tune, run], args: [output_dir=/x]}", "args[0]"},
		{"template: {}", "", "at least one"},
		{"mlPolicy: {flux: {}}, " + formatJobSetRuntime(""), "", "mlPolicy.flux"},
		{"mlPolicy: {mpi: {}}, " + formatJobSetRuntime(""), "", "named launcher and node"},
		{"mlPolicy: {torch: {}}, " + formatJobSetRuntime("network: {enableDNSHostnames: false}"), "", "enableDNSHostnames"},
		{"template: {metadata: {annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: z}}, spec: {replicatedJobs: [ NODE]}}", "", "exclusive placement"},
		{formatJobSetRuntime("successPolicy: {operator: All, targetReplicatedJobs: [x]}"), "", "successPolicy.targetReplicatedJobs"},
		{formatJobSetRuntime("failurePolicy: {restartStrategy: InPlaceRestart}"), "", "InPlaceRestart"},
		{formatJobSetRuntime("failurePolicy: {rules: [{name: r, action: RestartJob}]}"), "", "rules[0].action"},
		{formatJobSetRuntime("failurePolicy: {rules: [{name: r, action: FailJobSet, onJobFailureMessagePatterns: ['(']}]}"), "", "MessagePatterns"},
		{formatJobSetRuntime("coordinator: {replicatedJob: node, podIndex: 1}"), "", "no such pod"},
		{formatJobSetRuntime("volumeClaimPolicies: [{templates: [{metadata: {name: v}}]}]"), "", "no container mounts"},
		{formatJobRuntime("backoffLimitPerIndex: 0"), "", "backoffLimitPerIndex"},
		{formatJobRuntime("completionMode: NonIndexed"), "", "completionMode"},
		{formatJobRuntime("backoffLimit: -1"), "", "backoffLimit: Forbidden: must not be negative"},
		{formatJobRuntime("activeDeadlineSeconds: -1"), "", "activeDeadlineSeconds: Forbidden: must not be negative"},
		{formatJobSetRuntime("failurePolicy: {maxRestarts: -1}"), "", "maxRestarts: Forbidden: must not be negative"},
		{formatJobRuntime("podReplacementPolicy: Sometimes"), "", "podReplacementPolicy"},
		{formatJobRuntime("podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [0]}}]}"), "", "0 is no failure"},
		{formatJobRuntime("completions: 5"), "", "completions"},
		{formatJobRuntime("parallelism: 20000"), "", "more than the limit"},
		{formatJobRuntime("podFailurePolicy: {rules: []}"), "", "Never"},
		{formatJobRuntime(""), "trainer: {}", "no replicated job labelled"},
		{"template: {spec: {replicatedJobs: [{name: a, replicas: 2000000000, template: {spec: {POD}}}]}}", "", "more than the limit"},
		{"template: {spec: {replicatedJobs: [{name: a, dependsOn: [{name: node}], template: {spec: {POD}}}, NODE]}}", "", "must come earlier"},
	} {
		if actual := fmt.Sprint(translate(t, c.runtime, c.spec).ValidationErrors); !strings.Contains(actual, c.cause) {
			t.Errorf("%s, %s: the errors are %s, expected %q", c.runtime, c.spec, actual, c.cause)
		}
	}
}
