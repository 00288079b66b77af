package kubernetes

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/backend/owned"
)

// takeOverPods adopts the pods that another operator created for the job. They keep running.
func takeOverPods(ctx context.Context, s *syncContext) error {
	var pods corev1.PodList
	if err := s.Client.List(ctx, &pods, client.InNamespace(s.job.Key.Namespace), client.MatchingLabels(s.job.Spec.Labels)); err != nil {
		return fmt.Errorf("listing the job's pods: %w", err)
	}
	return owned.SendParallel(ctx, s.config.Limiter, pods.Items, func(ctx context.Context, pod corev1.Pod) error {
		if !metav1.IsControlledBy(&pod, s.job.Object) {
			return nil
		}
		return client.IgnoreNotFound(s.Replicas.Adopt(ctx, &pod))
	})
}
