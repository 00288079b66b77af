package kubeflowv1

import (
	"cmp"

	kubeflow "github.com/trainyard/trainyard/api/kubeflow/v1"
	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
)

var paddleJob = kindConfig{
	kind:          "PaddleJob",
	replicasField: "paddleReplicaSpecs",
	replicaTypes:  []string{kubeflow.Master, kubeflow.Worker},
	container:     "paddle",
	portName:      "master",
	port:          36543,
	restartPolicy: kubeflow.RestartOnFailure,
	scalable:      true,
}

func readPaddleJob(t *translator, source *kubeflow.PaddleJobSpec) {
	t.readCommon(source.RunPolicy, source.PaddleReplicaSpecs)
	if source.ElasticPolicy != nil {
		t.spec.AddError(specPath.Child("elasticPolicy"), "not supported; training-operator gives it no effect either, so remove it")
	}
	paddle := framework.Paddle{JobName: t.spec.Name, Master: t.findNonEmptyRole(kubeflow.Master), Worker: t.spec.FindRole(kubeflow.Worker)}
	if paddle.Master == nil && paddle.Worker == nil {
		t.spec.AddError(specPath.Child(t.replicasField), "a Master or Worker replica is required")
	}
	t.spec.Framework = paddle
	t.setLeader(cmp.Or(paddle.Master, paddle.Worker), jobspec.AllReplicas)
}
