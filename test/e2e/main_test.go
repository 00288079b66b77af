//go:build e2e

// Package e2e runs real pods on the cluster in KUBECONFIG, and installs our CRDs there.
package e2e

import (
	"cmp"
	"log"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/test/testenv"
)

var (
	program string
	config  *rest.Config
	// image needs only a shell and busybox's tools.
	image = cmp.Or(os.Getenv("TRAINYARD_E2E_IMAGE"), "busybox:1.37")
)

func TestMain(m *testing.M) {
	if err := runWithCluster(m); err != nil {
		log.Fatal(err)
	}
}

func runWithCluster(m *testing.M) error {
	// The default kubeconfig is never used, since it may name a production cluster.
	if os.Getenv("KUBECONFIG") == "" {
		log.Fatal("set KUBECONFIG to a disposable cluster, such as one made by kind")
	}
	dir, err := os.MkdirTemp("", "trainyard-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if program, err = testenv.Build(dir); err != nil {
		return err
	}
	if config, err = clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")); err != nil {
		return err
	}
	m.Run()
	return nil
}

// fixture is a namespace. setUp gives it a controller of its own.
type fixture struct{ *testenv.Namespace }

var installCRDs = sync.OnceValue(func() error { return testenv.InstallCRDs(config) })

func setUp(t *testing.T) fixture {
	f := newFixture(t)
	f.Must(installCRDs())
	operator, err := testenv.StartOperator(program, os.Getenv("KUBECONFIG"), "", "--namespace="+f.Name)
	f.Must(err)
	t.Cleanup(operator.Kill)
	return f
}

func newFixture(t *testing.T) fixture {
	c, err := testenv.NewClient(config)
	if err != nil {
		t.Fatal(err)
	}
	f := fixture{testenv.NewNamespace(t, c)}
	f.Timeout = 2 * time.Minute
	f.WaitUntil(func() error { return f.Get(t.Context(), client.ObjectKey{Name: "default"}, &corev1.ServiceAccount{}) })
	return f
}

func (f fixture) submit(manifest string) *testenv.Object {
	f.T.Helper()
	return f.Submit(strings.ReplaceAll(manifest, "IMAGE", image))
}

// readLogs returns what the main containers of all pods have printed.
func (f fixture) readLogs() string {
	var all strings.Builder
	for name, pod := range f.ListPods() {
		text, _ := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(f.Name).
			GetLogs(name, &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name}).DoRaw(f.T.Context())
		all.WriteString("--- " + name + "\n" + string(text))
	}
	return all.String()
}
