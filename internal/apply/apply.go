// Package apply applies a patch, as git or diff -u writes one, to a snapshot.
package apply

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

const maxSize = 256 << 20

// Options says how to read a patch.
type Options struct {
	Reverse bool
	// Strip is how many folders to take off the start of each name; git's a/ and b/ are one.
	Strip int
	// Folder is where the names of a patch that is not git's start from.
	Folder string
}

// Patch is one that has been read, and whose paths are safe.
type Patch struct {
	files []*gitdiff.File
}

// Parse refuses a path that leaves the root or leads into .git.
func Parse(r io.Reader, o Options) (Patch, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return Patch{}, err
	}
	if len(text) > maxSize {
		return Patch{}, fault.New(fault.ErrInvalid, "the patch has over %d MiB", maxSize>>20).Advise("apply it in parts")
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if crlfHeader().Match(text) { // A patch of CRLF files has plain headers, so this one was saved with other line ends.
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	if o.Strip == 0 {
		text = withPrefixes(text)
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(text))
	if err == nil && len(files) == 0 {
		err = errors.New("it changes no file")
	}
	if err != nil {
		return Patch{}, fault.New(fault.ErrInvalid, "cannot read the patch: %s", strings.TrimPrefix(err.Error(), "gitdiff: ")).
			Advise("it should be in UTF-8, as `git diff` or `diff -u` writes it")
	}
	isGits := bytes.Contains(append([]byte("\n"), text...), []byte("\ndiff --git "))
	for _, f := range files {
		for _, name := range []*string{&f.OldName, &f.NewName} {
			*name, err = o.locate(*name, isGits)
			if err != nil {
				return Patch{}, err
			}
		}
		if o.Reverse {
			reverse(f)
		}
	}
	if o.Reverse {
		slices.Reverse(files)
	}
	return Patch{files: files}, nil
}

var crlfHeader = lazy.Regexp(`(?m)^(diff --git .*|@@ -[\d,]+ \+[\d,]+ @@.*)\r$`)

// locate turns a name into a path from the root. The parser has taken git's own prefix off.
func (o Options) locate(name string, isGits bool) (string, error) {
	if name == "" {
		return "", nil
	}
	strip, folder := o.Strip, o.Folder
	if isGits {
		strip, folder = o.Strip-1, ""
	}
	parts := strings.Split(name, "/")
	inside := strings.Join(parts[min(max(strip, 0), len(parts)-1):], "/")
	if _, err := objects.SplitPath(inside); err != nil || inside == "" || strings.HasPrefix(name, "/") {
		return "", fault.New(fault.ErrInvalid, "the patch names %.200q, which is outside the working files", name).
			Advise("nothing was applied; a patch cannot leave the directory, or write in .git or .snap")
	}
	return path.Join(folder, inside), nil
}

func reverse(f *gitdiff.File) {
	if f.IsCopy { // Undoing a copy deletes it.
		f.OldName = ""
		f.IsNew = true
		f.TextFragments = nil
	}
	f.OldName, f.NewName = f.NewName, f.OldName
	f.IsNew, f.IsDelete = f.IsDelete, f.IsNew
	f.OldMode, f.NewMode = f.NewMode, f.OldMode
	f.OldOIDPrefix, f.NewOIDPrefix = f.NewOIDPrefix, f.OldOIDPrefix
	f.BinaryFragment, f.ReverseBinaryFragment = f.ReverseBinaryFragment, f.BinaryFragment
	for _, h := range f.TextFragments {
		h.OldPosition, h.NewPosition = h.NewPosition, h.OldPosition
		for i, line := range h.Lines {
			switch line.Op {
			case gitdiff.OpAdd:
				h.Lines[i].Op = gitdiff.OpDelete
			case gitdiff.OpDelete:
				h.Lines[i].Op = gitdiff.OpAdd
			case gitdiff.OpContext:
			}
		}
	}
}

// To returns a snapshot with all of the patch applied, or fails.
func (p Patch) To(s objects.ReadWriter, now objects.Snapshot) (objects.Snapshot, error) {
	a := applier{store: s, before: now.Files, written: map[string]objects.Entry{}}
	for _, f := range p.files {
		if err := a.apply(f); err != nil {
			return objects.Snapshot{}, err
		}
	}
	existing := nonZero(a.written)
	files, err := trees.OfFiles(s, existing)
	if err != nil {
		return objects.Snapshot{}, err
	}
	for name := range existing {
		if err := a.checkFolders(name); err != nil {
			return objects.Snapshot{}, err
		}
	}
	paths := slices.Sorted(maps.Keys(a.written))
	patched, err := trees.Splice(s, now, files, paths)
	if err != nil {
		return objects.Snapshot{}, err
	}
	return withoutEmptied(s, patched, paths)
}

func nonZero(entries map[string]objects.Entry) map[string]objects.Entry {
	kept := maps.Clone(entries)
	maps.DeleteFunc(kept, func(_ string, e objects.Entry) bool { return !e.Exists() })
	return kept
}

// withoutEmptied removes the folders that have lost their last file, as git does.
func withoutEmptied(s objects.ReadWriter, in objects.Snapshot, paths []string) (_ objects.Snapshot, err error) {
	files := objects.NewEditor(s, in.Files)
	for _, name := range paths {
		for dir := objects.Parent(name); dir != ""; dir = objects.Parent(dir) {
			e, err := files.Get(dir)
			if err == nil && e.Type == objects.Dir && e.ID == objects.EmptyTree() {
				err = files.Set(dir, objects.Entry{})
			}
			if err != nil {
				return objects.Snapshot{}, err
			}
		}
	}
	in.Files, err = files.Tree()
	return in, err
}

// applier holds what the patch has made of each path so far.
type applier struct {
	store   objects.ReadWriter
	before  objects.ID
	written map[string]objects.Entry
}

func (a applier) entry(name string) (objects.Entry, error) {
	if e, found := a.written[name]; found {
		return e, nil
	}
	return objects.Lookup(a.store, a.before, name)
}

func errDoesNotApply(name, reason string, args ...any) error {
	return fault.New(fault.ErrDirty, "the patch does not apply to %q: %s", name, fmt.Sprintf(reason, args...)).
		Advise("nothing was changed; the patch may be for another version, or be applied already")
}

// checkFolders refuses to write through a symlink or a file.
func (a applier) checkFolders(name string) error {
	for dir := objects.Parent(name); dir != ""; dir = objects.Parent(dir) {
		e, err := a.entry(dir)
		if err != nil {
			return err
		}
		if e.Exists() && e.Type != objects.Dir {
			return errDoesNotApply(name, "%q is a %s, and not a folder", dir, e.Type)
		}
	}
	return nil
}

func (a applier) apply(f *gitdiff.File) error {
	source, target := cmp.Or(f.OldName, f.NewName), cmp.Or(f.NewName, f.OldName)
	old, err := a.source(f, source)
	if err != nil {
		return err
	}
	there, err := a.entry(target)
	if err != nil {
		return err
	}
	isNew := f.IsNew || !old.Exists() && startsEmpty(f)
	switch {
	case (isNew || source != target) && there.Exists() && !a.isEmptied(target, there):
		return errDoesNotApply(target, "it exists already")
	case !isNew && old.Type != objects.File && old.Type != objects.Symlink:
		return errDoesNotApply(source, "there is no such file, or it is ignored")
	case isNew:
		old = objects.Entry{}
	}
	e, err := a.patched(f, source, old)
	switch {
	case err != nil:
		return err
	case f.IsDelete && e.Size > 0 && !f.IsCopy:
		return errDoesNotApply(source, "it holds more than the patch deletes")
	case f.IsDelete:
		e = objects.Entry{}
	case f.IsRename:
		a.written[source] = objects.Entry{}
	}
	a.written[target] = e
	return nil
}

// source is the file that a part of the patch starts from. For a copy, that is how it was before the whole.
func (a applier) source(f *gitdiff.File, name string) (objects.Entry, error) {
	if f.IsCopy {
		return objects.Lookup(a.store, a.before, name)
	}
	return a.entry(name)
}

// isEmptied reports whether e is a folder, all of whose files the patch has deleted.
func (a applier) isEmptied(name string, e objects.Entry) bool {
	return e.Type == objects.Dir && objects.Walk(a.store, e.ID, func(inside string, e objects.Entry) error {
		if now, found := a.written[objects.Join(name, inside)]; e.Type != objects.Dir && (!found || now.Exists()) {
			return fs.ErrExist
		}
		return nil
	}) == nil
}

// startsEmpty is how diff -N shows a new file.
func startsEmpty(f *gitdiff.File) bool {
	return len(f.TextFragments) == 1 && len(linesOf(f.TextFragments[0], gitdiff.OpAdd)) == 0
}

func (a applier) patched(f *gitdiff.File, name string, old objects.Entry) (objects.Entry, error) {
	blob, err := a.content(f, name, old)
	if err != nil {
		return objects.Entry{}, err
	}
	const symlink, gitlink = 0o120000, 0o160000
	mode := cmp.Or(old.Mode, 0o644)
	switch {
	case f.NewMode == gitlink:
		return objects.Entry{}, errDoesNotApply(name, "it is a submodule")
	case f.NewMode == symlink || f.NewMode == 0 && old.Type == objects.Symlink:
		return objects.SymlinkEntry(blob), nil
	case f.NewMode&0o100 != 0:
		mode |= mode & 0o444 >> 2
	case f.NewMode != 0:
		mode &^= 0o111
	}
	return objects.FileEntry(blob, mode), nil
}

func (a applier) content(f *gitdiff.File, name string, old objects.Entry) (objects.Blob, error) {
	if !f.IsBinary && len(f.TextFragments) == 0 && old.Exists() {
		return old.Blob(), nil
	}
	if f.IsBinary {
		return a.binaryContent(f, name, old)
	}
	text, isText, err := merge.StoreOpener(a.store).ReadText(name, old, true)
	if err != nil {
		return objects.Blob{}, err
	}
	if !isText {
		return objects.Blob{}, errDoesNotApply(name, "it is not text")
	}
	lines, err := applyHunks(name, merge.Lines(text), f.TextFragments)
	if err != nil {
		return objects.Blob{}, err
	}
	return objects.WriteBytes(a.store, bytes.Join(lines, nil))
}

func (a applier) binaryContent(f *gitdiff.File, name string, old objects.Entry) (objects.Blob, error) {
	if f.BinaryFragment == nil {
		return objects.Blob{}, errDoesNotApply(name, "it is binary, and the patch was made without --binary")
	}
	source := io.NewSectionReader(strings.NewReader(""), 0, 0)
	if old.Exists() {
		source = objects.OpenBlob(a.store, old.Blob())
		id, err := patch.GitID(old, merge.StoreOpener(a.store))
		if err != nil {
			return objects.Blob{}, err
		}
		if len(f.OldOIDPrefix) == len(id) && id != f.OldOIDPrefix {
			return objects.Blob{}, errDoesNotApply(name, "it is not the version that the patch was made from")
		}
	}
	var out bytes.Buffer
	if err := gitdiff.NewBinaryApplier(&out, source, gitdiff.WithMaxBinaryFragmentBytes(maxSize)).ApplyFragment(f.BinaryFragment); err != nil {
		return objects.Blob{}, errDoesNotApply(name, "%v", err)
	}
	return objects.WriteBytes(a.store, out.Bytes())
}
