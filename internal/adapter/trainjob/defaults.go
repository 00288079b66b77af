package trainjob

import (
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
)

// DefaultRuntimes returns runtimes under the names that Kubeflow Trainer installs, with the images
// that its 2.3 release uses, and one for TensorFlow.
func DefaultRuntimes() []*trainerv1.ClusterTrainingRuntime {
	return []*trainerv1.ClusterTrainingRuntime{
		newDistributedRuntime("torch", "pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime", trainerv1.MLPolicy{Torch: &trainerv1.TorchPolicy{}}),
		newDistributedRuntime("jax", "nvcr.io/nvidia/jax:25.10-py3", trainerv1.MLPolicy{JAX: &trainerv1.Switch{}}),
		newDistributedRuntime("xgboost", formatKubeflowImage("xgboost-runtime"), trainerv1.MLPolicy{XGBoost: &trainerv1.Switch{}}),
		newDistributedRuntime("tensorflow", "tensorflow/tensorflow:2.19.0", trainerv1.MLPolicy{}),
		newMPIRuntime("deepspeed"),
		newMPIRuntime("mlx"),
		newTorchtuneRuntime("llama3.2-1b", "llama3_2/1B", "meta-llama/Llama-3.2-1B-Instruct", "tokenizer.path=/workspace/model/original/tokenizer.model"),
		newTorchtuneRuntime("llama3.2-3b", "llama3_2/3B", "meta-llama/Llama-3.2-3B-Instruct", "tokenizer.path=/workspace/model/original/tokenizer.model"),
		newTorchtuneRuntime("qwen2.5-1.5b", "qwen2_5/1.5B", "Qwen/Qwen2.5-1.5B-Instruct",
			"tokenizer.path=/workspace/model/vocab.json", "tokenizer.merges_file=/workspace/model/merges.txt"),
	}
}

func isDefaultRuntime(name string) bool {
	return slices.ContainsFunc(DefaultRuntimes(), func(r *trainerv1.ClusterTrainingRuntime) bool { return r.Name == name })
}

func formatKubeflowImage(name string) string { return "ghcr.io/kubeflow/trainer/" + name + ":v2.3.0" }

func newRuntime(name, framework string, policy trainerv1.MLPolicy, spec trainerv1.JobSetSpec) *trainerv1.ClusterTrainingRuntime {
	policy.NumNodes = new(int32(1))
	return &trainerv1.ClusterTrainingRuntime{
		APIVersion: trainerv1.GroupVersion.String(), Kind: clusterRuntime.Kind,
		Name: name, Labels: map[string]string{trainerv1.LabelFramework: framework},
		Spec: trainerv1.RuntimeSpec{MLPolicy: &policy, Template: trainerv1.JobSetTemplate{Spec: spec}},
	}
}

func newStep(name, ancestor string, container corev1.Container, after ...trainerv1.DependsOn) trainerv1.ReplicatedJob {
	job := trainerv1.ReplicatedJob{Name: name, DependsOn: after, Template: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}},
	}}}
	if ancestor != "" {
		job.Template.Labels = map[string]string{trainerv1.LabelAncestor: ancestor}
	}
	return job
}

func newDistributedRuntime(framework, image string, policy trainerv1.MLPolicy) *trainerv1.ClusterTrainingRuntime {
	return newRuntime(framework+"-distributed", framework, policy, trainerv1.JobSetSpec{
		ReplicatedJobs: []trainerv1.ReplicatedJob{newStep(node, ancestorTrainer, corev1.Container{Name: node, Image: image})},
	})
}

// newMPIRuntime fits images whose user mpiuser has an sshd configuration for port 2222.
func newMPIRuntime(framework string) *trainerv1.ClusterTrainingRuntime {
	const home = "/home/mpiuser"
	user := new(int64(1000))
	plain := corev1.Container{Name: node, Image: formatKubeflowImage(framework + "-runtime"), SecurityContext: &corev1.SecurityContext{RunAsUser: user}}
	sshd := plain
	sshd.Command, sshd.Args = []string{"/usr/sbin/sshd"}, []string{"-De", "-f", home + "/.sshd_config"}
	sshd.ReadinessProbe = &corev1.Probe{PeriodSeconds: 2, TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(2222)}}

	steps := []trainerv1.ReplicatedJob{newStep(node, "", sshd), newStep(launcher, ancestorTrainer, plain, trainerv1.DependsOn{Name: node, Status: "Ready"})}
	for i := range steps {
		steps[i].Template.Spec.Template.Spec.SecurityContext = &corev1.PodSecurityContext{FSGroup: user}
	}
	return newRuntime(framework+"-distributed", framework,
		trainerv1.MLPolicy{MPI: &trainerv1.MPIPolicy{SSHAuthMountPath: home + "/.ssh", RunLauncherAsNode: true}},
		trainerv1.JobSetSpec{ReplicatedJobs: steps, SuccessPolicy: &trainerv1.SuccessPolicy{Operator: "All", TargetReplicatedJobs: []string{launcher}}})
}

func newTorchtuneRuntime(name, model, repository string, tokenizer ...string) *trainerv1.ClusterTrainingRuntime {
	workspace := []corev1.VolumeMount{{Name: "initializer", MountPath: "/workspace"}}
	fetch := func(ancestor, repository string) trainerv1.ReplicatedJob {
		return newStep(ancestor, ancestor, corev1.Container{
			Name: ancestor, Image: formatKubeflowImage(ancestor), VolumeMounts: workspace,
			Env: []corev1.EnvVar{{Name: "STORAGE_URI", Value: "hf://" + repository}},
		})
	}
	tune := corev1.Container{
		Name: node, Image: formatKubeflowImage("torchtune-trainer"), VolumeMounts: workspace,
		Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("2")}},
		Command: append(strings.Fields(fmt.Sprintf("tune run --rdzv_endpoint=localhost:%d full_finetune_distributed --config %s_full "+
			"dataset=torchtune.datasets.instruct_dataset dataset.source=parquet dataset.data_dir=/workspace/dataset/data "+
			"output_dir=/workspace/output checkpointer.checkpoint_dir=/workspace/model", trainerPort, model)), tokenizer...),
	}
	return newRuntime("torchtune-"+name, "torchtune", trainerv1.MLPolicy{Torch: &trainerv1.TorchPolicy{}}, trainerv1.JobSetSpec{
		ReplicatedJobs: []trainerv1.ReplicatedJob{
			fetch(ancestorDataset, "tatsu-lab/alpaca"),
			fetch(ancestorModel, repository),
			newStep(node, ancestorTrainer, tune, trainerv1.DependsOn{Name: ancestorDataset, Status: "Complete"}, trainerv1.DependsOn{Name: ancestorModel, Status: "Complete"}),
		},
		VolumeClaimPolicies: []trainerv1.VolumeClaimPolicy{{Templates: []corev1.PersistentVolumeClaim{{
			Name: workspace[0].Name,
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("20Gi")}},
			},
		}}}},
	})
}
