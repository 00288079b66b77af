// Package terminal keeps text from manifests, statuses and logs from controlling a terminal.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
)

// EscapeLine returns text as one line, with its control characters written as escapes.
func EscapeLine(text string) string {
	var line strings.Builder
	for _, r := range text {
		if r == '\t' || !unicode.IsControl(r) && !unicode.Is(unicode.Bidi_Control, r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return line.String()
}

// EscapeLines is Line for each line of text, with an indent before all but the first.
func EscapeLines(text, indent string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, EscapeLine(strings.TrimRight(line, "\r\n")))
	}
	return strings.Join(lines, "\n"+indent)
}
