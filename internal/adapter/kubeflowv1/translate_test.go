package kubeflowv1_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trainyard/trainyard/internal/backend/kubernetes/resources"
	"github.com/trainyard/trainyard/test/assert"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	kubeflow "github.com/trainyard/trainyard/api/kubeflow/v1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/adapter/kubeflowv1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/test/testenv"
)

// translate translates a spec in which T stands for a template with the kind's container.
func translate(t *testing.T, kindName, source string, annotations ...string) *jobspec.Spec {
	t.Helper()
	container := strings.Replace(strings.ToLower(strings.TrimSuffix(kindName, "Job")), "tf", "tensorflow", 1)
	source = strings.ReplaceAll(source, " T}", " template: {spec: {containers: [{name: "+container+", image: i}]}}}")
	object := &kube.Object{}
	if err := yaml.Unmarshal([]byte("{metadata: {name: j, namespace: ns, annotations: {"+strings.Join(annotations, ", ")+"}}, spec: {"+source+"}}"), object); err != nil {
		t.Fatal(err)
	}
	return loadSpec(t, kindName, object, adapter.EmptyCluster{}, adapter.Options{GangScheduler: "gangs"})
}

func loadSpec(t *testing.T, kind string, object *kube.Object, cluster adapter.Cluster, options adapter.Options) *jobspec.Spec {
	t.Helper()
	kindAdapter := kubeflowv1.NewAdapters().Find(kubeflow.GroupVersion.WithKind(kind).GroupKind())
	job, err := adapter.Load(t.Context(), kindAdapter, object, cluster, options)
	assert.NoError(t, err)
	return job.Spec
}

func buildPods(t *testing.T, job *jobspec.Spec) map[string]*corev1.Pod {
	t.Helper()
	if len(job.ValidationErrors)+len(job.AnnotationErrors) > 0 {
		t.Fatal(job.ValidationErrors, job.AnnotationErrors)
	}
	builder := resources.NewBuilder(job, resources.DefaultClusterDomain, job.Services.PerReplica)
	pods := map[string]*corev1.Pod{}
	for _, replica := range job.ListReplicas() {
		pods[replica.Name()] = builder.BuildPod(replica, trainyard.Run{})
	}
	return pods
}

