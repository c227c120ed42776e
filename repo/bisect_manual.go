package repo

import (
	"cmp"
	"context"
	"slices"

	"github.com/snap/snap/internal/bisect"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/nextstep"
)

// Bisecting is how a search that a person is making by hand stands.
type Bisecting struct {
	Update                   // The files now hold the commit to test, if there is one.
	HasGood, HasBad bool     // The search begins once both are marked.
	Left            int      // How many commits may still be the first bad one.
	Suspects        []Commit // Once it is over: the first bad commit, or several if some were skipped.
}

// StartBisect begins a search by hand, in which this directory goes from commit to commit. Its private files stay as they are.
// If there are revisions, the first is bad and the others are good.
func (d *Dir) StartBisect(ctx context.Context, revisions ...string) (Bisecting, error) {
	ids, err := d.store.rangeEnds(ctx, revisions...)
	if err != nil {
		return Bisecting{}, err
	}
	return d.changeBisection(ctx, func(state *dirstate.State) error {
		back := dirstate.At(string(state.Label), state.Base)
		if state.Bisect != nil {
			back = state.Bisect.Back
		}
		state.Bisect = &dirstate.Bisection{Back: back}
		if len(ids) > 0 {
			state.Bisect.Bad = ids[0]
			state.Bisect.Good = ids[1:]
		}
		return nil
	})
}

func errNotBisecting() error {
	return fault.New(ErrNotFound, "no bisection has been started here").Try(nextstep.StartBisect)
}

// MarkBisect gives a verdict on some revisions, or on the present commit, and goes to the next one to test. A range can be skipped.
func (d *Dir) MarkBisect(ctx context.Context, v Verdict, revisions ...string) (Bisecting, error) {
	if len(revisions) == 0 {
		revisions = []string{"HEAD"}
	}
	if v == VerdictBad && len(revisions) > 1 {
		return Bisecting{}, fault.New(ErrInvalid, "only one commit can be marked as bad").Advise("name the oldest")
	}
	var ids []ID
	for _, rev := range revisions {
		marked, err := d.store.commitsNamed(ctx, rev, v == VerdictSkip)
		if err != nil {
			return Bisecting{}, err
		}
		ids = append(ids, marked...)
	}
	return d.changeBisection(ctx, func(state *dirstate.State) error {
		switch marks := state.Bisect; {
		case marks == nil:
			return errNotBisecting()
		case v == VerdictBad:
			marks.Bad = ids[0]
		case v == VerdictGood:
			marks.Good = append(marks.Good, ids...)
		default:
			marks.Skipped = append(marks.Skipped, ids...)
		}
		return nil
	})
}

func (s *Store) commitsNamed(ctx context.Context, rev string, mayBeRange bool) (ids []ID, err error) {
	if !mayBeRange || !isRange(rev) {
		return s.rangeEnds(ctx, rev)
	}
	r, err := s.ResolveRange(ctx, rev)
	if err != nil {
		return nil, err
	}
	for c, err := range s.ledger.Graph(ctx).Walk(graph.Range{Tips: r.Tips, Hidden: r.Hidden}) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, c.ID)
	}
	return ids, nil
}

// changeBisection records a change to the marks, unless they then contradict each other, and goes to the next commit to test.
func (d *Dir) changeBisection(ctx context.Context, change func(*dirstate.State) error) (Bisecting, error) {
	tx, err := d.beginAfresh(ctx)
	if err != nil {
		return Bisecting{}, err
	}
	var b Bisecting
	var next ID
	err = change(&tx.State)
	if err == nil {
		b, next, err = d.judge(ctx, *tx.State.Bisect)
	}
	if err == nil {
		err = tx.SaveState(ctx)
	}
	tx.End()
	if err != nil || next.IsZero() {
		return b, err
	}
	b.Update, err = d.Switch(ctx, next.String(), SwitchOptions{Detach: true})
	return b, err
}

// judge says how a search stands, and which commit is to be tested next, if any.
func (d *Dir) judge(ctx context.Context, marks dirstate.Bisection) (b Bisecting, next ID, err error) {
	b = Bisecting{HasGood: len(marks.Good) > 0, HasBad: !marks.Bad.IsZero()}
	if !b.HasGood || !b.HasBad {
		return b, ID{}, nil
	}
	if slices.Contains(marks.Good, marks.Bad) {
		return b, ID{}, fault.New(ErrInvalid, "%s cannot be both good and bad", marks.Bad.Short()).Advise("start the search again")
	}
	request, err := d.markedEnds(ctx, marks)
	if err != nil {
		return b, ID{}, err
	}
	points, err := bisect.Points(request)
	if err != nil {
		return b, ID{}, err
	}
	search := searchOf(points, marks.Skipped)
	b.Left = len(search.Suspects())
	if picked := search.Next(1); len(picked) > 0 {
		return b, points[picked[0]].Commit.ID, nil
	}
	for _, i := range search.Suspects() {
		b.Suspects = append(b.Suspects, Commit(points[i].Commit))
	}
	return b, ID{}, nil
}

// ResetBisect ends a search by hand, and goes back to where it began, or else to a revision.
func (d *Dir) ResetBisect(ctx context.Context, rev string) (Update, error) {
	state, err := d.tree.Load(ctx)
	if err != nil {
		return Update{}, err
	}
	if state.Bisect == nil {
		return Update{}, fault.New(ErrUnchanged, "no bisection is under way")
	}
	back := state.Bisect.Back
	rev = cmp.Or(rev, string(back.Label), back.Base.String())
	_, notLabel := d.store.Label(ctx, rev)
	u, err := d.Switch(ctx, rev, SwitchOptions{Detach: notLabel != nil})
	if err != nil {
		return u, err
	}
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return u, err
	}
	defer tx.End()
	tx.State.Bisect = nil
	return u, tx.SaveState(ctx)
}
