package merge

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

var historyCount = flag.Int("histories", 400, "how many random histories to merge beside git")

// gitFile is a file or a symlink, as git holds it.
type gitFile struct {
	mode    filemode.FileMode
	content string
}

// gitFiles is a tree by path. An empty directory, which git cannot hold, is the zero gitFile.
type gitFiles map[string]gitFile

func (files gitFiles) String() string {
	var b strings.Builder
	for _, path := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&b, "\n\t%s %o %q", path, uint32(files[path].mode), files[path].content)
	}
	return b.String()
}

// outcome is a merge's verdict and files.
type outcome struct {
	clean     bool
	files     gitFiles
	conflicts []Conflict // only snap's are known
}

// twinHistory makes the same commits in a store and in a stream for git fast-import.
type twinHistory struct {
	t      *testing.T
	store  objects.ReadWriter
	stream bytes.Buffer
	marks  map[objects.ID]int
}

func newTwinHistory(t *testing.T) *twinHistory {
	return &twinHistory{t: t, store: objects.NewMemory(), marks: map[objects.ID]int{}}
}

func (h *twinHistory) read(id objects.ID) (objects.Commit, error) {
	return objects.ReadCommit(h.store, id)
}

func (h *twinHistory) branch(id objects.ID) string { return fmt.Sprint("c", h.marks[id]) }

func (h *twinHistory) commit(files gitFiles, parents ...objects.ID) objects.ID {
	mark := len(h.marks) + 1
	when := time.Unix(int64(1e9+mark), 0).UTC()
	fmt.Fprintf(&h.stream, "commit refs/heads/c%d\nmark :%[1]d\ncommitter T <t@example.com> %d +0000\ndata 0\n", mark, when.Unix())
	for i, parent := range parents {
		verb := "merge"
		if i == 0 {
			verb = "from"
		}
		fmt.Fprintf(&h.stream, "%s :%d\n", verb, h.marks[parent])
	}
	h.stream.WriteString("deleteall\n")
	tree := objects.NewEditor(h.store, objects.EmptyTree())
	for _, path := range slices.Sorted(maps.Keys(files)) {
		f := files[path]
		fmt.Fprintf(&h.stream, "M %o inline %s\ndata %d\n%s\n", uint32(f.mode), path, len(f.content), f.content)
		blob, err := objects.WriteBytes(h.store, []byte(f.content))
		assert.Must(h.t, err)(h.t)
		e := objects.FileEntry(blob, objects.Mode(f.mode&0o777))
		if f.mode == filemode.Symlink {
			e = objects.SymlinkEntry(blob)
		}
		assert.Must(h.t, tree.Set(path, e))(h.t)
	}
	root, err := tree.Tree()
	assert.Must(h.t, err)(h.t)
	c := objects.Commit{Parents: parents, Message: distinct(mark)}
	c.Committer.When = when
	c.Snapshot, err = objects.WriteSnapshot(h.store, objects.Snapshot{Files: root, Keys: objects.EmptyTree()})
	assert.Must(h.t, err)(h.t)
	id, err := objects.WriteCommit(h.store, c)
	assert.Must(h.t, err)(h.t)
	h.marks[id] = mark
	return id
}

func (h *twinHistory) snapshot(id objects.ID) objects.Snapshot {
	c, err := h.read(id)
	assert.Must(h.t, err)(h.t)
	snapshot, err := objects.ReadSnapshot(h.store, c.Snapshot)
	assert.Must(h.t, err)(h.t)
	return snapshot
}

func (h *twinHistory) files(snapshot objects.Snapshot) gitFiles {
	files := gitFiles{}
	assert.Must(h.t, objects.Walk(h.store, snapshot.Files, func(path string, e objects.Entry) error {
		if e.Type == objects.Dir {
			if e.ID == objects.EmptyTree() {
				files[path] = gitFile{}
			}
			return nil
		}
		mode := filemode.Regular
		if e.Type == objects.Symlink {
			mode = filemode.Symlink
		} else if e.Mode&0o100 != 0 {
			mode = filemode.Executable
		}
		content, err := objects.ReadBytes(h.store, e.Blob())
		files[path] = gitFile{mode: mode, content: string(content)}
		return err
	}))(h.t)
	return files
}

// merge merges two commits as `snap merge --strict` does.
func (h *twinHistory) merge(ours, theirs objects.ID, prefer Side) outcome {
	base, err := BaseSnapshot(h.store, h.read, ours, theirs)
	assert.Must(h.t, err)(h.t)
	r, err := Snapshots(h.store, base, h.snapshot(ours), h.snapshot(theirs), Options{Strict: true, Directories: true, Prefer: prefer})
	assert.Must(h.t, err)(h.t)
	return outcome{clean: len(r.Conflicts) == 0, files: h.files(r.Snapshot), conflicts: r.Conflicts}
}

