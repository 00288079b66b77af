// Package ackruntime holds what the reconcilers of TrainingJob and AdoptedResource share, as ACK's
// runtime library does for its controllers: AWS clients, namespace settings, claims on jobs, and retries.
package ackruntime

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/kube"
)

// Options configures the reconcilers.
type Options struct {
	// Kinds names the kinds to reconcile: TrainingJob, AdoptedResource, both or neither.
	Kinds []string
	// ServesTrainJobs means that this controller creates TrainingJobs, as the attempts of TrainJobs.
	ServesTrainJobs bool
	// DeletionPolicy applies where neither the object nor its namespace has one.
	DeletionPolicy string
	// Tags are added to every job. Their values can hold ACK's placeholders.
	Tags map[string]string
	// SystemNamespace holds the ConfigMaps that map accounts and teams to roles.
	SystemNamespace string
	// AdoptAcrossNamespaces allows the adoption of a job whose tags name another namespace.
	AdoptAcrossNamespaces bool
	// Rates holds the maximum calls per second by operation.
	Rates map[string]float64
	// PollInterval is the time between two polls of the running jobs.
	PollInterval time.Duration
	// Lag is how long a new job, or its tags, may take to become visible.
	Lag time.Duration
}

// ObjectCache is the read side of kube.Informers.
type ObjectCache interface {
	Get(kind string, name types.NamespacedName) *kube.Object
	HasSynced(kind string) bool
}

// Runtime holds the dependencies and the shared state of the reconcilers. There is one per process.
type Runtime struct {
	Options Options
	Client  client.Client
	Cache   ObjectCache
	Events  record.EventRecorder
	Clock   clock.WithDelayedExecution
	AWS     awsapi.Clients
	Claims  *Claims

	startedAt     time.Time
	batcher       *searchBatcher
	settings      *cache.Expiring
	settingsReads singleflight.Group
}

// New returns a Runtime whose background searches end with ctx.
func New(ctx context.Context, options Options, live client.Client, objects ObjectCache, events record.EventRecorder,
	clock clock.WithDelayedExecution,
) *Runtime {
	return &Runtime{
		Options: options, Client: live, Cache: objects, Events: events, Clock: clock,
		AWS: awsapi.Clients{Rates: options.Rates}, Claims: newClaims(),
		startedAt: clock.Now(), batcher: newSearchBatcher(ctx, clock), settings: cache.NewExpiringWithClock(clock),
	}
}