func TestEnvironment(t *testing.T) {
	for name, c := range map[string]struct{ kind, spec, pod, env, master string }{
		"TensorFlow, with odd spellings and a port of its own": {
			"TFJob", `tfReplicaSpecs: {CHIEF: { T}, Evaluator: { T}, Worker: {replicas: 2, T},
				ps: {template: {spec: {containers: [{name: tensorflow, ports: [{name: tfjob-port, containerPort: 7}]}]}}}}`, "j-worker-1",
			`TF_CONFIG={"cluster":{"chief":["j-chief-0.j.ns.svc:2222"],"evaluator":["j-evaluator-0.j.ns.svc:2222"],"ps":["j-ps-0.j.ns.svc:7"],` +
				`"worker":["j-worker-0.j.ns.svc:2222","j-worker-1.j.ns.svc:2222"]},"task":{"type":"worker","index":1},"environment":"cloud"}`, "j-chief-0",
		},
		"TensorFlow alone": {"TFJob", `tfReplicaSpecs: {Worker: { T}}`, "j-worker-0", "", "j-worker-0"},
		"TensorFlow dynamic worker": {
			"TFJob", `enableDynamicWorker: true, tfReplicaSpecs: {PS: { T}, Worker: {replicas: 2, T}}`, "j-worker-1",
			`TF_CONFIG={"cluster":{"worker":{"1":"j-worker-1.j.ns.svc:2222"},"ps":["j-ps-0.j.ns.svc:2222"]},"task":{"type":"worker","index":1}}`, "j-worker-0",
		},
		"TensorFlow dynamic server": {
			"TFJob", `enableDynamicWorker: true, tfReplicaSpecs: {PS: {replicas: 2, T}, Worker: { T}}`, "j-ps-1",
			`TF_CONFIG={"cluster":{"worker":{},"ps":["j-ps-1.j.ns.svc:2222"]},"task":{"type":"ps","index":1}}`, "j-worker-0",
		},
		"PyTorch": {
			"PyTorchJob", `nprocPerNode: "4", pytorchReplicaSpecs: {Master: { T}, Worker: {replicas: 2, T}}`, "j-worker-1",
			"PYTHONUNBUFFERED=1 MASTER_PORT=23456 PET_MASTER_PORT=23456 MASTER_ADDR=j-master-0 PET_MASTER_ADDR=j-master-0 " +
				"WORLD_SIZE=12 RANK=2 PET_NODE_RANK=2 PET_NPROC_PER_NODE=4 PET_NNODES=3", "j-master-0",
		},
		"PyTorch elastic by default": {
			"PyTorchJob", `elasticPolicy: {}, pytorchReplicaSpecs: {Worker: {replicas: 2, T}}`, "j-worker-1",
			"PYTHONUNBUFFERED=1 PET_NPROC_PER_NODE=auto PET_NNODES=2:2 PET_RDZV_ENDPOINT=j-worker-0:23456 PET_RDZV_BACKEND=c10d", "j-worker-0",
		},
		"PyTorch elastic in full": {
			"PyTorchJob", `pytorchReplicaSpecs: {Worker: { T}}, elasticPolicy: {maxReplicas: 5, nProcPerNode: 2, rdzvBackend: etcd, rdzvHost: h,
				rdzvPort: 9, rdzvId: id, maxRestarts: 0, standalone: true, rdzvConf: [{key: a, value: b}, {key: c, value: d}]}`, "j-worker-0",
			"PYTHONUNBUFFERED=1 PET_NPROC_PER_NODE=2 PET_NNODES=5:5 PET_RDZV_ENDPOINT=h:9 PET_RDZV_BACKEND=etcd PET_MAX_RESTARTS=0 " +
				"PET_RDZV_ID=id PET_RDZV_CONF=a=b,c=d PET_STANDALONE=1", "j-worker-0",
		},
		"XGBoost": {
			"XGBoostJob", `xgbReplicaSpecs: {Master: { T}, Worker: {replicas: 2, T}}`, "j-worker-0",
			"MASTER_PORT=9999 MASTER_ADDR=j-master-0 WORLD_SIZE=3 RANK=1 PYTHONUNBUFFERED=1 WORKER_PORT=9999 WORKER_ADDRS=j-worker-0,j-worker-1", "j-master-0",
		},
		"JAX": {
			"JAXJob", `jaxReplicaSpecs: {Worker: {replicas: 2, T}}`, "j-worker-1",
			"PYTHONUNBUFFERED=1 COORDINATOR_PORT=6666 COORDINATOR_ADDRESS=j-worker-0 NUM_PROCESSES=2 PROCESS_ID=1", "j-worker-0",
		},
		"Paddle leader": {
			"PaddleJob", `paddleReplicaSpecs: {Worker: {replicas: 2, T}}`, "j-worker-0",
			"PYTHONUNBUFFERED=1 PADDLE_JOB_ID=j PADDLE_NNODES=2 POD_IP_DUMMY= PADDLE_MASTER=$(POD_IP_DUMMY):36543", "",
		},
		"Paddle trainer": {
			"PaddleJob", `paddleReplicaSpecs: {Master: { T}, Worker: { T}}`, "j-worker-0",
			"PYTHONUNBUFFERED=1 PADDLE_JOB_ID=j PADDLE_NNODES=2 PADDLE_MASTER=j-master-0:36543 PADDLE_TRAINER_NUM=1", "j-master-0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			pods := buildPods(t, translate(t, c.kind, c.spec))
			if diff := cmp.Diff(c.env, testenv.FormatEnv(pods[c.pod].Spec.Containers[0])); diff != "" {
				t.Error(diff)
			}
			for name, pod := range pods {
				if isMaster := pod.Labels[kubeflow.LabelJobRole] == "master"; isMaster != (name == c.master) {
					t.Errorf("%s has labels %v, and the master is %q", name, pod.Labels, c.master)
				}
			}
		})
	}
}

