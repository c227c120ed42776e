package ui

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

const filesOnPage = 50

// diffView is one page of a diff.
type diffView struct {
	Files []fileDiff
	Tree  []treeRow
	Pager pager
	Keys  []repo.Change
	Split bool
	Here  link
}

// fileDiff is the change to one file.
type fileDiff struct {
	repo.Change
	Anchor         string
	Verb           string
	Modes          string // in words, if they changed
	Note           string // why there are no hunks, or what is odd about them
	Added, Deleted int
	Hunks          []hunk
	Before, After  *link // of an image
	// These are nil where they are not offered.
	View, Undo *link
}

type hunk struct {
	Header string
	Rows   []row
	Pairs  []pair // the same, side by side
	Undo   *link
}

// row is one line. Its numbers count from 1, and are 0 on the side that lacks it.
type row struct {
	Class    string
	Old, New int
	Pieces   []piece
}

type pair struct{ Left, Right *row }

// offers says where a diff's files can be seen and undone.
type offers struct {
	rev  string // "" for nowhere
	undo *link
}

func diffOf(r *http.Request, here link, d repo.Diff, o offers) (diffView, error) {
	v := diffView{Split: r.URL.Query().Get("layout") == "split", Here: here, Keys: d.Keys[:min(len(d.Keys), filesOnPage)]}
	var changes []repo.Change
	changes, v.Pager = paged(d.Changes, filesOnPage, here, r)
	left := newBudget()
	for i, c := range changes {
		f := fileDiff{Change: c, Anchor: fmt.Sprint("file-", i), Verb: c.Status()}
		f.Modes = modesOf(c.From, c.To)
		if o.undo != nil {
			f.Undo = new(o.undo.With("path", c.Path))
		}
		if o.rev != "" && c.To.Exists() {
			f.View = new(fileLink(o.rev, c.Path))
		}
		if left.lines <= 0 {
			v.Pager.Last = v.Pager.First + i - 1
			v.Pager.Next = new(here.With("from", strconv.Itoa(v.Pager.Last)))
			break
		}
		if err := f.fill(d.Open, left); err != nil {
			return diffView{}, err
		}
		v.Files = append(v.Files, f)
	}
	v.Tree = treeOf(v.Files)
	return v, nil
}

func modesOf(from, to repo.Entry) string {
	switch {
	case !from.Exists() || !to.Exists():
	case from.Type != to.Type:
		return fmt.Sprintf("%s → %s", from.Type, to.Type)
	case from.Mode != to.Mode:
		return fmt.Sprintf("mode %o → %o", from.Mode, to.Mode)
	}
	return ""
}

func hasContent(e repo.Entry) bool { return e.Type == objects.File || e.Type == objects.Symlink }

func (f *fileDiff) fill(open repo.Opener, left *budget) error {
	from, to := f.From, f.To
	switch {
	case from.Exists() && !hasContent(from), to.Exists() && !hasContent(to):
		f.Note = "This is a " + cmp.Or(to.Type, from.Type).String() + "."
		return nil
	case from.Blob() == to.Blob():
		return nil
	case isImage(f.Path) && max(from.Size, to.Size) <= largestImage:
		f.Before, f.After = imageLink(from), imageLink(to)
		return nil
	case max(from.Size, to.Size) > largestShown:
		f.Note = "This file is too large to show: " + sizesOf(from, to) + "."
		return nil
	}
	before, wasText, beforeErr := open.ReadText(cmp.Or(f.OldPath, f.Path), from, true)
	after, isText, afterErr := open.ReadText(f.Path, to, false)
	switch err := errors.Join(beforeErr, afterErr); {
	case err != nil:
		return err
	case !wasText || !isText:
		f.Note = "This file is binary: " + sizesOf(from, to) + "."
		return nil
	case !utf8.Valid(before) || !utf8.Valid(after):
		f.Note = notUTF8
	case len(before)+len(after) == 0:
		f.Note = "This file is empty."
	}
	f.addHunks(before, after, left)
	return nil
}

