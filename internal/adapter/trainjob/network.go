package trainjob

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	trainerv1 "github.com/trainyard/trainyard/api/trainer/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

func (t jobSetTranslator) readNetwork() {
	network, path := cmp.Or(t.runtime.Template.Spec.Network, &trainerv1.Network{}), jobSetPath.Child("network")
	if ptr.Deref(network.EnableDNSHostnames, true) {
		t.spec.Services.Subdomain = cmp.Or(network.Subdomain, t.spec.Name)
		t.spec.Services.OnlyReady = !ptr.Deref(network.PublishNotReadyAddresses, true)
		if errs := validation.IsDNS1035Label(t.spec.Services.Subdomain); len(errs) > 0 {
			t.spec.AddError(path.Child("subdomain"), "%s", errs[0])
		}
	} else if network.Subdomain != "" {
		t.spec.AddWarning(path.Child("subdomain"), "has no effect, since enableDNSHostnames is false")
	}
	for _, job := range t.replicatedJobs {
		pod, path := &job.getPodTemplate().Spec, job.path.Child("template", "spec", "template", "spec")
		if pod.Hostname != "" {
			t.spec.AddWarning(path.Child("hostname"), "has no effect, since each pod's host name is its own name")
		}
		if ours := t.spec.Services.Subdomain; pod.Subdomain != "" && ours != "" && pod.Subdomain != ours {
			t.spec.AddWarning(path.Child("subdomain"), "is overridden by network.subdomain, which is %s", ours)
		}
	}
	if coordinator := t.runtime.Template.Spec.Coordinator; coordinator != nil {
		t.readCoordinator(coordinator, jobSetPath.Child("coordinator"))
	}
}

func (t jobSetTranslator) readCoordinator(coordinator *trainerv1.Coordinator, path *field.Path) {
	roles := t.listRoles([]string{coordinator.ReplicatedJob}, path.Child("replicatedJob"))
	if coordinator.JobIndex < 0 || coordinator.JobIndex >= len(roles) || coordinator.PodIndex < 0 || coordinator.PodIndex >= roles[coordinator.JobIndex].Replicas {
		t.spec.AddError(path, "there is no such pod")
		return
	}
	address := t.requireHostname(roles[coordinator.JobIndex].Replica(coordinator.PodIndex), path)
	if len(address) > content.LabelValueMaxLength {
		t.spec.AddError(field.NewPath("metadata", "name"), "the coordinator's address %q is too long for a label", address)
	}
	for _, job := range t.replicatedJobs {
		job.editPods(func(pod *corev1.PodTemplateSpec) {
			pod.Labels = labels.Merge(pod.Labels, labels.Set{jobSetPrefix + "coordinator": address})
		})
	}
}

// requireHostname returns a replica's DNS name, on behalf of a field that cannot do without one.
func (t *translation) requireHostname(replica jobspec.Replica, path *field.Path) string {
	if t.spec.Services.Subdomain == "" {
		t.spec.AddError(path, "needs network.enableDNSHostnames")
	}
	return replica.Name() + "." + t.spec.Services.Subdomain
}
