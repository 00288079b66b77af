package diagnosis_test

import (
	"testing"

	"github.com/trainyard/trainyard/internal/diagnosis"
	"github.com/trainyard/trainyard/test/assert"
)

func TestMaskSecrets(t *testing.T) {
	for name, test := range map[string]struct {
		values        []string
		log, expected string
	}{
		"every occurrence":       {[]string{"hunter2"}, "+ T=hunter2\nlogin hunter2\n", "+ T=***\nlogin ***\n"},
		"trailing newline":       {[]string{"hunter2\n"}, "T=hunter2;\n", "T=***;\n"},
		"several lines":          {[]string{"BEGIN KEY\r\nabcdef\r\n"}, "x BEGIN KEY abcdef y\n", "x *** *** y\n"},
		"quoted by a shell":      {[]string{"pass'word"}, `+ T='pass'\''word'` + "\n", `+ T='***'\''***'` + "\n"},
		"overlapping values":     {[]string{"abcdef", "defghi"}, "<abcdefghi>\n", "<***>\n"},
		"truncated at the start": {[]string{"0123456789"}, "56789 failed\n", "*** failed\n"},
		"truncated at the end":   {[]string{"0123456789"}, "token 01234", "token ***"},
		"control characters":     {[]string{"abc\x7fdef"}, diagnosis.ExtractLogTail("T=abc\x7fdef\n"), "T=***\n"},
		"too short to mask":      {[]string{"1", "", "no"}, "exit 1: no file\n", "exit 1: no file\n"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, diagnosis.MaskSecrets(test.log, test.values), test.expected) })
	}
}