// describe spells every commit that leads to the tips.
func (h *twinHistory) describe(tips ...objects.ID) string {
	lines := map[int]string{}
	for todo := tips; len(todo) > 0; todo = todo[1:] {
		c, err := h.read(todo[0])
		assert.Must(h.t, err)(h.t)
		line := h.branch(todo[0]) + ", with parents"
		for _, parent := range c.Parents {
			line += " " + h.branch(parent)
		}
		lines[h.marks[todo[0]]] = line + h.files(h.snapshot(todo[0])).String() + "\n"
		todo = append(todo, c.Parents...)
	}
	var b strings.Builder
	for _, mark := range slices.Sorted(maps.Keys(lines)) {
		b.WriteString(lines[mark])
	}
	return b.String()
}

// gitTwin is a git repository that holds a twinHistory.
type gitTwin struct {
	t    *testing.T
	dir  string
	repo *git.Repository
}

func (h *twinHistory) export() gitTwin {
	g := gitTwin{t: h.t, dir: h.t.TempDir()}
	testenv.Git(h.t, g.dir, "init", "-q")
	g.feed(h.stream.String(), "fast-import", "--quiet")
	var err error
	g.repo, err = git.PlainOpen(g.dir)
	assert.Must(h.t, err)(h.t)
	return g
}

