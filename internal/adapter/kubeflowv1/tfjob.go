package kubeflowv1

import (
	"slices"
	"strings"

	kubeflow "github.com/trainyard/trainyard/api/kubeflow/v1"
	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
)

var tfJob = kindConfig{
	kind:             "TFJob",
	replicasField:    "tfReplicaSpecs",
	replicaTypes:     []string{kubeflow.Chief, kubeflow.Master, kubeflow.PS, kubeflow.Worker, kubeflow.Evaluator},
	allowsOtherTypes: true,
	container:        "tensorflow",
	portName:         "tfjob-port",
	port:             2222,
	restartPolicy:    kubeflow.RestartNever,
}

func readTFJob(t *translator, source *kubeflow.TFJobSpec) {
	t.readCommon(source.RunPolicy, source.TFReplicaSpecs)

	tensorFlow := framework.TensorFlow{Sparse: source.EnableDynamicWorker}
	for _, role := range t.spec.Roles {
		tensorFlow.Tasks = append(tensorFlow.Tasks, framework.Task{Type: strings.ToLower(role.Name), Role: role})
		framework.SetTensorFlowDefaults(role, strings.ToLower(role.Name))
		if role.Name == kubeflow.Worker && source.EnableDynamicWorker {
			role.MinAvailable, role.Elastic = 1, true
			if role.OnFailure == jobspec.OnFailureFailJob {
				role.OnFailure = jobspec.OnFailureTolerate
			}
		}
	}
	t.spec.Framework = tensorFlow

	switch chief, worker := t.findNonEmptyRole(kubeflow.Chief, kubeflow.Master), t.findNonEmptyRole(kubeflow.Worker); {
	case chief != nil:
		t.setLeader(chief, jobspec.AllReplicas)
		if source.SuccessPolicy != "" {
			t.spec.AddWarning(specPath.Child("successPolicy"), "the %s decides success", chief.Name)
		}
	case worker == nil:
		t.spec.SuccessPolicy.Roles = t.spec.ListFinishingRoles()
		if !slices.ContainsFunc(t.spec.SuccessPolicy.Roles, func(role *jobspec.Role) bool { return role.Replicas > 0 }) {
			t.spec.SuccessPolicy.Roles = t.spec.Roles
			t.spec.AddWarning(specPath.Child(t.replicasField), "with no Chief or Worker, the job succeeds only when all its replicas exit")
		}
	case source.SuccessPolicy == kubeflow.SuccessAllWorkers:
		t.setLeader(worker, jobspec.AllReplicas)
	default:
		t.setLeader(worker, jobspec.FirstReplica)
	}
}
