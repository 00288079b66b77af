// Command trainyard runs distributed training jobs.
package main

import (
	"os"

	"github.com/trainyard/trainyard/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
