package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Change is one event of a watch. Before or After is nil for an object that comes or goes.
type Change struct {
	Name          types.NamespacedName
	Before, After *Object
	// Preexisting marks the objects that were there when the watch began.
	Preexisting bool
}

// Informers watches each registered kind for as long as our CRD for it exists. Each has a cache of its
// own, since one informer that cannot sync would block a shared one.
type Informers struct {
	Client  client.Client
	Config  *rest.Config
	Options cache.Options
	// Lifetime ends with the controller.
	Lifetime context.Context

	mu    sync.RWMutex
	kinds []*watchedKind
}

type watchedKind struct {
	Type
	handlers []func(Change)
	prepare  func(context.Context) error
	// selector, if set, restricts the watch.
	selector     labels.Selector
	identityOnly bool
	// reconcileError is the result of the last attempt to start or stop serving the kind.
	reconcileError error
	// watch is nil while the kind is not served.
	watch *watch
}

type watch struct {
	stop   context.CancelFunc
	synced func() bool
	health InformerHealth
	// objects mirrors the cache, whose own reads would block a worker until it has synced.
	objects map[types.NamespacedName]*Object
}

// Register asks for a kind's changes. It must be called before the controller starts.
func (s *Informers) Register(t Type, handle func(Change)) {
	k := s.getOrRegister(t)
	k.handlers = append(k.handlers, handle)
}

// BeforeServing has a function run, until it succeeds, whenever a kind's CRD has appeared.
func (s *Informers) BeforeServing(t Type, prepare func(context.Context) error) {
	s.getOrRegister(t).prepare = prepare
}

// SetLabelSelector restricts a kind's watch. It must be called before the controller starts.
func (s *Informers) SetLabelSelector(t Type, selector labels.Selector) {
	s.getOrRegister(t).selector = selector
}

// CacheIdentityOnly makes a kind's watch fetch only metadata, and keep only each object's name,
// UID, resource version and controller. It must be called before the controller starts.
func (s *Informers) CacheIdentityOnly(t Type) {
	s.getOrRegister(t).identityOnly = true
}

func reduceToIdentity(object any) (any, error) {
	full, isMetadata := object.(*metav1.PartialObjectMetadata)
	if !isMetadata {
		return object, nil
	}
	identity := &Object{Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion}
	if owner := metav1.GetControllerOf(full); owner != nil {
		identity.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	return identity, nil
}

// isJobKind reports whether we write the kind's status. The other kinds may be another project's,
// and a failure to watch one affects only the jobs that use it.
func (k *watchedKind) isJobKind() bool { return k.RequiredStatusField != "" }

// CheckJobInformers returns an error if a kind of job should be served and its informer has not
// started, has not synced or is failing. It sends no request.
func (s *Informers) CheckJobInformers() error {
	var errs []error
	for _, k := range s.kinds {
		if !k.isJobKind() {
			continue
		}
		s.mu.RLock()
		w, err := k.watch, k.reconcileError
		s.mu.RUnlock()
		if w != nil {
			err = w.health.Check()
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", k.Resource(), err))
		}
	}
	return errors.Join(errs...)
}

// ListInstalledJobKinds asks the API server for which of the registered kinds of job our CRD is established.
func (s *Informers) ListInstalledJobKinds(ctx context.Context) (installed []schema.GroupVersionKind, _ error) {
	for _, k := range s.kinds {
		if !k.isJobKind() {
			continue
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := s.Client.Get(ctx, client.ObjectKey{Name: k.Resource().String()}, crd); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the CRD %s: %w", k.Resource(), err)
		}
		if apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) && isOwnCRD(crd, k.Type) {
			installed = append(installed, k.GroupVersionKind)
		}
	}
	return installed, nil
}

func (s *Informers) getOrRegister(t Type) *watchedKind {
	i := slices.IndexFunc(s.kinds, func(k *watchedKind) bool { return k.Type == t })
	if i < 0 {
		i, s.kinds = len(s.kinds), append(s.kinds, &watchedKind{Type: t})
	}
	return s.kinds[i]
}

func (s *Informers) findKind(name string) *watchedKind {
	if i := slices.IndexFunc(s.kinds, func(k *watchedKind) bool { return k.Kind == name }); i >= 0 {
		return s.kinds[i]
	}
	return nil
}

// withWatch runs a function on a kind's watch, if there is one.
func (s *Informers) withWatch(name string, do func(*watch)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if k := s.findKind(name); k != nil && k.watch != nil {
		do(k.watch)
	}
}

// Get returns an object that must not be changed, or nil if there is none or its kind is not served.
func (s *Informers) Get(kind string, name types.NamespacedName) (object *Object) {
	s.withWatch(kind, func(w *watch) { object = w.objects[name] })
	return object
}

// List returns every object of a kind.
func (s *Informers) List(kind string) (objects []*Object) {
	s.withWatch(kind, func(w *watch) { objects = slices.Collect(maps.Values(w.objects)) })
	return objects
}

