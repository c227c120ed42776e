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
	{
		name:        "core.ignore",
		initial:     []string{},
		description: "more ignore rules, which those in .gitignore and .snapignore override",
		field:       func(s *Settings) field { return list(&s.Ignore) },
	},
	{
		name:        "core.modes",
		initial:     ModesFull,
		description: "which permission bits a snapshot records: full or executable",
		field:       func(s *Settings) field { return choice(&s.Modes, ModesFull, ModesExecutable) },
	},
	{
		name:        "core.pager",
		initial:     "",
		description: "the program that pages long output",
		field:       func(s *Settings) field { return line(&s.Pager) },
	},
	{
		name:        "gc.retention",
		initial:     "30d",
		description: "how long gc keeps reflog entries and unlabelled results",
		field:       func(s *Settings) field { return duration(&s.Retention) },
	},
	{
		name:        "git.follow",
		initial:     true,
		description: "in a git checkout, follow its branch and record git's own changes as git's",
		field:       func(s *Settings) field { return boolean(&s.FollowGit) },
	},
	{
		name:        "merge.strict",
		initial:     false,
		description: "treat changes to neighbouring lines as conflicts, as git does",
		field:       func(s *Settings) field { return boolean(&s.MergeStrict) },
	},
	{
		name:        "merge.tool",
		initial:     "",
		description: "what mergetool runs: a tool's name, or a command that uses $BASE, $LOCAL, $REMOTE and $MERGED",
		field:       func(s *Settings) field { return line(&s.MergeTool) },
	},
	{
		name:        "policy.json",
		initial:     "",
		description: "who may read and move labels: JSON, or the absolute path of a file of it",
		field:       func(s *Settings) field { return document(&s.Policy) },
	},
	{
		name:        "private.enabled",
		initial:     true,
		description: "take checkpoints, so that undo covers ignored files and .git",
		field:       func(s *Settings) field { return boolean(&s.Private.Enabled) },
	},
	{
		name:        "private.exclude",
		initial:     []string{},
		description: "patterns, as in .gitignore, for private files that no checkpoint saves",
		field:       func(s *Settings) field { return list(&s.Private.Exclude) },
	},
	{
		name:        "private.max-size",
		initial:     "auto",
		description: "the room for checkpoints; auto is the lesser of 10 GiB and a tenth of the free disk",
		field:       func(s *Settings) field { return size(&s.Private.MaxSize) },
	},
	{
		name:        "private.retention",
		initial:     "14d",
		description: "how long checkpoints are kept",
		field:       func(s *Settings) field { return duration(&s.Private.Retention) },
	},
	{
		name:        "sandbox.allow-read",
		initial:     []string{},
		description: "more paths that a command may read when reads are restricted",
		field:       func(s *Settings) field { return list(&s.Sandbox.AllowRead) },
	},
	{
		name:        "sandbox.allow-write",
		initial:     []string{},
		description: "more paths that a command may write",
		field:       func(s *Settings) field { return list(&s.Sandbox.AllowWrite) },
	},
	{
		name:        "sandbox.enabled",
		initial:     true,
		description: "run commands in a sandbox",
		field:       func(s *Settings) field { return boolean(&s.Sandbox.Enabled) },
	},
	{
		name:        "sandbox.network",
		initial:     true,
		description: "let a sandboxed command use the network",
		field:       func(s *Settings) field { return boolean(&s.Sandbox.Network) },
	},
	{
		name:        "sandbox.restrict-reads",
		initial:     false,
		description: "limit what a sandboxed command may read",
		field:       func(s *Settings) field { return boolean(&s.Sandbox.RestrictReads) },
	},
	{
		name:        "share.allow",
		initial:     []string{},
		description: "paths that may be exported though git ignores them, or sent without git's filter",
		field:       func(s *Settings) field { return list(&s.ShareAllow) },
	},
	{
		name:        "user.email",
		initial:     "",
		description: "the email address on new commits",
		field:       func(s *Settings) field { return line(&s.UserEmail) },
	},
	{
		name:        "user.name",
		initial:     "",
		description: "the name on new commits",
		field:       func(s *Settings) field { return line(&s.UserName) },
	},
	{
		name:        "watch.enabled",
		initial:     true,
		description: "in a large directory, keep a process that knows which files have changed",
		field:       func(s *Settings) field { return boolean(&s.Watch.Enabled) },
	},
	{
		name:        "watch.verify",
		initial:     false,
		description: "watch any directory, and fail if a full scan ever disagrees with the watcher",
		field:       func(s *Settings) field { return boolean(&s.Watch.Verify) },
	},
}

func find(path, name string) (int, error) {
	if i := slices.IndexFunc(keys, func(k key) bool { return k.name == strings.ToLower(name) }); i >= 0 {
		return i, nil
	}
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	return 0, badKey(path, name, "is unknown; the settings are "+strings.Join(names, ", "))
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
		return nil, badKey(path, k.name, fmt.Sprintf("cannot be %.80q; it takes %s", texts, f.allowed))
	}
	texts, _ = asTexts(stored)
	_, isList := stored.([]string)
	s.items[i] = Item{Key: k.name, Values: texts, IsList: isList, Source: path, Description: k.description}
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
			texts = append(texts, fmt.Sprint(item))
			ok = ok && isText
		}
		return texts, ok
	case string, bool, int64:
		ok = true
	}
	return []string{fmt.Sprint(value)}, ok
}
