// Command apireference writes the API reference in Markdown from the Go types under api/: an
// index, and one page for each API group.
package main

import (
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
)

const apiImportPath = "github.com/trainyard/trainyard/api"

var minorVersionPattern = regexp.MustCompile(`^v\d+\.\d+`)

func main() {
	apiDirectory := flag.String("api", "api", "directory of the API packages")
	outputDirectory := flag.String("output", "docs", "directory in which to write "+indexPath+" and to replace "+groupDirectory+"/")
	kubernetesVersion := flag.String("kubernetes-version", "", "version of Kubernetes' reference to link to, such as v1.37.0")
	flag.Parse()
	if err := writeReference(os.DirFS(*apiDirectory), *outputDirectory, *kubernetesVersion); err != nil {
		log.Fatal(err)
	}
}

func writeReference(apiFiles fs.FS, outputDirectory, kubernetesVersion string) error {
	minorVersion := minorVersionPattern.FindString(kubernetesVersion)
	if minorVersion == "" {
		return fmt.Errorf("-kubernetes-version: invalid value %q, expected a version such as v1.37.0", kubernetesVersion)
	}
	types, err := loadTypes(apiFiles)
	if err != nil {
		return err
	}
	pages, err := renderPages(types, minorVersion)
	if err != nil {
		return err
	}
	// The page of a group that no longer exists must not remain.
	if err := os.RemoveAll(filepath.Join(outputDirectory, groupDirectory)); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(outputDirectory, groupDirectory), 0o755); err != nil {
		return err
	}
	for path, text := range pages {
		if err := os.WriteFile(filepath.Join(outputDirectory, path), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
