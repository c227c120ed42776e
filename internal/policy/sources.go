package policy

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/util"
)

// sources is the Rego of an embedded policy, and the document that it reads as `data`.
type sources struct {
	modules map[string]*ast.Module
	data    map[string]any
}

// gather reads a Rego file, or the Rego and data beneath a folder that are not hidden.
func (b Bundle) gather(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return b.gatherFolder(path)
	}
	return b.gatherFile(path)
}

func (b Bundle) gatherFile(path string) error {
	text, err := readText(path)
	b.Files[path] = string(text)
	return err
}

func (b Bundle) gatherFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path) // It follows symlinks, of which a mounted ConfigMap is made.
		switch {
		case err != nil:
		case info.IsDir():
			err = b.gatherFolder(path)
		case slices.Contains([]string{".rego", ".json", ".yaml", ".yml"}, extension(path)):
			err = b.gatherFile(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// sources parses a Rego file, or a folder in the way that `opa run` does.
// OPA's own loader would add its bundle packages to every start of snap.
func (b Bundle) sources(root string) (*sources, error) {
	s := &sources{modules: map[string]*ast.Module{}, data: map[string]any{}}
	for _, path := range slices.Sorted(maps.Keys(b.Files)) {
		within, isWithin := strings.CutPrefix(path, root+"/")
		names := strings.Split(within, "/")
		folders := names[:len(names)-1]
		var err error
		switch {
		case path == root, isWithin && extension(path) == ".rego":
			s.modules[path], err = parseRego(path, b.Files[path])
		case isWithin && extension(path) == ".json":
			err = s.addData(path, []byte(b.Files[path]), folders, util.UnmarshalJSON)
		case isWithin:
			err = s.addData(path, []byte(b.Files[path]), folders, util.Unmarshal)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// addData puts a file's data under keys.
func (s *sources) addData(path string, text []byte, keys []string, decode func([]byte, any) error) error {
	var value any
	if err := decode(text, &value); err != nil {
		return fmt.Errorf("the data in %q is malformed: %w", path, err)
	}
	for _, key := range slices.Backward(keys) {
		value = map[string]any{key: value}
	}
	document, isObject := value.(map[string]any)
	if !isObject {
		return fmt.Errorf("the data in %q must be an object", path)
	}
	if err := mergeData(s.data, document, "data"); err != nil {
		return fmt.Errorf("in %q: %w", path, err)
	}
	return nil
}

// mergeData adds from to into, which a rule reads as name. Only objects can be merged.
func mergeData(into, from map[string]any, name string) error {
	for key, value := range from {
		existing, taken := into[key]
		if !taken {
			into[key] = value
			continue
		}
		existingObject, wasObject := existing.(map[string]any)
		object, isObject := value.(map[string]any)
		if !wasObject || !isObject {
			return fmt.Errorf("another file sets %.200q too", name+"."+key)
		}
		if err := mergeData(existingObject, object, name+"."+key); err != nil {
			return err
		}
	}
	return nil
}
