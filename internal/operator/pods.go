package operator

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// podClient makes the requests on pods that controller-runtime's client lacks, or is slow at.
type podClient struct {
	client.Client
	core typedcorev1.CoreV1Interface
}

// Delete leaves a deleted pod undecoded. controller-runtime would convert it to JSON and back,
// which is a third of the controller's work in a restart.
func (c podClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	if pod, isPod := object.(*corev1.Pod); isPod {
		return c.core.Pods(pod.Namespace).Delete(ctx, pod.Name, *new(client.DeleteOptions).ApplyOptions(options).AsDeleteOptions())
	}
	return c.Client.Delete(ctx, object, options...)
}

func (c podClient) readLog(ctx context.Context, pod client.ObjectKey, options *corev1.PodLogOptions) ([]byte, error) {
	result := c.core.Pods(pod.Namespace).GetLogs(pod.Name, options).Do(ctx)
	log, _ := result.Raw()
	return log, result.Error()
}