func TestSuccessPolicy(t *testing.T) {
	for _, c := range []struct {
		kind, spec, role string
		operator         jobspec.SuccessOperator
	}{
		{"TFJob", `successPolicy: AllWorkers, tfReplicaSpecs: {Master: { T}, Worker: { T}}`, "Master", jobspec.AllReplicas},
		{"TFJob", `tfReplicaSpecs: {Chief: {replicas: 0, T}, Worker: { T}}`, "Worker", jobspec.FirstReplica},
		{"TFJob", `successPolicy: AllWorkers, tfReplicaSpecs: {PS: { T}, Worker: { T}}`, "Worker", jobspec.AllReplicas},
		{"TFJob", `tfReplicaSpecs: {Evaluator: { T}}`, "Evaluator", jobspec.AllReplicas},
		{"TFJob", `tfReplicaSpecs: {PS: { T}, Learner: { T}}`, "Learner", jobspec.AllReplicas},
		{"PyTorchJob", `pytorchReplicaSpecs: {Worker: { T}}`, "Worker", jobspec.AllReplicas},
		{"PyTorchJob", `elasticPolicy: {}, pytorchReplicaSpecs: {Worker: { T}}`, "Worker", jobspec.AnyReplica},
		{"PaddleJob", `paddleReplicaSpecs: {Master: {replicas: 2, T}, Worker: { T}}`, "Master", jobspec.AllReplicas},
	} {
		if actual := translate(t, c.kind, c.spec).SuccessPolicy; actual.Roles[0].Name != c.role || actual.Operator != c.operator {
			t.Errorf("%s: %s decides by rule %d, expected %s by rule %d", c.spec, actual.Roles[0].Name, actual.Operator, c.role, c.operator)
		}
	}
}

// These specs pass no CRD of ours, but may have been stored under upstream's.
func TestTranslateRejectsInvalidStoredSpecs(t *testing.T) {
	for _, c := range []struct{ kind, spec, cause string }{
		{"TFJob", `tfReplicaSpecs: {}`, "at least one"},
		{"TFJob", `tfReplicaSpecs: {ps: { T}, PS: { T}}`, "given twice"},
		{"TFJob", `tfReplicaSpecs: {Worker: {restartPolicy: Sometimes, T}}`, "Worker.restartPolicy"},
		{"TFJob", `tfReplicaSpecs: {Worker: {replicas: 2000000000, T}}`, "more than the limit"},
		{"TFJob", `tfReplicaSpecs: {Worker: {replicas: 9999999999, T}}`, "cannot unmarshal"},
		{"TFJob", `runPolicy: {cleanPodPolicy: Some}, tfReplicaSpecs: {Worker: { T}}`, "cleanPodPolicy"},
		{"PyTorchJob", `elasticPolicy: {}, pytorchReplicaSpecs: {Chief: { T}}`, "Master and Worker"},
		{"XGBoostJob", `xgbReplicaSpecs: {Worker: { T}}`, "Master"},
		{"JAXJob", `jaxReplicaSpecs: {Worker: {}}`, "container named jax"},
	} {
		if actual := fmt.Sprint(translate(t, c.kind, c.spec).ValidationErrors); !strings.Contains(actual, c.cause) {
			t.Errorf("%s: the errors are %s, expected %q", c.spec, actual, c.cause)
		}
	}
}

func TestWarnings(t *testing.T) {
	const workers = "pytorchReplicaSpecs: {Worker: {replicas: 2, T}}"
	for _, c := range []struct{ kind, spec, expected string }{
		{"TFJob", `runPolicy: {backoffLimit: 3}, tfReplicaSpecs: {Worker: { T}}`, "backoffLimit: has no effect"},
		{"TFJob", `runPolicy: {backoffLimit: 0}, tfReplicaSpecs: {Worker: { T}}`, "[]"},
		{"TFJob", `runPolicy: {backoffLimit: 3}, tfReplicaSpecs: {PS: { T}, Worker: {restartPolicy: ExitCode, T}}`, "[]"},
		{"TFJob", `tfReplicaSpecs: {PS: { T}}`, "with no Chief or Worker"},
		{"PyTorchJob", `elasticPolicy: {minReplicas: 3}, ` + workers, "waits for 3 nodes, and the job has 2"},
		{"PyTorchJob", `elasticPolicy: {minReplicas: 2, maxReplicas: 3}, ` + workers, "[]"},
		{"PyTorchJob", `elasticPolicy: {standalone: true}, ` + workers, "trains alone"},
		{"PyTorchJob", `elasticPolicy: {metrics: [{type: Resource}]}, ` + workers, "metrics: has no effect"},
		{"PyTorchJob", `runPolicy: {schedulingPolicy: {minAvailable: 3}}, ` + workers, "only 2 replicas"},
		{"JAXJob", `jaxReplicaSpecs: {Worker: {template: {spec: {schedulerName: other, containers: [{name: jax}]}}}}`, "other is not the gang scheduler"},
	} {
		if actual := fmt.Sprint(translate(t, c.kind, c.spec).Warnings); !strings.Contains(actual, c.expected) {
			t.Errorf("%s: the warnings are %s, expected %q", c.spec, actual, c.expected)
		}
	}
}

