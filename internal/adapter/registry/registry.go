// Package registry lists the adapters that Trainyard is built with.
package registry

import (
	"github.com/trainyard/trainyard/internal/adapter"
	"github.com/trainyard/trainyard/internal/adapter/kubeflowv1"
	"github.com/trainyard/trainyard/internal/adapter/trainjob"
)

// New returns every adapter. The controller and the commands serve exactly these kinds.
func New() adapter.Registry {
	return append(kubeflowv1.NewAdapters(), trainjob.Adapter{})
}