func (g gitTwin) feed(input string, args ...string) string {
	cmd := testenv.GitCommand(g.t, g.dir, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	assert.Must(g.t, err)(g.t)
	return string(out)
}

func (g gitTwin) files(treeID string) gitFiles {
	tree, err := g.repo.TreeObject(plumbing.NewHash(strings.TrimSpace(treeID)))
	assert.Must(g.t, err)(g.t)
	files := gitFiles{}
	assert.Must(g.t, tree.Files().ForEach(func(f *object.File) error {
		content, err := f.Contents()
		files[f.Name] = gitFile{mode: f.Mode, content: content}
		return err
	}))(g.t)
	return files
}

// merge runs `git merge`, and reads the files that it leaves.
func (g gitTwin) merge(ours, theirs string) outcome {
	testenv.Git(g.t, g.dir, "checkout", "-q", "--force", "--detach", ours)
	out, err := testenv.GitCommand(g.t, g.dir, "merge", "--no-edit", theirs).CombinedOutput()
	if err != nil && !bytes.Contains(out, []byte("CONFLICT")) {
		g.t.Fatalf("git merge: %v\n%s", err, out)
	}
	testenv.Git(g.t, g.dir, "add", "--all")
	return outcome{clean: err == nil, files: g.files(testenv.Git(g.t, g.dir, "write-tree"))}
}

// mergeAll is merge for many pairs of branches, in one process and with no work tree.
func (g gitTwin) mergeAll(pairs []string) (outcomes []outcome) {
	out := g.feed(strings.Join(pairs, "\n")+"\n", "merge-tree", "--stdin", "--name-only", "--no-messages")
	for record := range strings.SplitSeq(strings.TrimSuffix(out, "\x00\x00"), "\x00\x00") {
		fields := strings.Split(record, "\x00")
		outcomes = append(outcomes, outcome{clean: fields[0] == "1", files: g.files(fields[1])})
	}
	if len(outcomes) != len(pairs) {
		g.t.Fatalf("git made %d merges of %d", len(outcomes), len(pairs))
	}
	return outcomes
}

// author makes random changes, from so few choices that two sides often clash.
type author struct {
	*rand.Rand
	made int
}

func (a *author) choose(from ...string) string { return from[a.IntN(len(from))] }

func (a *author) folder() string { return a.choose("", "d/", "d/", "d/s/", "e/", "p/") }

func (a *author) newFile() gitFile {
	a.made++
	var text strings.Builder
	for line := range 12 {
		fmt.Fprintf(&text, "file %d, line %d\n", a.made, line)
	}
	switch a.IntN(12) {
	case 0:
		return gitFile{mode: filemode.Regular, content: "\x00" + text.String()}
	case 1:
		return gitFile{mode: filemode.Symlink, content: fmt.Sprint("target", a.made)}
	}
	return gitFile{mode: filemode.Regular, content: text.String()}
}

// put adds a file, unless something is in its way.
func (files gitFiles) put(path string, f gitFile) bool {
	for other := range files {
		if objects.Within(other, path) || objects.Within(path, other) {
			return false
		}
	}
	files[path] = f
	return true
}

func (files gitFiles) move(from, to string) {
	if files.put(to, files[from]) {
		delete(files, from)
	}
}

func (a *author) add(files gitFiles) {
	files.put(a.folder()+a.choose("a", "b", "c", "g", "h", "p"), a.newFile())
}

func (a *author) change(files gitFiles) {
	paths := slices.Sorted(maps.Keys(files))
	if len(paths) == 0 {
		a.add(files)
		return
	}
	path := a.choose(paths...)
	f := files[path]
	switch a.IntN(12) {
	case 0:
		a.add(files)
	case 1, 2, 3:
		delete(files, path)
	case 4:
		files.move(path, a.folder()+path[strings.LastIndexByte(path, '/')+1:])
	case 5:
		files.move(path, a.folder()+a.choose("l", "r", "p"))
	case 6:
		from, to := a.choose("d/", "d/s/", "e/"), a.choose("e/", "m/", "n/")
		for _, path := range paths {
			if rest, ok := strings.CutPrefix(path, from); ok {
				files.move(path, to+rest)
			}
		}
	case 7:
		if f.mode == filemode.Regular {
			files[path] = gitFile{mode: filemode.Executable, content: f.content}
		}
	default:
		lines := strings.SplitAfter(f.content, "\n")
		at := a.IntN(min(len(lines), 5))
		lines[at] = a.choose("x", "y", "z") + lines[at]
		files[path] = gitFile{mode: f.mode, content: strings.Join(lines, "")}
	}
}

func (a *author) changed(files gitFiles, times int) gitFiles {
	files = maps.Clone(files)
	for range times {
		a.change(files)
	}
	return files
}

// fork makes two lines of work, which merge each other up to twice, and returns their tips.
func (a *author) fork(h *twinHistory) (ours, theirs objects.ID) {
	start := gitFiles{}
	for range 3 + a.IntN(4) {
		a.add(start)
	}
	root := h.commit(start)
	ours = h.commit(a.changed(start, 1+a.IntN(3)), root)
	theirs = h.commit(a.changed(start, 1+a.IntN(3)), root)
	cross := func(into, from objects.ID) objects.ID {
		files := h.merge(into, from, Side(1+a.IntN(2))).files
		maps.DeleteFunc(files, func(_ string, f gitFile) bool { return f == gitFile{} })
		return h.commit(a.changed(files, a.IntN(3)), into, from)
	}
	for range a.IntN(3) {
		ours, theirs = cross(ours, theirs), cross(theirs, ours)
	}
	return ours, theirs
}

var asideSuffix = regexp.MustCompile(`~.*`)

// normalised drops what the two programs spell differently: markers, and the name of a file that is set aside.
func (o outcome) normalised() gitFiles {
	files := gitFiles{}
	for path, f := range o.files {
		if strings.Contains(f.content, "<<<<<<<") {
			f.content = "markers"
		}
		files[asideSuffix.ReplaceAllString(path, "~")] = f
	}
	return files
}

// differsOnPurpose reports whether got has one of the two conflicts that snap does not leave as git does.
func differsOnPurpose(got, git outcome) bool {
	return slices.ContainsFunc(got.conflicts, func(c Conflict) bool {
		// git renames one of a file and a symlink that want the same path.
		if c.Kind == ConflictBinary {
			return c.Ours.Type != c.Theirs.Type
		}
		// git loses a file whose two names were settled two ways.
		_, keepsOurs := git.files[c.OursPath]
		_, keepsTheirs := git.files[c.TheirsPath]
		return c.OursPath != "" && c.TheirsPath != "" && !keepsOurs && !keepsTheirs
	})
}

// renamedIntoRenamedDirectory reports whether a file that went to a renamed directory
// has another claim on it. Both programs then stop, but may leave it under different names.
func renamedIntoRenamedDirectory(got outcome) bool {
	return slices.ContainsFunc(got.conflicts, func(c Conflict) bool {
		stayed := len(c.Paths()) == 1
		return c.Kind == ConflictRename && c.Base == nil && (stayed || len(got.conflicts) > 1)
	})
}

func TestRandomHistoriesMergeAsInGit(t *testing.T) {
	h := newTwinHistory(t)
	var tips [][2]objects.ID
	var pairs []string
	for seed := range uint64(*historyCount) {
		a := author{Rand: rand.New(rand.NewPCG(seed, 13))}
		ours, theirs := a.fork(h)
		tips = append(tips, [2]objects.ID{ours, theirs})
		pairs = append(pairs, h.branch(ours)+" "+h.branch(theirs))
	}
	g := h.export()
	clean := 0
	for seed, want := range g.mergeAll(pairs) {
		ours, theirs := tips[seed][0], tips[seed][1]
		if seed%20 == 0 && seed < 400 {
			want = g.merge(h.branch(ours), h.branch(theirs))
		}
		got := h.merge(ours, theirs, None)
		if differsOnPurpose(got, want) || !want.clean && renamedIntoRenamedDirectory(got) {
			continue
		}
		if got.clean != want.clean || !maps.Equal(got.normalised(), want.normalised()) {
			t.Errorf("seed %d: clean is %v, and %v in git\n%sgot:%s\ngit:%s", seed, got.clean, want.clean, h.describe(ours, theirs), got.files, want.files)
		}
		if want.clean {
			clean++
		}
	}
	if clean < len(tips)/5 || clean > len(tips)*4/5 {
		t.Errorf("%d of %d merges are clean; both verdicts should be common", clean, len(tips))
	}
}
