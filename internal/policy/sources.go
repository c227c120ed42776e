package policy

import (
	"fmt"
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

// loadSources reads a Rego file, or a folder in the way that `opa run` does.
// OPA's own loader would add its bundle packages to every start of snap.
func loadSources(path string) (*sources, error) {
	s := &sources{modules: map[string]*ast.Module{}, data: map[string]any{}}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return s, s.addFolder(path, nil)
	}
	return s, s.addRego(path)
}

// addFolder adds all beneath dir that is not hidden. The data in dir itself goes under keys.
func (s *sources) addFolder(dir string, keys []string) error {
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
		if err != nil {
			return err
		}
		switch extension := strings.ToLower(filepath.Ext(path)); {
		case info.IsDir():
			err = s.addFolder(path, append(slices.Clone(keys), entry.Name()))
		case extension == ".rego":
			err = s.addRego(path)
		case extension == ".json":
			err = s.addData(path, keys, util.UnmarshalJSON)
		case extension == ".yaml", extension == ".yml":
			err = s.addData(path, keys, util.Unmarshal)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sources) addRego(path string) error {
	module, err := parseRego(path)
	if err != nil {
		return err
	}
	s.modules[path] = module
	return nil
}

func (s *sources) addData(path string, keys []string, decode func([]byte, any) error) error {
	text, err := readText(path)
	if err != nil {
		return err
	}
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
