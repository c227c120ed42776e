package cli

import (
	"strings"
	"testing"
)

func TestProvenanceOnTerminal(t *testing.T) {
	s := newSession(t)
	const title = "\x1b]0;title\x07"
	s.must("span", "begin", "--run", "a\u202eb", title)
	s.write(title, title+"\n", 0o644)
	s.must("span", "end")
	onTerminal := func(args ...string) string { return s.onTerminal(append(args, "--no-pager", "--color=never")...) }
	for _, args := range [][]string{
		{"explain", title}, {"blame", title}, {"runs"}, {"show", "--run", "a\u202eb"},
		{"query", "SELECT path, run FROM changes"}, {"query", "--json", "SELECT path, run FROM changes"},
	} {
		if got := onTerminal(args...); strings.ContainsAny(got, "\x1b\x07\u202e") || !strings.Contains(got, `\`) {
			t.Errorf("%q printed %q", args, got)
		}
	}
	got := strings.ReplaceAll(onTerminal("query", "SELECT 'wide one' a, 1 b UNION ALL SELECT '日本', 22"), "\r", "")
	if want := "a         b\nwide one  1\n日本      22\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
