package gittrust

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/redact"
)

// programKey matches the settings that name a program, or decide where git finds one.
var programKey = lazy.Regexp(`(?is)^(alias|filter|hook|pager|protocol|lfs\.(customtransfer|extension))\.` +
	`|^(browser|difftool|man|mergetool)\..*\.path$|^core\.worktree$` +
	`|(cmd|command|program|hook|insteadof|transferagent)$` +
	`|\.(askpass|browser|difffilter|driver|editor|external|fsmonitor|gitproxy|helper|hookspath|httpd|pager` +
	`|receivepack|smtpserver|templatedir|textconv|tunnel|uploadpack|vcs)$`)

func namesProgram(s gitcli.Setting) bool {
	switch {
	case strings.HasPrefix(s.Key, "submodule.") && strings.HasSuffix(s.Key, ".update"):
		return strings.HasPrefix(s.Value, "!")
	case strings.HasSuffix(s.Key, "url"):
		return strings.Contains(s.Value, "::") && !strings.Contains(s.Value, "[") // It names a remote helper.
	}
	return programKey().MatchString(s.Key)
}

// program is a hook, a setting or a script.
type program struct {
	ID   string // A hash of its name and content.
	Name rawjson.String
}

func idOf(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:16])
}

// settingsFile is what matters in one file of settings. It has no values but paths, since a value may be a secret.
type settingsFile struct {
	Programs   []program        `json:",omitempty"`
	Includes   []rawjson.String `json:",omitempty"`
	HookDirs   []rawjson.String `json:",omitempty"`
	Scripts    []rawjson.String `json:",omitempty"` // The words of its programs that may be files.
	Unreadable bool             `json:",omitempty"`
}

func readSettings(ctx context.Context, text []byte) settingsFile {
	settings, err := gitcli.SettingsIn(ctx, text)
	f := settingsFile{Unreadable: err != nil}
	for _, s := range settings {
		switch {
		case s.IsInclude():
			// The condition is passed over, since a run can make it true.
			f.Includes = append(f.Includes, rawjson.String(s.Value))
		case s.Key == "core.hookspath":
			f.HookDirs = append(f.HookDirs, rawjson.String(s.Value))
		}
		if namesProgram(s) {
			f.Programs = append(f.Programs, program{ID: idOf(s.Key, s.Value), Name: rawjson.String(redact.Text(s.Key))})
			f.Scripts = append(f.Scripts, scriptsOf(s)...)
		}
	}
	return f
}

// scriptsOf guesses which words of a command are files. snap uses no alias, and their words are many.
func scriptsOf(s gitcli.Setting) (words []rawjson.String) {
	if strings.HasPrefix(s.Key, "alias.") {
		return nil
	}
	for _, word := range strings.FieldsFunc(s.Value, func(r rune) bool { return strings.ContainsRune(" \t\n\"'!;|&()", r) }) {
		if strings.ContainsAny(word, "./") && !strings.ContainsAny(word, "=:@") {
			words = append(words, rawjson.String(word))
		}
	}
	return words
}

// survey is the programs of one checkout at one moment.
type survey struct {
	checkout gitcli.Checkout
	known    map[string]settingsFile // Earlier answers, by the hash of the text.
	files    map[string]settingsFile // Those that were needed.
	visited  map[string]bool
	programs []program
}

func takeSurvey(ctx context.Context, dir string, known map[string]settingsFile) *survey {
	s := &survey{known: known, files: map[string]settingsFile{}, visited: map[string]bool{}}
	for {
		c, found := gitcli.Locate(dir)
		if !found {
			return s
		}
		s.addCheckout(ctx, c)
		// git passes over a .git that is no repository, so one that a run made must not hide the checkout around it.
		if _, err := os.Stat(filepath.Join(c.GitDir, "HEAD")); err == nil || c.Top == filepath.Dir(c.Top) {
			return s
		}
		dir = filepath.Dir(c.Top)
	}
}

func (s *survey) addCheckout(ctx context.Context, c gitcli.Checkout) {
	s.checkout = c
	for _, gitDir := range []string{c.GitDir, c.CommonDir} {
		s.addHooks(gitDir + "/hooks")
		s.addSettings(ctx, gitDir+"/config", true)
		s.addSettings(ctx, gitDir+"/config.worktree", true)
	}
	// A run in the main checkout can write the settings of the linked ones.
	for _, linked := range gitcli.LinkedGitDirs(c.CommonDir) {
		s.addSettings(ctx, filepath.Join(linked, "config.worktree"), true)
	}
	for _, file := range gitcli.UserSettingsFiles() {
		s.addSettings(ctx, file, false)
	}
}

