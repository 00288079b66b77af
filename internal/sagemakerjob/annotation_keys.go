package sagemakerjob

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
)

// ACK's annotation prefixes: the one that all its controllers share, and SageMaker's.
const (
	ackDomain       = "services.k8s.aws"
	sageMakerDomain = "sagemaker." + ackDomain
)

// maxTypoDistance is the largest edit distance at which one word counts as a misspelling of another.
const maxTypoDistance = 2

// AnnotationScope is a kind of object, and the ACK annotation keys that are valid on it.
type AnnotationScope struct {
	kind string
	keys []string
}

// The scopes of ACK annotations.
var (
	ObjectScope = AnnotationScope{"TrainingJob", []string{
		ack.AnnotationDeletionPolicy, ack.AnnotationReadOnly, ack.AnnotationRegion, ack.AnnotationAdopted,
		ack.AnnotationAdoptionPolicy, ack.AnnotationAdoptionFields, ack.AnnotationIgnoreFieldDrift,
	}}
	NamespaceScope = AnnotationScope{"Namespace", []string{
		ack.AnnotationNamespaceDeletionPolicy, ack.AnnotationDefaultRegion,
		ack.AnnotationOwnerAccountID, ack.AnnotationTeamID, ack.AnnotationEndpointURL,
	}}
)

// InvalidAnnotation is an annotation that was meant for ACK and has no effect.
type InvalidAnnotation struct {
	// Message names the key, and the correction if one is known.
	Message string
	// deletionPolicy is the policy that the annotation may be asking for. It is empty if the annotation
	// is not about deletion, and neither delete nor retain if its value is unclear too.
	deletionPolicy string
}

// FindInvalidAnnotations returns the mistyped and misplaced ACK annotations, in the order of their keys.
func FindInvalidAnnotations(annotations map[string]string, scope AnnotationScope) (invalid []InvalidAnnotation) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		value := annotations[key]
		var problem, intendedKey string
		switch {
		case !slices.Contains(scope.keys, key):
			intendedKey = findIntendedKey(key, scope)
			if !isMeantForACK(key, intendedKey) {
				continue
			}
			problem = describeKeyProblem(intendedKey, scope)
		case key == ack.AnnotationReadOnly && !slices.Contains([]string{"true", "false", ""}, strings.ToLower(value)):
			problem, intendedKey = fmt.Sprintf(`invalid value %.64q, expected "true" or "false"`, value), key
		default:
			continue
		}
		invalid = append(invalid, InvalidAnnotation{
			Message:        fmt.Sprintf("the %s's annotation %s has no effect: %s", scope.kind, key, problem),
			deletionPolicy: inferDeletionPolicy(intendedKey, value),
		})
	}
	return invalid
}

// findIntendedKey returns the valid key whose name is closest to key's, or "" if none is close.
// Among equally close keys, it prefers those of scope.
func findIntendedKey(key string, scope AnnotationScope) (intendedKey string) {
	name, bestDistance := getKeyName(key), maxTypoDistance+1
	for _, candidate := range slices.Concat(scope.keys, ObjectScope.keys, NamespaceScope.keys) {
		if distance := computeEditDistance(name, getKeyName(candidate)); distance < bestDistance {
			intendedKey, bestDistance = candidate, distance
		}
	}
	return intendedKey
}

// getKeyName returns the part of key after its prefix, in lower case. ACK's prefix may end in a dot instead of a slash.
func getKeyName(key string) string {
	key = strings.ToLower(key)
	if _, name, found := strings.Cut(key, "/"); found {
		return name
	}
	if _, name, found := strings.Cut(key, ackDomain+"."); found {
		return name
	}
	return key
}

// isMeantForACK distinguishes our keys from those of other tools, and of ACK's controllers for other services.
func isMeantForACK(key, intendedKey string) bool {
	domain, _, hasPrefix := strings.Cut(strings.ToLower(key), "/")
	if !hasPrefix {
		return strings.Contains(domain, ackDomain) || isDeletionPolicyKey(intendedKey)
	}
	if service, found := strings.CutSuffix(domain, "."+ackDomain); found {
		return isSimilar(service, "sagemaker")
	}
	// Other AWS controllers have similar prefixes, such as service.k8s.aws, so the name must match as well.
	return domain == ackDomain || intendedKey != "" &&
		(isSimilar(domain, ackDomain) || isSimilar(domain, sageMakerDomain) || domain == "services.k8s.io" || domain == "sagemaker.k8s.aws")
}

func describeKeyProblem(intendedKey string, scope AnnotationScope) string {
	switch {
	case intendedKey == "":
		return "the key is unknown; the valid keys are " + strings.Join(scope.keys, ", ")
	case slices.Contains(scope.keys, intendedKey):
		return "did you mean " + intendedKey + "?"
	case intendedKey == ack.AnnotationRegion:
		return "did you mean " + ack.AnnotationDefaultRegion + "?"
	case intendedKey == ack.AnnotationDefaultRegion:
		return "did you mean " + ack.AnnotationRegion + "?"
	case scope.kind == ObjectScope.kind:
		return intendedKey + " belongs on the Namespace"
	}
	return intendedKey + " belongs on the TrainingJob"
}

func isDeletionPolicyKey(key string) bool {
	return key == ack.AnnotationDeletionPolicy || key == ack.AnnotationNamespaceDeletionPolicy
}

// inferDeletionPolicy returns the value for InvalidAnnotation.deletionPolicy.
func inferDeletionPolicy(intendedKey, value string) string {
	value = strings.ToLower(value)
	switch {
	case isSimilar(value, ack.DeletionRetain), intendedKey == ack.AnnotationReadOnly && value != "false":
		return ack.DeletionRetain
	case isDeletionPolicyKey(intendedKey):
		return value
	}
	return ""
}

func isSimilar(a, b string) bool { return computeEditDistance(a, b) <= maxTypoDistance }

// computeEditDistance returns the Levenshtein distance in bytes. Above maxTypoDistance, it may return a lower bound.
func computeEditDistance(a, b string) int {
	if difference := max(len(a)-len(b), len(b)-len(a)); difference > maxTypoDistance {
		return difference
	}
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
