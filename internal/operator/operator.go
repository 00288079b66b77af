// Package operator assembles the controller process.
package operator

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/trainyard/trainyard/internal/backend/kubernetes"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	sagemakerv1 "github.com/trainyard/trainyard/api/sagemaker/v1alpha1"
	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/adapter/trainjob"
	"github.com/trainyard/trainyard/internal/controller"
	"github.com/trainyard/trainyard/internal/controller/ackruntime"
	"github.com/trainyard/trainyard/internal/controller/adoption"
	"github.com/trainyard/trainyard/internal/controller/trainingjob"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

// SageMakerOptions configures the reconcilers of TrainingJob and AdoptedResource.
type SageMakerOptions = ackruntime.Options

// Options configures the controller.
type Options struct {
	Adapters  adapter.Registry
	SageMaker SageMakerOptions
	// Namespaces limits the controller to these; none means all.
	Namespaces    []string
	ClusterDomain string
	GangScheduler string
	// LostNodeTimeout, unless zero, is how long a pod on a lost node is waited for.
	LostNodeTimeout time.Duration
	// DefaultRuntimes creates those of the default runtimes that are missing.
	DefaultRuntimes bool

	LeaderElect             bool
	LeaderElectionNamespace string
	MetricsAddress          string
	HealthProbeAddress      string
	PprofAddress            string
}

// Run serves jobs until the context ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	managerHealth := &kube.InformerHealth{}
	mgr, err := newManager(config, options, managerHealth)
	if err != nil {
		return err
	}
	live, err := client.New(config, client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	core, err := typedcorev1.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	// Kubeflow's SDK drops Events that lack the timestamps of core/v1.
	events := record.NewBroadcaster(record.WithContext(ctx))
	events.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})

	recorder := events.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: kube.FieldManager})

	informers := &kube.Informers{Client: live, Config: config, Lifetime: ctx, Options: cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper(), DefaultNamespaces: buildNamespaceConfigs(options), DefaultTransform: kubernetes.TransformForCache,
	}}
	// Only the TrainJob CRD shows whether the runtimes' CRD is ours to write to.
	trainJob := trainjob.Adapter{}.Type()
	servesTrainJobs := options.Adapters.Find(trainJob.GroupKind()) != nil
	options.SageMaker.ServesTrainJobs = servesTrainJobs
	if options.DefaultRuntimes && servesTrainJobs {
		informers.BeforeServing(trainJob, func(ctx context.Context) error { return createDefaultRuntimes(ctx, live) })
	}
	ackRuntime := ackruntime.New(ctx, options.SageMaker, live, informers, recorder, clock.RealClock{})
	if err := errors.Join(
		registerJobController(mgr, informers, podClient{Client: live, core: core}, recorder, options),
		trainingjob.Register(mgr, informers, ackRuntime),
		adoption.Register(mgr, informers, ackRuntime),
		builder.ControllerManagedBy(mgr).Named("kinds").For(&apiextensionsv1.CustomResourceDefinition{}, builder.OnlyMetadata).Complete(informers),
		metrics.Registry.Register(controller.JobCollector{Kinds: informers}),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		addReadinessCheck(mgr, options, informers, managerHealth),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func addReadinessCheck(mgr manager.Manager, options Options, informers *kube.Informers, managerInformers *kube.InformerHealth) error {
	if options.HealthProbeAddress == "" || options.HealthProbeAddress == "0" {
		return nil
	}
	metadataClient, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	ready := &readiness{client: metadataClient, scheme: mgr.GetScheme(), namespaces: options.Namespaces, kinds: informers, managerInformers: managerInformers}
	return errors.Join(mgr.Add(ready), mgr.AddReadyzCheck("informers", ready.check))
}

// createDefaultRuntimes never changes one that exists, which may be upstream's or an administrator's.
func createDefaultRuntimes(ctx context.Context, live client.Client) (err error) {
	for _, runtime := range trainjob.DefaultRuntimes() {
		getErr := live.Get(ctx, client.ObjectKeyFromObject(runtime), &trainerv1.ClusterTrainingRuntime{})
		if apierrors.IsNotFound(getErr) {
			getErr = client.IgnoreAlreadyExists(live.Create(ctx, runtime, client.FieldOwner(kube.FieldManager)))
		}
		err = errors.Join(err, getErr)
	}
	return err
}

func newManager(config *rest.Config, options Options, managerHealth *kube.InformerHealth) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), autoscalingv2.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), metav1.AddMetaToScheme(scheme),
		sagemakerv1.AddToScheme(scheme), trainerv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	hasJobUID, err := labels.Parse(trainyard.LabelJobUID)
	if err != nil {
		return nil, err
	}
	byObject := map[client.Object]cache.ByObject{}
	for _, ownedType := range kubernetes.ListOwnedTypes() {
		byObject[ownedType] = cache.ByObject{Label: hasJobUID}
	}
	return manager.New(config, manager.Options{
		Scheme: scheme,
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) {
			return newFixedMapper(scheme, options.Adapters)
		},
		Cache: cache.Options{ByObject: byObject, DefaultNamespaces: buildNamespaceConfigs(options), DefaultTransform: kubernetes.TransformForCache, NewInformer: managerHealth.NewInformer},

		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              "trainyard",
		LeaderElectionNamespace:       options.LeaderElectionNamespace,
		LeaderElectionReleaseOnCancel: true,
		Metrics:                       metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress:        options.HealthProbeAddress,
		PprofBindAddress:              options.PprofAddress,
	})
}

func buildNamespaceConfigs(options Options) map[string]cache.Config {
	if len(options.Namespaces) == 0 {
		return nil
	}
	configs := map[string]cache.Config{}
	for _, namespace := range options.Namespaces {
		configs[namespace] = cache.Config{}
	}
	return configs
}

// newFixedMapper returns a mapper that knows every resource in advance, so nothing waits for discovery to list a new CRD.
func newFixedMapper(scheme *runtime.Scheme, adapters adapter.Registry) (meta.RESTMapper, error) {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Event"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("ResourceQuota"), meta.RESTScopeNamespace)
	for _, ownedType := range kubernetes.ListOwnedTypes() {
		names, _, err := scheme.ObjectKinds(ownedType)
		if err != nil {
			return nil, err
		}
		mapper.Add(names[0], meta.RESTScopeNamespace)
	}
	for _, kind := range slices.Concat(adapters.ListTypes(), adapters.ListReferencedTypes(), sagemakerjob.ListTypes(), kubernetes.ListPodGroupTypes()) {
		scope := meta.RESTScopeNamespace
		if kind.ClusterScoped {
			scope = meta.RESTScopeRoot
		}
		mapper.Add(kind.GroupVersionKind, scope)
	}
	return mapper, nil
}
