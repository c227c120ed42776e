package gitundo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/lazy"
)

const (
	logMessage   = "snap: undo"
	branchPrefix = "refs/heads/"

	// maxReplayed bounds the entries that come back to a reflog in a reftable, as each takes a call of git.
	maxReplayed = 200
)

// editor undoes, through git, what the run did to one checkout's refs, stashes, HEAD and index.
type editor struct {
	*undoer
	views
	checkout *checkout
	git      gitcli.Repo // The real folder.
}

func (e *editor) undo(ctx context.Context) error {
	if err := e.restoreLogs(); err != nil {
		return err
	}
	for _, ref := range unionOfNames(e.before.refs, e.after.refs) {
		if ref == stashRef {
			continue
		}
		if err := e.undoRef(ctx, ref); err != nil {
			return err
		}
	}
	e.undoStashes(ctx)
	return e.undoPosition(ctx)
}

func unionOfNames(a, b map[string]value) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

// same compares symbolic refs by what they follow, and others by their ids.
func (v value) same(other value) bool {
	return v.target == other.target && (v.target != "" || v.id == other.id)
}

func (e *editor) undoRef(ctx context.Context, ref string) error {
	before, existed := e.before.refs[ref]
	after, survived := e.after.refs[ref]
	now, exists := e.now.refs[ref]
	switch {
	case before.same(after), before.same(now):
	case !existed:
		e.leave(e.checkout, refTitle(ref), whyCreated, e.command("update-ref", "--no-deref", "-d", ref))
	case !survived:
		return e.recreate(ctx, ref)
	case !exists:
		e.leave(e.checkout, refTitle(ref), "it has been deleted since", e.moveCommand(ref, before))
	default:
		if len(e.before.reflog(ctx, ref)) > 0 && !hasID(e.after.reflog(ctx, ref), before.id) {
			e.keepOldTip(ctx, ref)
		}
		e.leave(e.checkout, refTitle(ref), "the run moved it, and it may have been pushed", e.moveCommand(ref, before))
	}
	return nil
}

// canRecreate reports whether a ref existed before, and no other has since taken a folder of its name.
func (e *editor) canRecreate(ref string) bool {
	if _, existed := e.before.refs[ref]; !existed {
		return false
	}
	for other := range e.now.refs {
		if strings.HasPrefix(other, ref+"/") || strings.HasPrefix(ref, other+"/") {
			return false
		}
	}
	return true
}

// recreate brings back a ref that the run deleted.
func (e *editor) recreate(ctx context.Context, ref string) error {
	before := e.before.refs[ref]
	now, exists := e.now.refs[ref]
	entries := e.entriesToReplay(ctx, ref)
	if exists {
		// An undo that was killed leaves the start of the old log.
		written := e.now.reflog(ctx, ref)
		if len(written) == 0 || len(written) >= len(entries) || !slices.Equal(written, entries[:len(written)]) {
			e.keepOldTip(ctx, ref)
			e.leave(e.checkout, refTitle(ref), "it has been made again since", e.moveCommand(ref, before))
			return nil
		}
		entries = entries[len(written):]
	}
	if !e.canRecreate(ref) {
		e.keepOldTip(ctx, ref)
		e.leave(e.checkout, refTitle(ref), "another ref is in the way of its name", e.moveCommand(ref, before))
		return nil
	}
	// git cannot replace a ref whose file is garbage.
	if f := e.checkout.files[ref]; !exists && f.Now != "" && f.pending() && !f.changedSince() {
		restored, err := e.restore(e.checkout, []string{ref})
		if len(restored) > 0 {
			e.done(e.checkout, refTitle(ref))
		}
		return err
	}
	var err error
	if before.target != "" || len(entries) == 0 {
		err = e.set(ctx, ref, before, now.id)
	} else {
		err = e.replay(ctx, ref, now.id, entries)
	}
	e.report(refTitle(ref), err, e.moveCommand(ref, before))
	return nil
}

// entriesToReplay returns the old log of a ref, ending at its old value, unless the log comes back as a file.
func (e *editor) entriesToReplay(ctx context.Context, ref string) []entry {
	if !e.before.format.reftable && !e.now.format.reftable {
		return nil
	}
	entries := e.before.reflog(ctx, ref)
	if len(entries) == 0 {
		return nil
	}
	// git logs no move to where a ref already is.
	entries = slices.CompactFunc(append(entries, entry{id: e.before.refs[ref].id, message: logMessage}), sameID)
	return entries[max(0, len(entries)-maxReplayed):]
}

// keepOldTip gives a new name to a branch whose own name is now that of another history,
// since git would in time collect its commits.
func (e *editor) keepOldTip(ctx context.Context, ref string) {
	old := value{id: e.before.refs[ref].id}
	if !strings.HasPrefix(ref, branchPrefix) {
		return
	}
	if _, err := e.now.git.Run(ctx, nil, "merge-base", "--is-ancestor", old.id, ref); err == nil {
		return
	}
	name := branchPrefix + "recovered-" + old.id[:7]
	if _, exists := e.now.refs[name]; exists {
		return
	}
	what := fmt.Sprintf("the old commits of %s, as %s", refTitle(ref), refTitle(name))
	e.report(what, e.set(ctx, name, old, ""), "")
	e.now.refs[name] = old
}

// set gives a ref a value, or deletes it if that is zero. Unless the value is symbolic, the ref must hold old.
func (e *editor) set(ctx context.Context, ref string, v value, old string) error {
	switch {
	case v.target != "":
		return e.write(ctx, "symbolic-ref", "-m", logMessage, ref, v.target)
	case v.id == "":
		return e.write(ctx, "update-ref", "--no-deref", "-d", ref, old)
	}
	return e.write(ctx, "update-ref", "--no-deref", "-m", logMessage, ref, v.id, old)
}

func (e *editor) write(ctx context.Context, args ...string) error {
	if e.dryRun {
		return nil
	}
	_, err := e.git.Run(ctx, nil, args...)
	return err
}

// report records that something came back, or why git would not bring it back.
func (e *editor) report(what string, err error, command string) {
	if err != nil {
		e.leave(e.checkout, what, err.Error(), command)
		return
	}
	e.done(e.checkout, what)
}

func refTitle(ref string) string {
	if name, ok := strings.CutPrefix(ref, branchPrefix); ok {
		return fmt.Sprintf("the branch %q", name)
	}
	if name, ok := strings.CutPrefix(ref, "refs/tags/"); ok {
		return fmt.Sprintf("the tag %q", name)
	}
	return fmt.Sprintf("the ref %q", ref)
}

func (e *editor) moveCommand(ref string, to value) string {
	if to.target != "" {
		return e.command("symbolic-ref", ref, to.target)
	}
	return e.command("update-ref", "--no-deref", ref, to.id)
}

var plainWord = lazy.Regexp(`^[A-Za-z0-9_./-]+$`)

// command words a git command for a shell. It names the git folder where the checkout's own might be another.
func (e *editor) command(args ...string) string {
	if e.checkout.prefix != "" || slices.Contains(args, "HEAD") {
		args = slices.Concat([]string{"--git-dir", e.git.GitDir}, args)
	}
	line := []string{"git"}
	for _, arg := range args {
		if !plainWord().MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		line = append(line, arg)
	}
	return strings.Join(line, " ")
}
