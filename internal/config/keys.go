package config

import (
	"fmt"
	"slices"
	"strings"
)

type key struct {
	name        string
	initial     any // As TOML would give it.
	description string
	field       func(*Settings) field
}

// keys is every setting, sorted by name.
var keys = []key{
	{"core.ignore", []string{}, "more ignore rules, which those in .gitignore and .snapignore override",
		func(s *Settings) field { return list(&s.Ignore) }},
	{"core.modes", ModesFull, "which permission bits a snapshot records: full or executable",
		func(s *Settings) field { return choice(&s.Modes, ModesFull, ModesExecutable) }},
	{"core.pager", "", "the program that pages long output",
		func(s *Settings) field { return line(&s.Pager) }},
	{"gc.retention", "30d", "how long gc keeps reflog entries and unlabelled results",
		func(s *Settings) field { return duration(&s.Retention) }},
	{"merge.strict", false, "treat changes to neighbouring lines as conflicts, as git does",
		func(s *Settings) field { return boolean(&s.MergeStrict) }},
	{"policy.json", "", "who may read and move labels: JSON, or the absolute path of a file of it",
		func(s *Settings) field { return document(&s.Policy) }},
	{"sandbox.allow-read", []string{}, "more paths that a command may read when reads are restricted",
		func(s *Settings) field { return list(&s.Sandbox.AllowRead) }},
	{"sandbox.allow-write", []string{}, "more paths that a command may write",
		func(s *Settings) field { return list(&s.Sandbox.AllowWrite) }},
	{"sandbox.enabled", true, "run commands in a sandbox",
		func(s *Settings) field { return boolean(&s.Sandbox.Enabled) }},
	{"sandbox.network", true, "let a sandboxed command use the network",
		func(s *Settings) field { return boolean(&s.Sandbox.Network) }},
	{"sandbox.restrict-reads", false, "limit what a sandboxed command may read",
		func(s *Settings) field { return boolean(&s.Sandbox.RestrictReads) }},
	{"user.email", "", "the email address on new commits",
		func(s *Settings) field { return line(&s.UserEmail) }},
	{"user.name", "", "the name on new commits",
		func(s *Settings) field { return line(&s.UserName) }},
}

func find(path, name string) (int, error) {
	if i := slices.IndexFunc(keys, func(k key) bool { return k.name == strings.ToLower(name) }); i >= 0 {
		return i, nil
	}
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	return 0, &KeyError{path, name, "is unknown; the settings are " + strings.Join(names, ", ")}
}

// assign sets a key from a TOML value or a list of arguments, and returns the
// value as a file should spell it.
func (s *Settings) assign(path, name string, value any) (any, error) {
	i, err := find(path, name)
	if err != nil {
		return nil, err
	}
	k := keys[i]
	f := k.field(s)
	var stored any
	texts, ok := asTexts(value)
	if ok {
		stored, ok = f.set(texts)
	}
	if !ok {
		return nil, &KeyError{path, k.name, fmt.Sprintf("cannot be %.80q; it takes %s", texts, f.allowed)}
	}
	texts, _ = asTexts(stored)
	_, isList := stored.([]string)
	s.items[i] = Item{k.name, texts, isList, path, k.description}
	return stored, nil
}

// asTexts spells a value out, and reports whether any setting has its type.
func asTexts(value any) (texts []string, ok bool) {
	switch v := value.(type) {
	case []string:
		return slices.Clone(v), true
	case []any:
		ok = true
		for _, item := range v {
			_, isText := item.(string)
			texts, ok = append(texts, fmt.Sprint(item)), ok && isText
		}
		return texts, ok
	case string, bool, int64:
		ok = true
	}
	return []string{fmt.Sprint(value)}, ok
}
