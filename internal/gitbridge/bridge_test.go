package gitbridge

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// gitRepo is a repository that real git works on.
type gitRepo struct {
	*testing.T
	dir string
}

func newGitRepo(t *testing.T) gitRepo {
	g := gitRepo{t, t.TempDir()}
	g.git("init")
	return g
}

func (g gitRepo) git(args ...string) string {
	g.Helper()
	return strings.TrimSpace(testenv.Git(g.T, g.dir, args...))
}

// commit takes paths and contents in pairs.
func (g gitRepo) commit(files ...string) Hash {
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(g.dir, files[i])
		assert.NoError(g, os.MkdirAll(filepath.Dir(path), 0o777))
		assert.NoError(g, os.WriteFile(path, []byte(files[i+1]), 0o666))
	}
	g.git("add", "-A")
	g.git("commit", "-m", "a change")
	return ParseHash(g.git("rev-parse", "HEAD"))
}

// literal stores an object with exactly these bytes, however odd.
func (g gitRepo) literal(kind, data string) string {
	cmd := testenv.GitCommand(g.T, g.dir, "hash-object", "-w", "--literally", "--stdin", "-t", kind)
	cmd.Stdin = strings.NewReader(data)
	return strings.TrimSpace(string(assert.Must(cmd.Output())(g)))
}

func (g gitRepo) open() *Repository {
	r := assert.Must(Open(g.Context(), g.dir))(g)
	g.Cleanup(r.Close)
	return r
}

// store is snap's side. Each transfer has an empty IDMap, so that every id is worked out afresh.
type store struct {
	*testing.T
	*objects.Memory
	cut    []objects.ID
	grafts map[objects.ID]objects.ID
}

func newStore(t *testing.T) *store {
	return &store{T: t, Memory: objects.NewMemory(), grafts: map[objects.ID]objects.ID{}}
}

func (s *store) history(id objects.ID) (objects.Commit, error) {
	if replacement, ok := s.grafts[id]; ok {
		id = replacement
	}
	return objects.ReadCommit(s.Memory, id)
}

func (s *store) importer(from gitRepo) *Importer {
	return &Importer{
		Source: from.open(), Store: s.Memory, History: s.history, IDs: IDFile{}.Open(), Cut: s.cut,
		Done: func() error { return nil },
		Graft: func(cut, replacement objects.ID) error {
			s.grafts[cut] = replacement
			return nil
		},
	}
}

func (s *store) importFrom(from gitRepo, id Hash) Target {
	s.Helper()
	return assert.Must(s.importer(from).Import(s.Context(), id))(s)
}

func (s *store) exporter() (*Exporter, gitRepo) {
	to := gitRepo{s.T, s.TempDir()}
	dest := assert.Must(CreateBare(s.Context(), to.dir, "main"))(s)
	ex := &Exporter{Store: s.Memory, History: s.history, IDs: IDFile{}.Open(), Dest: dest}
	s.Cleanup(dest.Close)
	s.Cleanup(ex.Close)
	return ex, to
}

// export writes a target to a new repository, as the tag "exported".
func (s *store) export(target Target) (Hash, gitRepo) {
	s.Helper()
	ex, to := s.exporter()
	return assert.Must(s.publish(ex, target, TagPrefix+"exported"))(s), to
}

func (s *store) publish(ex *Exporter, target Target, ref string) (Hash, error) {
	id, err := ex.Export(s.Context(), target)
	if err != nil {
		return id, err
	}
	if err := ex.Flush(); err != nil {
		return id, err
	}
	move := &RefMove{Name: ref, New: id}
	err = ex.Dest.MoveRefs(Refs{}, []*RefMove{move}, "a test")
	if move.Refusal != "" {
		return id, errors.New(move.Refusal)
	}
	return id, err
}

func (s *store) snapshot(commit objects.ID) objects.Snapshot {
	return assert.Must(objects.ReadSnapshot(s.Memory, assert.Must(s.history(commit))(s).Snapshot))(s)
}

func (s *store) entry(commit objects.ID, path string) objects.Entry {
	return assert.Must(objects.Lookup(s.Memory, s.snapshot(commit).Files, path))(s)
}

