package terminal

import (
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	barWidth       = 30
	redrawInterval = 100 * time.Millisecond
)

// Progress keeps one line up to date on a terminal. Anywhere else it draws nothing.
type Progress struct {
	out        io.Writer
	isTerminal bool
	drawnAt    time.Time
}

// NewProgress returns a progress line that writes to out.
func NewProgress(out io.Writer) *Progress {
	return &Progress{out: out, isTerminal: isTerminal(out)}
}

// Show draws the line, with a bar if the total is known.
func (p *Progress) Show(done, total int, text string) {
	if !p.isTerminal || time.Since(p.drawnAt) < redrawInterval {
		return
	}
	if total > 0 {
		text = fmt.Sprintf("[%-*s] %d/%d  %s", barWidth, strings.Repeat("=", barWidth*done/total), done, total, text)
	}
	p.Clear()
	fmt.Fprint(p.out, EscapeLine(text))
	p.drawnAt = time.Now()
}

// Print writes a line that is not redrawn.
func (p *Progress) Print(text string) {
	p.Clear()
	fmt.Fprintln(p.out, EscapeLine(text))
}

// Clear removes the line.
func (p *Progress) Clear() {
	if p.isTerminal {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
	p.drawnAt = time.Time{}
}
