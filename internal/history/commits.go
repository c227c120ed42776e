package history

import (
	"errors"
	"slices"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
)

// addStored indexes the history of each commit, passing over those that a log still names but gc has removed.
func (x *Index) addStored(r objects.Reader, commits ...objects.ID) error {
	for _, id := range commits {
		held, err := r.Has(objects.KindCommit, id)
		if err != nil {
			return err
		}
		if !held {
			continue
		}
		if _, err := x.addLine(r, id); err != nil {
			return err
		}
	}
	return nil
}

// addLine indexes tip and its ancestors, parents first. The line of first parents
// claims its chain before any side branch is looked at, which keeps chains long.
func (x *Index) addLine(r objects.Reader, tip objects.ID) (at place, err error) {
	var line []objects.ID
	base := tip
	for !base.IsZero() {
		var known bool
		if at, known, err = x.find(base); err != nil {
			return at, err
		}
		if known {
			break
		}
		c, err := objects.ReadCommit(r, base)
		if err != nil {
			return at, err
		}
		line = append(line, base)
		base = objects.ID{}
		if len(c.Parents) > 0 {
			base = c.Parents[0]
		}
	}
	if len(line) == 0 {
		return at, nil
	}
	chain := at.chain
	extended, err := x.row("UPDATE _chains SET tip = ? WHERE chain = ? AND tip = ? RETURNING chain", []any{tip.String(), chain, base.String()}, &chain)
	if err != nil {
		return at, err
	}
	if !extended {
		if chain, err = x.insert("INSERT INTO _chains VALUES (NULL, ?, ?)", tip.String(), at.n); err != nil {
			return at, err
		}
	}
	for _, id := range slices.Backward(line) {
		if at, err = x.addCommit(r, id, chain, at); err != nil {
			return at, err
		}
	}
	return at, nil
}

func (x *Index) addCommit(r objects.Reader, id objects.ID, chain int64, firstParent place) (place, error) {
	c, err := objects.ReadCommit(r, id)
	if err != nil {
		return place{}, err
	}
	at := place{chain: chain, clock: max(1, c.Committer.When.UnixMilli())}
	parents := make([]place, len(c.Parents))
	for i, parent := range c.Parents {
		if i == 0 {
			parents[i] = firstParent
		} else if parents[i], err = x.addLine(r, parent); err != nil {
			return at, err
		}
		at.clock = max(at.clock, parents[i].clock+1)
	}
	var spanID, run *string
	if c.Span != nil {
		spanID, run = &c.Span.ID, &c.Span.Run
		if err := x.addSpan(*c.Span, fromCommit); err != nil {
			return at, err
		}
	}
	at.n, err = x.insert("INSERT INTO _commits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", id.String(), at.chain, at.clock,
		c.Snapshot.String(), c.Committer.When.UnixMilli(), c.Author.Name, c.Author.Email, spanID, run, c.Message)
	if err != nil {
		return at, err
	}
	for i, parent := range parents {
		if err := x.exec("INSERT INTO _parents VALUES (?, ?, ?)", at.n, i+1, parent.n); err != nil {
			return at, err
		}
		if parent.chain == chain {
			continue
		}
		if err := x.exec("INSERT OR IGNORE INTO _crossings VALUES (?, ?, ?, ?)", parent.chain, parent.clock, chain, at.clock); err != nil {
			return at, err
		}
	}
	if x.runsOnly && c.Span == nil {
		return at, nil
	}
	w, err := writtenBy(r, c)
	if x.runsOnly && errors.Is(err, pack.ErrOffline) {
		return at, nil
	}
	if err != nil {
		return at, err
	}
	if w.folded {
		if err := x.exec("INSERT INTO _folded VALUES (?, ?, ?)", at.n, run, w.unlisted); err != nil {
			return at, err
		}
	}
	return at, x.addWritten(at, parents, w)
}

func (x *Index) addWritten(at place, parents []place, w written) error {
	changes := w.files
	paths := map[string]bool{}
	for _, c := range w.files {
		if c.Status == renamed {
			changes = append(changes, Change{Path: c.OldPath, OldPath: c.Path, Status: left})
		}
	}
	for _, c := range changes {
		if err := x.exec("INSERT OR IGNORE INTO _changes VALUES (?, ?, ?, nullif(?, ''))", at.n, c.Path, c.Status, c.OldPath); err != nil {
			return err
		}
		if w.folded {
			continue
		}
		for path := c.Path; !paths[path]; path = objects.Parent(path) {
			paths[path] = true
			if err := x.exec("INSERT INTO _writes VALUES (?, ?, ?)", path, at.clock, at.n); err != nil {
				return err
			}
		}
	}
	for _, o := range w.origins {
		if err := x.exec("INSERT INTO _origins VALUES (?, ?, ?, ?)", at.n, o.path, parents[o.parent].n, o.oldPath); err != nil {
			return err
		}
	}
	for _, c := range w.keys {
		if err := x.exec("INSERT INTO _keys VALUES (?, ?, ?)", at.n, objects.KeyOf(c.Path), c.Status()); err != nil {
			return err
		}
	}
	return nil
}
