package framework_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/trainyard/trainyard/internal/framework"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

// fakeNetwork gives replica N the port 100+N.
type fakeNetwork struct{}

func (fakeNetwork) Host(replica jobspec.Replica) string          { return replica.Name() }
func (fakeNetwork) QualifiedHost(replica jobspec.Replica) string { return replica.Name() + ".svc" }
func (fakeNetwork) Port(replica jobspec.Replica) int32           { return int32(100 + replica.Index) }

var (
	master = &jobspec.Role{NamePrefix: "m", Replicas: 1, MainContainer: "main"}
	worker = &jobspec.Role{NamePrefix: "w", Replicas: 2, MainContainer: "main"}
)

func formatEnv(implementation jobspec.Framework, self jobspec.Replica, container, rankPlaceholder string) string {
	peers := jobspec.Peers{Network: fakeNetwork{}, List: implementation.BuildPeerList(fakeNetwork{}), RankPlaceholder: rankPlaceholder}
	var pairs []string
	for _, variable := range implementation.BuildEnv(self, container, peers) {
		pairs = append(pairs, variable.Name+"="+variable.Value)
	}
	return strings.Join(pairs, " ")
}

func TestBuildEnv(t *testing.T) {
	tasks := []framework.Task{{Type: "worker", Role: worker}, {Type: "ps", Role: master}, {Type: "evaluator", Role: &jobspec.Role{}}}
	rendezvous := &framework.Rendezvous{MinNodes: 1, MaxNodes: 4, Backend: "c10d", Port: 7, ID: "id", Conf: "a=b", MaxRestarts: new(int32), Standalone: true}
	// In expected, <rank> stands for rank or, if the backend has one, for its placeholder.
	for name, test := range map[string]struct {
		framework      jobspec.Framework
		self           jobspec.Replica
		rank, expected string
	}{
		"Torchrun": {
			framework.Torchrun{Nodes: worker, ProcsPerNode: "auto"}, worker.Replica(1), "1",
			"PET_NNODES=2 PET_NPROC_PER_NODE=auto PET_NODE_RANK=<rank> PET_MASTER_ADDR=w-0 PET_MASTER_PORT=100",
		},
		"Torchrun without master": {
			framework.Torchrun{Nodes: worker, ProcsPerNode: "4", NoMaster: true}, worker.Replica(0), "0", "PET_NNODES=2 PET_NPROC_PER_NODE=4 PET_NODE_RANK=<rank>",
		},
		"JAX": {framework.JAX{Nodes: worker}, worker.Replica(1), "1", "JAX_NUM_PROCESSES=2 JAX_PROCESS_ID=<rank> JAX_COORDINATOR_ADDRESS=w-0:100"},
		"XGBoost": {
			framework.XGBoost{Nodes: worker, WorkersPerNode: 4}, worker.Replica(1), "1", "DMLC_TRACKER_URI=w-0 DMLC_TRACKER_PORT=100 DMLC_TASK_ID=<rank> DMLC_NUM_WORKER=8",
		},
		"JAXV1": {
			framework.JAXV1{Worker: worker}, worker.Replica(1), "1", "PYTHONUNBUFFERED=1 COORDINATOR_PORT=100 COORDINATOR_ADDRESS=w-0 NUM_PROCESSES=2 PROCESS_ID=<rank>",
		},
		"PyTorchV1": {
			framework.PyTorchV1{Master: master, Worker: worker, ProcsPerNode: "4"}, worker.Replica(1), "2",
			"PYTHONUNBUFFERED=1 MASTER_PORT=100 PET_MASTER_PORT=100 MASTER_ADDR=m-0 PET_MASTER_ADDR=m-0 WORLD_SIZE=12 RANK=<rank> PET_NODE_RANK=<rank> " +
				"PET_NPROC_PER_NODE=4 PET_NNODES=3",
		},
		"PyTorchV1 master with automatic process count": {
			framework.PyTorchV1{Master: master, ProcsPerNode: "auto"}, master.Replica(0), "0",
			"PYTHONUNBUFFERED=1 MASTER_PORT=100 PET_MASTER_PORT=100 MASTER_ADDR=m-0 PET_MASTER_ADDR=m-0 WORLD_SIZE=1 RANK=<rank> PET_NODE_RANK=<rank> " +
				"PET_NPROC_PER_NODE=auto PET_NNODES=1",
		},
		"PyTorchV1 elastic": {
			framework.PyTorchV1{Worker: worker, ProcsPerNode: "1", Elastic: rendezvous}, worker.Replica(1), "",
			"PYTHONUNBUFFERED=1 PET_NPROC_PER_NODE=1 PET_NNODES=1:4 PET_RDZV_ENDPOINT=w-0:7 PET_RDZV_BACKEND=c10d PET_MAX_RESTARTS=0 PET_RDZV_ID=id " +
				"PET_RDZV_CONF=a=b PET_STANDALONE=1",
		},
		"XGBoostV1": {
			framework.XGBoostV1{Master: master, Worker: worker}, worker.Replica(1), "2",
			"MASTER_PORT=100 MASTER_ADDR=m-0 WORLD_SIZE=3 RANK=<rank> PYTHONUNBUFFERED=1 WORKER_PORT=101 WORKER_ADDRS=w-0,w-1",
		},
		"XGBoostV1 without workers": {
			framework.XGBoostV1{Master: master}, master.Replica(0), "0", "MASTER_PORT=100 MASTER_ADDR=m-0 WORLD_SIZE=1 RANK=<rank> PYTHONUNBUFFERED=1",
		},
		"Paddle collective": {
			framework.Paddle{JobName: "j", Worker: worker}, worker.Replica(1), "", "PYTHONUNBUFFERED=1 PADDLE_JOB_ID=j PADDLE_NNODES=2 PADDLE_MASTER=w-0:100",
		},
		"Paddle server": {
			framework.Paddle{JobName: "j", Master: master, Worker: worker}, master.Replica(0), "",
			"PYTHONUNBUFFERED=1 PADDLE_JOB_ID=j PADDLE_NNODES=3 POD_IP_DUMMY= PADDLE_MASTER=$(POD_IP_DUMMY):100 PADDLE_SERVER_NUM=1",
		},
		"Paddle trainer": {
			framework.Paddle{JobName: "j", Master: master, Worker: worker}, worker.Replica(0), "",
			"PYTHONUNBUFFERED=1 PADDLE_JOB_ID=j PADDLE_NNODES=3 PADDLE_MASTER=m-0:100 PADDLE_TRAINER_NUM=1",
		},
		"TensorFlow": {
			framework.TensorFlow{Tasks: tasks}, worker.Replica(1), "",
			`TF_CONFIG={"cluster":{"ps":["m-0.svc:100"],"worker":["w-0.svc:100","w-1.svc:101"]},"task":{"type":"worker","index":1},"environment":"cloud"}`,
		},
		"TensorFlow sparse": {
			framework.TensorFlow{Tasks: tasks, Sparse: true}, worker.Replica(1), "",
			`TF_CONFIG={"cluster":{"worker":{"1":"w-1.svc:101"},"ps":["m-0.svc:100"]},"task":{"type":"worker","index":1}}`,
		},
		"TensorFlow with one replica": {framework.TensorFlow{Tasks: tasks[1:]}, master.Replica(0), "", ""},
		"OpenMPI": {
			framework.OpenMPI{Hostfile: "/hosts", Slots: 4}, master.Replica(0), "",
			"OMPI_MCA_orte_default_hostfile=/hosts OMPI_MCA_orte_keep_fqdn_hostnames=true OMPI_MCA_orte_set_default_slots=4 " +
				"OMPI_MCA_plm_rsh_args=-o ConnectionAttempts=10 PRTE_MCA_prte_default_hostfile=/hosts PRTE_MCA_prte_keep_fqdn_hostnames=false " +
				"PRTE_MCA_prte_set_default_slots=4 PRTE_MCA_plm_ssh_args=-o ConnectionAttempts=10",
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, formatEnv(test.framework, test.self, "main", ""), strings.ReplaceAll(test.expected, "<rank>", test.rank))
			assert.Equal(t, formatEnv(test.framework, test.self, "main", "<rank>"), test.expected)
		})
	}
}

