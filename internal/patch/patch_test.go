package patch

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

type item struct {
	typ  objects.Type
	mode objects.Mode
	data string
}

func file(data string) item { return item{typ: objects.File, mode: 0o644, data: data} }

type tree map[string]item

func (tr tree) store(t *testing.T, s objects.ReadWriter) objects.ID {
	ed := objects.NewEditor(s, objects.EmptyTree())
	for _, path := range slices.Sorted(maps.Keys(tr)) {
		it := tr[path]
		blob, err := objects.WriteBytes(s, []byte(it.data))
		assert.Must(t, err)(t)
		e := objects.Entry{Type: it.typ, Mode: it.mode, ID: blob.ID, Size: blob.Size}
		switch it.typ {
		case objects.Dir:
			e = objects.DirEntry(objects.EmptyTree(), it.mode)
		case objects.Gitlink:
			e = objects.Entry{Type: it.typ, Size: 20}
			copy(e.ID[:], it.data)
		}
		assert.Must(t, ed.Set(path, e))(t)
	}
	id, err := ed.Tree()
	assert.Must(t, err)(t)
	return id
}

// diff returns the patch between two trees, and each change's counts as `git diff --numstat` spells them.
func diff(t *testing.T, from, to tree, o Options) (patch string, counts []string) {
	s := objects.NewMemory()
	changes, err := objects.Diff(s, from.store(t, s), to.store(t, s))
	assert.Must(t, err)(t)
	changes, err = merge.Renames(changes, merge.StoreOpener(s))
	assert.Must(t, err)(t)
	var out strings.Builder
	for _, c := range changes {
		assert.Must(t, Write(&out, c, merge.StoreOpener(s), o))(t)
		stat, err := Count(c, merge.StoreOpener(s))
		assert.Must(t, err)(t)
		if stat.Binary {
			counts = append(counts, "-\t-")
		} else {
			counts = append(counts, fmt.Sprintf("%d\t%d", stat.Added, stat.Deleted))
		}
	}
	return out.String(), counts
}

func feedGit(t *testing.T, dir, input string, args ...string) string {
	t.Helper()
	cmd := testenv.GitCommand(t, dir, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v: %s\ninput:\n%s", args, err, out, input)
	}
	return string(out)
}

// gitTree makes tr the index of the repository in dir, and returns its tree id.
func (tr tree) gitTree(t *testing.T, dir string) string {
	var index string
	for path, it := range tr {
		id := hex.EncodeToString([]byte(it.data))
		if it.typ != objects.Gitlink {
			id = strings.TrimSpace(feedGit(t, dir, it.data, "hash-object", "-w", "--stdin"))
		}
		index += fmt.Sprintf("%s %s\t%s\x00", objects.GitMode(objects.Entry{Type: it.typ, Mode: it.mode}), id, path)
	}
	testenv.Git(t, dir, "read-tree", "--empty")
	feedGit(t, dir, index, "update-index", "-z", "--index-info")
	return strings.TrimSpace(testenv.Git(t, dir, "write-tree"))
}

func TestPatchEqualsGits(t *testing.T) {
	code := "func first() {\n" + strings.Repeat("\tone\n\ttwo\n", 3) + "\tA\n}\n\nfunc " + strings.Repeat("long", 30) + "() {\n1\n2\n3\n4\nB\n5\n6\n7\n8\n9\n10\nC\n"
	from := tree{
		"code.go": file(code), "deleted": file("x\n"), "empty-gone": file(""), "mode": file("m\n"), "newline": file("p\nq"),
		"old name": file("1\n2\n3\n4\n"), "same": file("moved\n"), "link": {typ: objects.Symlink, mode: 0, data: "a"}, "type": file("t\n"),
		"sub": {typ: objects.Gitlink, mode: 0, data: strings.Repeat("a", 20)},
	}
	to := tree{
		"code.go": file(strings.NewReplacer("A", "a", "B\n", "", "C", "c\nd").Replace(code)), "mode": {typ: objects.File, mode: 0o755, data: "m\n"},
		"newline": file("p\nq\n"), "other name": {typ: objects.File, mode: 0o755, data: "1\n2\n3\n5\n"}, "same2": file("moved\n"),
		"link": {typ: objects.Symlink, mode: 0, data: "b"}, "type": {typ: objects.Symlink, mode: 0, data: "t"}, "sub": {typ: objects.Gitlink, mode: 0, data: strings.Repeat("b", 20)},
		"n\x80": file("80\n"), "n\x81": file("81\n"), "größe \"x\"\n\\": file("g\r\n"),
	}
	dir := t.TempDir()
	testenv.Git(t, dir, "init", "-q")
	b, a := to.gitTree(t, dir), from.gitTree(t, dir)
	for _, context := range []int{0, 1, DefaultContext} {
		got, _ := diff(t, from, to, Options{Context: context})
		if want := testenv.Git(t, dir, "diff", "-M", fmt.Sprint("-U", context), a, b); got != want {
			t.Errorf("context %d differs from git:\n%s", context, Unified([]byte(want), []byte(got), "git", "snap"))
		}
	}
	patch, counts := diff(t, from, to, Options{Context: DefaultContext})
	var want []string
	for line := range strings.Lines(testenv.Git(t, dir, "diff", "-M", "--numstat", a, b)) {
		want = append(want, line[:strings.LastIndexByte(line, '\t')])
	}
	if !slices.Equal(counts, want) {
		t.Errorf("counts %q, git has %q", counts, want)
	}
	feedGit(t, dir, patch, "apply", "--cached")
	if got := strings.TrimSpace(testenv.Git(t, dir, "write-tree")); got != b {
		t.Errorf("git apply gave the tree %s, want %s", got, b)
	}
}

