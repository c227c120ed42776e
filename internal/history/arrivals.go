package history

import (
	"cmp"
	"slices"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// A commit does not say which caller sent it, but the logs do: it arrived with
// the earliest move, in any log, whose target has the commit in its history.

// move is what the index needs of a log entry.
type move struct {
	from, to objects.ID
	at       int64 // in milliseconds since 1970
	actor    string
}

func moveOf(e refs.Entry, to objects.ID) move {
	return move{from: e.From.ID, to: to, at: e.At.UnixMilli(), actor: e.Actor}
}

// inLogOrder turns one log's moves, newest first, into oldest first.
// It raises the times that a clock which was behind has put out of that order.
func inLogOrder(moves []move) []move {
	slices.Reverse(moves)
	for i := 1; i < len(moves); i++ {
		moves[i].at = max(moves[i].at, moves[i-1].at)
	}
	return moves
}

// addArrivals credits moves with the commits that they brought. Taking the oldest first visits each commit once.
func (x *Index) addArrivals(moves []move) error {
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Compare(a.at, b.at) })
	for _, m := range moves {
		if err := x.addArrival(m); err != nil {
			return err
		}
	}
	return nil
}

func (x *Index) addArrival(m move) error {
	tip, indexed, err := x.find(m.to)
	if err != nil || !indexed {
		return err
	}
	// A move cannot have come before the commit that it started from, whatever its clock said.
	var started int64
	if _, err := x.row("SELECT a.at FROM _commits JOIN _arrivals a USING (n) WHERE id = ?", []any{m.from.String()}, &started); err != nil {
		return err
	}
	at := max(m.at, started)
	for pending := []int64{tip.n}; len(pending) > 0; {
		n := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		earliest, err := x.row(`INSERT INTO _arrivals VALUES (?1, ?2, ?3)
			ON CONFLICT (n) DO UPDATE SET at = ?2, actor = ?3 WHERE ?2 < at RETURNING n`, []any{n, at, m.actor}, &n)
		if err != nil {
			return err
		}
		if !earliest {
			continue
		}
		parents, err := list(x, "SELECT parent FROM _parents WHERE n = ?", []any{n}, func(parent *int64) []any { return []any{parent} })
		if err != nil {
			return err
		}
		pending = append(pending, parents...)
	}
	return nil
}

// actorOf names who brought a commit to the store, if the logs say.
func (x *Index) actorOf(commit objects.ID) (actor string, err error) {
	_, err = x.row("SELECT actor FROM _commits JOIN _arrivals USING (n) WHERE id = ?", []any{commit.String()}, &actor)
	return actor, err
}
