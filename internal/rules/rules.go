// Package rules keeps, in a bucket, the settings that must bind every machine that uses it.
package rules

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/internal/shelf"
)

// The settings that are rules.
const (
	Retention = "gc.retention"
	Policy    = "policy.json"
)

// IsRule reports whether a setting is one of them.
func IsRule(key string) bool {
	return slices.Contains([]string{Retention, Policy}, strings.ToLower(key))
}

// Rules is the JSON that a bucket holds.
type Rules struct {
	Settings map[string]string `json:"settings"`
	// Files has the Rego and data that the policy names, since other machines lack them.
	Files map[string]string `json:"files,omitempty"`
}

// Bundle is the policy.
func (r Rules) Bundle() policy.Bundle {
	return policy.Bundle{JSON: r.Settings[Policy], Files: r.Files, IsShared: true}
}

// freshFor is how long a process goes on with the rules that it has read.
const freshFor = 2 * time.Second

// Book reads and changes one bucket's rules. It is safe for concurrent use.
type Book struct {
	Shelf shelf.Shelf
	URL   string

	mu      sync.Mutex
	read    time.Time
	text    []byte
	current *Rules
}

// Current returns the rules, as the same pointer until they change.
func (b *Book) Current(ctx context.Context) (*Rules, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.read) < freshFor {
		return b.current, nil
	}
	text, err := b.Shelf.Get(ctx, shelf.Rules)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = []byte("{}"), nil
	}
	if err != nil {
		return nil, err
	}
	if b.current == nil || !bytes.Equal(text, b.text) {
		var r Rules
		if err := json.Unmarshal(text, &r); err != nil {
			return nil, fault.New(fault.ErrDamaged, "the rules of %s cannot be read: %v", b.URL, err).
				Advise("delete the object shelf/rules there, and set %s and %s again", Retention, Policy)
		}
		b.current, b.text = &r, text
	}
	b.read = time.Now()
	return b.current, nil
}

// Set gives a rule a value that has been checked, or removes it for "". A policy is compiled first.
func (b *Book) Set(ctx context.Context, key, value string) error {
	b.forget()
	defer b.forget()
	old, err := b.Current(ctx)
	if err != nil {
		return err
	}
	r := Rules{Settings: map[string]string{}, Files: old.Files}
	maps.Copy(r.Settings, old.Settings)
	key = strings.ToLower(key)
	r.Settings[key] = value
	if key == Policy {
		if err := r.takePolicy(value); err != nil {
			return fault.New(fault.ErrInvalid, "the policy cannot be used: %v", err).Advise("correct it; the bucket's rules are unchanged")
		}
	}
	if value == "" {
		delete(r.Settings, key)
	}
	text, err := json.MarshalIndent(r, "", "\t")
	if err != nil {
		return err
	}
	return b.Shelf.Put(ctx, shelf.Rules, text)
}

func (r *Rules) takePolicy(text string) error {
	r.Files = nil
	if text == "" {
		return nil
	}
	bundle, err := policy.Gather(text)
	if err != nil {
		return err
	}
	r.Settings[Policy], r.Files = bundle.JSON, bundle.Files
	_, err = r.Bundle().Compile()
	return err
}

func (b *Book) forget() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.read = time.Time{}
}
