package terminal

import (
	"strings"
	"testing"

	"github.com/trainyard/trainyard/test/assert"
)

func TestLine(t *testing.T) {
	for text, expected := range map[string]string{
		"é\t'日本'":          "é\t'日本'",
		"a\r\nb":           `a\r\nb`,
		"\x1b]0;title\a":   `\x1b]0;title\a`,
		"\u009b2J \u202ea": `\u009b2J \u202ea`,
		"\xff":             "\ufffd",
	} {
		assert.Equal(t, EscapeLine(text), expected)
	}
}

func TestLines(t *testing.T) {
	assert.Equal(t, EscapeLines("a\r\n\x1bb\n", "> "), "a\n> \\x1bb")
}

func TestPalettePaint(t *testing.T) {
	assert.Equal(t, Palette{enabled: true}.Paint(Red, "a"), "\x1b[31ma\x1b[0m")
	assert.Equal(t, Palette{enabled: true}.Paint("", "a"), "a")
	assert.Equal(t, NewPalette(&strings.Builder{}).Paint(Red, "a"), "a")
}

func TestTablePrint(t *testing.T) {
	var out strings.Builder
	table := Table{Out: &out}
	assert.NoError(t, table.Print([][]Cell{{{Text: "NAME"}, {Text: "PHASE"}}, {{Text: "ééé\n"}, {Text: "Failed", Colour: Red}}}))
	assert.NoError(t, table.Print([][]Cell{{{Text: "b"}, {Text: "Running"}}}))
	assert.Equal(t, out.String(), "NAME    PHASE\nééé\\n   Failed\nb       Running\n")
}

func TestProgress(t *testing.T) {
	for isTerminal, expected := range map[bool]string{
		false: "failed\n",
		true:  "\r\x1b[K[==========                    ] 1/3  copying\r\x1b[Kfailed\n",
	} {
		var out strings.Builder
		progress := &Progress{out: &out, isTerminal: isTerminal}
		progress.Show(1, 3, "copying")
		progress.Print("failed")
		assert.Equal(t, out.String(), expected)
	}
}
