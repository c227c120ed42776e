package gitfollow

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/snap/snap/internal/gitmoves"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// change is one of git's, with its two sides in the store. No entry is a directory.
type change struct {
	path     string
	from, to objects.Entry
	present  objects.Entry // As the moves so far have left the path.
	now      objects.Entry // As it is on disk.
}

// load returns the changes of a move that can be played, and notes the others.
func (p *planner) load(ctx context.Context, m gitmoves.Move) ([]change, error) {
	listed, err := p.Checkout.Changes(ctx, m.Range)
	if err != nil {
		return nil, err
	}
	changes, err := p.read(ctx, listed)
	if err != nil || m.Kind == gitmoves.Commit || m.Kind == gitmoves.Push && p.InRun {
		return changes, err
	}
	isLoaded := map[string]bool{}
	for _, c := range changes {
		isLoaded[c.path] = true
	}
	for _, c := range listed {
		if !isLoaded[c.Path] {
			p.unknown[c.Path] = p.InRun
		}
	}
	return changes, nil
}

// read stores both sides of each change. It leaves out one that is opaque, private or not to be had.
func (p *planner) read(ctx context.Context, listed []gitmoves.Change) ([]change, error) {
	var wanted []gitmoves.Change
	var changes []change
	var ids []string
	users := map[string][]change{}
	for _, g := range listed {
		if g.Opaque || !isStorable(g.Path) {
			continue
		}
		c, err := p.changeAt(g.Path)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, g)
		changes = append(changes, c)
		for _, id := range []string{g.From.ID, g.To.ID} {
			if id != "" && users[id] == nil {
				ids = append(ids, id)
			}
			users[id] = append(users[id], c)
		}
	}

	blobs := map[string]objects.Blob{}
	isPrivate := map[string]bool{}
	err := p.Checkout.ReadBlobs(ctx, ids, func(id string, size int64, content io.Reader) (err error) {
		isWanted := false
		for _, c := range users[id] {
			isPrivate[c.path] = isPrivate[c.path] || !c.present.Exists() && !c.now.Exists() && p.IsPrivate(c.path, size)
			isWanted = isWanted || !isPrivate[c.path]
		}
		if isWanted {
			blobs[id], err = objects.WriteBlob(p.Store, content)
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	var loaded []change
	for i, c := range changes {
		var hasFrom, hasTo bool
		c.from, hasFrom = entryOf(wanted[i].From, blobs)
		c.to, hasTo = entryOf(wanted[i].To, blobs)
		if !hasFrom || !hasTo || isPrivate[c.path] {
			continue
		}
		if err := p.convertLineEnds(&c); err != nil {
			return nil, err
		}
		loaded = append(loaded, c)
	}
	return loaded, nil
}

func isStorable(path string) bool {
	names, err := objects.SplitPath(path)
	return err == nil && !slices.ContainsFunc(names, objects.Reserved)
}

func (p *planner) changeAt(path string) (change, error) {
	present, err := objects.Lookup(p.Store, p.files.Files, path)
	if err != nil {
		return change{}, err
	}
	now, err := objects.Lookup(p.Store, p.Now.Files, path)
	return change{path: path, present: leaf(present), now: leaf(now)}, err
}

func entryOf(f gitmoves.File, blobs map[string]objects.Blob) (_ objects.Entry, known bool) {
	blob, known := blobs[f.ID]
	switch f.Mode {
	case "":
		return objects.Entry{}, true
	case "120000":
		return objects.SymlinkEntry(blob), known
	case "100755":
		return objects.FileEntry(blob, 0o755), known
	}
	return objects.FileEntry(blob, 0o644), known
}

// convertLineEnds gives git's sides the CRLF that the file has on disk, if git keeps it with LF.
func (p *planner) convertLineEnds(c *change) error {
	onDisk := c.now
	if !onDisk.Exists() {
		onDisk = c.present
	}
	if sameContent(onDisk, c.to) || sameContent(onDisk, c.from) {
		return nil
	}
	texts, isText, err := merge.ReadTexts(p.Store, onDisk, c.from, c.to)
	if err != nil || !isText {
		return err
	}
	lf, crlf := []byte("\n"), []byte("\r\n")
	isConverted := bytes.Contains(texts[0], crlf) && bytes.Count(texts[0], crlf) == bytes.Count(texts[0], lf)
	if !isConverted || bytes.Contains(texts[1], crlf) || bytes.Contains(texts[2], crlf) {
		return nil
	}
	for i, side := range []*objects.Entry{&c.from, &c.to} {
		if side.Exists() {
			*side, err = withText(p.Store, *side, bytes.ReplaceAll(texts[i+1], lf, crlf))
			if err != nil {
				return err
			}
		}
	}
	return nil
}