func (tr tree) checkOut(t *testing.T) string {
	dir := t.TempDir()
	for path, it := range tr {
		path = filepath.Join(dir, path)
		assert.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))(t)
		switch it.typ {
		case objects.Symlink:
			assert.Must(t, os.Symlink(it.data, path))(t)
		case objects.File:
			assert.Must(t, os.WriteFile(path, []byte(it.data), fs.FileMode(it.mode)))(t)
		}
	}
	return dir
}

// checkIn fails unless dir holds as much of tr as git can express.
func (tr tree) checkIn(t *testing.T, dir, patch string) {
	t.Helper()
	want, got := map[string]string{}, map[string]string{}
	for path, it := range tr {
		if it.typ != objects.Dir {
			want[filepath.Join(dir, path)] = fmt.Sprint(it.typ == objects.Symlink, it.mode&0o100 != 0, it.data)
		}
	}
	assert.Must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		if target, err := os.Readlink(path); err == nil {
			got[path] = fmt.Sprint(true, false, target)
			return nil
		}
		data, err := os.ReadFile(path)
		got[path] = fmt.Sprint(false, info.Mode()&0o100 != 0, string(data))
		return err
	}))(t)
	if !maps.Equal(got, want) {
		t.Fatalf("got %q\nwant %q\npatch:\n%s", got, want, patch)
	}
}

func randomItem(r *rand.Rand) item {
	it := item{
		typ:  objects.File,
		mode: []objects.Mode{0o644, 0o644, 0o755, 0o600}[r.IntN(4)],
		data: "",
	}
	switch r.IntN(10) {
	case 0:
	case 1:
		return item{typ: objects.Symlink, mode: 0, data: fmt.Sprint("t\xc3(", r.IntN(2))}
	case 2, 3:
		data := make([]byte, 1+r.IntN(300))
		for i := range data[1:] {
			data[i] = byte(r.IntN(256))
		}
		it.data = string(data)
	default:
		for i := range 30 {
			it.data += []string{"", "\n", "-- a\n", "++ b\r\n", "# \xe4\n", "\\ c\n", fmt.Sprintln("line", i)}[min(r.IntN(50), 6)]
		}
		it.data = it.data[:len(it.data)-r.IntN(2)]
	}
	return it
}

func randomTree(r *rand.Rand) tree {
	tr := tree{}
	for _, path := range []string{"a", "with space", "n\x80", "größe.txt", "-rf", "[x]", "new\nline", "q\"\\\t", "d/e/f"} {
		switch r.IntN(6) {
		case 0:
		case 1:
			tr[path+"/in"] = randomItem(r)
		default:
			tr[path] = randomItem(r)
		}
	}
	tr[fmt.Sprint("empty\ndiff --git ", r.IntN(3))] = item{typ: objects.Dir, mode: 0o700}
	return tr
}

func TestGitAppliesRandomPatches(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	for range 80 {
		from, to := randomTree(r), randomTree(r)
		patch, _ := diff(t, from, to, Options{Context: DefaultContext, Binary: true})
		dir := from.checkOut(t)
		feedGit(t, dir, patch, "apply", "--whitespace=nowarn")
		to.checkIn(t, dir, patch)
	}
}

func TestBinary(t *testing.T) {
	large := make([]byte, 600_000)
	_, err := rand.NewChaCha8([32]byte{}).Read(large[1:])
	assert.Must(t, err)(t)
	from, to := tree{"f": file("text\n")}, tree{"f": file(string(large))}
	brief, counts := diff(t, from, to, Options{})
	if brief != "diff --git a/f b/f\nBinary files a/f and b/f differ\n" || counts[0] != "-\t-" {
		t.Errorf("got %q and %q", brief, counts)
	}
	patch, _ := diff(t, from, to, Options{Binary: true})
	dir := from.checkOut(t)
	feedGit(t, dir, patch, "apply")
	to.checkIn(t, dir, "")
	feedGit(t, dir, patch, "apply", "-R")
	from.checkIn(t, dir, "")
}

func TestFileThatChangesSizeIsAnError(t *testing.T) {
	c := objects.Change{Path: "f", To: objects.FileEntry(objects.Blob{ID: objects.ID{1}, Size: 3}, 0o644)}
	open := func(string, objects.Entry, bool) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(make([]byte, 4))), nil
	}
	if err := Write(io.Discard, c, open, Options{Binary: true}); err == nil || !strings.Contains(err.Error(), "changed size") {
		t.Errorf("got %v", err)
	}
}

func TestCommentsSayWhatGitCannot(t *testing.T) {
	from := tree{"d/f": file("x"), "f": file("x"), "gone": {typ: objects.Dir, mode: 0o755, data: ""}}
	to := tree{"d": {typ: objects.Dir, mode: 0o700, data: ""}, "d/f": file("x"), "f": {typ: objects.File, mode: 0o600, data: "x"}, "g": {typ: objects.File, mode: 0o700, data: ""}, "new\n": {typ: objects.Dir, mode: 0o755, data: ""}}
	const want = `# directory mode 0755 -> 0700: d
# file mode 0644 -> 0600: f
# file mode 0700: g
diff --git a/g b/g
new file mode 100755
index 0000000..e69de29
# deleted empty directory: gone
# new empty directory, mode 0755: "new\n"
`
	if got, _ := diff(t, from, to, Options{}); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestUnified(t *testing.T) {
	const want = "--- base\n+++ ours\n@@ -1,2 +1,2 @@\n p\n-q\n+L\n\\ No newline at end of file\n"
	if got := Unified([]byte("p\nq\n"), []byte("p\nL"), "base", "ours"); string(got) != want {
		t.Errorf("got %q", got)
	}
	if got := Unified([]byte("p"), []byte("p"), "a", "b"); len(got) > 0 {
		t.Errorf("equal texts give %q", got)
	}
}
