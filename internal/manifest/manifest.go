// Package manifest reads manifests from files, and defaults and validates them as the API server would.
package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// MaxFileSize is the most that is read from one file. It is also the most that the API server takes for one object.
const MaxFileSize = 3 << 20

// Document is one object from a file.
type Document struct {
	unstructured.Unstructured
	File string
}

// Errorf returns an error that names the document and its file.
func (d *Document) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", d.File, d, fmt.Errorf(format, args...))
}

func (d *Document) String() string {
	return fmt.Sprintf("%s %q", d.GetKind(), d.GetName()+d.GetGenerateName())
}

// Detach drops the metadata that belongs to the stored object of which a document may be a copy.
func (d *Document) Detach() {
	if d.GetUID() != "" {
		d.SetOwnerReferences(nil)
		d.SetFinalizers(nil)
	}
	for _, field := range []string{"uid", "resourceVersion", "managedFields", "creationTimestamp"} {
		unstructured.RemoveNestedField(d.Object, "metadata", field)
	}
}

// Decode fills in a typed object, and rejects unknown fields.
func (d *Document) Decode(into runtime.Object) error {
	content, err := d.MarshalJSON()
	if err != nil {
		return d.Errorf("%w", err)
	}
	unknown, err := strictjson.UnmarshalStrict(content, into)
	if err = errors.Join(append(unknown, err)...); err != nil {
		return d.Errorf("%w", err)
	}
	return nil
}

// ReadFiles returns the objects in YAML or JSON files. The name "-" means stdin.
func ReadFiles(names []string, stdin io.Reader) ([]*Document, error) {
	var documents []*Document
	for _, name := range names {
		read, err := readFile(name, stdin)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		documents = append(documents, read...)
	}
	return documents, nil
}

func readFile(name string, input io.Reader) ([]*Document, error) {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		defer file.Close()
		input = file
	}
	content, err := io.ReadAll(io.LimitReader(input, MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(content) > MaxFileSize {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)
	}

	text := transform.NewReader(bytes.NewReader(content), unicode.BOMOverride(transform.Nop))
	parts := utilyaml.NewYAMLReader(bufio.NewReader(text))
	var documents []*Document
	var expansion expansionCounter
	for number := 1; ; number++ {
		part, err := parts.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		var parsed []*Document
		if err == nil {
			parsed, err = parseDocuments(name, part, &expansion)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
		documents = append(documents, parsed...)
	}
}

func parseDocuments(file string, text []byte, expansion *expansionCounter) ([]*Document, error) {
	// Decoding into a node leaves aliases unexpanded, so they are measured before the conversion expands them.
	var tree yamlv3.Node
	values := yamlv3.NewDecoder(bytes.NewReader(text))
	if err := values.Decode(&tree); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := expansion.countDocument(&tree); err != nil {
		return nil, err
	}
	// The conversion stops after one value, and would silently drop the rest.
	if !errors.Is(values.Decode(&yamlv3.Node{}), io.EOF) {
		return nil, errors.New(`something follows the first object; put a line with "---" between objects`)
	}
	content, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, err
	}
	var value any
	if err := json.Unmarshal(content, &value); err != nil || value == nil {
		return nil, err
	}
	return flattenList(file, value)
}

// flattenList expands the lists that kubectl get prints.
func flattenList(file string, value any) ([]*Document, error) {
	fields, _ := value.(map[string]any)
	document := &Document{Object: fields, File: file}
	if document.GetAPIVersion() == "" || document.GetKind() == "" {
		return nil, errors.New("not a Kubernetes object: it needs an apiVersion and a kind")
	}
	items, isList := fields["items"].([]any)
	if !isList {
		return []*Document{document}, nil
	}
	var documents []*Document
	for i, item := range items {
		flattened, err := flattenList(file, item)
		if err != nil {
			return nil, fmt.Errorf("items[%d]: %w", i, err)
		}
		documents = append(documents, flattened...)
	}
	return documents, nil
}
