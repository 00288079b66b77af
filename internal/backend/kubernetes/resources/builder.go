// Package resources builds the Kubernetes objects of a job. It does no I/O.
package resources

import (
	"cmp"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/podspec"
)

const (
	// DefaultClusterDomain is the DNS suffix of most clusters.
	DefaultClusterDomain = "cluster.local"

	// maxInlinePeers is the longest peer list that is repeated in every pod.
	maxInlinePeers = 4 << 10

	peersVariable = "TRAINYARD_PEERS"
	peersKey      = "peers"
)

// Builder builds the objects of one job.
type Builder struct {
	spec          *jobspec.Spec
	clusterDomain string
	// perReplica means that peers are reached through one Service each, not the job's.
	perReplica bool
	specHash   string
	peerList   string
	peers      jobspec.Peers
}

// NewBuilder returns the builder of a job that has no validation errors.
func NewBuilder(spec *jobspec.Spec, clusterDomain string, servicePerReplica bool) *Builder {
	b := &Builder{spec: spec, clusterDomain: clusterDomain, perReplica: servicePerReplica, specHash: spec.ComputeHash()}
	b.peerList = spec.Framework.BuildPeerList(b)
	b.peers = jobspec.Peers{Network: b, List: b.peerList}
	if len(b.peerList) > maxInlinePeers {
		// The name follows the content, so a pod never sees a list that was meant for another size.
		name := spec.Name + "-peers-" + jobspec.ComputeDigest(string(spec.UID)+b.peerList)
		b.peers.List = "$(" + peersVariable + ")"
		b.peers.ListVariable = &corev1.EnvVar{Name: peersVariable, ValueFrom: &corev1.EnvVarSource{
			ConfigMapKeyRef: &corev1.ConfigMapKeySelector{Name: name, Key: peersKey},
		}}
	}
	return b
}

// Host implements jobspec.Network.
func (b *Builder) Host(replica jobspec.Replica) string {
	if b.spec.Services.BareNames {
		return replica.Name()
	}
	return replica.Name() + "." + b.spec.Services.Subdomain
}

// QualifiedHost implements jobspec.Network.
func (b *Builder) QualifiedHost(replica jobspec.Replica) string {
	if b.perReplica {
		return replica.Name() + "." + b.spec.Namespace + ".svc"
	}
	return replica.Name() + "." + b.getSubdomain()
}

// Port implements jobspec.Network.
func (b *Builder) Port(replica jobspec.Replica) int32 { return replica.Role.Port }

func (b *Builder) getSubdomain() string {
	return b.spec.Services.Subdomain + "." + b.spec.Namespace + ".svc"
}

// BuildPod returns a replica's pod.
func (b *Builder) BuildPod(replica jobspec.Replica, run trainyard.Run) *corev1.Pod {
	pod := podspec.Builder{Spec: b.spec, Peers: b.peers}.Build(replica, run)
	pod.APIVersion, pod.Kind = "v1", "Pod"
	podspec.SetOwner(pod, b.spec)
	podspec.SetSpecHash(pod, b.specHash)
	b.joinGang(pod, replica.Role)
	if !b.perReplica {
		pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, cmp.Or(b.spec.Services.Subdomain, pod.Spec.Subdomain)
	}
	if !b.perReplica && b.spec.Services.BareNames {
		if pod.Spec.DNSConfig == nil {
			pod.Spec.DNSConfig = &corev1.PodDNSConfig{}
		}
		pod.Spec.DNSConfig.Searches = append(pod.Spec.DNSConfig.Searches, b.getSubdomain()+"."+b.clusterDomain)
	}
	return pod
}

// BuildChildren returns the job's objects other than pods: those that the pods need to start, and those that can follow them.
func (b *Builder) BuildChildren() (required, optional []client.Object) {
	required, optional = b.buildServices()
	required = append(required, b.buildPodGroups()...)
	if b.peers.ListVariable != nil {
		configMap := b.buildConfigMap(b.peers.ListVariable.ValueFrom.ConfigMapKeyRef.Name, map[string]string{peersKey: b.peerList})
		configMap.Immutable = new(true)
		required = append(required, configMap)
	}
	required = append(required, b.buildVolumeClaims(false)...)
	for _, configMap := range b.spec.Resources.ConfigMaps {
		required = append(required, b.buildConfigMap(configMap.Name, configMap.Data))
	}
	if name := b.spec.Resources.SSHKeySecret; name != "" {
		// The key pair is generated only when the Secret is created.
		required = append(required, &corev1.Secret{
			APIVersion: "v1", Kind: "Secret", ObjectMeta: b.buildMetadata(name, nil),
			Type: corev1.SecretTypeSSHAuth, Immutable: new(true),
		})
	}
	if b.spec.Autoscaler != nil {
		optional = append(optional, &autoscalingv2.HorizontalPodAutoscaler{
			APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler", ObjectMeta: b.buildMetadata(b.spec.Name, nil),
			Spec: *b.spec.Autoscaler,
		})
	}
	return required, optional
}

// BuildRetained returns the objects that the pods need and that outlive the job.
func (b *Builder) BuildRetained() []client.Object { return b.buildVolumeClaims(true) }

func (b *Builder) buildVolumeClaims(retained bool) (objects []client.Object) {
	for _, claim := range b.spec.Resources.VolumeClaims {
		if claim.Retained != retained {
			continue
		}
		object := &corev1.PersistentVolumeClaim{
			APIVersion: "v1", Kind: "PersistentVolumeClaim",
			Name: claim.Name, Namespace: b.spec.Namespace, Labels: labels.Merge(claim.Labels, b.spec.Labels), Annotations: claim.Annotations,
			Spec: claim.Spec,
		}
		if !retained {
			podspec.SetOwner(object, b.spec)
		}
		objects = append(objects, object)
	}
	return objects
}

func (b *Builder) buildConfigMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{APIVersion: "v1", Kind: "ConfigMap", ObjectMeta: b.buildMetadata(name, nil), Data: data}
}

func (b *Builder) buildMetadata(name string, extraLabels map[string]string) metav1.ObjectMeta {
	metadata := metav1.ObjectMeta{Name: name, Labels: extraLabels}
	podspec.SetOwner(&metadata, b.spec)
	return metadata
}
