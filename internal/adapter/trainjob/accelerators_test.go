package trainjob_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/trainyard/trainyard/test/assert"

	corev1 "k8s.io/api/core/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/adapter/trainjob"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
)

// getVariable returns the value of a variable in the first container of the job's pod podName.
func getVariable(t *testing.T, job *jobspec.Spec, podName, name string) string {
	t.Helper()
	env := buildPods(t, job)[podName].Spec.Containers[0].Env
	index := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == name })
	if index < 0 {
		t.Fatalf("pod %s has no variable %s", podName, name)
	}
	return env[index].Value
}

func TestAcceleratorCount(t *testing.T) {
	for _, c := range []struct {
		limits, otherFields      string
		torch, xgboost, mpi      string
		warning                  string
		isResolvedByTorchrunAuto bool
	}{
		{limits: "memory: 1Gi, hugepages-2Mi: 1Gi", torch: "6", xgboost: "1", mpi: "1"},
		{limits: "nvidia.com/gpu: 0", torch: "6", xgboost: "1", mpi: "1"},
		{limits: "vpc.amazonaws.com/efa: 4, rdma/hca: 1", torch: "6", xgboost: "1", mpi: "1"},
		{limits: "nvidia.com/gpu: 4, example.com/license: 9", torch: "auto", xgboost: "4", mpi: "4"},
		{limits: "amd.com/gpu: 2", torch: "auto", xgboost: "2", mpi: "2"},
		{limits: "nvidia.com/gpu.shared: 1", torch: "auto", xgboost: "1", mpi: "1"},
		{limits: "nvidia.com/gpu.shared: 3", torch: "auto", xgboost: "1", mpi: "1", warning: "same GPU", isResolvedByTorchrunAuto: true},
		{limits: "nvidia.com/mig-2g.20gb: 1", torch: "auto", xgboost: "1", mpi: "1"},
		{limits: "nvidia.com/mig-2g.20gb: 1, nvidia.com/mig-3g.40gb: 1", torch: "auto", xgboost: "1", mpi: "1", warning: "several MIG instances"},
		{limits: "nvidia.com/gpu: 2, nvidia.com/mig-2g.20gb: 1", torch: "auto", xgboost: "2", mpi: "2", warning: "also requests nvidia.com/mig-2g.20gb"},
		{limits: "volcano.sh/vgpu-number: 2, volcano.sh/vgpu-memory: 4096, volcano.sh/vgpu-cores: 50", torch: "auto", xgboost: "2", mpi: "2"},
		{limits: "nvidia.com/gpu: 2, nvidia.com/gpumem: 4096, nvidia.com/gpucores: 50", torch: "auto", xgboost: "2", mpi: "2"},
		{limits: "volcano.sh/gpu-memory: 4096", torch: "auto", xgboost: "1", mpi: "1"},
		{limits: "gpu.intel.com/xe: 2, gpu.intel.com/millicores: 500", torch: "2", xgboost: "2", mpi: "2"},
		{limits: "habana.ai/gaudi: 8", torch: "8", xgboost: "1", mpi: "8"},
		{limits: "google.com/tpu: 4", torch: "4", xgboost: "1", mpi: "4"},
		{limits: "aws.amazon.com/neuroncore: 32", torch: "32", xgboost: "1", mpi: "32"},
		{limits: "aws.amazon.com/neuron: 16", torch: "16", xgboost: "1", mpi: "16", warning: "NeuronCores per device"},
		{limits: "example.com/npu: 2", torch: "6", xgboost: "1", mpi: "1", warning: "unrecognized resource example.com/npu"},
		{limits: "example.com/gpu-slice: 30", torch: "auto", xgboost: "1", mpi: "1", warning: "example.com/gpu-slice", isResolvedByTorchrunAuto: true},
		{otherFields: "resourceClaimsPerNode: [{name: a, resourceClaimTemplateName: t}]", torch: "auto", xgboost: "1", mpi: "1", warning: `claim "a"`},
		{limits: "nvidia.com/gpu: 4", otherFields: "resourceClaimsPerNode: [{name: a, resourceClaimTemplateName: t}]", torch: "auto", xgboost: "4", mpi: "4"},
	} {
		t.Run(c.limits+c.otherFields, func(t *testing.T) {
			spec := fmt.Sprintf("trainer: {resourcesPerNode: {limits: {cpu: 6, %s}}, %s}", c.limits, c.otherFields)
			torch, xgboost, mpi := translate(t, "torch-distributed", spec), translate(t, "xgboost-distributed", spec), translate(t, "deepspeed-distributed", spec)
			assert.Equal(t, getVariable(t, torch, "j-node-0-0", "PET_NPROC_PER_NODE"), c.torch)
			assert.Equal(t, getVariable(t, xgboost, "j-node-0-0", "DMLC_NUM_WORKER"), c.xgboost)
			assert.Equal(t, getVariable(t, mpi, "j-launcher-0-0", "OMPI_MCA_orte_set_default_slots"), c.mpi)
			assertMessages(t, xgboost.Warnings, c.warning)
			assertMessages(t, mpi.Warnings, c.warning)
			if c.isResolvedByTorchrunAuto {
				c.warning = ""
			}
			assertMessages(t, torch.Warnings, c.warning)
		})
	}
}

func TestNumProcPerNodeSuppressesCountWarning(t *testing.T) {
	for _, runtime := range []string{"torch-distributed", "deepspeed-distributed"} {
		job := translate(t, runtime, "trainer: {numProcPerNode: 32, resourcesPerNode: {limits: {aws.amazon.com/neuron: 16}}}")
		assertMessages(t, job.ValidationErrors, "")
		assertMessages(t, job.Warnings, "")
	}
}

func TestEarlierSnapshotKeepsItsProcessCount(t *testing.T) {
	runtime, err := json.Marshal(trainjob.DefaultRuntimes()[0].Spec)
	assert.NoError(t, err)
	status, err := json.Marshal(map[string]trainyard.Run{"run": {Phase: trainyard.Running, RuntimeSnapshot: `{"runtime":` + string(runtime) + `}`}})
	assert.NoError(t, err)
	for resourceName, expected := range map[string]string{"habana.ai/gaudi": "6", "gpu.intel.com/xe": "auto"} {
		spec := fmt.Appendf(nil, `{"runtimeRef": {"name": "r"}, "trainer": {"resourcesPerNode": {"limits": {"cpu": 6, %q: 8}}}}`, resourceName)
		job := loadSpec(t, &kube.Object{Name: "j", Spec: spec, Status: status}, adapter.EmptyCluster{})
		assert.Equal(t, getVariable(t, job, "j-node-0-0", "PET_NPROC_PER_NODE"), expected)
	}
}
