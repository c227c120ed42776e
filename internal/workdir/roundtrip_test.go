package workdir

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

func (d *cached) path(name string) string { return filepath.Join(d.Root, name) }

func (d *cached) captureWith(o Options) Captured {
	d.t.Helper()
	return assert.Must(d.Capture(d.t.Context(), d.store, o))(d.t)
}

// apply returns the skipped paths with their reasons.
func (d *cached) apply(from, to objects.Snapshot) string {
	d.t.Helper()
	var lines []string
	for _, s := range assert.Must(d.Apply(d.t.Context(), d.store, from, to))(d.t) {
		lines = append(lines, s.Path+": "+s.Reason)
	}
	return strings.Join(lines, "\n")
}

func (d *cached) read(name string) string {
	d.t.Helper()
	return string(assert.Must(os.ReadFile(d.path(name)))(d.t))
}

// sibling is another, empty directory on the same store.
func (d *cached) sibling() *cached {
	other := newCached(d.t)
	other.store = d.store
	return other
}

// files lists the files and symlinks of a snapshot.
func (d *cached) files(s objects.Snapshot) string {
	var paths []string
	assert.NoError(d.t, objects.Compare(d.store, objects.EmptyTree(), s.Files, func(c objects.Change) error {
		if isLeaf(c.To) {
			paths = append(paths, c.Path)
		}
		return nil
	}))
	return strings.Join(paths, " ")
}

// onDisk describes the directory without the help of the code under test.
func (d *cached) onDisk() string {
	var b strings.Builder
	assert.NoError(d.t, fs.WalkDir(os.DirFS(d.Root), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if name == ".snap" {
			return fs.SkipDir
		}
		mode := assert.Must(e.Info())(d.t).Mode()
		fmt.Fprint(&b, name, " ", mode&^0o022)
		switch {
		case mode.IsRegular():
			fmt.Fprintf(&b, " %q", d.read(name))
		case !mode.IsDir():
			fmt.Fprint(&b, " ", assert.Must(os.Readlink(d.path(name)))(d.t))
		}
		b.WriteString("\n")
		return nil
	}))
	return b.String()
}

// fillAtRandom draws on few names, so that a path often changes its type from one tree to the next.
func fillAtRandom(t *testing.T, random *rand.Rand, dir string, depth int) {
	for _, name := range []string{"a", "b", "c d"} {
		path := filepath.Join(dir, name)
		switch kind := random.IntN(5); {
		case kind == 0:
			assert.NoError(t, os.Symlink(fmt.Sprint("../target", random.IntN(2)), path))
		case kind == 1:
			mode := []fs.FileMode{0o644, 0o755, 0o400}[random.IntN(3)]
			assert.NoError(t, os.WriteFile(path, []byte(strings.Repeat("x", random.IntN(3))), mode))
		case kind < 4 && depth > 0:
			assert.NoError(t, os.Mkdir(path, []fs.FileMode{0o755, 0o700}[random.IntN(2)]))
			fillAtRandom(t, random, path, depth-1)
		}
	}
}

func TestApplyTurnsAnyTreeIntoAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	d := newCached(t)
	from := objects.EmptySnapshot()
	for range 40 {
		model := d.sibling()
		fillAtRandom(t, random, model.Root, 2)
		to, _ := model.capture(objects.EmptySnapshot())

		assert.Equal(t, "skipped", d.apply(from, to), "")
		assert.Equal(t, "the files", d.onDisk(), model.onDisk())
		from, _ = d.capture(from)
		assert.Equal(t, "the snapshot", from, to)
	}
}

func TestHardLinksAreMadeAndBroken(t *testing.T) {
	model := newCached(t)
	model.write("same", "a", "d/b")
	apart, _ := model.capture(objects.EmptySnapshot())
	assert.NoError(t, os.Remove(model.path("d/b")))
	assert.NoError(t, os.Link(model.path("a"), model.path("d/b")))
	linked, _ := model.capture(apart)
	assert.Equal(t, "the groups", fmt.Sprint(assert.Must(objects.ReadLinks(model.store, linked))(t)), "[[a d/b]]")
	assert.Equal(t, "a capture of one name", model.captureWith(Options{Base: linked, Paths: []string{"a"}}).Snapshot, linked)

	d := model.sibling()
	from := objects.EmptySnapshot()
	for _, to := range []objects.Snapshot{linked, apart, linked} {
		assert.Equal(t, "skipped", d.apply(from, to), "")
		a := assert.Must(os.Stat(d.path("a")))(t)
		b := assert.Must(os.Stat(d.path("d/b")))(t)
		assert.Equal(t, "they are one file", os.SameFile(a, b), to == linked)
		from = to
	}
}

