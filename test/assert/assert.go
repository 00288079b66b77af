// Package assert holds the comparisons that unit tests share.
package assert

import (
	"strings"

	"github.com/google/go-cmp/cmp"
)

// T is the part of *testing.T that assertions need. A property test's *rapid.T has it too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Equal fails the test with a diff unless actual equals expected.
func Equal[V any](t T, actual, expected V, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(expected, actual, options...); diff != "" {
		t.Fatalf("(-expected +actual)\n%s", diff)
	}
}

// Contains fails the test unless text contains every substring.
func Contains(t T, text string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			t.Fatalf("expected %q in:\n%s", substring, text)
		}
	}
}

// NoError fails the test unless err is nil.
func NoError(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}