func TestBackoffLimitUnderWholeJobRestarts(t *testing.T) {
	for policy, warns := range map[string]bool{"Never": true, "OnFailure": false, "ExitCode": false} {
		job := translate(t, "TFJob", `runPolicy: {backoffLimit: 3}, tfReplicaSpecs: {Worker: {restartPolicy: `+policy+`, T}}`, "trainyard.dev/restart-scope: job")
		if actual := fmt.Sprint(job.Warnings); len(job.FailureRules) != 1 || strings.Contains(actual, "backoffLimit: has no effect") != warns {
			t.Errorf("%s: the rules are %v, and the warnings %s", policy, job.FailureRules, actual)
		}
	}
}

func translateWithOverrides(t *testing.T, overrides string) *jobspec.Spec {
	t.Helper()
	return translate(t, "JAXJob", fmt.Sprintf(`jaxReplicaSpecs: {Worker: {replicas: 3, template: {
		metadata: {labels: {team: a}, annotations: {note: n1, trainyard.dev/replica-overrides: %q}},
		spec: {containers: [{name: jax, env: [{name: SHARD, value: none}, {name: OUT, value: $(SHARD)}]}]}}}}`, overrides))
}

func TestOverrides(t *testing.T) {
	job := translateWithOverrides(t, "1-2: {labels: {team: b}, env: {SHARD: east}}\n2: {labels: {team: 0012}, annotations: {note: no}}\n7: {}")
	pods := buildPods(t, job)
	for name, expected := range map[string]string{"j-worker-0": "a n1 none", "j-worker-1": "b n1 east", "j-worker-2": "0012 no east"} {
		pod := pods[name]
		if actual := pod.Labels["team"] + " " + pod.Annotations["note"] + " " + pod.Spec.Containers[0].Env[0].Value; actual != expected {
			t.Errorf("%s has %q, expected %q", name, actual, expected)
		}
	}
	if len(job.Warnings) != 1 || !strings.Contains(job.Warnings[0], `"7" matches none`) {
		t.Errorf("the warnings are %q", job.Warnings)
	}
}

func TestInvalidOverridesAreAnnotationErrors(t *testing.T) {
	for overrides, cause := range map[string]string{
		"[0]":                         "must be a map",
		"0: {":                        "yaml:",
		"first: {}":                   "must be an index",
		"3-1: {}":                     "ends before it starts",
		"0: {label: {}}":              "unknown field",
		"0: {labels: {a: 'b c'}}":     "a valid label",
		"0: {env: {A: [1]}}":          "must be text",
		"0: {env: {A: }}":             "must be text",
		"0: &a {}\n1: *a":             "aliases",
		"0: {}\n---\n1: {}":           "one YAML document",
		"0: {env: {PROCESS_ID: '5'}}": "PROCESS_ID is set for the framework",
		"0: {labels: {" + kubeflow.LabelReplicaIndex + ": '5'}}": "cannot be overridden",
		"1: {labels: {" + kubeflow.LabelJobRole + ": master}}":   "cannot be overridden",
		"0: {labels: {trainyard.dev/attempt: '5'}}":              "cannot be overridden",
	} {
		if actual := fmt.Sprint(translateWithOverrides(t, overrides).AnnotationErrors); !strings.Contains(actual, cause) || !strings.Contains(actual, "replica-overrides") {
			t.Errorf("%q: the annotation errors are %s, expected %q", overrides, actual, cause)
		}
	}
}
