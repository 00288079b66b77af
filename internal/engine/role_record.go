package engine

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
)

// restoreRole is the inverse of buildRoleRecord.
func restoreRole(spec *jobspec.Role, record trainyard.RoleRecord) *role {
	role := &role{Role: spec, retries: record.Retries, startTime: record.StartTime}
	role.grow(min(int(record.Replicas), jobspec.MaxReplicas))
	update := func(indexes trainyard.Indexes, apply func(*replica)) {
		for index := range indexes.Below(len(role.replicas)) {
			apply(role.replicas[index])
		}
	}
	// The sets overlap, and a later one takes precedence.
	update(record.Created, func(r *replica) { r.state = replicaActive })
	update(record.Failed, func(r *replica) { r.state = replicaFailed })
	update(record.Disconnected, func(r *replica) { r.state = replicaDisconnected })
	update(record.Succeeded, func(r *replica) { r.state = replicaSucceeded })

	update(record.FailedBeforePeers, func(r *replica) { r.incident.failedBeforePeers = true })
	update(record.InLastIncident, func(r *replica) { r.incident.isAffected = true })
	update(record.AwaitingTermination, func(r *replica) { r.incident.isAwaitingTermination = true })
	for _, restarts := range record.ContainerRestarts {
		update(restarts.Replicas, func(r *replica) { r.countedRestarts = restarts.Count })
	}
	return role
}

func buildRoleRecord(role *role) trainyard.RoleRecord {
	replicas := role.replicas
	record := trainyard.RoleRecord{
		Name:                role.Name,
		Replicas:            int32(len(replicas)),
		StartTime:           role.startTime,
		Retries:             role.retries,
		Created:             formatIndexes(replicas, (*replica).isCreated),
		Succeeded:           formatIndexes(replicas, (*replica).hasSucceeded),
		Failed:              formatIndexes(replicas, func(r *replica) bool { return r.state == replicaFailed }),
		Disconnected:        formatIndexes(replicas, func(r *replica) bool { return r.state == replicaDisconnected }),
		FailedBeforePeers:   formatIndexes(replicas, func(r *replica) bool { return r.incident.failedBeforePeers }),
		InLastIncident:      formatIndexes(replicas, func(r *replica) bool { return r.incident.isAffected }),
		AwaitingTermination: formatIndexes(replicas, func(r *replica) bool { return r.incident.isAwaitingTermination }),
	}
	counts := map[int32]bool{}
	for _, r := range replicas {
		if r.countedRestarts > 0 {
			counts[r.countedRestarts] = true
		}
	}
	for _, count := range slices.Sorted(maps.Keys(counts)) {
		record.ContainerRestarts = append(record.ContainerRestarts, trainyard.RestartCount{
			Count: count, Replicas: formatIndexes(replicas, func(r *replica) bool { return r.countedRestarts == count }),
		})
	}
	return record
}

// formatIndexes returns the indexes of the replicas that satisfy predicate, as ranges.
func formatIndexes(replicas []*replica, predicate func(*replica) bool) trainyard.Indexes {
	var spans []string
	for index := 0; index < len(replicas); index++ {
		if !predicate(replicas[index]) {
			continue
		}
		span, first := strconv.Itoa(index), index
		for index+1 < len(replicas) && predicate(replicas[index+1]) {
			index++
		}
		if index > first {
			span += "-" + strconv.Itoa(index)
		}
		spans = append(spans, span)
	}
	return trainyard.Indexes(strings.Join(spans, ","))
}
