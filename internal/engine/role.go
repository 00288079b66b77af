package engine

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// role is a role of the spec with its stored state.
type role struct {
	*jobspec.Role
	// replicas has the stored size until resizeRoles runs.
	replicas  []*replica
	retries   int32
	startTime *metav1.Time
}

// grow appends replicas until the role has size of them.
func (r *role) grow(size int) {
	for index := len(r.replicas); index < size; index++ {
		r.replicas = append(r.replicas, &replica{Replica: r.Replica(index)})
	}
}

func (r *role) countReplicas(predicate func(*replica) bool) (count int) {
	for _, replica := range r.replicas {
		if predicate(replica) {
			count++
		}
	}
	return count
}

// isComplete reports whether every replica has succeeded. It is true for a role without replicas.
func (r *role) isComplete() bool { return r.countReplicas((*replica).hasSucceeded) == len(r.replicas) }

// roleList holds a job's roles in the order of the spec.
type roleList []*role

func (roles roleList) get(spec *jobspec.Role) *role {
	return roles[slices.IndexFunc(roles, func(r *role) bool { return r.Role == spec })]
}

// allReplicas is an iterator over the replicas of all roles.
func (roles roleList) allReplicas(yield func(*replica) bool) {
	for _, role := range roles {
		for _, replica := range role.replicas {
			if !yield(replica) {
				return
			}
		}
	}
}

func (roles roleList) containsReplica(predicate func(*replica) bool) bool {
	return slices.ContainsFunc(roles, func(r *role) bool { return slices.ContainsFunc(r.replicas, predicate) })
}

func (roles roleList) filterReplicas(predicate func(*replica) bool) (matches []*replica) {
	for r := range roles.allReplicas {
		if predicate(r) {
			matches = append(matches, r)
		}
	}
	return matches
}

func (roles roleList) countReplicas() (count int) {
	for _, role := range roles {
		count += len(role.replicas)
	}
	return count
}

// findUnmetDependency returns the dependency that r waits for, or nil. A role that has started has none.
func (roles roleList) findUnmetDependency(r *role) *jobspec.Dependency {
	if len(r.DependsOn) == 0 || r.startTime != nil || slices.ContainsFunc(r.replicas, (*replica).isCreated) {
		return nil
	}
	for _, dependency := range r.DependsOn {
		isUnmet := func(r *replica) bool { return !r.hasSucceeded() && (dependency.Complete || !r.isReady()) }
		if slices.ContainsFunc(roles.get(dependency.Role).replicas, isUnmet) {
			return &dependency
		}
	}
	return nil
}

// awaitsCompletion reports whether r waits, directly or transitively, for another role to complete.
func (roles roleList) awaitsCompletion(r *role) bool {
	dependency := roles.findUnmetDependency(r)
	return dependency != nil && (dependency.Complete || roles.awaitsCompletion(roles.get(dependency.Role)))
}

// hasMinReplicas reports whether enough replicas have started for the job to count as running.
func (roles roleList) hasMinReplicas() bool {
	total := 0
	for _, role := range roles {
		// A job is running while an earlier step, such as a download, runs.
		if roles.awaitsCompletion(role) {
			continue
		}
		started := role.countReplicas((*replica).hasStarted)
		if started < min(role.MinAvailable, len(role.replicas)) {
			return false
		}
		total += started
	}
	return total > 0
}

// isTrainingRole reports whether role runs the user's training. If all roles are auxiliary, all count as training.
func isTrainingRole(spec *jobspec.Spec, role *jobspec.Role) bool {
	return !role.Auxiliary || !slices.ContainsFunc(spec.Roles, func(r *jobspec.Role) bool { return !r.Auxiliary })
}

// isServerRole reports whether role serves other replicas and never finishes, as a parameter server does.
func isServerRole(role *jobspec.Role) bool {
	return role.AfterSuccess == jobspec.StopAfterOtherReplicas
}