// nativeCommit makes a commit in snap, with a span, and with a mode, an empty directory and a name that git cannot hold.
func (s *store) nativeCommit() Target {
	content := assert.Must(objects.WriteBytes(s.Memory, []byte("text\n")))(s)
	editor := objects.NewEditor(s.Memory, objects.EmptyTree())
	for path, e := range map[string]objects.Entry{
		"a/f": objects.FileEntry(content, 0o755), "a.b": objects.FileEntry(content, 0o600),
		"git~1": objects.FileEntry(content, 0o644), "empty": objects.DirEntry(objects.EmptyTree(), 0o755),
	} {
		assert.NoError(s, editor.Set(path, e))
	}
	when := time.Unix(1_700_000_000, 0).UTC()
	who := objects.Signature{Name: "A <B>", Email: "a@example.com", When: when}
	c := objects.Commit{Author: who, Committer: who, Message: "native", Span: &objects.Span{
		ID: "1", Run: " a run", Name: "sh", Args: []string{"-c", "a \"b\"\n"}, Status: objects.SpanFailed, ExitCode: 3, Start: when, End: when,
	}}
	c.Snapshot = assert.Must(objects.WriteSnapshot(s.Memory, objects.Snapshot{Files: assert.Must(editor.Tree())(s), Keys: objects.EmptyTree()}))(s)
	return Target{objects.KindCommit, assert.Must(objects.WriteCommit(s.Memory, c))(s)}
}

func TestGitsIDsSurviveARoundTrip(t *testing.T) {
	g := newGitRepo(t)
	text := strings.Repeat("a line of text\n", 200)
	assert.NoError(t, os.Symlink("a/f", filepath.Join(g.dir, "link")))
	assert.NoError(t, os.WriteFile(filepath.Join(g.dir, "run"), nil, 0o755))
	g.commit("a/f", text, "a.b", "sorts before a/", "large", strings.Repeat("x", maxDeltaSize+1))
	g.git("switch", "-c", "side")
	g.commit("a/f", text+"more\n")
	g.git("switch", "main")
	g.commit("new", "1")
	g.git("merge", "side")
	g.git("tag", "-m", "annotated", "v1")
	g.git("tag", "-m", "of a tag", "nested", "v1")

	s := newStore(t)
	for _, name := range []string{"main", "v1", "nested", "main:a", "main:a.b"} {
		want := ParseHash(g.git("rev-parse", name))
		got, to := s.export(s.importFrom(g, want))
		assert.Equal(t, name, got, want)
		to.git("fsck", "--strict")
		if name == "main" {
			assert.Equal(t, "the pack has a delta", strings.Contains(to.git("verify-pack", "-v", assert.Must(filepath.Glob(to.dir + "/objects/pack/*.idx"))(t)[0]), "chain length = 1"), true)
		}
	}

	head := s.importFrom(g, ParseHash(g.git("rev-parse", "main"))).ID
	assert.Equal(t, "parents", len(assert.Must(s.history(head))(t).Parents), 2)
	assert.Equal(t, "a/f", string(assert.Must(objects.ReadBytes(s.Memory, s.entry(head, "a/f").Blob()))(t)), text+"more\n")
	assert.Equal(t, "run", s.entry(head, "run").Mode, 0o755)
	assert.Equal(t, "link", s.entry(head, "link").Type, objects.Symlink)
}

func TestMalformedObjectsSurviveARoundTrip(t *testing.T) {
	g := newGitRepo(t)
	raw := func(id string) string { return string(assert.Must(hex.DecodeString(id))(t)) }
	blob := raw(g.literal("blob", "content"))
	hidden := g.literal("blob", "only under a refused name")
	// It is out of order, with an odd mode, a refused name and an empty subtree.
	inner := g.literal("tree", "100664 z\x00"+blob+"100644 .git\x00"+raw(hidden)+"40000 e\x00"+raw(g.literal("tree", "")))
	tree := g.literal("tree", "040000 d\x00"+raw(inner))
	want := ParseHash(g.literal("commit", "tree "+tree+"\nauthor no email\ncommitter <> -1 +9999\ngpgsig a\n b\n\n\xff no newline"))

	s := newStore(t)
	im := s.importer(g)
	target := assert.Must(im.Import(t.Context(), want))(t)
	assert.Equal(t, "dropped", fmt.Sprint(im.Dropped), "[.git]")
	assert.Equal(t, "the mode of d/z", s.entry(target.ID, "d/z").Mode, 0o644)

	got, to := s.export(target)
	assert.Equal(t, "the id", got, want)
	assert.Equal(t, "the hidden file", to.git("cat-file", "blob", hidden), "only under a refused name")
}

func TestANativeCommitIsValidInGitAndIsRecognised(t *testing.T) {
	s := newStore(t)
	native := s.nativeCommit()
	id, to := s.export(native)
	to.git("fsck", "--strict")
	assert.Equal(t, "files", to.git("ls-tree", "-r", "--format=%(objectmode) %(path)", "exported"), "100644 a.b\n100755 a/f")
	assert.Equal(t, "the author", to.git("log", "--format=%an|%ae|%s", "exported"), "A B|a@example.com|native")

	losses := assert.Must(LossesOf(s.Memory, IDFile{}.Open(), s.snapshot(native.ID)))(t)
	assert.Equal(t, "losses", fmt.Sprint(losses.EmptyDirs, losses.Modes, losses.Names), "[empty] [a.b] [git~1]")
	assert.Equal(t, "back in its own store", s.importFrom(to, id), native)

	other := newStore(t)
	got := assert.Must(other.history(other.importFrom(to, id).ID))(t).Span
	want := assert.Must(s.history(native.ID))(t).Span
	if got == nil || string(objects.EncodeSpan(*got)) != string(objects.EncodeSpan(*want)) {
		t.Errorf("in another store the span is %+v, want %+v", got, want)
	}
}

