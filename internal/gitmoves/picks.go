package gitmoves

import (
	"context"
	"slices"

	"github.com/snap/snap/internal/gitcli"
)

// pickedFor finds the commit that e's is a copy of. Each rebase makes another such copy, even one that is given up.
// So it is the one that the present rebase had come to, or else the one that HEAD was last at, or else the newest.
func (t *tracer) pickedFor(ctx context.Context, e entry) (Range, error) {
	earlier := t.reflog[:slices.IndexFunc(t.reflog, func(other entry) bool { return other.id == e.id })]
	picked, err := t.pickedByRebase(ctx, e, earlier)
	if err != nil || picked.To != "" {
		return picked, err
	}
	copies, err := t.copiesOf(ctx, e, "--all", "--reflog")
	if err != nil || len(copies) == 0 {
		return Range{}, err
	}
	for _, visited := range slices.Backward(earlier) {
		if i := slices.IndexFunc(copies, func(r Range) bool { return r.To == visited.id }); i >= 0 {
			return copies[i], nil
		}
	}
	return copies[0], nil
}

// pickedByRebase finds the original of e's commit among those of a rebase that the earlier entries leave under way.
// A program can write several commits with one title in one second. Those are picked oldest first.
func (t *tracer) pickedByRebase(ctx context.Context, e entry, earlier []entry) (Range, error) {
	start := startOfRebase(earlier)
	if start < 1 {
		return Range{}, nil
	}
	tip, onto := earlier[start-1].id, earlier[start].id
	// As a rebase does, this leaves out a commit whose change is already upstream.
	copies, err := t.copiesOf(ctx, e, "--cherry-pick", "--right-only", onto+"..."+tip)
	if err != nil {
		return Range{}, err
	}
	unpicked := len(copies)
	for _, done := range earlier[start+1:] {
		if done.authored == e.authored && done.title() == e.title() {
			unpicked--
		}
	}
	if unpicked < 1 {
		return Range{}, nil
	}
	return copies[unpicked-1], nil
}

// startOfRebase returns the index of the entry that begins a rebase which no later one ends, or -1.
func startOfRebase(entries []entry) int {
	for i, e := range slices.Backward(entries) {
		_, stage, _ := e.parse()
		switch stage {
		case "start":
			return i
		case "finish", "abort":
			return -1
		}
	}
	return -1
}

// title returns the first line of the commit that an entry made.
func (e entry) title() string {
	_, _, detail := e.parse()
	return detail
}

// copiesOf lists the other commits among some revisions that have the title and the date of writing of e's, newest first.
func (t *tracer) copiesOf(ctx context.Context, e entry, revisions ...string) ([]Range, error) {
	const fields = 4
	title := e.title()
	args := []string{"log", "--no-merges", "--since=@" + e.authored + " +0000", "-z", "--format=%H%x00%P%x00%at%x00%s"}
	out, err := t.checkout.git.Run(ctx, nil, slices.Concat(args, revisions, []string{"--"})...)
	var copies []Range
	for f := gitcli.Fields(out); len(f) >= fields; f = f[fields:] {
		id, parent, authored, subject := f[0], f[1], f[2], f[3]
		if id != e.id && authored == e.authored && subject == title {
			copies = append(copies, Range{From: parent, To: id})
		}
	}
	return copies, err
}
