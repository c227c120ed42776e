package merge

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// fromWords makes a line of each word, and markers of < | = and >.
func fromWords(s string) []byte { return mergeMarkers.fromWords(s) }

func (m markers) fromWords(s string) []byte {
	markers := map[string]string{"<": m.ours, "|": m.base, "=": markerMiddle, ">": m.theirs}
	var out []byte
	for word := range strings.FieldsSeq(s) {
		if marker, ok := markers[word]; ok {
			word = marker
		}
		out = append(out, word+"\n"...)
	}
	return out
}

func TestText(t *testing.T) {
	revert := Options{Revert: true}
	for _, c := range []struct {
		name, base, ours, theirs, want string
		o                              Options
		neighbours                     bool
	}{
		{name: "apart", base: "a b c", ours: "A b c", theirs: "a b C", want: "A b C"},
		{name: "same edit", base: "a b c d", ours: "a B c D", theirs: "a B c d", want: "a B c D"},
		{name: "same line", base: "a b c", ours: "a L c", theirs: "a R c", want: "a < L | b = R > c"},
		{name: "two conflicts", base: "a b c", ours: "1 b 2", theirs: "3 b 4", want: "< 1 | a = 3 > b < 2 | c = 4 >"},
		{name: "prefer ours", base: "a b c", ours: "L b c", theirs: "R b C", want: "L b C", o: Options{Prefer: Ours}},
		{name: "prefer theirs", base: "a b c", ours: "L b C", theirs: "R b c", want: "R b C", o: Options{Prefer: Theirs}},
		{name: "neighbours", base: "a b c", ours: "A b C", theirs: "a B c", want: "A B C", neighbours: true},
		{name: "neighbours before prefer", base: "a b", ours: "A b", theirs: "a B", want: "A B", neighbours: true, o: Options{Prefer: Ours}},
		{name: "strict", base: "a b", ours: "A b", theirs: "a B", want: "< A b | a b = a B >", o: Options{Strict: true}},
		{name: "either of two equal lines", base: "x a a b", ours: "X a b", theirs: "x a b", want: "< X a | x a a = x a > b"},
		{name: "touching insertion", base: "a", ours: "A", theirs: "a n", want: "< A | a = a n >"},
		{name: "two insertions", base: "a", ours: "a l", theirs: "a r", want: "a < l | = r >"},
		{name: "revert first append", base: "x one", ours: "x one person two", theirs: "x", want: "x person two", o: revert},
		{name: "revert last append", base: "x one person two", ours: "x one person two", theirs: "x one person", want: "x one person", o: revert},
		{name: "revert an append before another", base: "x one", ours: "x one person", theirs: "x", want: "x person", o: revert},
		{name: "revert one of equal appends", base: "x n", ours: "x n n n", theirs: "x", want: "x n n", o: revert},
		{name: "revert a deletion", base: "a", ours: "a later", theirs: "a gone", want: "a gone later", o: revert, neighbours: true},
		{name: "revert a deletion already restored", base: "a", ours: "a gone later", theirs: "a gone", want: "a < gone later | = gone >", o: revert},
		{name: "revert around an insertion", base: "a b", ours: "a n b", theirs: "", want: "< a n b | a b = >", o: revert},
	} {
		got := Text(fromWords(c.base), fromWords(c.ours), fromWords(c.theirs), c.o)
		conflicts := strings.Count(c.want, "<")
		if !bytes.Equal(got.Bytes, c.o.markers().fromWords(c.want)) || got.Conflicts != conflicts || got.Neighbours != c.neighbours {
			t.Errorf("%s: got %q, %d conflicts, neighbours %v; want %q", c.name, got.Bytes, got.Conflicts, got.Neighbours, c.want)
		}
		if HasMarkers(got.Bytes) != (conflicts > 0) {
			t.Errorf("%s: HasMarkers is wrong about %q", c.name, got.Bytes)
		}
	}
}