// HasSynced reports whether a kind is served, and its handlers have seen all that existed at first.
func (s *Informers) HasSynced(kind string) (synced bool) {
	s.withWatch(kind, func(w *watch) { synced = w.synced() })
	return synced
}

// Reconcile starts or stops serving the kind that a CRD defines.
func (s *Informers) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	i := slices.IndexFunc(s.kinds, func(k *watchedKind) bool { return k.Resource().String() == request.Name })
	if i < 0 {
		return reconcile.Result{}, nil
	}
	k := s.kinds[i]
	err := s.reconcileKind(ctx, k)
	s.mu.Lock()
	defer s.mu.Unlock()
	k.reconcileError = err
	return reconcile.Result{}, err
}

func (s *Informers) reconcileKind(ctx context.Context, k *watchedKind) error {
	logger := log.FromContext(ctx).WithValues("kind", k.Kind)
	crd := &apiextensionsv1.CustomResourceDefinition{}
	switch err := s.Client.Get(ctx, client.ObjectKey{Name: k.Resource().String()}, crd); {
	case apierrors.IsNotFound(err) || err == nil && !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established):
		logger.Info("Not serving this kind until its CRD is installed")
	case err != nil:
		return err
	case !isOwnCRD(crd, k.Type):
		logger.Info("Not serving this kind: its CRD has no status." + k.RequiredStatusField + ", so it is another operator's. " +
			"Stop that operator, then apply the output of trainyard crds")
	default:
		return s.startWatch(log.IntoContext(ctx, logger), k)
	}
	s.stopWatch(k)
	return nil
}

func isOwnCRD(crd *apiextensionsv1.CustomResourceDefinition, t Type) bool {
	return slices.ContainsFunc(crd.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
		if version.Name != t.Version || !version.Served || version.Schema == nil {
			return false
		}
		_, marked := version.Schema.OpenAPIV3Schema.Properties["status"].Properties[t.RequiredStatusField]
		return marked || t.RequiredStatusField == ""
	})
}

func (s *Informers) startWatch(ctx context.Context, k *watchedKind) error {
	// Only this goroutine sets the watch, so it can read it without the lock.
	if k.watch != nil {
		return nil
	}
	if k.prepare != nil {
		if err := k.prepare(ctx); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w := &watch{objects: map[types.NamespacedName]*Object{}}
	options := s.Options
	options.NewInformer, options.DefaultLabelSelector = w.health.NewInformer, k.selector
	var prototype client.Object = &Object{}
	if k.identityOnly {
		prototype, options.DefaultTransform = &metav1.PartialObjectMetadata{APIVersion: k.GroupVersion().String(), Kind: k.Kind}, reduceToIdentity
	}
	options.Scheme = runtime.NewScheme()
	options.Scheme.AddKnownTypeWithName(k.GroupVersionKind, &Object{})
	options.Scheme.AddKnownTypeWithName(k.GroupVersion().WithKind(k.Kind+"List"), &ObjectList{})
	metav1.AddToGroupVersion(options.Scheme, k.GroupVersion())
	objects, err := cache.New(s.Config, options)
	if err != nil {
		return err
	}
	informer, err := objects.GetInformer(ctx, prototype)
	if err != nil {
		return fmt.Errorf("watching %s: %w", k.Resource(), err)
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(object any, preexisting bool) { s.handleEvent(k, w, object, false, preexisting) },
		UpdateFunc: func(_, object any) { s.handleEvent(k, w, object, false, false) },
		DeleteFunc: func(object any) { s.handleEvent(k, w, object, true, false) },
	})
	if err != nil {
		return err
	}

	lifetime, stop := context.WithCancel(s.Lifetime)
	w.stop, w.synced, k.watch = stop, registration.HasSynced, w
	log.FromContext(ctx).Info("Serving this kind")
	go func() {
		if err := objects.Start(lifetime); err != nil {
			log.FromContext(ctx).Error(err, "The watch on this kind has ended")
		}
	}()
	return nil
}

func (s *Informers) handleEvent(k *watchedKind, w *watch, object any, gone, preexisting bool) {
	name, _ := toolscache.DeletionHandlingObjectToName(object) // Whatever an informer holds has a name.
	change := Change{Name: name.AsNamespacedName(), Preexisting: preexisting}
	s.mu.Lock()
	change.Before = w.objects[change.Name]
	if gone {
		delete(w.objects, change.Name)
	} else {
		change.After = object.(*Object)
		change.After.SetGroupVersionKind(k.GroupVersionKind)
		w.objects[change.Name] = change.After
	}
	s.mu.Unlock()
	for _, handle := range k.handlers {
		handle(change)
	}
}

func (s *Informers) stopWatch(k *watchedKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if k.watch != nil {
		k.watch.stop()
		k.watch = nil
	}
}

// ListTypes returns the registered types.
func (s *Informers) ListTypes() (registered []Type) {
	for _, k := range s.kinds {
		registered = append(registered, k.Type)
	}
	return registered
}
