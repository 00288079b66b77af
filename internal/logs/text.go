package logs

import (
	"regexp"
	"strconv"
	"strings"
)

var controlSequence = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// ToPlainText removes ANSI colours and the line ending. Of a line with carriage returns, it keeps the last part.
func ToPlainText(text string) string {
	text = strings.TrimRight(text, "\r\n")
	text = text[strings.LastIndexByte(text, '\r')+1:]
	if strings.Contains(text, "\x1b") {
		return controlSequence.ReplaceAllString(text, "")
	}
	return text
}

func formatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}
