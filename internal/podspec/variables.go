package podspec

import (
	"iter"
	"strings"
)

// MaxVariableSize is Linux's limit on one NAME=value string with its terminator.
const MaxVariableSize = 128 << 10

// Variables are what a container's manifest defines, and so what $(VAR) can refer to.
type Variables map[string]string

// Expand follows Kubernetes: $$ is a dollar sign, and a reference to nothing stays as it is.
// It stops past MaxVariable, since references can double and double.
func (v Variables) Expand(text string) string {
	var expanded strings.Builder
	grown := 0
	for literal, name := range splitReferences(text) {
		if literal != "" {
			expanded.WriteString(literal)
		} else if value, defined := v[name]; defined && grown <= MaxVariableSize {
			grown += len(value)
			expanded.WriteString(value)
		} else {
			expanded.WriteString("$(" + name + ")")
		}
	}
	return expanded.String()
}

// splitReferences yields the parts of text in linear time: either a literal, with $$ unescaped,
// or an empty literal and the name in a $(NAME) reference.
func splitReferences(text string) iter.Seq2[string, string] {
	return func(yield func(literal, name string) bool) {
		// Without this bound, each unclosed "$(" would scan to the end of text.
		lastClosing := strings.LastIndexByte(text, ')')
		for start := 0; start < len(text); {
			var literal, name string
			switch rest := text[start:]; {
			case strings.HasPrefix(rest, "$$"):
				literal, start = "$", start+len("$$")
			case strings.HasPrefix(rest, "$(") && start < lastClosing:
				name, _, _ = strings.Cut(rest[len("$("):], ")")
				start += len(name) + len("$()")
			default:
				literal = rest
				if next := strings.IndexByte(rest[1:], '$'); next >= 0 {
					literal = rest[:1+next]
				}
				start += len(literal)
			}
			if !yield(literal, name) {
				return
			}
		}
	}
}
