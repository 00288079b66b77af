package kubeflowv1

import (
	kubeflow "github.com/trainyard/trainyard/api/kubeflow/v1"
	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
)

var jaxJob = kindConfig{
	kind:          "JAXJob",
	replicasField: "jaxReplicaSpecs",
	replicaTypes:  []string{kubeflow.Worker},
	container:     "jax",
	portName:      "jaxjob-port",
	port:          6666,
	restartPolicy: kubeflow.RestartNever,
	scalable:      true,
}

func readJAXJob(t *translator, source *kubeflow.JAXJobSpec) {
	t.readCommon(source.RunPolicy, source.JAXReplicaSpecs)
	worker := t.spec.FindRole(kubeflow.Worker)
	t.spec.Framework = framework.JAXV1{Worker: worker}
	t.setLeader(worker, jobspec.AllReplicas)
}
