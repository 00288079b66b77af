package integration

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/testenv"
)

// blockingWebhook holds the creation of pods until the test ends or the API server times out.
type blockingWebhook struct {
	blockedCount atomic.Int32
	// hasTimedOut is set once the API server has given up on a request.
	hasTimedOut atomic.Bool
}

// installBlockingWebhook admits the pods whose replica index is below firstBlockedIndex.
func installBlockingWebhook(t *testing.T, namespaces []*testenv.Namespace, firstBlockedIndex int) *blockingWebhook {
	webhook := &blockingWebhook{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
			http.Error(writer, err.Error(), http.StatusBadRequest)
			return
		}
		_, replicaIndex, isReplica := jobspec.ParseReplicaName(review.Request.Name)
		allowed := isReplica && replicaIndex < firstBlockedIndex
		if isReplica && !allowed {
			webhook.blockedCount.Add(1)
			defer webhook.blockedCount.Add(-1)
			select {
			case <-t.Context().Done():
			case <-request.Context().Done():
				webhook.hasTimedOut.Store(true)
			}
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: allowed, Result: &metav1.Status{Message: "denied by the test"}}
		_ = json.NewEncoder(writer).Encode(review) // The API server may have disconnected.
	}))
	t.Cleanup(server.Close)

	var names []string
	for _, namespace := range namespaces {
		names = append(names, namespace.Name)
	}
	first := namespaces[0]
	configuration := &registrationv1.ValidatingWebhookConfiguration{Name: first.Name, Webhooks: []registrationv1.ValidatingWebhook{{
		Name: "blocking.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone), TimeoutSeconds: new(int32(30)),
		ClientConfig: registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
		NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: names},
		}},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create}, APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"},
		}},
	}}}
	first.Must(plane.Create(t.Context(), configuration))
	first.WaitUntil(func() error {
		pod := &corev1.Pod{Name: "probe", Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i"}}}}
		if err := first.Create(t.Context(), pod, client.DryRunAll); !strings.Contains(fmt.Sprint(err), "denied by the test") {
			return errors.Join(errors.New("the webhook is not active"), err)
		}
		return nil
	})
	return webhook
}

func formatWorkerJob(name string, replicas int, template string) string {
	return fmt.Sprintf(`{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: %s},
		spec: {pytorchReplicaSpecs: {Worker: {replicas: %d, template: {%s}}}}}`, name, replicas, template)
}

const minimalTemplate = "spec: {containers: [{name: pytorch, image: i}]}"

// The test asserts an order and not a duration: the pod exists before any blocked request has ended.
func TestSlowWebhookDelaysOnlyItsNamespaces(t *testing.T) {
	for _, test := range []struct {
		name                                        string
		namespaceCount, jobCount, firstBlockedIndex int
		// expectedBlockedCount is exact for one namespace, and a minimum for several.
		expectedBlockedCount int32
	}{
		{"all workers", 1, 16, 0, 16},
		{"all workers and a backlog", 1, 200, 0, 16},
		// After its first five pods, a job creates 16 at a time.
		{"all requests", 1, 3, 5, 32},
		{"several namespaces", 6, 6, 5, 32},
	} {
		t.Run(test.name, func(t *testing.T) {
			var slowNamespaces []*testenv.Namespace
			var flags []string
			for range test.namespaceCount {
				namespace := testenv.NewNamespace(t, plane)
				slowNamespaces, flags = append(slowNamespaces, namespace), append(flags, "--namespace="+namespace.Name)
				for index := range test.jobCount {
					namespace.Submit(formatWorkerJob(fmt.Sprint("wide-", index), 32, minimalTemplate))
				}
			}
			webhook := installBlockingWebhook(t, slowNamespaces, test.firstBlockedIndex)
			f := setUpOn(t, plane, "", append(flags, "--kinds=PyTorchJob")...)
			f.WaitUntil(func() error {
				if count := webhook.blockedCount.Load(); count < test.expectedBlockedCount {
					return fmt.Errorf("%d requests are blocked, expected at least %d", count, test.expectedBlockedCount)
				}
				return nil
			})
			time.Sleep(settleDelay)

			submitted := time.Now()
			f.Submit(formatWorkerJob("j", 1, minimalTemplate))
			f.AwaitPods("j-worker-0")
			t.Logf("the pod exists after %s, with %d requests blocked", time.Since(submitted), webhook.blockedCount.Load())
			if webhook.hasTimedOut.Load() {
				t.Error("the pod was created only after another namespace's request had timed out")
			}
			if test.namespaceCount == 1 {
				assertEqual(t, webhook.blockedCount.Load(), test.expectedBlockedCount)
			}
		})
	}
}

