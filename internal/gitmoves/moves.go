package gitmoves

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/rawjson"
)

// Kind says what a move was.
type Kind int

// The kinds of move.
const (
	// Switch went to another branch. Any change of files is the next move.
	Switch Kind = iota
	// Update changed the files from one commit to another, as a checkout, pull or rebase does.
	Update
	// Commit recorded edits that somebody had made to the files.
	Commit
	// Merge merged a range into the files and stopped, perhaps with conflicts.
	Merge
	// Abort dropped a Merge of the same range.
	Abort
	// Push stashed edits that somebody had made to the files.
	Push
	// Pop took a stash off the list, at a time that is not known. It may or may not have been applied.
	Pop
	// Apply is a recent stash that is still on the list. It may have been applied, or popped with a conflict, which leave no record.
	Apply
)

// Move is one thing that git did.
type Move struct {
	Kind Kind
	Range
	Verb   string `json:",omitempty"` // The git command, such as "pull".
	Branch string `json:",omitempty"` // Where a Switch went.
	Head   string `json:",omitempty"` // The commit that HEAD was at afterwards.
	// Unsure is set for an Update that may hold somebody's edits too.
	Unsure bool `json:",omitempty"`
	// Resolved is set for a Merge that the next move, a Commit, ended. Any conflict that the files now show is another's.
	Resolved bool `json:",omitempty"`
}

// Since returns the present position, and the moves that led to it from old. If old is nil there are none.
func (c *Checkout) Since(ctx context.Context, old *Position) (_ Position, _ []Move, err error) {
	c.git, err = c.Repo().Freeze(ctx)
	if err != nil {
		return Position{}, nil, err
	}
	t := &tracer{checkout: c}
	if old != nil {
		t.at = *old
	}
	now, err := c.position(ctx, t.at.Branch)
	if err != nil {
		return Position{}, nil, err
	}
	var entries []entry
	if now.Head != "" {
		entries, err = c.reflog(ctx, "HEAD")
		if err != nil {
			return Position{}, nil, err
		}
	}
	if len(entries) > 0 {
		now.Entries = len(entries)
		now.Newest = entries[len(entries)-1].digest()
	}
	if old == nil {
		return now, nil, nil
	}
	t.reflog = entries
	err = t.trace(ctx, entriesSince(*old, entries), now)
	return now, t.moves, err
}

// entriesSince returns the entries that came after old, or none if the reflog no longer tells.
func entriesSince(old Position, entries []entry) []entry {
	if old.Entries == 0 {
		return entries
	}
	// Entries may have expired, which moves the rest towards the start.
	for i := min(old.Entries, len(entries)); i > 0; i-- {
		if entries[i-1].digest() == old.Newest {
			return entries[i:]
		}
	}
	return nil
}

// tracer turns reflog entries into moves.
type tracer struct {
	checkout *Checkout
	at       Position // It follows the moves.
	reflog   []entry  // All of HEAD's.
	pushed   []Stash  // The new stashes that have no move yet.
	moves    []Move
	// resetFrom is the commit that the last move went back from, if that was a reset. The files may still be as it has them.
	resetFrom string
}

func (t *tracer) trace(ctx context.Context, entries []entry, now Position) error {
	if t.at.Head != "" && t.at.Head != now.Head {
		ids, err := t.checkout.resolve(ctx, t.at.Head)
		if err != nil || ids[0] == "" { // It is another repository, so nothing is known of what happened.
			return err
		}
	}
	if now.hasMerged || len(entries) > 0 { // Otherwise a stash that has gone was only dropped.
		t.offerStashes(now.Stashes)
	}
	t.pushed = slices.DeleteFunc(slices.Clone(now.Stashes), func(s Stash) bool { return slices.Contains(t.at.Stashes, s) })

	for i, e := range entries {
		t.pushStashes(func(s Stash) bool { return s.Base == t.at.Head && s.At <= e.at })
		if err := t.follow(ctx, e, entries[i+1:], now); err != nil {
			return err
		}
	}
	t.switchTo(string(now.Branch), "checkout")
	if t.at.Head != now.Head && now.Head != "" {
		t.update(now.Head, "checkout", true)
	}
	t.pushStashes(func(Stash) bool { return true })
	if now.Incoming.To != "" && now.Incoming != t.at.Incoming {
		t.add(Move{Kind: Merge, Range: now.Incoming, Verb: "merge"})
	}
	return nil
}

// offerStashes adds the earlier stashes that may have been applied, given those that remain.
func (t *tracer) offerStashes(remaining []Stash) {
	for i, s := range t.at.Stashes {
		if !slices.Contains(remaining, s) {
			t.addStash(Pop, s)
		} else if i == len(t.at.Stashes)-1 {
			t.addStash(Apply, s)
		}
	}
}

func (t *tracer) add(m Move) {
	m.Head = t.at.Head
	t.moves = append(t.moves, m)
}

func (t *tracer) addStash(kind Kind, s Stash) {
	t.add(Move{Kind: kind, Range: Range{From: s.Base, To: s.ID}, Verb: "stash"})
	if s.Untracked != "" {
		t.add(Move{Kind: kind, Range: Range{To: s.Untracked}, Verb: "stash"})
	}
}

func (t *tracer) pushStashes(isDue func(Stash) bool) {
	var later []Stash
	for _, s := range t.pushed {
		if isDue(s) {
			t.addStash(Push, s)
			t.addStash(Apply, s)
		} else {
			later = append(later, s)
		}
	}
	t.pushed = later
}