func TestAGitCommitKeepsWhatGitNeverSaw(t *testing.T) {
	s := newStore(t)
	_, bare := s.export(s.nativeCommit())
	g := gitRepo{t, t.TempDir()}
	g.git("clone", "--branch", "exported", bare.dir, ".")
	want := g.commit("added", "1")

	child := s.importFrom(g, want)
	assert.Equal(t, "the mode", s.entry(child.ID, "a.b").Mode, 0o600)
	assert.Equal(t, "the empty directory", s.entry(child.ID, "empty").Type, objects.Dir)
	assert.Equal(t, "git's file", s.entry(child.ID, "added").Type, objects.File)
	got, _ := s.export(child)
	assert.Equal(t, "the id", got, want)
}

func TestAShallowCommitGainsItsParentsLater(t *testing.T) {
	full := newGitRepo(t)
	full.commit("f", "1")
	tip := full.commit("f", "2")
	shallow := gitRepo{t, t.TempDir()}
	shallow.git("clone", "--depth=1", "file://"+full.dir, ".")

	s := newStore(t)
	im := s.importer(shallow)
	target := assert.Must(im.Import(t.Context(), tip))(t)
	s.cut = im.Cut
	got, to := s.export(target)
	assert.Equal(t, "the id", got, tip)
	assert.Equal(t, "shallow", to.git("rev-parse", "--is-shallow-repository"), "true")

	assert.NoError(t, s.importer(full).Join(t.Context()))
	_, to = s.export(target)
	assert.Equal(t, "commits once joined", to.git("rev-list", "--count", "exported"), "2")
}

func TestAnObjectWithTheWrongBytesIsRefused(t *testing.T) {
	g := newGitRepo(t)
	tip := g.commit("a", "1", "b", "2")
	file := func(name string) string {
		id := g.git("rev-parse", "HEAD:"+name)
		return filepath.Join(g.dir, ".git", "objects", id[:2], id[2:])
	}
	assert.NoError(t, os.Rename(file("b"), file("a")))
	_, err := newStore(t).importer(g).Import(t.Context(), tip)
	assert.Equal(t, fmt.Sprint("damage is named in ", err), strings.Contains(fmt.Sprint(err), "do not match its id"), true)

	assert.NoError(t, os.Remove(file("a")))
	g.git("config", "remote.origin.promisor", "true")
	_, err = newStore(t).importer(g).Import(t.Context(), tip)
	assert.Refused(t, err, fault.ErrFormat)
	assert.Equal(t, "a partial clone", fmt.Sprint(err), g.dir+" is a partial clone, and lacks some of its objects")
}

func TestOpenRefusesWhatItCannotRead(t *testing.T) {
	g := gitRepo{t, t.TempDir()}
	assert.Refused(t, assert.ErrOf(Open(t.Context(), g.dir)), fault.ErrNotFound)
	g.git("init", "--object-format=sha256")
	assert.Refused(t, assert.ErrOf(Open(t.Context(), g.dir)), fault.ErrFormat)
}

func TestAFailedWriteLeavesGitWhole(t *testing.T) {
	s := newStore(t)
	native := s.nativeCommit()
	for failAt := 1; ; failAt++ {
		ex, to := s.exporter()
		steps := 0
		ex.Dest.Disk = disk.Disk{Hook: func(op disk.Op, _ string) error {
			if op == disk.OpPoint {
				return nil
			}
			steps++
			if steps == failAt {
				return syscall.EIO
			}
			return nil
		}}
		id, err := s.publish(ex, native, BranchPrefix+"main")
		to.git("fsck", "--strict")
		assert.Equal(t, fmt.Sprint("step ", failAt, " is reported"), errors.Is(err, syscall.EIO), steps >= failAt)
		if steps < failAt {
			assert.Equal(t, "the writes went through the Disk", steps > 5, true)
			assert.Equal(t, "main", to.git("rev-parse", "main"), id.String())
			stale := assert.ErrOf(s.publish(ex, native, BranchPrefix+"main"))
			assert.Equal(t, "a stale move is refused", strings.Contains(fmt.Sprint(stale), "already exists"), true)
			return
		}
	}
}
