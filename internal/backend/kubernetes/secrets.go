package kubernetes

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trainyard/trainyard/internal/engine"
)

// readSecrets adds to secrets the values that each of pods refers to.
func readSecrets(ctx context.Context, s *syncContext, pods []engine.Pod, secrets map[types.UID]engine.SecretValues) error {
	for _, pod := range pods {
		values, err := readSecretValues(ctx, s, pod.Secrets)
		switch {
		case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
			secrets[pod.UID] = engine.SecretValues{ReadError: err.Error()}
		case err != nil:
			return err
		default:
			secrets[pod.UID] = engine.SecretValues{Values: values}
		}
	}
	return nil
}

func readSecretValues(ctx context.Context, s *syncContext, refs engine.SecretRefs) (values []string, _ error) {
	for name, optional := range refs.All() {
		var secret corev1.Secret
		err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.job.Key.Namespace, Name: name}, &secret)
		if err != nil && (!optional || !apierrors.IsNotFound(err)) {
			return nil, fmt.Errorf("reading Secret %s: %w", name, err)
		}
		for _, value := range secret.Data {
			values = append(values, string(value))
		}
	}
	return values, nil
}
