package engine

import (
	"iter"
	"slices"
	"strings"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/diagnosis"
)

// SecretRefs is a sorted, comma-separated list of NAME=OPTIONAL. As a string, it keeps Pod comparable.
type SecretRefs string

// All yields each Secret's name, and whether the pod can start without it.
func (refs SecretRefs) All() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for ref := range strings.SplitSeq(string(refs), ",") {
			if name, optional, _ := strings.Cut(ref, "="); name != "" && !yield(name, optional == "true") {
				return
			}
		}
	}
}

// SecretValues holds the values of the Secrets that one pod refers to.
type SecretValues struct {
	Values []string
	// ReadError is set if a Secret does not exist or may not be read.
	ReadError string
}

// redactLogTails masks Secret values in the log tails that failures has and stored lacks, since more
// users can read a job's status than its Secrets. It returns the pods whose Secrets observation lacks.
func redactLogTails(failures, stored []trainyard.Failure, observation Observation) (requested []Pod) {
	for i := range failures {
		failure := &failures[i]
		isRedacted := slices.ContainsFunc(stored, func(earlier trainyard.Failure) bool {
			return earlier.Replica == failure.Replica && earlier.LogTail == failure.LogTail
		})
		index := slices.IndexFunc(observation.Pods, func(pod Pod) bool { return pod.Name == failure.Replica })
		if isRedacted || failure.LogTail == "" || index < 0 || observation.Pods[index].Secrets == "" {
			continue
		}
		pod := observation.Pods[index]
		secrets, isKnown := observation.Secrets[pod.UID]
		switch {
		case !isKnown:
			failure.LogTail = ""
			requested = append(requested, pod)
		case secrets.ReadError != "":
			notice := "(the log is not shown, since its Secret values cannot be masked: " + secrets.ReadError + ")\n"
			failure.LogTail = diagnosis.TruncateMessage(notice)
		default:
			failure.LogTail = diagnosis.MaskSecrets(failure.LogTail, secrets.Values)
		}
	}
	return requested
}