const notUTF8 = "This file is not UTF-8, so some characters show as \ufffd."

func sizesOf(from, to repo.Entry) string {
	var sizes []string
	for _, e := range []repo.Entry{from, to} {
		if e.Exists() {
			sizes = append(sizes, humanize.IBytes(uint64(e.Size)))
		}
	}
	return strings.Join(sizes, " → ")
}

func (f *fileDiff) addHunks(before, after []byte, left *budget) {
	const around = patch.DefaultContext
	edits := merge.DiffText(before, after)
	if len(edits) == 0 {
		return
	}
	for _, e := range edits {
		f.Added += e.BLen
		f.Deleted += e.ALen
	}
	last := edits[len(edits)-1]
	old := left.colour(cmp.Or(f.OldPath, f.Path), before, last.A+last.ALen)
	now := left.colour(f.Path, after, last.B+last.BLen+around)
	for len(edits) > 0 && left.lines > 0 {
		n := 1
		for n < len(edits) && edits[n].A-edits[n-1].A-edits[n-1].ALen <= 2*around {
			n++
		}
		h := hunkOf(old, now, edits[:n], left)
		if f.Undo != nil && f.From.Type == objects.File && f.To.Type == objects.File && f.OldPath == "" {
			h.Undo = new(f.Undo.With("lines", fmt.Sprintf("%d-%d", edits[0].B, edits[n-1].B+edits[n-1].BLen)))
		}
		f.Hunks = append(f.Hunks, h)
		edits = edits[n:]
	}
	if len(f.Hunks) == 1 && len(edits) == 0 { // To undo it is to undo the file.
		f.Hunks[0].Undo = nil
	}
	if left.lines <= 0 {
		f.Note = "This change is too long to show in full."
	}
}

func hunkOf(old, now code, edits []merge.Hunk, left *budget) (h hunk) {
	const around = patch.DefaultContext
	lead := min(around, edits[0].B)
	a, b := edits[0].A-lead, edits[0].B-lead
	h.Header = fmt.Sprintf("Line %d", edits[0].B+1)
	add := func(r row) *row {
		left.lines--
		h.Rows = append(h.Rows, r)
		return &r
	}
	same := func(end int) {
		for ; b < end && left.lines > 0; a, b = a+1, b+1 {
			r := add(row{Class: "same", Old: a + 1, New: b + 1, Pieces: now.line(b)})
			h.Pairs = append(h.Pairs, pair{Left: r, Right: r})
		}
	}
	for _, e := range edits {
		same(e.B)
		start := len(h.Pairs)
		for ; a < e.A+e.ALen && left.lines > 0; a++ {
			h.Pairs = append(h.Pairs, pair{Left: add(row{Class: "del", Old: a + 1, Pieces: old.line(a)})})
		}
		for i := start; b < e.B+e.BLen && left.lines > 0; i, b = i+1, b+1 {
			if i == len(h.Pairs) {
				h.Pairs = append(h.Pairs, pair{})
			}
			h.Pairs[i].Right = add(row{Class: "add", New: b + 1, Pieces: now.line(b)})
		}
	}
	same(min(b+around, len(now.lines)))
	return h
}

// treeRow is a folder, or a file and where its diff is.
type treeRow struct {
	Name, Anchor, Verb string
	Depth              int
}

func treeOf(files []fileDiff) (rows []treeRow) {
	const deepest = 5
	var open []string
	for _, f := range files {
		names := strings.Split(f.Path, "/")
		folders := names[:len(names)-1]
		shared := 0
		for shared < min(len(open), len(folders)) && open[shared] == folders[shared] {
			shared++
		}
		for depth := shared; depth < len(folders); depth++ {
			rows = append(rows, treeRow{Name: folders[depth], Depth: min(depth, deepest)})
		}
		open = folders
		rows = append(rows, treeRow{Name: names[len(folders)], Anchor: f.Anchor, Verb: f.Verb, Depth: min(len(folders), deepest)})
	}
	return rows
}
