package diagnosis_test

import (
	"strings"
	"testing"

	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/test/assert"
)

func TestTruncateMessageSanitizesAndBoundsText(t *testing.T) {
	assert.Equal(t, diagnosis.TruncateMessage("a\x00b\x7fc\u0080d\xffe\t\x1b[0m\n"), "abcde\t\x1b[0m\n")
	assert.Equal(t, diagnosis.TruncateMessage(strings.Repeat("é", 5000)), strings.Repeat("é", 510)+"...")
}
