// Package jobclient reads and changes jobs of all kinds on a cluster, with the user's own credentials.
// The commands and the web UI use it.
package jobclient

import (
	"errors"
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
)

// Client is a client for the jobs of one cluster.
type Client struct {
	// Namespace is the default namespace. NamespaceOverridden is true if a flag set it.
	Namespace           string
	NamespaceOverridden bool

	api *apiClient
}

// New returns a client for a kubeconfig. It sends no request.
func New(kubeconfig clientcmd.ClientConfig) (*Client, error) {
	config, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; set KUBECONFIG or pass --kubeconfig, " +
			"or run the job on this machine with: trainyard run FILE")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	c := &Client{}
	if c.Namespace, c.NamespaceOverridden, err = kubeconfig.Namespace(); err != nil {
		return nil, err
	}
	c.api, err = newAPIClient(config)
	return c, err
}
