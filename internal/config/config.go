package config

import (
	"maps"
	"slices"
	"time"

	"github.com/snap/snap/internal/fault"
)

// The values of [Settings.Modes].
const (
	ModesFull       = "full"
	ModesExecutable = "executable"
)

// Settings holds the value of every key. Load with no paths gives the defaults.
type Settings struct {
	UserName, UserEmail string
	Modes               string
	Ignore              []string
	Pager               string
	MergeStrict         bool
	MergeTool           string
	Policy              string
	Private             Private
	FollowGit           bool
	ShareAllow          []string
	Sandbox             Sandbox
	Retention           time.Duration
	Watch               Watch

	items []Item // In the order of keys.
}

// Private holds the private.* keys.
type Private struct {
	Enabled   bool
	Exclude   []string
	MaxSize   int64 // Zero for auto.
	Retention time.Duration
}

// Sandbox holds the sandbox.* keys.
type Sandbox struct {
	Enabled, Network, RestrictReads bool
	AllowWrite, AllowRead           []string
}

// Watch holds the watch.* keys.
type Watch struct{ Enabled, Verify bool }

// Item is one setting, as text.
type Item struct {
	Key         string
	Values      []string // Exactly one, unless IsList.
	IsList      bool
	Source      string // The file that set it, or "" for the default.
	Description string
}

// badKey reports an unknown key, or a value that its key does not allow. path is "" if it did not come from a file.
func badKey(path, key, reason string) error {
	if path == "" {
		return fault.New(fault.ErrInvalid, "setting %.80q %s", key, reason)
	}
	return fault.New(fault.ErrInvalid, "in %q: setting %.80q %s", path, key, reason)
}

// Load lays each file over the defaults and the files before it; a list
// replaces an earlier list. Missing files and empty paths are skipped.
func Load(paths ...string) (Settings, error) {
	s := defaults()
	for _, path := range paths {
		values, err := readFile(path)
		if err != nil {
			return Settings{}, err
		}
		if err := s.overlay(path, values); err != nil {
			return Settings{}, err
		}
	}
	return s, nil
}

func defaults() Settings {
	s := Settings{items: make([]Item, len(keys))}
	for _, k := range keys {
		_, _ = s.assign("", k.name, k.initial) // A test proves that every default is allowed.
	}
	return s
}

func (s *Settings) overlay(path string, values map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if _, err := s.assign(path, name, values[name]); err != nil {
			return err
		}
	}
	return nil
}

// With lays values from some other source than a file over s. It passes over a key that it does not know.
func (s Settings) With(source string, values map[string]string) (Settings, error) {
	s.items = slices.Clone(s.items)
	for _, k := range keys {
		value, isSet := values[k.name]
		if !isSet {
			continue
		}
		if _, err := s.assign(source, k.name, value); err != nil {
			return Settings{}, err
		}
	}
	return s, nil
}

// Get returns the setting named key, as it was loaded.
func (s Settings) Get(key string) (Item, error) {
	i, err := find("", key)
	if err != nil {
		return Item{}, err
	}
	return s.items[i], nil
}

// List returns every setting, sorted by key, as it was loaded.
func (s Settings) List() []Item { return slices.Clone(s.items) }
