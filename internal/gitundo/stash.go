package gitundo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/internal/words"
)

// undoStashes puts the stashes that the run dropped back in their places, beneath any newer ones.
func (e *editor) undoStashes(ctx context.Context) {
	before := e.before.reflog(ctx, stashRef)
	after := e.after.reflog(ctx, stashRef)
	now, err := e.now.readReflog(ctx, stashRef)
	if err != nil {
		e.leave(e.checkout, "the stashes", err.Error(), "")
		return
	}
	if tip, ok := e.before.refs[stashRef]; ok && len(before) == 0 && e.after.refs[stashRef] != tip {
		before = []entry{{id: tip.id, message: logMessage}}
	}

	var wanted []entry
	dropped, made := 0, 0
	for _, stash := range before {
		wasDropped := !hasID(after, stash.id)
		if wasDropped {
			dropped++
		}
		if (wasDropped || hasID(now, stash.id)) && !hasID(wanted, stash.id) {
			wanted = append(wanted, stash)
		}
	}
	for _, stash := range now {
		if hasID(wanted, stash.id) {
			continue
		}
		wanted = append(wanted, stash)
		if hasID(after, stash.id) {
			made++
		}
	}
	if made > 0 {
		e.leave(e.checkout, words.Count(made, "stash"), "the run stashed that work", "")
	}
	if dropped > 0 && !slices.EqualFunc(now, wanted, sameID) {
		e.report(words.Count(dropped, "stash"), e.rewriteStashes(ctx, now, wanted), "")
	}
}

// rewriteStashes turns one list into another. git can only add to the top, so a stash that must lie
// above a restored one is added again, and only then is its lower copy deleted. A kill loses none.
func (e *editor) rewriteStashes(ctx context.Context, now, wanted []entry) error {
	tip := e.now.refs[stashRef].id
	if len(now) == 0 && tip != "" {
		// The log was emptied, and git would log no move to where the ref already is.
		if !hasID(wanted, tip) {
			wanted = append(wanted, entry{id: tip, message: logMessage})
		}
		if err := e.set(ctx, stashRef, value{}, tip); err != nil {
			return err
		}
		tip = ""
	}
	if tip == "" && !e.now.format.reftable && e.checkout.files[stashLog].Now != "" {
		// The log has outlived its ref, and would be counted twice.
		if err := e.write(ctx, "update-ref", "-d", stashRef); err != nil {
			return err
		}
	}
	var misplaced []int
	kept := 0
	for i, stash := range now {
		if kept < len(wanted) && sameID(stash, wanted[kept]) {
			kept++
		} else {
			misplaced = append(misplaced, i)
		}
	}
	if err := e.replay(ctx, stashRef, tip, wanted[kept:]); err != nil {
		return err
	}
	length := len(now) + len(wanted) - kept
	for _, i := range slices.Backward(misplaced) {
		length--
		if err := e.dropStash(ctx, length-i, now[i].id); err != nil {
			return err
		}
	}
	return nil
}

// dropStash deletes the stash at a depth, unless somebody has pushed or popped one, so that another is there.
func (e *editor) dropStash(ctx context.Context, depth int, id string) error {
	if e.dryRun {
		return nil
	}
	name := fmt.Sprintf("%s@{%d}", stashRef, depth)
	found, err := e.git.Run(ctx, nil, "rev-parse", "--verify", name)
	if err != nil {
		return err
	}
	if strings.TrimSpace(string(found)) != id {
		return errors.New("the stashes changed during the undo, so one is listed twice")
	}
	return e.write(ctx, "reflog", "delete", "--rewrite", "--updateref", name)
}
