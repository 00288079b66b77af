package operator

import (
	"context"
	"time"

	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/backend/kubernetes"
	"github.com/trainyard/trainyard/internal/backend/owned"
	"github.com/trainyard/trainyard/internal/backend/sagemaker"
	jobcontroller "github.com/trainyard/trainyard/internal/controller/job"
	"github.com/trainyard/trainyard/internal/kube"
)

// A job has at most half of its namespace's requests in flight, so that a wide one cannot keep others waiting.
const (
	requestsPerJob          = 16
	requestsPerNamespace    = 32
	logRequestsPerNamespace = 64
)

// registerJobController creates the backends, and has mgr run the job controller with them.
func registerJobController(mgr manager.Manager, informers *kube.Informers, pods podClient, events record.EventRecorder, options Options) error {
	queue := kube.NewQueue[backend.JobKey]("jobs")
	shared := owned.Config{Client: pods, Limiter: owned.NewLimiter(requestsPerJob, requestsPerNamespace), Now: time.Now}
	kubernetesBackend := kubernetes.New(kubernetes.Config{
		Config: shared, ClusterDomain: options.ClusterDomain, LostNodeTimeout: options.LostNodeTimeout, Events: events,
		ReadLog: pods.readLog, LogLimiter: owned.NewLimiter(requestsPerJob, logRequestsPerNamespace),
		RunInBackground: func(job backend.JobKey, task func(context.Context)) {
			go func() {
				task(kube.WithNamespace(informers.Lifetime, job.Namespace))
				queue.Add(job)
			}()
		},
	})
	if err := kubernetesBackend.WatchCustomResources(informers, queue.AddAfter); err != nil {
		return err
	}
	sageMakerBackend := sagemaker.New(shared)
	if options.SageMaker.ServesTrainJobs {
		sageMakerBackend.WatchCustomResources(informers, queue.AddAfter)
	}
	reconciler := &jobcontroller.Reconciler{
		Client: pods, Jobs: informers, Adapters: options.Adapters, Events: events, Now: time.Now, GangScheduler: options.GangScheduler,
		Backends: map[string]jobcontroller.Backend{trainyard.BackendKubernetes: kubernetesBackend, trainyard.BackendSageMaker: sageMakerBackend},
	}
	return reconciler.Register(mgr, informers, queue, func(ctx context.Context) error {
		return kubernetesBackend.WatchBuiltInTypes(ctx, mgr.GetCache(), queue.AddAfter)
	})
}
