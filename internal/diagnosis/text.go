package diagnosis

import (
	"strings"
	"unicode"
)

// These limits, in bytes, keep a job's status small.
const (
	maxMessageBytes = 1024
	maxLogTailBytes = 2048
)

// TruncateMessage shortens a message to what a status may hold.
func TruncateMessage(message string) string {
	if len(message) <= maxMessageBytes {
		return SanitizeText(message)
	}
	return SanitizeText(message[:maxMessageBytes-len("...")]) + "..."
}

// SanitizeText drops invalid UTF-8, and the control characters other than line breaks, tabs and ESC.
func SanitizeText(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !strings.ContainsRune("\n\r\t\x1b", r) {
			return -1
		}
		return r
	}, strings.ToValidUTF8(text, ""))
}

// JoinMessage returns "summary: detail", or whichever of the two is not empty.
func JoinMessage(summary, detail string) string {
	if summary == "" || detail == "" {
		return summary + detail
	}
	return summary + ": " + detail
}
