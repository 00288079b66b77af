package ackruntime

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/sagemakerjob"
)

const (
	// settingsTTL is how long a namespace's settings are cached, so that a burst of jobs shares one read.
	settingsTTL = 2 * time.Second
	// settingsReadTimeout bounds how long a slow API server can block the workers of one namespace.
	settingsReadTimeout = 15 * time.Second
)

// NamespaceSettings holds a namespace's ACK annotations. Role is the IAM role that its account or team maps to.
type NamespaceSettings struct {
	Region, Role, DeletionPolicy string
	InvalidAnnotations           []sagemakerjob.InvalidAnnotation
}

// GetNamespaceSettings returns a namespace's settings. Concurrent calls for one namespace share one read.
func (r *Runtime) GetNamespaceSettings(ctx context.Context, name string) (NamespaceSettings, error) {
	result, err, _ := r.settingsReads.Do(name, func() (any, error) {
		if cached, found := r.settings.Get(name); found {
			return cached, nil
		}
		// The read is shared, so one caller's deadline must not cancel it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settingsReadTimeout)
		defer cancel()
		settings, err := r.readNamespaceSettings(ctx, name)
		if err == nil {
			r.settings.Set(name, settings, settingsTTL)
		}
		return settings, err
	})
	return result.(NamespaceSettings), err
}

// readNamespaceSettings does not fall back to defaults after an error, since they may select another account.
func (r *Runtime) readNamespaceSettings(ctx context.Context, name string) (settings NamespaceSettings, err error) {
	var namespace corev1.Namespace
	// As in ACK, the annotations of the system namespaces are ignored.
	if name != metav1.NamespaceSystem && name != metav1.NamespacePublic && name != corev1.NamespaceNodeLease {
		if err := r.Client.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
			return settings, NewRetryableError(ReasonMisconfigured, "cannot read the namespace's AWS settings: %v", err)
		}
	}
	annotations := namespace.Annotations
	if annotations[ack.AnnotationEndpointURL] != "" {
		return settings, NewRetryableError(ReasonMisconfigured,
			"the namespace's annotation %s is not supported; set AWS_ENDPOINT_URL on the controller", ack.AnnotationEndpointURL)
	}
	settings.Region, settings.DeletionPolicy = annotations[ack.AnnotationDefaultRegion], annotations[ack.AnnotationNamespaceDeletionPolicy]
	settings.InvalidAnnotations = sagemakerjob.FindInvalidAnnotations(annotations, sagemakerjob.NamespaceScope)
	if team := annotations[ack.AnnotationTeamID]; team != "" {
		settings.Role, err = r.lookUpRole(ctx, "ack-role-team-map", team)
	} else if account := annotations[ack.AnnotationOwnerAccountID]; account != "" {
		settings.Role, err = r.lookUpRole(ctx, "ack-role-account-map", account)
	}
	return settings, err
}

func (r *Runtime) lookUpRole(ctx context.Context, configMapName, key string) (string, error) {
	var roles corev1.ConfigMap
	err := r.Client.Get(ctx, client.ObjectKey{Namespace: r.Options.SystemNamespace, Name: configMapName}, &roles)
	role := cmp.Or(roles.Data["sagemaker."+key], roles.Data[key])
	if err == nil && role == "" {
		err = errors.New("it has no such key")
	}
	if err != nil {
		return "", NewRetryableError(ReasonMisconfigured,
			"IAM Role is not available for %q in ConfigMap %s/%s: %v", key, r.Options.SystemNamespace, configMapName, err)
	}
	return role, nil
}

// GetAWSClient returns the client for a namespace's jobs. An empty region means the namespace's default.
func (r *Runtime) GetAWSClient(ctx context.Context, settings NamespaceSettings, region string) (*awsapi.Client, error) {
	aws, err := r.AWS.For(ctx, awsapi.Location{Region: cmp.Or(region, settings.Region), Role: settings.Role})
	if err != nil {
		return nil, NewRetryableError(ReasonMisconfigured, "%v", err)
	}
	return aws, nil
}
