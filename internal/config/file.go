package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/snap/snap/internal/disk"
)

const maxFileSize = 64 << 10

// readFile returns a file's values by their dotted, lower-case keys.
func readFile(path string) (map[string]any, error) {
	values := map[string]any{}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return values, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if err := checkSize(path, data); err != nil {
		return nil, err
	}
	var table map[string]any
	if err := toml.Unmarshal(data, &table); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return nil, fmt.Errorf("in %q, line %d: %w", path, line, err)
		}
		return nil, fmt.Errorf("in %q: %w", path, err)
	}
	return values, flatten(path, values, "", table)
}

func checkSize(path string, data []byte) error {
	if len(data) > maxFileSize {
		return fmt.Errorf("in %q: a settings file may hold at most %d KiB", path, maxFileSize>>10)
	}
	return nil
}

// flatten descends only into sections. A deeper table is a bad value.
func flatten(path string, values map[string]any, prefix string, table map[string]any) error {
	for name, value := range table {
		name = prefix + strings.ToLower(name)
		if section, ok := value.(map[string]any); ok && prefix == "" {
			if err := flatten(path, values, name+".", section); err != nil {
				return err
			}
			continue
		}
		if _, twice := values[name]; twice {
			return &KeyError{path, name, "appears twice; letter case does not matter, so keep one"}
		}
		values[name] = value
	}
	return nil
}

// Set gives key a value in the file at path, creating the file if need be. A
// list takes any number of values, and other keys take one. The file is
// replaced atomically, under a lock, and its comments are not kept.
func Set(path, key string, values ...string) error {
	s := defaults()
	if _, err := s.assign("", key, values); err != nil {
		return err
	}
	return edit(path, func(file map[string]any) { file[strings.ToLower(key)] = values })
}

// Unset removes key from the file at path, as [Set] would write it. It also
// removes an unknown key that is there. A known key that is absent is no error.
func Unset(path, key string) error {
	values, err := readFile(path)
	if err != nil {
		return err
	}
	if _, present := values[strings.ToLower(key)]; !present {
		_, err := find("", key)
		return err
	}
	return edit(path, func(file map[string]any) { delete(file, strings.ToLower(key)) })
}

// edit judges the file only after the change, which may be what mends it.
func edit(path string, change func(map[string]any)) error {
	// A link into someone's dotfiles stays a link.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	lock, err := disk.Exclusive(path + ".lock")
	if err != nil {
		return err
	}
	defer lock.Release()
	values, err := readFile(path)
	if err != nil {
		return err
	}
	change(values)

	s := defaults()
	sections := map[string]map[string]any{}
	for key, value := range values {
		section, name, _ := strings.Cut(key, ".")
		if sections[section] == nil {
			sections[section] = map[string]any{}
		}
		if sections[section][name], err = s.assign(path, key, value); err != nil {
			return err
		}
	}
	data, err := toml.Marshal(sections)
	if err != nil {
		return err
	}
	if err := checkSize(path, data); err != nil {
		return err
	}
	return disk.WriteFile(path, data)
}
