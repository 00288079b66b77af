// Command image writes an OCI image layout that holds one static program and the public root
// certificates, with no container engine.
package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"errors"
	"log"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: image PROGRAM ARCHITECTURE NAME DIRECTORY")
	}
	if err := write(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func write(programPath, architecture, name, directory string) error {
	files, err := layer(programPath)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/trainyard"}, User: "65532:65532"},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, static.NewLayer(files, types.OCIUncompressedLayer)); err != nil {
		return err
	}
	index, err := layout.Write(directory, empty.Index)
	if err != nil {
		return err
	}
	return index.AppendImage(image, layout.WithAnnotations(map[string]string{"io.containerd.image.name": name, "org.opencontainers.image.ref.name": name}))
}

func layer(programPath string) ([]byte, error) {
	program, err := os.ReadFile(programPath)
	var roots []byte
	for root := range bundle.Roots() {
		// A PEM file cannot carry a constraint, so such roots are left out.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	add := func(name string, mode int64, content []byte) {
		headerErr := files.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))})
		_, writeErr := files.Write(content)
		err = errors.Join(err, headerErr, writeErr)
	}
	add("trainyard", 0o555, program)
	add("etc/ssl/certs/ca-certificates.crt", 0o444, roots)
	err = errors.Join(err, files.Close())
	return archive.Bytes(), err
}
