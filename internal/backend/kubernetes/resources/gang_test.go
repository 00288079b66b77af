package resources_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend/kubernetes/resources"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestBuildChildrenPodGroups(t *testing.T) {
	master, worker, elastic, dependent := newRole("master", 1), newRole("worker", 3), newRole("worker", 3), newRole("worker", 3)
	elastic.MinAvailable = 1
	dependent.DependsOn = []jobspec.Dependency{{Role: master, Complete: true}}
	for name, test := range map[string]struct {
		gang   jobspec.Gang
		worker *jobspec.Role
		// expected holds the groups' names and specs. The workers belong to the last.
		expected []string
	}{
		"all replicas": {jobspec.Gang{}, worker, []string{"j map[minMember:4 minResources:map[cpu:8]]"}},
		"elastic role": {jobspec.Gang{}, elastic, []string{"j map[minMember:2 minResources:map[cpu:4]]"}},
		"MinMember":    {jobspec.Gang{MinMember: new(int32(3))}, worker, []string{"j map[minMember:3 minResources:map[cpu:6]]"}},
		"MinResources": {
			jobspec.Gang{MinResources: corev1.ResourceList{"memory": resource.MustParse("1Gi")}}, worker,
			[]string{"j map[minMember:4 minResources:map[memory:1Gi]]"},
		},
		"Volcano": {jobspec.Gang{Volcano: true, Queue: "q"}, worker, []string{"j map[minMember:4 minResources:map[cpu:8] queue:q]"}},
		"dependent role": {
			jobspec.Gang{}, dependent,
			[]string{"j map[minMember:1 minResources:map[cpu:2]]", "j-worker map[minMember:3 minResources:map[cpu:6]]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := newSpec(master, test.worker)
			spec.Gang = &test.gang
			builder := resources.NewBuilder(spec, resources.DefaultClusterDomain, false)
			pod := builder.BuildPod(test.worker.Replica(0), trainyard.Run{})
			kind, podGroupName := resources.CoschedulingPodGroup, pod.Labels["scheduling.x-k8s.io/pod-group"]
			if test.gang.Volcano {
				kind, podGroupName = resources.VolcanoPodGroup, pod.Annotations["scheduling.k8s.io/group-name"]
			}
			groups, _ := builder.BuildChildren()
			var actual []string
			for _, group := range groups {
				assert.Equal(t, group.GetObjectKind().GroupVersionKind(), kind)
				actual = append(actual, fmt.Sprint(group.GetName(), " ", group.(*unstructured.Unstructured).Object["spec"]))
			}
			assert.Equal(t, actual, test.expected)
			assert.Equal(t, podGroupName, groups[len(groups)-1].GetName())
			assert.Equal(t, resources.IsGangMember(pod, jobspec.Volcano), test.gang.Volcano)
		})
	}
}
