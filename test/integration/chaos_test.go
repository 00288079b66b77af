package integration

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kubeflowv1 "github.com/trainyard/trainyard/api/kubeflow/v1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/testenv"
)

// Job i fails i%3 times before it succeeds. Even jobs restart as a whole, and odd ones one pod.
func TestKillingTheControllerUnderLoadLosesNothing(t *testing.T) {
	const jobs, kills = 200, 20
	own, err := testenv.StartControlPlane()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = own.Stop() })
	if err := testenv.InstallCRDs(own.Config); err != nil {
		t.Fatal(err)
	}
	f := setUpOn(t, own, "")
	f.Timeout = 2 * time.Minute

	var mu sync.Mutex
	made := map[string]sets.Set[types.UID]{}
	note := func(object any) {
		mu.Lock()
		defer mu.Unlock()
		pod := object.(*corev1.Pod)
		made[pod.Name] = sets.New(pod.UID).Union(made[pod.Name])
	}
	var background sync.WaitGroup
	t.Cleanup(background.Wait)
	f.watch(&background, &corev1.PodList{}, &corev1.Pod{}, toolscache.ResourceEventHandlerFuncs{AddFunc: note, UpdateFunc: func(_, object any) { note(object) }})
	background.Go(func() { f.simulateKubelets(note) })

	random := rand.New(rand.NewPCG(1, 0))
	for kill := range kills {
		for i := kill * jobs / kills; i < (kill+1)*jobs/kills; i++ {
			manifest := addAnnotations(formatPyTorchJob("ExitCode", "backoffLimit: 2"), "trainyard.dev/restart-scope: "+[]string{"job", "replica"}[i%2])
			f.Submit(strings.Replace(manifest, "name: j,", fmt.Sprintf("name: j%d,", i), 1))
		}
		time.Sleep(time.Duration(random.IntN(700)) * time.Millisecond)
		if kill == kills/2 {
			f.Must(own.RestartAPIServer())
		}
		f.restartOperator()
	}

	var list kubeflowv1.PyTorchJobList
	f.WaitUntil(func() error {
		time.Sleep(500 * time.Millisecond)
		f.Must(f.List(t.Context(), &list))
		for _, job := range list.Items {
			if job.Status.Run == nil || !job.Status.Run.Phase.Final() {
				return fmt.Errorf("%s has not ended: %+v", job.Name, job.Status.Run)
			}
		}
		return nil
	})
	assertEqual(t, len(list.Items), jobs)
	mu.Lock()
	defer mu.Unlock()
	for _, job := range list.Items {
		i, run := parseJobNumber(job.Name), job.Status.Run
		failures, peers := i%3, 1+i%3*(1-i%2)
		actual := fmt.Sprintf("%s %d %d, pods %d %d %d", run.Phase, run.Restarts, run.Retries, len(made[job.Name+"-master-0"]), len(made[job.Name+"-worker-0"]), len(made[job.Name+"-worker-1"]))
		if expected := fmt.Sprintf("%s %d %d, pods %d %d %d", trainyard.Succeeded, failures, failures, 1+failures, peers, peers); actual != expected {
			t.Errorf("%s: %s, expected %s", job.Name, actual, expected)
		}
	}
}

func parseJobNumber(name string) (number int) {
	_, _ = fmt.Sscanf(name, "j%d", &number) // The test made these names.
	return number
}

// simulateKubelets starts pods, ends a master once its job's pods all run, and the workers once it has succeeded. What fails is tried again in the next round.
func (f *fixture) simulateKubelets(note func(any)) {
	masters := map[string]sets.Set[types.UID]{}
	for ctx := f.T.Context(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		var pods corev1.PodList
		_ = f.List(ctx, &pods)
		running, finished := map[string]int{}, sets.New[string]()
		for _, pod := range pods.Items {
			note(&pod)
			switch pod.Status.Phase {
			case corev1.PodRunning:
				running[pod.Labels[kubeflowv1.LabelJobName]]++
			case corev1.PodSucceeded:
				finished.Insert(pod.Labels[kubeflowv1.LabelJobName])
			}
		}
		for _, pod := range pods.Items {
			job := pod.Labels[kubeflowv1.LabelJobName]
			switch {
			case pod.DeletionTimestamp != nil:
				// The API server leaves a deletion half done if its client dies.
				_ = f.Delete(ctx, &pod, client.Preconditions{UID: &pod.UID})
				continue
			case pod.Status.Phase == corev1.PodPending:
				pod.Status = testenv.NewRunningStatus("pytorch")
			case finished.Has(job) && pod.Status.Phase == corev1.PodRunning:
				pod.Status = testenv.NewExitedStatus("pytorch", 0)
			case running[job] == 3 && strings.Contains(pod.Name, "master"):
				masters[job] = sets.New(pod.UID).Union(masters[job])
				if pod.Status = testenv.NewExitedStatus("pytorch", 0); len(masters[job]) <= parseJobNumber(job)%3 {
					pod.Status = testenv.NewExitedStatus("pytorch", 137)
				}
			default:
				continue
			}
			_ = f.Status().Update(ctx, &pod, client.FieldOwner("kubelet"))
		}
	}
}
