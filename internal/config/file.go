package config

import (
	"context"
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
	data, err := readText(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

// readText returns a file as UTF-8. A missing one is empty.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
}

func parse(path string, data []byte) (map[string]any, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("in %q: a settings file may hold at most %d KiB", path, maxFileSize>>10)
	}
	values := map[string]any{}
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
			return badKey(path, name, "appears twice; letter case does not matter, so keep one")
		}
		values[name] = value
	}
	return nil
}

// Set gives key a value in the file at path, creating the file if need be. A
// list takes any number of values, and other keys take one. The file is
// replaced atomically, under a lock, and its comments and layout are kept.
func Set(ctx context.Context, path, key string, values ...string) error {
	s := defaults()
	stored, err := s.assign("", key, values)
	if err != nil {
		return err
	}
	line, err := toml.Marshal(map[string]any{"v": stored})
	if err != nil {
		return err
	}
	_, value, _ := strings.Cut(string(line), "=")
	return edit(ctx, path, key, strings.TrimSpace(value))
}

// Unset removes key from the file at path, as [Set] would write it. It also
// removes an unknown key that is there. A known key that is absent is no error.
func Unset(ctx context.Context, path, key string) error {
	values, err := readFile(path)
	if err != nil {
		return err
	}
	if _, present := values[strings.ToLower(key)]; !present {
		_, err := find("", key)
		return err
	}
	return edit(ctx, path, key, "")
}

// edit gives key a value, spelt as TOML, or removes it for "". It checks the
// settings only after the change, which may be what mends them.
func edit(ctx context.Context, path, key, value string) error {
	// A link into someone's dotfiles stays a link.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	lock, err := disk.Disk{}.WaitExclusive(ctx, path+".lock", "another change to the settings")
	if err != nil {
		return err
	}
	defer lock.Release()
	data, err := readText(path)
	if err != nil {
		return err
	}
	if _, err := parse(path, data); err != nil {
		return err
	}
	text, ok := splice(string(data), strings.ToLower(key), value)
	if !ok {
		return badKey(path, key, "belongs to a table written in braces; change it in an editor")
	}
	values, err := parse(path, []byte(text))
	if err != nil {
		return err
	}
	s := defaults()
	if err := s.overlay(path, values); err != nil {
		return err
	}
	return disk.Disk{}.WriteFile(path, []byte(text))
}
