package controller

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/kube"
)

var (
	startSeconds = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "trainyard_job_start_seconds",
		Help:    "Time from a job's start or resume until it is running.",
		Buckets: prometheus.ExponentialBuckets(1, 2, 16),
	}, []string{"kind"})
	restartsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "trainyard_job_restarts_total",
		Help: "Incidents after which something was started again.",
	}, []string{"kind", "cause"})
	jobsDescription = prometheus.NewDesc("trainyard_jobs", "Jobs by kind and phase.", []string{"kind", "phase"}, nil)
)

func updateMetrics(kind string, before, after trainyard.Run) {
	inherited := before.Phase == "" && before.StartTime != nil || after.Reason == engine.ReasonMirrored
	// A job is Restarting before it first runs if a pod is interrupted during the launch.
	wasLaunching := cmp.Or(before.Phase, trainyard.Pending) == trainyard.Pending || before.Phase == trainyard.Restarting && before.RunningAt == nil && after.RunningAt != nil
	if !inherited && after.Phase == trainyard.Running && wasLaunching && after.StartTime != nil {
		startSeconds.WithLabelValues(kind).Observe(time.Since(after.StartTime.Time).Seconds())
	}
	if after.Restarts > before.Restarts {
		cause := after.Reason
		if n := len(after.Failures); n > 0 {
			cause = after.Failures[n-1].Reason
		}
		restartsTotal.WithLabelValues(kind, cause).Add(float64(after.Restarts - before.Restarts))
	}
}

// JobCollector exports the number of jobs by kind and phase.
type JobCollector struct{ Kinds *kube.Informers }

// Describe implements prometheus.Collector.
func (JobCollector) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- jobsDescription }

// Collect counts the jobs of the kinds that are served.
func (c JobCollector) Collect(samples chan<- prometheus.Metric) {
	for _, k := range c.Kinds.ListTypes() {
		if k != kube.NewJobType(k.GroupVersionKind) || !c.Kinds.HasSynced(k.Kind) {
			continue
		}
		counts := map[trainyard.Phase]float64{}
		for _, job := range c.Kinds.List(k.Kind) {
			var status struct {
				Run struct{ Phase trainyard.Phase }
			}
			_ = json.Unmarshal(job.Status, &status) // A job with no status is pending.
			counts[cmp.Or(status.Run.Phase, trainyard.Pending)]++
		}
		for _, phase := range []trainyard.Phase{trainyard.Pending, trainyard.Running, trainyard.Restarting, trainyard.Suspended, trainyard.Succeeded, trainyard.Failed} {
			samples <- prometheus.MustNewConstMetric(jobsDescription, prometheus.GaugeValue, counts[phase], k.Kind, string(phase))
		}
	}
}