func TestAFileThatChangedAfterItWasSavedIsLeftAlone(t *testing.T) {
	d := newCached(t)
	d.write("1", "replaced", "untouched")
	to, _ := d.capture(objects.EmptySnapshot())
	d.write("2", "replaced", "untouched", "deleted")
	from, _ := d.capture(to)
	d.write("3", "replaced", "deleted")

	assert.Equal(t, "skipped", d.apply(from, to), fmt.Sprintf("deleted: %v\nreplaced: %[1]v", errChanged))
	assert.Equal(t, "the contents", d.read("deleted")+d.read("replaced")+d.read("untouched"), "331")
	assert.Equal(t, "a temporary file is left", strings.Contains(d.onDisk(), ".tmp"), false)
}

func TestObstaclesAreListedAndNeverOverwritten(t *testing.T) {
	d := newCached(t)
	model := d.sibling()
	model.write("new", "file", "dir/f", "shared/f", "free")
	to, _ := model.capture(objects.EmptySnapshot())
	d.write("mine", "file", "dir", "shared/other")

	obstacles := assert.Must(d.Obstacles(d.store, objects.EmptySnapshot(), to))(t)
	assert.Equal(t, "obstacles", fmt.Sprint(obstacles), "[dir file]")
	skipped := d.apply(objects.EmptySnapshot(), to)
	assert.Equal(t, "file is skipped", strings.Contains(skipped, "file: "+errInTheWay.Error()), true)
	assert.Equal(t, "what was there", d.read("file")+d.read("dir")+d.read("shared/other"), "mineminemine")
	assert.Equal(t, "the rest", d.read("free")+d.read("shared/f"), "newnew")
}

func TestADirectoryThatHoldsUntrackedFilesStays(t *testing.T) {
	d := newCached(t)
	d.write("1", "d/tracked", "e/tracked")
	from, _ := d.capture(objects.EmptySnapshot())
	d.write("2", "d/untracked")

	overwritten := assert.Must(Overwritten(d.store, from, objects.EmptySnapshot()))(t)
	assert.Equal(t, "overwritten", fmt.Sprint(overwritten), "[d/tracked e/tracked]")
	assert.Equal(t, "skipped", d.apply(from, objects.EmptySnapshot()), "")
	assert.Equal(t, "what is left", fmt.Sprint(Leaves(d.Root, []string{"d"})), "[d/untracked]")
	assert.Equal(t, "e is gone", os.IsNotExist(assert.ErrOf(os.Stat(d.path("e")))), true)
}

func TestASymlinkThatLeadsOutsideIsOnlyItsText(t *testing.T) {
	d := newCached(t)
	outside := d.sibling()
	outside.write("outside", "f")
	before := outside.onDisk()
	assert.NoError(t, os.Symlink(outside.Root, d.path("dir")))
	assert.NoError(t, os.Symlink(outside.path("f"), d.path("file")))

	from, _ := d.capture(objects.EmptySnapshot())
	assert.Equal(t, "captured", d.files(from), "dir file")
	assert.Equal(t, "opening through it fails", assert.ErrOf(d.Open("dir/f")) != nil, true)

	model := d.sibling()
	model.write("inside", "dir/f", "file")
	to, _ := model.capture(objects.EmptySnapshot())
	assert.Equal(t, "skipped", d.apply(from, to), "")
	assert.Equal(t, "inside", d.onDisk(), model.onDisk())
	assert.Equal(t, "outside", outside.onDisk(), before)
}

func TestApplyPassesItsCrashPointsToItsOwnDisk(t *testing.T) {
	d := newCached(t)
	d.write("1", "f")
	to, _ := d.capture(objects.EmptySnapshot())
	d.write("2", "f")
	from, _ := d.capture(to)

	var points []string
	d.Disk.Hook = func(_ disk.Op, name string) error {
		points = append(points, name+" "+d.read("f"))
		return nil
	}
	d.apply(from, to)
	assert.Equal(t, "the points, and f at each", fmt.Sprint(points), "[files-removed 2 file-written 2]")

	// This is what a kill at the second point leaves.
	d.write("1", tempName("f"))
	assert.NoError(t, d.RemoveTemporaries(d.store, from, to))
	assert.Equal(t, "a temporary file is left", strings.Contains(d.onDisk(), ".tmp"), false)
}

func TestVerifyNamesAFileThatTheStoreLacks(t *testing.T) {
	d := newCached(t)
	d.write("1", "f")
	whole, _ := d.capture(objects.EmptySnapshot())
	assert.NoError(t, Verify(t.Context(), d.store, objects.EmptySnapshot(), whole))

	treeOnly := objects.NewMemory()
	assert.Must(objects.WriteTree(treeOnly, assert.Must(objects.ReadTree(d.store, whole.Files))(t)))(t)
	err := Verify(t.Context(), treeOnly, objects.EmptySnapshot(), whole)
	assert.Equal(t, "an object is missing", fault.Is[*objects.MissingError](err), true)
	assert.Equal(t, "it names f", strings.Contains(err.Error(), `"f"`), true)
}
