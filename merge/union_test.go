package merge

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func requireGitsUnion(t *testing.T, dir string, base, ours, theirs []byte) {
	t.Helper()
	for name, text := range map[string][]byte{"base": base, "ours": ours, "theirs": theirs} {
		testenv.WriteFile(t, filepath.Join(dir, name), string(text))
	}
	want := assert.Must(testenv.GitCommand(t, dir, "merge-file", "--union", "-p", "ours", "base", "theirs").Output())(t)
	got := Text(base, ours, theirs, Options{Strict: true, Union: true})
	assert.Equal(t, fmt.Sprintf("the union of %q and %q from %q", ours, theirs, base), string(got.Bytes), string(want))
}

func TestAUnionIsGits(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct{ base, ours, theirs string }{
		{"a", "a s x e", "a s y e"},
		{"1 a b c 2", "w a b c x", "y a b c z"},
		{"1 a b c d 2", "w a b c d x", "y a b c d z"},
		{"", "w a b c d x", "y a b c d z"},
		{"1 a b c 2", "w a B c x", "y a b c z"},
		{"1 a b c 2", "w a B c x", "y a B c z"},
	} {
		requireGitsUnion(t, dir, fromWords(c.base), fromWords(c.ours), fromWords(c.theirs))
	}
	requireGitsUnion(t, dir, []byte("p\nq"), []byte("p\nL"), []byte("p\nR"))
	requireGitsUnion(t, dir, []byte("p\r\nq"), []byte("p\r\nL"), []byte("p\r\nR"))
}

// No line is repeated in any of the three texts, so there is only one way to align them.
func TestRandomUnionsAreGits(t *testing.T) {
	r, dir := rand.New(rand.NewPCG(4, 4)), t.TempDir()
	fresh := func(n int) [][]byte {
		return numbered(n, func(int) string { return fmt.Sprint(r.Uint64()) })
	}
	edit := func(lines [][]byte) [][]byte {
		for range 1 + r.IntN(4) {
			at := r.IntN(len(lines) + 1)
			lines = slices.Concat(lines[:at], fresh(r.IntN(3)), lines[min(at+r.IntN(2), len(lines)):])
		}
		return lines
	}
	for range 300 {
		base := fresh(10)
		requireGitsUnion(t, dir, bytes.Join(base, nil), bytes.Join(edit(base), nil), bytes.Join(edit(base), nil))
	}
}
