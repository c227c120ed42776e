package gitundo

import (
	"context"
	"slices"
	"strings"
)

const operationTitle = "the state of a merge or rebase"

// position is what the run changed of a checkout's HEAD, index and unfinished operation, and is not back yet.
type position struct {
	head, index bool
	files       []string // Those of the operation.
	marks       []string // Those of its refs that are not files.
}

func (p position) hasOperation() bool { return len(p.files)+len(p.marks) > 0 }

// undoPosition puts back HEAD, the index and the state of a merge or rebase: all of them, or none.
func (e *editor) undoPosition(ctx context.Context) error {
	p := e.pendingPosition()
	if !p.head && !p.index && !p.hasOperation() {
		e.removeEmptyOperations(e.checkout)
		return nil
	}
	if why := e.whyPositionStays(ctx); why != "" {
		if p.head {
			e.leave(e.checkout, "HEAD", why, e.moveCommand("HEAD", e.before.head))
		}
		if p.index {
			e.leave(e.checkout, "the index", why, "")
		}
		if p.hasOperation() {
			e.leave(e.checkout, operationTitle, why, "")
		}
		return nil
	}
	if p.index {
		restored, err := e.restoreIndex()
		if !restored {
			return err
		}
		e.done(e.checkout, "the index")
	}
	if p.head {
		e.report("HEAD", e.set(ctx, "HEAD", e.before.head, e.headID(ctx)), e.moveCommand("HEAD", e.before.head))
	}
	if p.hasOperation() {
		return e.restoreOperation(ctx, p)
	}
	return nil
}

// headID returns the commit that HEAD is at, now that its branch may have come back.
func (e *editor) headID(ctx context.Context) string {
	if e.now.head.id != "" || e.dryRun {
		return e.now.head.id
	}
	id, _ := e.git.Run(ctx, nil, "rev-parse", "--quiet", "--verify", "HEAD")
	return strings.TrimSpace(string(id))
}

func (e *editor) pendingPosition() position {
	p := position{
		head:  !e.before.head.same(e.after.head) && !e.before.head.same(e.now.head),
		index: e.before.index != e.after.index && e.before.index != e.now.index,
		files: e.checkout.names(func(name string, f File) bool { return f.pending() && operationPattern().MatchString(name) }),
	}
	for _, name := range unionOfNames(e.before.marks, e.after.marks) {
		if old := e.before.marks[name]; old != e.after.marks[name] && old != e.now.marks[name] {
			p.marks = append(p.marks, name)
		}
	}
	// A stash or a finished merge leaves AUTO_MERGE behind, which alone means nothing.
	if slices.Equal(slices.Concat(p.files, p.marks), []string{"AUTO_MERGE"}) {
		p.files, p.marks = nil, nil
	}
	return p
}

func (e *editor) whyPositionStays(ctx context.Context) string {
	switch {
	case e.madeCommit(ctx):
		return "the run made a commit"
	case e.folder.FilesStay && e.wasThere():
		return "what git did to the files stays"
	case e.movedSince():
		return "HEAD or the index has changed since"
	case e.isLocked(e.checkout):
		return whyLocked
	}
	return ""
}

// wasThere reports whether the run left the checkout a HEAD, and so did not destroy it.
func (e *editor) wasThere() bool { return e.after.head.id != "" }

// madeCommit reports whether the run left HEAD or a branch at a commit that no ref led to before.
func (e *editor) madeCommit(ctx context.Context) bool {
	known := map[string]bool{"": true, e.before.head.id: true}
	for _, v := range e.before.refs {
		known[v.id] = true
	}
	var tips []string
	if !known[e.after.head.id] {
		tips = append(tips, e.after.head.id)
	}
	for ref, v := range e.after.refs {
		if strings.HasPrefix(ref, branchPrefix) && !known[v.id] {
			tips = append(tips, v.id)
		}
	}
	if len(tips) == 0 {
		return false
	}
	input := strings.NewReader(strings.Join(tips, "\n") + "\n")
	out, err := e.before.git.Run(ctx, input, "rev-list", "--max-count=1", "--stdin", "--not", "--all")
	return err != nil || len(out) > 0
}

// movedSince accepts each part as the run left it or as it was before, since an undo may have been killed.
func (e *editor) movedSince() bool {
	head := e.now.head
	branchCameBack := head.target != "" && head.target == e.after.head.target && head.id == e.before.refs[head.target].id
	backOnBranch := head.target != "" && head.target == e.before.head.target && head.id == e.after.refs[head.target].id
	if head != e.after.head && head != e.before.head && !branchCameBack && !backOnBranch {
		return true
	}
	if e.now.index != e.after.index && e.now.index != e.before.index {
		return true
	}
	for name, v := range e.now.marks {
		if name != "AUTO_MERGE" && v != e.after.marks[name] && v != e.before.marks[name] {
			return true
		}
	}
	return e.checkout.hasAny(func(name string, f File) bool {
		return f.changedSince() && name != "AUTO_MERGE" && operationPattern().MatchString(name)
	})
}

// restoreIndex first brings back the shared part that a split index needs.
func (e *editor) restoreIndex() (bool, error) {
	shared := e.checkout.names(func(name string, f File) bool {
		return name != "index" && classifyOwn(name) == Index && f.Before != "" && f.Now != f.Before
	})
	restored, err := e.restore(e.checkout, shared)
	if err != nil || len(restored) < len(shared) {
		return false, err
	}
	restored, err = e.restore(e.checkout, []string{"index"})
	return len(restored) > 0, err
}

func (e *editor) restoreOperation(ctx context.Context, p position) error {
	restored, err := e.restore(e.checkout, p.files)
	if err != nil || len(restored) < len(p.files) {
		return err
	}
	e.removeEmptyOperations(e.checkout)
	for _, name := range p.marks {
		err = e.set(ctx, name, e.before.marks[name], e.now.marks[name].id)
		if err != nil {
			break
		}
	}
	e.report(operationTitle, err, "")
	return nil
}
