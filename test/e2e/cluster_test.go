//go:build e2e

package e2e

import (
	"errors"
	"strings"
	"testing"

	policyv1 "k8s.io/api/policy/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

func (f fixture) waitForLog(substring string) {
	f.T.Helper()
	f.WaitUntil(func() error {
		if logs := f.readLogs(); !strings.Contains(logs, substring) {
			return errors.New("the logs do not contain " + substring + "\n" + logs)
		}
		return nil
	})
}

func TestClusterReplicaNamesResolve(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.submit(`
apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {name: j}
spec:
  tfReplicaSpecs:
    PS:
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - {name: tensorflow, image: IMAGE, command: [sh, -c, "hostname >/tmp/index.html && exec httpd -f -p 2222 -h /tmp"]}
    Worker:
      template:
        spec:
          containers:
            - name: tensorflow
              image: IMAGE
              command: [sh, -ec]
              args:
                - |
                  configured=$(echo "$TF_CONFIG" | sed 's/.*"ps":\["\([^"]*\)".*/\1/')
                  for address in $configured j-ps-0:2222 j-ps-0.j:2222; do
                    until wget -qO- $address; do sleep 0.5; done
                  done`).Await(trainyard.Succeeded, "Completed")
	f.waitForLog("j-ps-0\nj-ps-0\nj-ps-0\n")
	f.AwaitPods("j-worker-0")
}

func TestClusterFailureKeepsItsLogTail(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	run := f.submit(`
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: j}
spec:
  runPolicy: {backoffLimit: 1}
  pytorchReplicaSpecs:
    Master:
      template: {spec: {containers: [{name: pytorch, image: IMAGE, command: [sh, -c, "echo loss is NaN; exit 4"]}]}}`).
		Await(trainyard.Failed, "BackoffLimitExceeded", "exited with code 4")
	if tail := run.Failures[0].LogTail; tail != "loss is NaN\n" {
		t.Errorf("the log tail is %q", tail)
	}
}

func TestClusterEvictedPodThatExitsZeroRunsAgain(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	job := f.submit(`
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata: {name: j}
spec:
  runPolicy: {backoffLimit: 0}
  jaxReplicaSpecs:
    Worker:
      template: {spec: {containers: [{name: jax, image: IMAGE, command: [sh, -c, "trap 'exit 0' TERM; echo ready; sleep 600 & wait"]}]}}`)
	f.waitForLog("ready")
	pod := f.ListPods()["j-worker-0"]
	f.Must(f.SubResource("eviction").Create(t.Context(), pod, &policyv1.Eviction{}))
	f.AwaitSuccessor(pod)
	if run := job.Await(trainyard.Running, ""); run.Restarts != 1 || run.Retries != 0 || run.Failures[0].Reason != "EvictionByEvictionAPI" {
		t.Errorf("the run is %+v", run)
	}
}

func TestClusterReportsPendingReason(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	const job = `{apiVersion: kubeflow.org/v1, kind: JAXJob, metadata: {generateName: j-}, spec: {jaxReplicaSpecs: {Worker: {template: {spec: {containers: [CONTAINER]}}}}}}`
	f.submit(strings.Replace(job, "CONTAINER", `{name: jax, image: IMAGE, resources: {requests: {cpu: 9999}}}`, 1)).
		Await(trainyard.Pending, "Unschedulable", "Insufficient cpu")
	f.submit(strings.Replace(job, "CONTAINER", `{name: jax, image: "localhost/absent:1", imagePullPolicy: Never}`, 1)).
		Await(trainyard.Pending, "ImagePullFailed", "localhost/absent:1")
}

func TestClusterInitializerFinishesBeforeTrainingStarts(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	step := func(name, ancestor, extra, script string) string {
		return `{name: ` + name + `, ` + extra + `template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: ` + ancestor + `}},
			spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never,
				volumes: [{name: initializer, hostPath: {path: /tmp/` + f.Name + `, type: DirectoryOrCreate}}],
				containers: [{name: ` + name + `, image: IMAGE, command: [sh, -ec, "` + script + `"], volumeMounts: [{name: initializer, mountPath: /workspace}]}]}}}}}`
	}
	f.submit(`{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainingRuntime, metadata: {name: r}, spec: {mlPolicy: {torch: {}}, template: {spec: {replicatedJobs: [` +
		step("dataset-initializer", "dataset-initializer", "", "sleep 3; echo $STORAGE_URI > /workspace/dataset") + "," +
		step("node", "trainer", "dependsOn: [{name: dataset-initializer, status: Complete}], ",
			"echo read $(cat /workspace/dataset); test -s /workspace/dataset") + `]}}}}`)
	f.submit(`{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: j},
		spec: {runtimeRef: {kind: TrainingRuntime, name: r}, initializer: {dataset: {storageUri: "s3://data"}}, trainer: {numNodes: 2}}}`).
		Await(trainyard.Succeeded, "Completed", "3 replicas")
	f.waitForLog("read s3://data")
}
