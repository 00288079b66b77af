// Package charts embeds the CustomResourceDefinitions, so that the program and the chart share one copy.
package charts

import (
	"embed"
	"fmt"
	"io/fs"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

const crdDirectory = "trainyard-crds/definitions/"

//go:embed trainyard-crds/definitions/*_*.yaml
var files embed.FS

// CRDs returns every CRD as one YAML stream.
func CRDs() ([]byte, error) {
	names, err := fs.Glob(files, crdDirectory+"*")
	if err != nil {
		return nil, err
	}
	var stream []byte
	for _, name := range names {
		text, err := files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		stream = append(stream, text...)
	}
	return stream, nil
}

// CRD returns the CRD of one resource.
func CRD(resource schema.GroupResource) (*apiextensionsv1.CustomResourceDefinition, error) {
	text, err := files.ReadFile(fmt.Sprintf("%s%s_%s.yaml", crdDirectory, resource.Group, resource.Resource))
	if err != nil {
		return nil, err
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	return crd, yaml.Unmarshal(text, crd)
}
