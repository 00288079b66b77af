package local

import (
	"bytes"
	"io"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestContainerOutputWrite(t *testing.T) {
	longLine := strings.Repeat("x", maxLine)
	for name, test := range map[string]struct {
		writes []string
		// expected is the output after the writes, and flushed what finish adds.
		expected, flushed string
	}{
		"several lines":          {writes: []string{"a\n\nb\n"}, expected: "w | a\nw | \nw | b\n"},
		"line in two writes":     {writes: []string{"a", "b\n"}, expected: "w | ab\n"},
		"unterminated line":      {writes: []string{"a\nb"}, expected: "w | a\n", flushed: "w | b\n"},
		"progress bar":           {writes: []string{"\r1%\r2%\r"}, expected: "w | 1%\nw | 2%\n"},
		"CRLF in two writes":     {writes: []string{"a\r", "\nb\r\n"}, expected: "w | a\nw | b\n"},
		"line at the size limit": {writes: []string{longLine, "y"}, expected: "w | " + longLine + "\n", flushed: "w | y\n"},
	} {
		t.Run(name, func(t *testing.T) {
			var stdout bytes.Buffer
			pod := &corev1.Pod{Name: "j-w", Annotations: map[string]string{trainyard.AnnotationContainers: "main"}}
			output := newConsole(&jobspec.Spec{Name: "j"}, &stdout, io.Discard).newOutput(pod, &corev1.Container{Name: "main"})
			for _, text := range test.writes {
				byteCount, err := output.Write([]byte(text))
				assert.NoError(t, err)
				assert.Equal(t, byteCount, len(text))
			}
			assert.Equal(t, stdout.String(), test.expected)
			output.finish()
			assert.Equal(t, stdout.String(), test.expected+test.flushed)
		})
	}
}
