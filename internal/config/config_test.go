package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/test/assert"
)

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "config.toml")
	assert.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func load(t *testing.T, paths ...string) Settings {
	t.Helper()
	s, err := Load(paths...)
	assert.NoError(t, err)
	return s
}

func TestDefaults(t *testing.T) {
	s := load(t, "", filepath.Join(t.TempDir(), "missing"))
	if s.Modes != ModesFull || s.Retention != 30*24*time.Hour || s.MergeStrict ||
		!s.Sandbox.Enabled || !s.Sandbox.Network || s.Sandbox.RestrictReads {
		t.Errorf("%+v", s)
	}
	for i, item := range s.List() {
		if item.Key != keys[i].name || item.Source != "" || i > 0 && item.Key <= keys[i-1].name {
			t.Errorf("%s: a bad default, or out of order: %+v", keys[i].name, item)
		}
	}
}

func TestLaterFilesWin(t *testing.T) {
	user := file(t, "[user]\nname = 'A'\nemail = 'a@example.com'\n[sandbox]\nallow-write = ['/a', '/b']\n")
	store := file(t, "user.name = 'B'\nsandbox.allow-write = ['/c']\nsandbox.network = false\ngc.retention = 0\n")
	s := load(t, user, store)
	if s.UserName != "B" || s.UserEmail != "a@example.com" || s.Sandbox.Network || s.Retention != 0 ||
		!slices.Equal(s.Sandbox.AllowWrite, []string{"/c"}) {
		t.Errorf("%+v", s)
	}
	for key, want := range map[string]string{"User.Name": store, "user.email": user, "core.pager": ""} {
		if item, err := s.Get(key); err != nil || item.Source != want {
			t.Errorf("%s: %+v, %v", key, item, err)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := "\r\n# Me.\r\n[USER]\r\nName = 'Zoë'\r\n\r\n[Core]\r\nmodes = 'Executable'"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	assert.NoError(t, err)
	for _, text := range []string{text, "\xef\xbb\xbf" + text, wide} {
		if s := load(t, file(t, text)); s.UserName != "Zoë" || s.Modes != ModesExecutable {
			t.Errorf("%q: %+v", text, s)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"sandbox.netwrok = false":            `"sandbox.netwrok" is unknown; the settings are core.ignore, core.modes,`,
		"core.modes = 'all'":                 "full or executable",
		"merge.strict = 'maybe'":             "true or false",
		"gc.retention = 30":                  "such as 30d",
		"gc.retention = '-1d'":               "such as 30d",
		"gc.retention = '999999999d'":        "such as 30d",
		"sandbox.allow-read = ['/a', 1]":     "a list of paths",
		"user.name = ['a', 'b']":             "one line",
		"user.name.first = 'a'":              "one line",
		`user.name = "a\nb"`:                 "one line",
		"user.name = 'a'\nUser.NAME = 'b'":   "appears twice",
		"[user]\nname = Ann":                 "line 2",
		"user.name = 'Zo\xeb'":               "UTF-8",
		"a = " + strings.Repeat("[", 60_000): "line 1",
		strings.Repeat("\n", maxFileSize+1):  "at most 64 KiB",
	} {
		path := file(t, text)
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}

func TestConcurrentSetsAllLand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "config.toml")
	want := map[string][]string{
		"User.Name": {`O'Hara "\n" [x] # y`}, "gc.retention": {"2w"}, "merge.strict": {"true"},
		"sandbox.allow-read": {"/a b", "/c"}, "sandbox.allow-write": {},
	}
	var wg sync.WaitGroup
	for key, values := range want {
		wg.Go(func() {
			if err := Set(t.Context(), path, key, values...); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	s := load(t, path)
	for key, values := range want {
		if item, err := s.Get(key); err != nil || item.Source != path || !slices.Equal(item.Values, values) {
			t.Errorf("%s: %+v, %v", key, item, err)
		}
	}
	assert.NoError(t, Unset(t.Context(), path, "MERGE.strict"))
	if s := load(t, path); s.MergeStrict || s.Retention != 14*24*time.Hour {
		t.Errorf("%+v", s)
	}
}

func TestRefusedEditsChangeNothing(t *testing.T) {
	const text = "# Mine.\nuser.name = 'A'\n"
	path := file(t, text)
	for i, err := range []error{
		Set(t.Context(), path, "user.nmae", "B"), Set(t.Context(), path, "user.name"), Set(t.Context(), path, "user.name", "B", "C"),
		Set(t.Context(), path, "user.name", "\xff"), Set(t.Context(), path, "sandbox.allow-write", ""), Unset(t.Context(), path, "nope"),
	} {
		if !errors.Is(err, fault.ErrInvalid) {
			t.Errorf("case %d: %v", i, err)
		}
	}
	if Set(t.Context(), path, "user.name", strings.Repeat("x", maxFileSize)) == nil {
		t.Error("wrote a file too large to load")
	}
	assert.NoError(t, Unset(t.Context(), path, "user.email"))
	if got, _ := os.ReadFile(path); string(got) != text {
		t.Errorf("the file is now %q", got)
	}
}

func TestEditsMendAFileThroughALink(t *testing.T) {
	for text, mend := range map[string]func(string) error{
		"typo = 1":           func(path string) error { return Unset(t.Context(), path, "typo") },
		"core.modes = 'all'": func(path string) error { return Set(t.Context(), path, "core.modes", "full") },
	} {
		target := file(t, "user.name = 'A'\n"+text)
		link := filepath.Join(t.TempDir(), "link")
		assert.NoError(t, os.Symlink(target, link))
		assert.NoError(t, mend(link))
		if s := load(t, target); s.UserName != "A" {
			t.Errorf("%+v", s)
		}
	}
}

func TestEditsKeepCommentsAndLayout(t *testing.T) {
	for _, c := range []struct{ before, key, value, after string }{
		{"# Me.\n[User]\n  Name  =  \"A\" # short\n", "user.name", "B", "# Me.\n[User]\n  Name  =  'B' # short\n"},
		{"[user] # me\r\n\r\n# Rest.\r\n[core]", "user.name", "B", "[user] # me\r\nname = 'B'\r\n\r\n# Rest.\r\n[core]\r\n"},
		{"user.email = 'e' # work\n[core]\n", "user.name", "B", "user.email = 'e' # work\nuser.name = 'B'\n[core]\n"},
		{"# name = 'A'", "user.name", "B", "# name = 'A'\n\n[user]\nname = 'B'\n"},
		{"[sandbox]\nallow-read = [\n'/a',\n]\n# End.\n", "sandbox.allow-read", "/b", "[sandbox]\nallow-read = ['/b']\n# End.\n"},
		{"[user]\n# Who.\n  name = 'A'\nemail = 'e'\n", "user.name", "", "[user]\n# Who.\nemail = 'e'\n"},
		{"user.name = 'A' # who\n", "user.name", "", "# who\n"},
	} {
		path := file(t, c.before)
		if c.value == "" {
			assert.NoError(t, Unset(t.Context(), path, c.key))
		} else {
			assert.NoError(t, Set(t.Context(), path, c.key, c.value))
		}
		if got, _ := os.ReadFile(path); string(got) != c.after {
			t.Errorf("%q became %q, not %q", c.before, got, c.after)
		}
	}
	if err := Set(t.Context(), file(t, "user = {name = 'A'}"), "user.name", "B"); err == nil || !strings.Contains(err.Error(), "braces") {
		t.Errorf("an inline table: %v", err)
	}
}
