package podspec_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
	"github.com/trainyard/trainyard/test/assert"
	"github.com/trainyard/trainyard/test/testenv"
)

// peerListFramework sets PEERS to the peer list.
type peerListFramework struct{}

func (peerListFramework) BuildPeerList(jobspec.Network) string { return "" }

func (peerListFramework) BuildEnv(_ jobspec.Replica, _ string, peers jobspec.Peers) []corev1.EnvVar {
	return []corev1.EnvVar{{Name: "PEERS", Value: peers.List}}
}

func newBuilder() (*podspec.Builder, *jobspec.Role) {
	role := &jobspec.Role{NamePrefix: "j-worker", Replicas: 2, MainContainer: "main", IndexLabel: "index"}
	role.Template.Spec = corev1.PodSpec{
		InitContainers: []corev1.Container{{Name: "init", TerminationMessagePolicy: corev1.TerminationMessageReadFile}},
		Containers:     []corev1.Container{{Name: "main", Command: []string{"train"}, Args: []string{"-v"}, Env: []corev1.EnvVar{{Name: "USER", Value: "u"}}}},
	}
	spec := &jobspec.Spec{Roles: []*jobspec.Role{role}, Framework: peerListFramework{}}
	return &podspec.Builder{Spec: spec, Peers: jobspec.Peers{Network: network{}, List: "a,b"}}, role
}

func TestBuilderBuildVariables(t *testing.T) {
	for name, test := range map[string]struct {
		edit                       func(*podspec.Builder)
		expectedInit, expectedMain string
	}{
		"default":  {func(*podspec.Builder) {}, "", "USER=u PEERS=a,b"},
		"EnvFirst": {func(b *podspec.Builder) { b.Spec.Roles[0].EnvFirst = true }, "PEERS=a,b", "PEERS=a,b USER=u"},
		"ListVariable precedes its reference": {
			func(b *podspec.Builder) { b.Peers.List, b.Peers.ListVariable = "$(LIST)", &corev1.EnvVar{Name: "LIST"} }, "", "USER=u LIST= PEERS=$(LIST)",
		},
		"silence timeout": {
			func(b *podspec.Builder) { b.Spec.SilenceTimeout = new(time.Minute) }, "TRAINYARD_ATTEMPT=2", "TRAINYARD_ATTEMPT=2 USER=u PEERS=a,b",
		},
		"rule that restarts the job": {
			func(b *podspec.Builder) { b.Spec.FailureRules = []jobspec.FailureRule{{Restart: true}} }, "TRAINYARD_ATTEMPT=2", "TRAINYARD_ATTEMPT=2 USER=u PEERS=a,b",
		},
		"rule that fails the job":      {func(b *podspec.Builder) { b.Spec.FailureRules = []jobspec.FailureRule{{}} }, "", "USER=u PEERS=a,b"},
		"container sets IndexVariable": {func(b *podspec.Builder) { b.Spec.PodConventions.IndexVariable = "USER" }, "USER=1", "USER=u PEERS=a,b"},
		"IndexVariable with RankPlaceholder": {
			func(b *podspec.Builder) { b.Spec.PodConventions.IndexVariable, b.Peers.RankPlaceholder = "INDEX", "?" }, "INDEX=?", "USER=u PEERS=a,b INDEX=?",
		},
	} {
		t.Run(name, func(t *testing.T) {
			builder, role := newBuilder()
			test.edit(builder)
			pod := builder.Build(role.Replica(1), trainyard.Run{AttemptNumber: new(int32(2)), MinPodGeneration: 4, PodGeneration: 5})
			assert.Equal(t, testenv.FormatEnv(pod.Spec.InitContainers[0]), test.expectedInit)
			assert.Equal(t, testenv.FormatEnv(pod.Spec.Containers[0]), test.expectedMain)
		})
	}
}

func TestBuilderBuildCommand(t *testing.T) {
	for name, test := range map[string]struct {
		command                  []string
		isAuxiliary, isTorchtune bool
		expected                 string
	}{
		"template's":         {expected: "train -v"},
		"replaced":           {command: []string{"other"}, expected: "other"},
		"auxiliary role":     {command: []string{"other"}, isAuxiliary: true, expected: "train -v"},
		"distributed recipe": {command: []string{"tune", "run", "lora_distributed"}, isTorchtune: true, expected: "tune run --rdzv_endpoint=j-worker-0:1 lora_distributed"},
		"one-device recipe":  {command: []string{"tune", "run", "lora_single_device"}, isTorchtune: true, expected: "tune run lora_single_device"},
	} {
		t.Run(name, func(t *testing.T) {
			builder, role := newBuilder()
			builder.Command, role.Auxiliary, role.IsTorchtune = test.command, test.isAuxiliary, test.isTorchtune
			container := builder.Build(role.Replica(1), trainyard.Run{}).Spec.Containers[0]
			assert.Equal(t, strings.Join(slices.Concat(container.Command, container.Args), " "), test.expected)
		})
	}
}

func TestBuilderBuildMetadata(t *testing.T) {
	builder, role := newBuilder()
	builder.Spec.Labels = map[string]string{"job": "j"}
	builder.Spec.PodConventions = jobspec.PodConventions{JobRestartsLabel: "restarts", IndexAnnotation: "rank", AnnotatedLabels: []string{"job", "absent"}}
	role.Template.Labels = map[string]string{"team": "vision", "job": "overridden", "index": "overridden"}
	role.Template.Annotations = map[string]string{trainyard.AnnotationReplicaOverrides: "{}"}
	pod := builder.Build(role.Replica(1), trainyard.Run{PodGeneration: 5, JobRestarts: 3})

	assert.Equal(t, pod.Labels, map[string]string{"team": "vision", "job": "j", "index": "1", "restarts": "3", trainyard.LabelPodGeneration: "5"})
	assert.Equal(t, pod.Annotations, map[string]string{"job": "j", "rank": "1", trainyard.AnnotationContainers: "main,init"})
	assert.Equal(t, pod.Spec.InitContainers[0].TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	assert.Equal(t, pod.Spec.Containers[0].TerminationMessagePolicy, corev1.TerminationMessageFallbackToLogsOnError)
}
