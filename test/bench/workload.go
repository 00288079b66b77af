package main

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kubeflowv1 "github.com/trainyard/trainyard/api/kubeflow/v1"
	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter/trainjob"
)

const kubeflowAPI = "kubeflow.org/v1"

type kind struct{ name, apiVersion, container string }

var (
	pyTorchJob = kind{"PyTorchJob", kubeflowAPI, "pytorch"}
	tfJob      = kind{"TFJob", kubeflowAPI, "tensorflow"}
	trainJob   = kind{"TrainJob", "trainer.kubeflow.org/v1alpha1", "node"}
	sageMaker  = kind{name: "TrainingJob", apiVersion: "sagemaker.services.k8s.aws/v1alpha1"}
	podKinds   = []kind{pyTorchJob, tfJob, trainJob}
)

// workload is a set of identical jobs. The fields after pods are optional.
type workload struct {
	jobs, pods        int
	namespaces, roles int
	// padding is how many bytes of variables each pod template has.
	padding int
	// managedBy, if set, makes operators leave the jobs alone.
	managedBy string
}

func (w workload) countPods() int { return w.jobs * w.pods }

// buildPodSpec returns the jobs' template, and all that the baseline's pods hold.
func (w workload) buildPodSpec(k kind) corev1.PodSpec {
	container := corev1.Container{Name: k.container, Image: "example.com/train:1", Command: []string{"python", "train.py"}}
	const variableSize = 200
	for i := range w.padding / variableSize {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: strings.Repeat("x", variableSize-30)})
	}
	spec := corev1.PodSpec{Containers: []corev1.Container{container}}
	if *kubeconfig != "" {
		// The benchmark simulates the kubelet, so no real node may get the pods.
		spec.SchedulerName = "nobody"
	}
	return spec
}

func (w workload) buildJob(k kind, namespace, name string) client.Object {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	replicas := func(count int) kubeflowv1.ReplicaSpec {
		return kubeflowv1.ReplicaSpec{Replicas: new(int32(count)), Template: corev1.PodTemplateSpec{Spec: w.buildPodSpec(k)}}
	}
	var policy kubeflowv1.RunPolicy
	if w.managedBy != "" {
		policy.ManagedBy = &w.managedBy
	}
	switch k {
	case pyTorchJob:
		return &kubeflowv1.PyTorchJob{ObjectMeta: meta, Spec: kubeflowv1.PyTorchJobSpec{
			RunPolicy:           policy,
			PyTorchReplicaSpecs: kubeflowv1.ReplicaSpecs{kubeflowv1.Master: replicas(1), kubeflowv1.Worker: replicas(w.pods - 1)},
		}}
	case tfJob:
		others := max(0, w.roles-2)
		specs := kubeflowv1.ReplicaSpecs{kubeflowv1.Chief: replicas(1), kubeflowv1.Worker: replicas(w.pods - 1 - others)}
		for i := range others {
			specs[fmt.Sprint("Role", i)] = replicas(1)
		}
		return &kubeflowv1.TFJob{ObjectMeta: meta, Spec: kubeflowv1.TFJobSpec{RunPolicy: policy, TFReplicaSpecs: specs}}
	}
	return &trainerv1.TrainJob{ObjectMeta: meta, Spec: trainerv1.TrainJobSpec{
		ManagedBy: w.managedBy, RuntimeRef: trainerv1.RuntimeRef{Name: w.getRuntimeName()}, Trainer: &trainerv1.Trainer{NumNodes: new(int32(w.pods - max(0, w.roles-1)))},
	}}
}

func (w workload) getRuntimeName() string {
	return fmt.Sprintf("bench-%d-%d", cmp.Or(w.roles, 1), w.padding)
}

// buildRuntime returns the default torch runtime. It restarts as a whole after any failure.
func (w workload) buildRuntime() *trainerv1.ClusterTrainingRuntime {
	runtime := trainjob.DefaultRuntimes()[0]
	runtime.Name = w.getRuntimeName()
	jobSet := &runtime.Spec.Template.Spec
	jobSet.FailurePolicy = &trainerv1.FailurePolicy{MaxRestarts: 3}
	job := &jobSet.ReplicatedJobs[0].Template.Spec
	job.BackoffLimit, job.Template.Spec = new(int32), w.buildPodSpec(trainJob)
	job.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	for i := 1; i < w.roles; i++ {
		role := *jobSet.ReplicatedJobs[0].DeepCopy()
		role.Name, role.Template.Labels = fmt.Sprint("role", i), nil
		jobSet.ReplicatedJobs = append(jobSet.ReplicatedJobs, role)
	}
	return runtime
}
