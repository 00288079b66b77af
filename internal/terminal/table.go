package terminal

import (
	"bufio"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// Colour is an ANSI colour code.
type Colour string

// The colours of the output.
const (
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Blue   Colour = "34"
	Purple Colour = "35"
	Cyan   Colour = "36"
)

// Palette colours text for a terminal, and leaves it plain anywhere else or under NO_COLOR.
type Palette struct{ enabled bool }

// NewPalette returns the palette for an output.
func NewPalette(out io.Writer) Palette {
	return Palette{isTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func isTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// Paint colours text, which must already be escaped.
func (p Palette) Paint(colour Colour, text string) string {
	if !p.enabled || colour == "" {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}

// Cell is one field of a table.
type Cell struct {
	Text   string
	Colour Colour
}

// Table prints aligned rows. It keeps its widths, so that later rows line up with earlier ones.
type Table struct {
	Out    io.Writer
	widths []int
}

// Print escapes and prints rows of equal length.
func (t *Table) Print(rows [][]Cell) error {
	const gap = 3
	for _, row := range rows {
		if t.widths == nil {
			t.widths = make([]int, len(row))
		}
		for i := range row {
			row[i].Text = EscapeLine(row[i].Text)
			t.widths[i] = max(t.widths[i], utf8.RuneCountInString(row[i].Text))
		}
	}
	out, palette := bufio.NewWriter(t.Out), NewPalette(t.Out)
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(palette.Paint(cell.Colour, cell.Text))
			line.WriteString(strings.Repeat(" ", t.widths[i]+gap-utf8.RuneCountInString(cell.Text)))
		}
		_, _ = out.WriteString(strings.TrimRight(line.String(), " ") + "\n") // Flush reports any error.
	}
	return out.Flush()
}