func TestTextKeepsBytes(t *testing.T) {
	for name, c := range map[string][4]string{
		"no newline, conflict": {"p\nq", "p\nL", "p\nR", "p\n<<<<<<< ours\nL\n||||||| original\nq\n=======\nR\n>>>>>>> theirs\n"},
		"no newline, clean":    {"p\nm\nq", "P\nm\nq", "p\nm\nQ", "P\nm\nQ"},
		"CRLF":                 {"p\r\nq", "p\r\nL", "p\r\nR", "p\r\n<<<<<<< ours\r\nL\r\n||||||| original\r\nq\r\n=======\r\nR\r\n>>>>>>> theirs\r\n"},
		"Latin-1":              {"\xe4\n\xf6\n\xfc\n", "\xc4\n\xf6\n\xfc\n", "\xe4\n\xf6\n\xdc\n", "\xc4\n\xf6\n\xdc\n"},
	} {
		if got := Text([]byte(c[0]), []byte(c[1]), []byte(c[2]), Options{}); string(got.Bytes) != c[3] {
			t.Errorf("%s: got %q, want %q", name, got.Bytes, c[3])
		}
	}
}

func TestRevertNeverJoinsLines(t *testing.T) {
	for _, c := range []struct{ base, ours, want string }{
		{"x\nrun\n", "x\nrun\nperson\n", "x\nperson\n"},
		{"x\r\nrun\r\n", "x\r\nrun\r\nperson", "x\r\nperson"},
	} {
		got := Text([]byte(c.base), []byte(c.ours), []byte("x"), Options{Revert: true})
		if string(got.Bytes) != c.want {
			t.Errorf("got %q, want %q", got.Bytes, c.want)
		}
	}
}

func TestHasMarkers(t *testing.T) {
	for text, want := range map[string]bool{
		"Title\n=======\n":         false,
		"x := \"<<<<<<< ours\"\n":  false,
		"\ufeff<<<<<<< ours\r\nx":  true,
		"resolved\n>>>>>>> theirs": true,
	} {
		if HasMarkers([]byte(text)) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestParseSide(t *testing.T) {
	for text, want := range map[string]Side{"": None, "None": None, "OURS": Ours, "theirs": Theirs} {
		if got, err := ParseSide(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	if _, err := ParseSide("mine"); err == nil {
		t.Error("an unknown side was accepted")
	}
}

// codeLike returns lines that are mostly new, with blanks and braces among them.
func codeLike(r *rand.Rand, n int) [][]byte {
	return numbered(n, func(int) string {
		return []string{"", "}", fmt.Sprint(r.Uint32())}[min(r.IntN(7), 2)]
	})
}

func edited(r *rand.Rand, lines [][]byte) [][]byte {
	for range 1 + r.IntN(3) {
		at := r.IntN(len(lines) + 1)
		lines = slices.Concat(lines[:at], codeLike(r, r.IntN(4)), lines[min(at+r.IntN(3), len(lines)):])
	}
	return lines
}

func TestTextAgreesWithGit(t *testing.T) {
	r, dir := rand.New(rand.NewPCG(3, 3)), t.TempDir()
	const rounds = 400
	clean := 0
	for range rounds {
		base := codeLike(r, 40)
		v := map[string][]byte{"base": bytes.Join(base, nil)}
		v["ours"] = bytes.Join(edited(r, base), nil)
		v["theirs"] = bytes.Join(edited(r, base), nil)
		for name, data := range v {
			assert.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		}
		want, err := testenv.GitCommand(t, dir, "merge-file", "-p", "ours", "base", "theirs").Output()
		if err != nil {
			continue
		}
		clean++
		if got := Text(v["base"], v["ours"], v["theirs"], Options{Strict: true}); !bytes.Equal(got.Bytes, want) {
			t.Errorf("%q: got %q, git gives %q", v, got.Bytes, want)
		}
	}
	if clean < rounds/3 {
		t.Errorf("git merged only %d of %d cases", clean, rounds)
	}
}