func (t *tracer) switchTo(branch, verb string) {
	if branch != "" && branch != string(t.at.Branch) {
		t.at.Branch = rawjson.String(branch)
		t.add(Move{Kind: Switch, Branch: branch, Verb: verb})
	}
}

// update moves HEAD, and joins that to an update just before it. Lines that a rebase takes away and puts back then never leave.
func (t *tracer) update(to, verb string, unsure bool) {
	m := Move{Kind: Update, Range: Range{From: t.at.Head, To: to}, Verb: verb, Unsure: unsure}
	if last := len(t.moves) - 1; last >= 0 && t.moves[last].Kind == Update && t.moves[last].To == m.From {
		m.From = t.moves[last].From
		m.Unsure = unsure || t.moves[last].Unsure
		t.moves = t.moves[:last]
	}
	t.at.Head = to
	if m.From != m.To {
		t.resetFrom = ""
		t.add(m)
	}
}

func (t *tracer) commit(to string) {
	from := cmp.Or(t.resetFrom, t.at.Head)
	t.resetFrom = ""
	t.at.Head = to
	t.at.Incoming = Range{}
	t.add(Move{Kind: Commit, Range: Range{From: from, To: to}, Verb: "commit"})
}

// A subject is a command with its arguments, perhaps a stage in brackets, and then a colon and a detail.
var subjectPattern = lazy.Regexp(`^([a-z][a-z-]*).*?(?: \(([a-z-]+)\))?(?:: (.*))?$`)

// parse splits an entry's subject. The arguments are dropped, since they may hold a URL's password.
func (e entry) parse() (verb, stage, detail string) {
	match := subjectPattern().FindStringSubmatch(e.subject)
	if match == nil {
		return "checkout", "", ""
	}
	return match[1], match[2], match[3]
}

// follow adds the moves of one entry. later are the entries after it.
func (t *tracer) follow(ctx context.Context, e entry, later []entry, now Position) error {
	verb, stage, detail := e.parse()
	isResolution := stage == "continue" || verb == "commit" && (stage == "merge" || stage == "cherry-pick")
	switch {
	case isResolution && t.at.Incoming.To == "":
		return t.followResolution(ctx, e, verb)
	case isResolution || verb == "commit" || verb == "revert" || verb == "am":
		t.commit(e.id)
		return nil
	}

	if t.at.Incoming.To != "" {
		t.add(Move{Kind: Abort, Range: t.at.Incoming, Verb: verb})
		t.at.Incoming = Range{}
	}
	switch {
	case verb == "reset":
		return t.followReset(ctx, e)
	case stage == "start":
		t.switchTo(rebasedBranch(later, now), verb)
	case verb == "checkout" && strings.HasPrefix(detail, "moving from "):
		_, name, _ := strings.Cut(detail, " to ")
		ids, err := t.checkout.resolve(ctx, branchPrefix+name)
		if err != nil {
			return err
		}
		if ids[0] != "" && !strings.ContainsAny(name, "~^@") && !wasDetached(e, later, now) {
			t.switchTo(name, verb)
		}
	}
	t.update(e.id, verb, false)
	return nil
}

// wasDetached reports whether a checkout of a branch's name left HEAD detached. Only what came next can tell.
func wasDetached(checkout entry, later []entry, now Position) bool {
	for _, e := range later {
		verb, _, detail := e.parse()
		if from, isMove := strings.CutPrefix(detail, "moving from "); verb == "checkout" && isMove {
			id, _, _ := strings.Cut(from, " ")
			return len(id) == len(checkout.id) && strings.Trim(id, "0123456789abcdef") == ""
		}
	}
	return now.Detached
}

// rebasedBranch is the branch of a rebase that began just before some entries.
func rebasedBranch(later []entry, now Position) string {
	for _, e := range later {
		if _, stage, detail := e.parse(); stage == "finish" || stage == "abort" {
			_, branch, _ := strings.Cut(detail, "returning to "+branchPrefix)
			return branch
		}
	}
	return string(now.Branch)
}

// followReset counts only the commits that a reset brings in. What it throws away is the doing of whoever typed it.
func (t *tracer) followReset(ctx context.Context, e entry) error {
	if e.id == t.at.Head {
		return nil
	}
	incoming, err := t.checkout.mergeOf(ctx, t.at.Head, e.id)
	t.resetFrom = cmp.Or(t.resetFrom, t.at.Head)
	t.at.Head = incoming.From
	t.update(e.id, "reset", false)
	return err
}

// followResolution splits a commit that ended a conflict into what git merged and what somebody made of that.
func (t *tracer) followResolution(ctx context.Context, e entry, verb string) (err error) {
	var incoming Range
	if len(e.parents) > 1 {
		verb = "merge"
		incoming, err = t.checkout.mergeOf(ctx, e.parents[0], e.parents[1])
	} else {
		incoming, err = t.pickedFor(ctx, e)
	}
	if err != nil {
		return err
	}
	if incoming.To == "" {
		t.update(e.id, verb, true)
		return nil
	}
	if verb == "commit" {
		verb = "cherry-pick"
	}
	t.add(Move{Kind: Merge, Range: incoming, Verb: verb, Resolved: true})
	t.commit(e.id)
	return nil
}
