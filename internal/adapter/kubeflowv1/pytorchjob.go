package kubeflowv1

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"

	kubeflow "github.com/trainyard/trainyard/api/kubeflow/v1"
	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
)

var pyTorchJob = kindConfig{
	kind:          "PyTorchJob",
	replicasField: "pytorchReplicaSpecs",
	replicaTypes:  []string{kubeflow.Master, kubeflow.Worker},
	container:     "pytorch",
	portName:      "pytorchjob-port",
	port:          23456,
	restartPolicy: kubeflow.RestartOnFailure,
	scalable:      true,
}

func readPyTorchJob(t *translator, source *kubeflow.PyTorchJobSpec) {
	t.readCommon(source.RunPolicy, source.PyTorchReplicaSpecs)
	torch := framework.PyTorchV1{
		Master:       t.findNonEmptyRole(kubeflow.Master),
		Worker:       t.spec.FindRole(kubeflow.Worker),
		ProcsPerNode: ptr.Deref(source.NprocPerNode, "auto"),
	}
	t.checkProcessCount(torch.ProcsPerNode)
	operator := jobspec.AllReplicas
	if policy := source.ElasticPolicy; policy != nil && torch.Worker != nil {
		torch.Elastic = t.readElasticPolicy(policy, torch.Worker)
		if policy.NProcPerNode != nil {
			torch.ProcsPerNode = strconv.Itoa(int(*policy.NProcPerNode))
		}
		// With no bounds, the workers were told their number.
		torch.Worker.Elastic = policy.MinReplicas != nil || policy.MaxReplicas != nil
		torch.Worker.MinAvailable = torch.Elastic.MinNodes - torch.Master.Size()
		operator = jobspec.AnyReplica
	}
	t.spec.Framework = torch
	t.setLeader(cmp.Or(torch.Master, torch.Worker), operator)
}

// checkProcessCount only warns, because an image can register a device backend under any name,
// and a job that does not use torchrun never reads the value.
func (t *translator) checkProcessCount(value string) {
	if count, err := strconv.Atoi(value); (err != nil || count < 1) && !slices.Contains([]string{"auto", "cpu", "gpu", "xpu"}, value) {
		t.spec.AddWarning(specPath.Child("nprocPerNode"),
			"%q is not a positive number, auto, cpu, gpu or xpu; torchrun fails unless the image has a device backend of that name", value)
	}
}

func (t *translator) readElasticPolicy(policy *kubeflow.ElasticPolicy, worker *jobspec.Role) *framework.Rendezvous {
	workers := new(int32(worker.Replicas))
	minNodes := *cmp.Or(policy.MinReplicas, policy.MaxReplicas, workers)
	maxNodes := *cmp.Or(policy.MaxReplicas, policy.MinReplicas, workers)
	switch path, nodes := specPath.Child("elasticPolicy"), t.spec.Size(); {
	case policy.Standalone && nodes > 1:
		t.spec.AddWarning(path.Child("standalone"), "each of the %d replicas trains alone", nodes)
	case len(policy.Metrics) == 0 && int(minNodes) > nodes:
		t.spec.AddWarning(path.Child("minReplicas"), "torchrun waits for %d nodes, and the job has %d", minNodes, nodes)
	case nodes > int(maxNodes):
		t.spec.AddWarning(path.Child("maxReplicas"), "torchrun admits at most %d nodes, and the job has %d; the others do not train", maxNodes, nodes)
	}
	if len(policy.Metrics) > 0 {
		if minNodes == maxNodes {
			t.spec.AddWarning(specPath.Child("elasticPolicy", "metrics"), "has no effect unless minReplicas is below maxReplicas")
		}
		t.spec.Autoscaler = &autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{
				APIVersion: kubeflow.GroupVersion.String(), Kind: t.kind, Name: t.spec.Name,
			},
			MinReplicas: &minNodes, MaxReplicas: maxNodes, Metrics: policy.Metrics,
		}
	}
	conf := make([]string, len(policy.RDZVConf))
	for i, setting := range policy.RDZVConf {
		conf[i] = setting.Key + "=" + setting.Value
	}
	return &framework.Rendezvous{
		MinNodes:    int(minNodes),
		MaxNodes:    int(maxNodes),
		Backend:     cmp.Or(policy.RDZVBackend, "c10d"),
		Host:        policy.RDZVHost,
		Port:        ptr.Deref(policy.RDZVPort, 0),
		ID:          policy.RDZVID,
		Conf:        strings.Join(conf, ","),
		MaxRestarts: policy.MaxRestarts,
		Standalone:  policy.Standalone,
	}
}
