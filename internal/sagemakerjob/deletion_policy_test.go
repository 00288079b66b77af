package sagemakerjob

import (
	"strings"
	"testing"
)

func TestResolvePolicy(t *testing.T) {
	requesting := func(policy string) []InvalidAnnotation {
		return []InvalidAnnotation{{Message: "mistyped-key", deletionPolicy: policy}}
	}
	for name, test := range map[string]struct {
		settings                      DeletionSettings
		expectedPolicy, expectedError string
	}{
		"default":                         {DeletionSettings{}, "delete", ""},
		"namespace over default":          {DeletionSettings{NamespacePolicy: "retain"}, "retain", ""},
		"object over namespace":           {DeletionSettings{ObjectPolicy: "delete", NamespacePolicy: "retain"}, "delete", ""},
		"invalid object value":            {DeletionSettings{ObjectPolicy: "Retain"}, "", `invalid value "Retain"`},
		"invalid namespace value":         {DeletionSettings{NamespacePolicy: "keep"}, "", "sagemaker.services.k8s.aws/deletion-policy"},
		"object key asks to retain":       {DeletionSettings{InvalidOnObject: requesting("retain")}, "", "mistyped-key"},
		"object key against object value": {DeletionSettings{ObjectPolicy: "delete", InvalidOnObject: requesting("retain")}, "", "mistyped-key"},
		"object key asks to delete":       {DeletionSettings{NamespacePolicy: "retain", InvalidOnObject: requesting("delete")}, "", "mistyped-key"},
		"object key agrees":               {DeletionSettings{NamespacePolicy: "retain", InvalidOnObject: requesting("retain")}, "retain", ""},
		"unrelated key":                   {DeletionSettings{InvalidOnObject: requesting("")}, "delete", ""},
		"namespace key asks to retain":    {DeletionSettings{InvalidOnNamespace: requesting("retain")}, "", "mistyped-key"},
		"object over namespace key":       {DeletionSettings{ObjectPolicy: "delete", InvalidOnNamespace: requesting("retain")}, "delete", ""},
		"attempt of a TrainJob":           {DeletionSettings{ObjectPolicy: "delete", InvalidOnObject: requesting("retain"), IsAttempt: true}, "delete", ""},
	} {
		test.settings.DefaultPolicy = "delete"
		policy, err := test.settings.ResolvePolicy()
		if policy != test.expectedPolicy || (err == nil) != (test.expectedError == "") ||
			err != nil && !strings.Contains(err.Error(), test.expectedError) {
			t.Errorf("%s: policy %q and error %v, expected %q and %q", name, policy, err, test.expectedPolicy, test.expectedError)
		}
	}
}