func TestOversizedJobsGetAStatusAndNoPods(t *testing.T) {
	f := setUp(t)
	formatTemplate := func(initContainerCount, valueLength int) string {
		var initContainers strings.Builder
		for index := range initContainerCount {
			fmt.Fprintf(&initContainers, "{name: c%d, image: i},", index)
		}
		return fmt.Sprintf(`metadata: {annotations: {trainyard.dev/replica-overrides: "0: {env: {TEXT: %s}}"}},
			spec: {containers: [{name: pytorch, image: i}], initContainers: [%s]}`, strings.Repeat("t", valueLength), &initContainers)
	}
	f.Submit(formatWorkerJob("containers", 1, formatTemplate(256, 1))).Await(trainyard.Failed, "InvalidSpec", "257 containers", "limit of 256")
	held := f.Submit(formatWorkerJob("overrides", 1, formatTemplate(100, 64<<10)))
	held.Await(trainyard.Pending, "InvalidAnnotation", "replica-overrides", "limit of 1.5 MiB")
	f.AwaitPods()
	held.Edit(`spec: {pytorchReplicaSpecs: {Worker: {template: {spec: {initContainers: null}}}}}`)
	f.AwaitPods("overrides-worker-0")
}

func TestForeignPodGroupsAndJobSetsAreNotCached(t *testing.T) {
	t.Parallel()
	const objectCount, objectSize = 16, 512 << 10
	openCRD(t, "scheduling.volcano.sh", "v1beta1", "PodGroup")
	openCRD(t, "jobset.x-k8s.io", "v1alpha2", "JobSet")
	profileAddress, err := testenv.FindFreeAddress()
	assertEqual(t, err, nil)
	f := setUpOn(t, plane, "", "--pprof-bind-address="+profileAddress)
	measureHeap := func(jobName string) (heapSize int) {
		// By the time that a job has run, the watches have had time to deliver earlier objects.
		f.Submit(formatWorkerJob(jobName, 1, minimalTemplate)).Await(trainyard.Pending, "Starting")
		time.Sleep(settleDelay)
		// The second collection also frees what was in a sync.Pool.
		for range 2 {
			_, profile := fetchURL(t, "http://"+profileAddress+"/debug/pprof/heap?gc=1&debug=1")
			_, statistics, _ := strings.Cut(profile, "# HeapAlloc = ")
			_, err := fmt.Sscan(statistics, &heapSize)
			f.Must(err)
		}
		return heapSize
	}
	for index, kind := range []string{"apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup", "apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet"} {
		before := measureHeap(fmt.Sprint("before-", index))
		object := f.Parse(`{` + kind + `, metadata: {generateName: foreign-}, spec: {text: ` + strings.Repeat("t", objectSize) + `}}`)
		for range objectCount {
			f.SubmitObject(object.DeepCopy())
		}
		growth := measureHeap(fmt.Sprint("after-", index)) - before
		t.Logf("%s: the heap grew by %d KiB", object.GetKind(), growth>>10)
		if growth > objectCount*objectSize/2 {
			t.Errorf("the heap grew by %d bytes for %d foreign %ss of %d bytes", growth, objectCount, object.GetKind(), objectSize)
		}
		f.Must(f.DeleteAllOf(t.Context(), object))
	}
}
