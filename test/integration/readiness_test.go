package integration

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/trainyard/trainyard/test/testenv"
)

// fetchURL returns status code 0 and the error's text if the request fails.
func fetchURL(t *testing.T, url string) (statusCode int, body string) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	assertEqual(t, err, nil)
	return response.StatusCode, string(content)
}

func TestReadiness(t *testing.T) {
	t.Parallel()
	// The test needs a cluster without CRDs, and restarts its API server.
	controlPlane, err := testenv.StartControlPlane()
	assertEqual(t, err, nil)
	t.Cleanup(func() { assertEqual(t, controlPlane.Stop(), nil) })
	namespace := testenv.NewNamespace(t, controlPlane)
	kubeconfig, err := controlPlane.AddUser("controller")
	namespace.Must(err)

	role := &rbacv1.ClusterRole{Name: "controller"}
	namespace.Must(controlPlane.Create(t.Context(), role))
	namespace.Must(controlPlane.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		Name: role.Name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "controller"}},
	}))
	grantGroups := func(groups ...string) {
		role.Rules = []rbacv1.PolicyRule{{
			APIGroups: append(groups, "", "autoscaling", "apiextensions.k8s.io", "coordination.k8s.io"), Resources: []string{"*"}, Verbs: []string{"*"},
		}}
		namespace.WaitUntil(func() error { return controlPlane.Update(t.Context(), role) })
	}
	startReplica := func(flags ...string) (address string) {
		address, err := testenv.FindFreeAddress()
		namespace.Must(err)
		operator, err := testenv.StartOperator(program, kubeconfig, "", append(flags, "--kinds=PyTorchJob", "--health-probe-bind-address="+address)...)
		namespace.Must(err)
		t.Cleanup(operator.Kill)
		return address
	}
	waitForResponse := func(url string, expectedCode int, expectedText string) {
		t.Helper()
		namespace.WaitUntil(func() error {
			if code, body := fetchURL(t, "http://"+url); code != expectedCode || !strings.Contains(body, expectedText) {
				return fmt.Errorf("%s returns %d %q, expected %d with %q", url, code, body, expectedCode, expectedText)
			}
			return nil
		})
	}
	waitUntilReady := func(address string) {
		t.Helper()
		waitForResponse(address+"/readyz", http.StatusOK, "ok")
	}
	waitUntilForbidden := func(address string) {
		t.Helper()
		waitForResponse(address+"/readyz", http.StatusInternalServerError, "")
		waitForResponse(address+"/readyz/informers", http.StatusInternalServerError, "pytorchjobs.kubeflow.org is forbidden")
		waitForResponse(address+"/healthz", http.StatusOK, "ok")
	}

	t.Log("without CRDs")
	grantGroups()
	// Without an election it leads at once, and does not exit when the API server restarts.
	leader := startReplica()
	waitUntilReady(leader)

	t.Log("with CRDs whose objects cannot be listed")
	namespace.Must(testenv.InstallCRDs(controlPlane.Config))
	waitUntilForbidden(leader)
	namespace.Submit(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: trainyard}, spec: {holderIdentity: other, leaseDurationSeconds: 3600}}`)
	standby := startReplica("--leader-elect", "--leader-election-namespace="+namespace.Name)
	waitUntilForbidden(standby)

	t.Log("with the permission granted")
	grantGroups("kubeflow.org")
	waitUntilReady(leader)
	waitUntilReady(standby)

	t.Log("with the permission revoked after the informer has synced")
	grantGroups()
	namespace.Must(controlPlane.RestartAPIServer())
	waitUntilForbidden(leader)
}
