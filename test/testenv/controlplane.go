// Package testenv runs what the tests and the benchmark need: a real control plane, the real
// controller, and a stand-in for the kubelet.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	kubeflowv1 "github.com/trainyard/trainyard/api/kubeflow/v1"
	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
)

// Root returns the repository's root directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Build compiles trainyard into a directory, and returns the program's path.
func Build(dir string) (string, error) {
	path := filepath.Join(dir, "trainyard")
	if output, err := exec.Command("go", "-C", Root(), "build", "-o", path, "./cmd/trainyard").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building trainyard: %w\n%s", err, output)
	}
	return path, nil
}

// NewClient returns a client that knows our kinds and has no rate limit.
func NewClient(config *rest.Config) (client.WithWatch, error) {
	log.SetLogger(logr.Discard())
	known := apiruntime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(known), apiextensionsv1.AddToScheme(known), kubeflowv1.AddToScheme(known), trainerv1.AddToScheme(known),
		sagemakerv1.AddToScheme(known), ack.AddToScheme(known)); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1
	return client.NewWithWatch(config, client.Options{Scheme: known})
}

// controlPlaneStartTimeout allows for a start beside other tests on two cores. envtest's default is 20 s.
const controlPlaneStartTimeout = 2 * time.Minute

// ControlPlane is etcd and an API server on loopback.
type ControlPlane struct {
	client.WithWatch
	Config *rest.Config
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string

	dir         string
	environment *envtest.Environment
	manager     *Process
}

// StartControlPlane starts one with no CRDs, from the programs in $KUBEBUILDER_ASSETS.
func StartControlPlane() (_ *ControlPlane, err error) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return nil, errors.New("KUBEBUILDER_ASSETS is not set; make test builds a control plane and sets it")
	}
	log.SetLogger(logr.Discard())
	c := &ControlPlane{environment: &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: controlPlaneStartTimeout}}
	if c.dir, err = os.MkdirTemp("", "trainyard-test-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Stop())
		}
	}()
	// With a directory of ours, the certificates outlive a restart.
	server := c.environment.ControlPlane.GetAPIServer()
	server.CertDir = c.dir
	// Otherwise open watches hold up its end for a minute.
	server.Configure().Set("shutdown-watch-termination-grace-period", "1s").Set("shutdown-send-retry-after", "true")
	if c.Config, err = c.environment.Start(); err != nil {
		return nil, err
	}
	c.Kubeconfig = filepath.Join(c.dir, "kubeconfig")
	if err := os.WriteFile(c.Kubeconfig, c.environment.KubeConfig, 0o600); err != nil {
		return nil, err
	}
	c.WithWatch, err = NewClient(c.Config)
	return c, err
}

// RestartAPIServer stops the API server, and starts it again on the same address.
func (c *ControlPlane) RestartAPIServer() error {
	server := c.environment.ControlPlane.GetAPIServer()
	return errors.Join(server.Stop(), server.Start())
}

// AddUser writes the kubeconfig of a user who has no rights yet, and returns its path.
func (c *ControlPlane) AddUser(name string) (string, error) {
	user, err := c.environment.AddUser(envtest.User{Name: name}, nil)
	if err != nil {
		return "", err
	}
	content, err := user.KubeConfig()
	path := filepath.Join(c.dir, name)
	return path, errors.Join(err, os.WriteFile(path, content, 0o600))
}

// InstallCRDs installs our CRDs on any cluster, and waits until they are served.
func InstallCRDs(config *rest.Config) error {
	return InstallCRDsFrom(config, filepath.Join(Root(), "charts", "trainyard-crds", "definitions"))
}

// InstallCRDsFrom does so for any directory of CRDs.
func InstallCRDsFrom(config *rest.Config, directory string) error {
	_, err := envtest.InstallCRDs(config, envtest.CRDInstallOptions{Paths: []string{directory}, ErrorIfPathMissing: true})
	return err
}

// StartControllers starts some of Kubernetes' own controllers, such as garbagecollector. They
// are slow to notice CRDs that come later.
func (c *ControlPlane) StartControllers(names ...string) (err error) {
	c.manager, err = StartProcess(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kube-controller-manager"), nil,
		"--kubeconfig="+c.Kubeconfig, "--controllers="+strings.Join(names, ","), "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=1000", "--kube-api-burst=1000",
		// etcd 3.4 cannot stream lists.
		"--feature-gates=WatchListClient=false")
	return err
}

// Stop ends the control plane and removes its files.
func (c *ControlPlane) Stop() error {
	if c.manager != nil {
		c.manager.Kill()
	}
	return errors.Join(c.environment.Stop(), os.RemoveAll(c.dir))
}
