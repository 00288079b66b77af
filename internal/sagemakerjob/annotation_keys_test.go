package sagemakerjob

import (
	"strings"
	"testing"

	ack "github.com/trainyard/trainyard/api/services/v1alpha1"
)

func TestFindInvalidAnnotations(t *testing.T) {
	const useObjectKey = "did you mean services.k8s.aws/deletion-policy?"
	const useNamespaceKey = "did you mean sagemaker.services.k8s.aws/deletion-policy?"
	for _, test := range []struct {
		scope      AnnotationScope
		key, value string
		// expectedMessage is empty for an annotation that must not be reported.
		expectedMessage, expectedPolicy string
	}{
		{ObjectScope, "services.k8s.aws/deletion-polcy", "retain", useObjectKey, "retain"},
		{ObjectScope, "services.k8s.aws/deletionPolicy", "Delete", useObjectKey, "delete"},
		{ObjectScope, "services.k8s.aws/deletion_policy", "keep", useObjectKey, "keep"},
		{ObjectScope, "service.k8s.aws/deletion-policy", "retain", useObjectKey, "retain"},
		{ObjectScope, "services.k8s.io/deletion-policy", "retain", useObjectKey, "retain"},
		{ObjectScope, "services.k8s.aws.deletion-policy", "retain", useObjectKey, "retain"},
		{ObjectScope, "deletion-policy", "retain", useObjectKey, "retain"},
		{ObjectScope, ack.AnnotationNamespaceDeletionPolicy, "retain", useObjectKey, "retain"},
		{ObjectScope, "services.k8s.aws/on-delete", "Retain", "the key is unknown", "retain"},
		{ObjectScope, "services.k8s.aws/colour", "blue", "the key is unknown", ""},
		{ObjectScope, "services.k8s.aws/readonly", "true", "did you mean services.k8s.aws/read-only?", "retain"},
		{ObjectScope, "services.k8s.aws/readonly", "false", "did you mean services.k8s.aws/read-only?", ""},
		{ObjectScope, ack.AnnotationReadOnly, "yes", `invalid value "yes"`, "retain"},
		{ObjectScope, "services.k8s.aws/regoin", "eu-west-1", "did you mean services.k8s.aws/region?", ""},
		{ObjectScope, ack.AnnotationDefaultRegion, "eu-west-1", "did you mean services.k8s.aws/region?", ""},
		{ObjectScope, ack.AnnotationTeamID, "vision", "belongs on the Namespace", ""},
		{NamespaceScope, ack.AnnotationDeletionPolicy, "retain", useNamespaceKey, "retain"},
		{NamespaceScope, "sagemakr.services.k8s.aws/deletion-policy", "retain", useNamespaceKey, "retain"},
		{NamespaceScope, ack.AnnotationRegion, "eu-west-1", "did you mean services.k8s.aws/default-region?", ""},
		{NamespaceScope, ack.AnnotationReadOnly, "true", "belongs on the TrainingJob", "retain"},

		{ObjectScope, ack.AnnotationDeletionPolicy, "retain", "", ""},
		{ObjectScope, ack.AnnotationReadOnly, "True", "", ""},
		{ObjectScope, ack.AnnotationAdopted, "true", "", ""},
		{ObjectScope, "services.k8s.aws/ignore-field-drift", "spec.tags", "", ""},
		{ObjectScope, "example.com/deletion-policy", "retain", "", ""},
		{ObjectScope, "service.k8s.aws/stack", "web", "", ""},
		{ObjectScope, "region", "emea", "", ""},
		{NamespaceScope, ack.AnnotationOwnerAccountID, "222222222222", "", ""},
		{NamespaceScope, "s3.services.k8s.aws/deletion-policy", "retain", "", ""},
	} {
		t.Run(test.scope.kind+" "+test.key+"="+test.value, func(t *testing.T) {
			invalid := FindInvalidAnnotations(map[string]string{test.key: test.value}, test.scope)
			if (len(invalid) == 0) != (test.expectedMessage == "") {
				t.Fatalf("found %+v, expected the message %q", invalid, test.expectedMessage)
			}
			for _, actual := range invalid {
				if !strings.Contains(actual.Message, test.key) || !strings.Contains(actual.Message, test.expectedMessage) ||
					actual.deletionPolicy != test.expectedPolicy {
					t.Errorf("found %+v, expected the message %q and the policy %q", actual, test.expectedMessage, test.expectedPolicy)
				}
			}
		})
	}
}