// addSettings follows a file of settings. What only the user's own files lead to counts if it is in the checkout.
func (s *survey) addSettings(ctx context.Context, path string, ofRepository bool) {
	text, info, ok := s.readOnce("settings", path)
	if !ok {
		return
	}
	hash := idOf(string(text))
	if info.Size() > int64(len(text)) {
		s.addFile(path) // What cannot be read may name anything.
	}
	f, isKnown := s.known[hash]
	if !isKnown || f.Unreadable {
		f = readSettings(ctx, text)
	}
	s.files[hash] = f
	counts := ofRepository || s.inCheckout(path)
	if counts {
		for _, p := range f.Programs {
			s.programs = append(s.programs, program{ID: p.ID, Name: p.Name + " in " + rawjson.String(s.shown(path))})
		}
	}
	for _, include := range f.Includes {
		s.addSettings(ctx, from(filepath.Dir(path), include), counts)
	}
	for _, name := range f.HookDirs {
		// git runs some hooks in the git folder.
		for _, dir := range []string{from(s.checkout.Top, name), from(s.checkout.GitDir, name)} {
			if counts || s.inCheckout(dir) {
				s.addHooks(dir)
			}
		}
	}
	for _, word := range f.Scripts {
		if script := from(s.checkout.Top, word); s.inCheckout(script) {
			s.addFile(script)
		}
	}
}

func (s *survey) addHooks(dir string) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return
	}
	names := hookNames // git can run a hook in a folder that cannot be listed.
	if entries, err := os.ReadDir(dir); err == nil {
		names = nil
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		if !strings.HasSuffix(name, ".sample") {
			s.addFile(dir + "/" + name)
		}
	}
}

// hookNames are the hooks that snap's own commands can set off.
var hookNames = []string{"post-index-change", "pre-auto-gc", "pre-push", "reference-transaction"}

func (s *survey) addFile(path string) {
	text, info, ok := s.readOnce("file", path)
	if !ok {
		return
	}
	id := idOf(filepath.Base(path), string(text))
	if int64(len(text)) != info.Size() { // It is too large to read, or may only be run.
		id = idOf(id, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
	}
	name := rawjson.String(s.shown(path))
	s.programs = append(s.programs, program{ID: id, Name: name})
	if info.Mode()&0o111 != 0 { // A run may switch on a hook that was there.
		s.programs = append(s.programs, program{ID: idOf(id, "executable"), Name: name})
	}
}

// readOnce returns the start of a regular file, unless it has been read for that purpose already.
func (s *survey) readOnce(purpose, path string) ([]byte, os.FileInfo, bool) {
	const mostBytes = 16 << 20
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil, false
	}
	dir, _ := filepath.EvalSymlinks(path[:strings.LastIndexByte(path, '/')+1]) // The file is there.
	key := idOf(purpose, dir, filepath.Base(path))
	if s.visited[key] {
		return nil, nil, false
	}
	s.visited[key] = true
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, info, true
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, mostBytes)) // The caller sees that it is short.
	return text, info, true
}

// from keeps any "..", which may follow a symlink.
func from(dir string, name rawjson.String) string {
	path := gitcli.ExpandHome(string(name))
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

func (s *survey) inCheckout(path string) bool {
	resolved, _ := filepath.EvalSymlinks(path) // What is missing is nowhere.
	return slices.ContainsFunc([]string{s.checkout.Top, s.checkout.CommonDir}, func(dir string) bool {
		return strings.HasPrefix(filepath.Clean(path)+"/", dir+"/") || strings.HasPrefix(resolved+"/", dir+"/")
	})
}

func (s *survey) shown(path string) string {
	return strings.TrimPrefix(filepath.Clean(path), s.checkout.Top+"/")
}

// unreadable lists the hashes of the files that git could not read.
func unreadable(files map[string]settingsFile) (hashes []string) {
	for hash, f := range files {
		if f.Unreadable {
			hashes = append(hashes, hash)
		}
	}
	slices.Sort(hashes)
	return hashes
}
