package kubeflowv1

import (
	kubeflow "github.com/trainyard/trainyard/api/kubeflow/v1"
	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
)

var xgboostJob = kindConfig{
	kind:          "XGBoostJob",
	replicasField: "xgbReplicaSpecs",
	replicaTypes:  []string{kubeflow.Master, kubeflow.Worker},
	container:     "xgboost",
	portName:      "xgboostjob-port",
	port:          9999,
	restartPolicy: kubeflow.RestartNever,
}

func readXGBoostJob(t *translator, source *kubeflow.XGBoostJobSpec) {
	t.readCommon(source.RunPolicy, source.XGBReplicaSpecs)
	master := t.findNonEmptyRole(kubeflow.Master)
	if master == nil {
		t.spec.AddError(specPath.Child(t.replicasField), "a Master with one replica is required")
	}
	t.spec.Framework = framework.XGBoostV1{Master: master, Worker: t.spec.FindRole(kubeflow.Worker)}
	t.setLeader(master, jobspec.AllReplicas)
}
