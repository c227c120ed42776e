package agentsetup

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/internal/jsonedit"
)

// plugin is for opencode, which has no hooks. The string COMMAND stands for the command.
//
//go:embed plugin.js
var plugin string

func isPlugin(text []byte) bool {
	firstLine, _, _ := strings.Cut(plugin, "\n")
	return bytes.Contains(text, []byte(firstLine))
}

// quote writes a string of JSON, and so of JavaScript.
func quote(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Every string has a form.
	return strings.TrimSpace(b.String())
}

// hook is an item of any client's list, or a group of them.
type hook struct {
	Command string `json:"command"`
	Bash    string `json:"bash"`
	Hooks   []hook `json:"hooks"`
}

// command is "" for a group of several, which someone else has edited.
func (h hook) command() string {
	if len(h.Hooks) == 1 {
		return h.Hooks[0].command()
	}
	return h.Command + h.Bash
}

func commandOf(item []byte) string {
	var h hook
	_ = json.Unmarshal(item, &h) // One of another shape is not snap's.
	return h.command()
}

// ownCommands lists those of snap's hooks for one event.
func ownCommands(f *jsonedit.File, event string) (commands []string) {
	var items []json.RawMessage
	_ = jsonedit.Decode(f, &items, "hooks", event) // What is no list has none.
	for _, item := range items {
		if command := commandOf(item); isOwnCommand(command) {
			commands = append(commands, command)
		}
	}
	return commands
}

// withHooks returns a settings file with the hooks in it, and notes what else it added.
func (s Setup) withHooks(c Client, text []byte, r *receipt) ([]byte, error) {
	if c.item == "" {
		if len(text) > 0 && !isPlugin(text) {
			return nil, errors.New("it is another plugin of the same name")
		}
		return []byte(strings.Replace(plugin, `"COMMAND"`, quote(s.command()), 1)), nil
	}
	f, err := jsonedit.Parse(text)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		r.Blank = new(string(text))
	}
	ensure := func(value string, path ...string) error {
		if f.Has(path...) {
			return nil
		}
		r.Members = append(r.Members, path)
		return f.Add(value, path...)
	}
	if c.hasVersion {
		if err := ensure("1", "version"); err != nil {
			return nil, err
		}
	}
	if err := ensure("{}", "hooks"); err != nil {
		return nil, err
	}
	for _, event := range slices.Concat(c.events, c.forkEvents) {
		command := s.command()
		present := ownCommands(f, event)
		if slices.Contains(c.forkEvents, event) {
			if !s.Forks && len(present) == 0 {
				continue
			}
			command = s.Snap + forkSuffix
		}
		if slices.Equal(present, []string{command}) {
			continue
		}
		if err := ensure("[]", "hooks", event); err != nil {
			return nil, err
		}
		removeOwn(f, event) // They run a snap that was somewhere else.
		if err := f.Append(fmt.Sprintf(c.item, quote(command)), "hooks", event); err != nil {
			return nil, err
		}
	}
	return f.Bytes(), nil
}

func removeOwn(f *jsonedit.File, event string) {
	f.Remove(func(item []byte) bool { return isOwnCommand(commandOf(item)) }, "hooks", event)
}

// withoutHooks undoes withHooks, and reports whether nothing is left.
func withoutHooks(c Client, text []byte, r receipt) (rest []byte, isEmpty bool, err error) {
	if c.item == "" {
		if isPlugin(text) {
			return nil, true, nil
		}
		return text, false, nil
	}
	f, err := jsonedit.Parse(text)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return text, false, err
	}
	for _, event := range slices.Concat(c.events, c.forkEvents) {
		removeOwn(f, event)
	}
	for _, path := range slices.Backward(r.Members) {
		// Hooks that have been put in snap's own object since need the version too.
		isNeeded := f.Has("hooks") && slices.ContainsFunc(r.Members, func(added []string) bool { return slices.Equal(added, []string{"hooks"}) })
		if f.IsEmpty(path...) || path[0] == "version" && !isNeeded {
			f.Delete(path...)
		}
	}
	rest = f.Bytes()
	isEmpty = string(bytes.TrimSpace(rest)) == "{}"
	if isEmpty && r.Blank != nil {
		rest = []byte(*r.Blank)
	}
	return rest, isEmpty, nil
}

// State says whether a client's hooks are in one settings file.
type State string

// The states.
const (
	Absent    State = "not installed"
	Installed State = "installed"
	// Outdated hooks run another copy of snap, or some are missing.
	Outdated State = "outdated"
)

// State looks for the hooks.
func (s Setup) State(c Client) (State, error) {
	old, _, err := readSettings(s.File(c))
	if err != nil {
		return Absent, err
	}
	without, _, err := withoutHooks(c, old, receipt{})
	if err != nil {
		return Absent, errUnparsed(s.File(c), err)
	}
	if bytes.Equal(without, old) {
		return Absent, nil
	}
	if with, _ := s.withHooks(c, old, &receipt{}); !bytes.Equal(with, old) { // Installing again reports any failure.
		return Outdated, nil
	}
	return Installed, nil
}
