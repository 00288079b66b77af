package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// The limits on a file with its YAML aliases expanded.
const (
	// MaxAliasSize is the most bytes of text that aliases may add to one file.
	MaxAliasSize = MaxFileSize
	// MaxNodes is the most keys, scalars, maps and lists in one file.
	MaxNodes = 250_000
	// MaxDepth is the deepest nesting of maps and lists.
	MaxDepth = 100
)

// expansionCounter measures the documents of one file as if their aliases were expanded. It stops
// at the first limit, so it visits at most MaxNodes nodes, even for an alias that contains itself.
type expansionCounter struct {
	nodeCount, aliasSize int
}

// limitError names the node at which a limit was exceeded.
type limitError struct {
	line int
	// reversedPath holds the segments of the node's path, innermost first.
	reversedPath []string
	detail       string
}

func (e *limitError) Error() string {
	const maxPathLength = 200
	var path string
	for _, segment := range slices.Backward(e.reversedPath) {
		path += segment
		if len(path) > maxPathLength {
			path = string([]rune(path[:maxPathLength])) + "..."
			break
		}
	}
	return fmt.Sprintf("line %d: %s: %s", e.line, path, e.detail)
}

func (c *expansionCounter) countDocument(document *yamlv3.Node) error {
	for _, root := range document.Content {
		if err := c.countNode(root, 1, false); err != nil {
			return err
		}
	}
	return nil
}

func (c *expansionCounter) countNode(node *yamlv3.Node, depth int, inAlias bool) *limitError {
	if node.Kind == yamlv3.AliasNode {
		err := c.countNode(node.Alias, depth, true)
		if err != nil {
			err.line, err.reversedPath = node.Line, nil
		}
		return err
	}
	c.nodeCount++
	if inAlias {
		c.aliasSize += len(node.Value)
	}
	switch {
	case c.aliasSize > MaxAliasSize:
		return &limitError{line: node.Line, detail: fmt.Sprintf("YAML aliases add more than the limit of %d MiB to the file", MaxAliasSize>>20)}
	case c.nodeCount > MaxNodes:
		detail := fmt.Sprintf("the file has more than the limit of %d keys and values, with YAML aliases expanded", MaxNodes)
		return &limitError{line: node.Line, detail: detail}
	case depth > MaxDepth && node.Kind != yamlv3.ScalarNode:
		return &limitError{line: node.Line, detail: fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth)}
	}
	for index, child := range node.Content {
		err := c.countNode(child, depth+1, inAlias)
		if err == nil {
			continue
		}
		segment := "[" + strconv.Itoa(index) + "]"
		if node.Kind == yamlv3.MappingNode {
			segment = node.Content[index-index%2].Value
			if depth > 1 {
				segment = "." + segment
			}
		}
		err.reversedPath = append(err.reversedPath, segment)
		return err
	}
	return nil
}

// MaxObjectValues is the most scalars, maps and lists in an object that is validated, which takes
// far longer for each value than parsing does.
const MaxObjectValues = 50_000

// checkValueCount returns an error at the innermost field of value that exceeds MaxObjectValues by itself.
func checkValueCount(path *field.Path, value any) *field.Error {
	if countValues(value, MaxObjectValues) <= MaxObjectValues {
		return nil
	}
	switch value := value.(type) {
	case []any:
		for index, item := range value {
			if err := checkValueCount(path.Index(index), item); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if err := checkValueCount(path.Child(key), value[key]); err != nil {
				return err
			}
		}
	}
	return field.Forbidden(path, fmt.Sprintf("has more than the limit of %d values for one object", MaxObjectValues))
}

// maxValuesPerValidation bounds the errors of one call of the OpenAPI validator, which compares
// each error with all earlier ones.
const maxValuesPerValidation = 500

// validateSchema validates object in linear time. A large object is first validated in parts, and
// as a whole only if that finds few errors.
func validateSchema(object map[string]any, compiled *compiledSchema) (errs field.ErrorList, complete bool) {
	if countValues(object, maxValuesPerValidation) > maxValuesPerValidation {
		errs = appendPartErrors(nil, nil, object, compiled.openAPISchema)
		if len(errs) > maxValuesPerValidation {
			return errs, false
		}
	}
	return validation.ValidateCustomResource(nil, object, compiled.openAPI), true
}

// appendPartErrors validates each largest part of value that has at most maxValuesPerValidation
// values. It stops once it has more errors than that.
func appendPartErrors(errs field.ErrorList, path *field.Path, value any, schema *spec.Schema) field.ErrorList {
	if schema == nil || len(errs) > maxValuesPerValidation {
		return errs
	}
	if countValues(value, maxValuesPerValidation) <= maxValuesPerValidation {
		return append(errs, validation.ValidateCustomResource(path, value, validation.NewSchemaValidatorFromOpenAPI(schema))...)
	}
	switch value := value.(type) {
	case []any:
		for index := 0; index < len(value) && schema.Items != nil; index++ {
			errs = appendPartErrors(errs, path.Index(index), value[index], schema.Items.Schema)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if property, declared := schema.Properties[key]; declared {
				errs = appendPartErrors(errs, path.Child(key), value[key], &property)
			} else if schema.AdditionalProperties != nil {
				errs = appendPartErrors(errs, path.Child(key), value[key], schema.AdditionalProperties.Schema)
			}
		}
	}
	return errs
}

// countValues counts value and all that it contains. It stops counting past limit.
func countValues(value any, limit int) int {
	count := 1
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			count += countValues(item, limit-count)
			if count > limit {
				break
			}
		}
	case map[string]any:
		for _, item := range value {
			count += countValues(item, limit-count)
			if count > limit {
				break
			}
		}
	}
	return count
}
