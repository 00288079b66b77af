package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/trainyard/trainyard/internal/logs"
	"github.com/trainyard/trainyard/test/assert"
)

func TestLogPrinterPrintLine(t *testing.T) {
	var stdout, stderr strings.Builder
	cmd := &cobra.Command{}
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	printer := newLogPrinter(cmd, true)
	printer.printLine(logs.Line{Replica: "worker-10", Time: time.Unix(1, 0), Text: "a"})
	printer.printLine(logs.Line{Replica: "ps-0", Time: time.Unix(2, 0), Text: "\x1b"})
	printer.printLine(logs.Line{Text: "notice"})
	assert.Equal(t, stdout.String(), "1970-01-01T00:00:01.000Z worker-10 | a\n1970-01-01T00:00:02.000Z ps-0      | \\x1b\n")
	assert.Equal(t, stderr.String(), "trainyard: notice\n")
}