func TestInjectorBuildEnv(t *testing.T) {
	nodes := &jobspec.Role{NamePrefix: "n", Replicas: 2}
	nodes.Template.Spec.Containers = []corev1.Container{{Name: "main", Env: []corev1.EnvVar{{Name: "PET_NNODES"}, {Name: "PET_NODE_RANK"}}}}
	for name, test := range map[string]struct {
		injector            framework.Injector
		role                *jobspec.Role
		container, expected string
	}{
		"target":           {framework.Injector{}, nodes, "main", "PET_NNODES=2 PET_NPROC_PER_NODE=4 PET_NODE_RANK=0"},
		"other container":  {framework.Injector{}, nodes, "sidecar", ""},
		"other role":       {framework.Injector{}, master, "main", ""},
		"IsOverridable":    {framework.Injector{IsOverridable: true}, nodes, "main", "PET_NPROC_PER_NODE=4"},
		"OverridableNames": {framework.Injector{OverridableNames: []string{"PET_NNODES", "PET_NPROC_PER_NODE"}}, nodes, "main", "PET_NPROC_PER_NODE=4 PET_NODE_RANK=0"},
	} {
		t.Run(name, func(t *testing.T) {
			injector := test.injector
			injector.Framework, injector.Targets = framework.Torchrun{Nodes: nodes, ProcsPerNode: "4", NoMaster: true}, map[framework.Target]bool{}
			injector.AddTargets([]*jobspec.Role{nodes}, "main")
			assert.Equal(t, formatEnv(injector, test.role.Replica(0), test.container, ""), test.expected)
		})
	}
}
