package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/trainyard/trainyard/internal/backend/kubernetes/resources"
	"github.com/trainyard/trainyard/internal/planner"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	kubeflowv1 "github.com/trainyard/trainyard/api/kubeflow/v1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/manifest"
)

// quickJob is a job made from flags. It is a PyTorchJob, since that kind needs no runtime.
type quickJob struct {
	image, name          string
	nodes, gpus, retries int32
	env, command         []string
	dryRun               bool
}

func (q *quickJob) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&q.image, "image", "", "make a job that runs COMMAND in this image, with torchrun's variables set")
	flags.StringVar(&q.name, "name", "", "with --image: the job's name (default a new one)")
	flags.Int32Var(&q.nodes, "nodes", 1, "with --image: replicas")
	flags.Int32Var(&q.gpus, "gpus", 0, "with --image: NVIDIA GPUs for each replica")
	flags.Int32Var(&q.retries, "retries", 0, "with --image: number of restarts after failures")
	flags.StringArrayVarP(&q.env, "env", "e", nil, "with --image: a variable, as NAME=VALUE")
	flags.BoolVar(&q.dryRun, "dry-run", false, "with --image: print the manifest, and submit nothing")
}

// loadDocuments returns the job that --image describes, or without that flag, the documents in files.
func (q *quickJob) loadDocuments(cmd *cobra.Command, files []string) ([]*manifest.Document, error) {
	switch {
	case (q.image == "") == (len(files) == 0):
		return nil, errors.New("pass either manifest files, or --image IMAGE -- COMMAND")
	case q.image != "":
		document, err := q.buildDocument()
		return []*manifest.Document{document}, err
	case len(q.command) > 0:
		return nil, errors.New("a command after -- requires --image; a manifest sets its own command")
	}
	for _, name := range []string{"name", "nodes", "gpus", "retries", "env", "dry-run"} {
		if cmd.Flag(name).Changed {
			return nil, fmt.Errorf("--%s requires --image; edit the file instead, and check it with trainyard plan", name)
		}
	}
	return manifest.ReadFiles(files, cmd.InOrStdin())
}

func (q *quickJob) buildDocument() (*manifest.Document, error) {
	if q.nodes < 1 || q.gpus < 0 || q.retries < 0 {
		return nil, errors.New("--nodes must be at least 1, and --gpus and --retries at least 0")
	}
	// The shell has already expanded the arguments, so escape Kubernetes' $(NAME) and $$.
	escape := strings.NewReplacer("$$", "$$$$", "$(", "$$(").Replace
	container := corev1.Container{
		Name: "pytorch", Image: q.image, Env: []corev1.EnvVar{{Name: "PYTHONUNBUFFERED", Value: "1"}},
		// Data loaders need more shared memory than a container's 64 MiB.
		VolumeMounts: []corev1.VolumeMount{{Name: "shm", MountPath: "/dev/shm"}},
	}
	for _, word := range q.command {
		container.Command = append(container.Command, escape(word))
	}
	for _, variable := range q.env {
		name, value, hasValue := strings.Cut(variable, "=")
		if !hasValue || name == "" {
			return nil, fmt.Errorf("--env: %q is not NAME=VALUE", variable)
		}
		jobspec.SetEnv(&container, corev1.EnvVar{Name: name, Value: escape(value)})
	}
	if q.gpus > 0 {
		container.Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": *resource.NewQuantity(int64(q.gpus), resource.DecimalSI)}
	}
	newReplicaSpec := func(count int32) kubeflowv1.ReplicaSpec {
		template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			Containers: []corev1.Container{container},
			Volumes:    []corev1.Volume{{Name: "shm", EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}},
		}}
		return kubeflowv1.ReplicaSpec{Replicas: &count, RestartPolicy: kubeflowv1.RestartOnFailure, Template: template}
	}
	job := &kubeflowv1.PyTorchJob{
		APIVersion: kubeflowv1.GroupVersion.String(), Kind: "PyTorchJob",
		Name: q.name, Annotations: map[string]string{trainyard.AnnotationRestartScope: "job"},
		Spec: kubeflowv1.PyTorchJobSpec{
			NprocPerNode:        new(strconv.Itoa(int(max(q.gpus, 1)))),
			RunPolicy:           kubeflowv1.RunPolicy{BackoffLimit: &q.retries},
			PyTorchReplicaSpecs: kubeflowv1.ReplicaSpecs{kubeflowv1.Master: newReplicaSpec(1)},
		},
	}
	if q.name == "" {
		job.GenerateName = "train-"
	}
	if q.nodes > 1 {
		job.Spec.PyTorchReplicaSpecs[kubeflowv1.Worker] = newReplicaSpec(q.nodes - 1)
	}
	document := &manifest.Document{File: "--image"}
	var err error
	document.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(job)
	return document, err
}

// printQuickJob validates a copy, so that the manifest stays free of defaults.
func (s *session) printQuickJob(document *manifest.Document) error {
	document.SetNamespace(s.cmd.Flag("namespace").Value.String())
	copies := []*manifest.Document{{File: document.File, Unstructured: *document.DeepCopy()}}
	input, err := planner.NewInput(s.cmd.Context(), nil, copies, metav1.NamespaceDefault)
	if err == nil {
		_, err = newPlanner(s.cmd, input, resources.DefaultClusterDomain).PlanAll(s.cmd.Context())
	}
	if err != nil {
		return err
	}
	return wrapFailure(printObject(s.cmd.OutOrStdout(), &document.Unstructured))
}
