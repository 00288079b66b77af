package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// typeID identifies a named type. The importPath of a predeclared type is empty.
type typeID struct{ importPath, name string }

// typeRef is the type of a field: a named type inside any number of lists and maps.
type typeRef struct {
	typeID
	// containers holds "list" or "map" for each level, outermost first.
	containers []string
}

// comment is a doc comment, split into its text and its controller-gen markers, without their "+".
type comment struct {
	text    string
	markers []string
}

type apiType struct {
	typeID
	comment
	group  string
	fields []apiField
	// underlying is nil for a struct.
	underlying *typeRef
}

type apiField struct {
	comment
	// jsonKey is empty if the fields of valueType are inlined.
	goName, jsonKey string
	valueType       typeRef
	isRequired      bool
}

func parseComment(group *ast.CommentGroup) (parsed comment) {
	var words []string
	for line := range strings.Lines(group.Text()) {
		if marker, isMarker := strings.CutPrefix(strings.TrimSpace(line), "+"); isMarker {
			parsed.markers = append(parsed.markers, marker)
		} else {
			words = append(words, strings.Fields(line)...)
		}
	}
	parsed.text = strings.Join(words, " ")
	return parsed
}

// findMarker returns the value of the first marker NAME=VALUE, or "".
func (c comment) findMarker(name string) string {
	for _, marker := range c.markers {
		if value, found := strings.CutPrefix(marker, name+"="); found {
			return value
		}
	}
	return ""
}

func (t *apiType) isKind() bool {
	return t.findMarker("kubebuilder:object:root") == "true" && !strings.HasSuffix(t.name, "List")
}

// listReferences returns the named types that t's declaration refers to.
func (t *apiType) listReferences() (references []typeID) {
	if t.underlying != nil {
		references = append(references, t.underlying.typeID)
	}
	for _, field := range t.fields {
		references = append(references, field.valueType.typeID)
	}
	return references
}

// loadTypes parses the packages NAME/VERSION of apiFiles.
func loadTypes(apiFiles fs.FS) (map[typeID]*apiType, error) {
	paths, err := fs.Glob(apiFiles, "*/*/*.go")
	if err != nil {
		return nil, err
	}
	types, groupsByImportPath := map[typeID]*apiType{}, map[string]string{}
	for _, filePath := range paths {
		if strings.HasSuffix(filePath, "_test.go") {
			continue
		}
		source, err := fs.ReadFile(apiFiles, filePath)
		if err != nil {
			return nil, err
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), filePath, source, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		file := sourceFile{syntax: syntax, importPath: path.Join(apiImportPath, path.Dir(filePath))}
		if group := parseComment(syntax.Doc).findMarker("groupName"); group != "" {
			groupsByImportPath[file.importPath] = group
		}
		if err := file.addTypes(types); err != nil {
			return nil, fmt.Errorf("%s: %w", filePath, err)
		}
	}
	for _, declared := range types {
		if declared.group = groupsByImportPath[declared.importPath]; declared.group == "" {
			return nil, fmt.Errorf("package %s has no +groupName marker", declared.importPath)
		}
	}
	return types, nil
}

type sourceFile struct {
	syntax     *ast.File
	importPath string
}

func (f sourceFile) addTypes(types map[typeID]*apiType) error {
	for _, declaration := range f.syntax.Decls {
		general, isGeneral := declaration.(*ast.GenDecl)
		if !isGeneral || general.Tok != token.TYPE {
			continue
		}
		for _, spec := range general.Specs {
			declared, err := f.parseType(spec.(*ast.TypeSpec), general.Doc)
			if err != nil {
				return fmt.Errorf("type %s: %w", declared.name, err)
			}
			types[declared.typeID] = declared
		}
	}
	return nil
}

func (f sourceFile) parseType(spec *ast.TypeSpec, doc *ast.CommentGroup) (*apiType, error) {
	if spec.Doc != nil {
		doc = spec.Doc
	}
	declared := &apiType{typeID: typeID{f.importPath, spec.Name.Name}, comment: parseComment(doc)}
	structure, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		underlying, err := f.resolveType(spec.Type)
		declared.underlying = &underlying
		return declared, err
	}
	for _, syntax := range structure.Fields.List {
		if syntax.Tag == nil {
			continue
		}
		field, err := f.parseField(syntax)
		if err != nil {
			return declared, err
		}
		if field.jsonKey != "-" && field.valueType.name != "TypeMeta" {
			declared.fields = append(declared.fields, field)
		}
	}
	return declared, nil
}

func (f sourceFile) parseField(syntax *ast.Field) (apiField, error) {
	tag, _ := strconv.Unquote(syntax.Tag.Value) // The parser has checked the literal.
	options := strings.Split(reflect.StructTag(tag).Get("json"), ",")
	valueType, err := f.resolveType(syntax.Type)
	field := apiField{comment: parseComment(syntax.Doc), jsonKey: options[0], valueType: valueType}
	if len(syntax.Names) > 0 {
		field.goName = syntax.Names[0].Name
	}
	isOptional := field.jsonKey == "" || slices.Contains(options[1:], "omitempty") || slices.Contains(field.markers, "optional")
	field.isRequired = !isOptional || slices.Contains(field.markers, "required")
	return field, err
}

func (f sourceFile) resolveType(expression ast.Expr) (typeRef, error) {
	resolveElement := func(container string, element ast.Expr) (typeRef, error) {
		reference, err := f.resolveType(element)
		reference.containers = slices.Insert(reference.containers, 0, container)
		return reference, err
	}
	switch expression := expression.(type) {
	case *ast.StarExpr:
		return f.resolveType(expression.X)
	case *ast.ArrayType:
		return resolveElement("list", expression.Elt)
	case *ast.MapType:
		return resolveElement("map", expression.Value)
	case *ast.Ident:
		if !expression.IsExported() {
			return typeRef{name: expression.Name}, nil
		}
		return typeRef{typeID: typeID{f.importPath, expression.Name}}, nil
	case *ast.SelectorExpr:
		importPath, err := f.resolveImport(expression.X.(*ast.Ident).Name)
		return typeRef{typeID: typeID{importPath, expression.Sel.Name}}, err
	}
	return typeRef{}, fmt.Errorf("unsupported type expression %T", expression)
}

func (f sourceFile) resolveImport(packageName string) (string, error) {
	for _, spec := range f.syntax.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value) // The parser has checked the literal.
		name := path.Base(importPath)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if name == packageName {
			return importPath, nil
		}
	}
	return "", fmt.Errorf("no import is named %s", packageName)
}
