package testenv

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// FormatEnv lists a container's variables in order, as a shell would set them.
func FormatEnv(container corev1.Container) string {
	var pairs []string
	for _, variable := range container.Env {
		pairs = append(pairs, variable.Name+"="+variable.Value)
	}
	return strings.Join(pairs, " ")
}
