package repo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Move is one entry of a reflog. One that changed nothing has From equal to To,
// and is logged only if its caller gave a request id.
type Move struct {
	Label     string // "" for an unlabelled result
	At        time.Time
	Op        Op
	From, To  Revision
	Message   string
	RequestID string
	Actor     string // as given to [WithActor]
	Repeated  bool   // it was made by an earlier call with the same request id
}

// results is the log of commits that no label names: detached runs, merge
// results and the states saved before files were overwritten.
var results = refs.Ref{Space: refs.System, Name: "results"}

func labelRef(name string) refs.Ref { return refs.Ref{Space: refs.Labels, Name: name} }

func moveOf(e refs.Entry) Move {
	m := Move{e.Ref.Name, e.At, e.Op, revisionOf(e.From), revisionOf(e.To), e.Message, e.RequestID, e.Actor, false}
	if e.Ref == results {
		m.Label, m.From = "", Revision{}
	}
	return m
}

// held lists what an entry keeps in the store. Where a system log came from is unrelated to where it went.
func held(e refs.Entry) []refs.Target {
	if e.Ref.Space == refs.System {
		return []refs.Target{e.To}
	}
	return slices.DeleteFunc([]refs.Target{e.To, e.From}, refs.Target.IsZero)
}

// request is a move that has yet to be made.
type request struct {
	ref       refs.Ref
	message   string
	id        string
	workspace string    // set when a working directory's base follows the move
	intent    []string  // with ref, what makes two requests the same move
	digest    *[16]byte // of the intent, if that was worked out elsewhere

	op    policy.Op // what the policy is asked about; a push if empty
	force bool      // the caller has lifted a rule
	own   bool      // the kernel's own record, which no policy may refuse

	original *refs.Entry // another store's entry, whose time and actor the move takes
}

func (r request) entry() refs.Entry {
	digest := objects.Sum(objects.KindChunk, fmt.Appendf(nil, "%q %q %q", r.ref.Space, r.ref.Name, r.intent))
	return refs.Entry{Ref: r.ref, Message: r.message, RequestID: r.id, Workspace: r.workspace, Intent: *cmp.Or(r.digest, (*[16]byte)(digest[:]))}
}

// check refuses a bad name or an overlong message before any work is done.
func (r request) check() error {
	err := r.entry().Check()
	switch {
	case err == nil:
		return nil
	case is[*refs.NameError](err):
		return refuse(errors.Join(ErrInvalid, err), "%v", err).try("names follow git's rules for branches, such as `fix/login-2`")
	default:
		return refuse(errors.Join(ErrInvalid, err), "%v", err).try("shorten it; a commit's message may be longer")
	}
}

// earlier returns the outcome of r if its id has been used before.
func (s *Store) earlier(ctx context.Context, r request) (Move, bool, error) {
	if r.id == "" {
		return Move{}, false, nil
	}
	e, found, err := s.refs.Receipt(ctx, r.id)
	if err != nil || !found {
		return Move{}, false, err
	}
	if e.Intent != r.entry().Intent {
		return Move{}, false, refuse(ErrInvalid, "the request id %q was already used for a different move", r.id).
			try("use a new id; `snap receipt %s` shows the first move", r.id)
	}
	m := moveOf(e)
	m.Repeated = true
	return m, true, nil
}

// move is the only way that any label, tag or result is logged. It asks decide
// where to go from the present head, asks the policy, makes b durable, and
// appends. If another move comes first, it asks again. Even when decide fails it
// names the target that was wanted, for a denial comes before any other refusal.
func (s *Store) move(ctx context.Context, b *pack.Batch, r request, decide func(head refs.Target) (refs.Target, Op, error)) (Move, error) {
	if err := r.check(); err != nil {
		return Move{}, err
	}
	ctx = s.askOnce(ctx)
	e := r.entry()
	e.Actor = actorOf(ctx)
	if r.id == "" {
		e.RequestID = strings.ToLower(rand.Text())
	} else {
		// Two uses of one id may name different refs, so no ref's lock can order them.
		stripe := objects.Sum(objects.KindChunk, []byte(r.id))[0] % 32
		lock, err := disk.WaitExclusive(ctx, filepath.Join(s.path, "locks", fmt.Sprintf("request-%d", stripe)), "another command with a request id")
		if err != nil {
			return Move{}, err
		}
		defer lock.Release()
	}
	for sweeps := 0; ; {
		// Another machine, which that lock does not reach, may have used the id since the last try.
		if m, found, err := s.earlier(ctx, r); found || err != nil {
			return m, err
		}
		head, err := s.refs.Head(ctx, r.ref)
		if err != nil {
			return Move{}, err
		}
		e.Seq, e.From, e.At = head.Seq+1, head.To, s.options.Now().Truncate(time.Millisecond)
		if r.original != nil {
			e.At, e.Actor = r.original.At, r.original.Actor
		}
		e.To, e.Op, err = decide(head.To)
		if err := cmp.Or(s.mayMove(ctx, r, e.To.Snapshot), err); err != nil {
			return Move{}, err
		}
		if e.From.IsZero() {
			e.Op = refs.Create
		}
		if e.Epoch, err = s.secure(ctx, b, e.To); err != nil {
			return Move{}, err
		}
		if e.To == e.From && r.id == "" {
			e.RequestID = ""
			return moveOf(e), nil
		}
		if d := s.follower(r); d != nil {
			if e.Workspace, err = d.announceMove(ctx, head.Seq); err != nil {
				return Move{}, err
			}
		}
		disk.Point("objects-durable")
		switch err := s.refs.Append(peer.WithClaim(ctx, peer.Claim{Op: string(r.op), Force: r.force}), e); {
		case err == nil:
			disk.Point("move-logged")
			return moveOf(e), nil
		case errors.Is(err, refs.ErrUncertain):
			return Move{}, &AmbiguousError{e.RequestID, err}
		case errors.Is(err, refs.ErrCollected) && sweeps < 10:
			sweeps, err = sweeps+1, b.Renew()
			if err != nil {
				return Move{}, err
			}
		case !errors.Is(err, refs.ErrRaced):
			return Move{}, err
		}
	}
}

// follower returns the directory whose base follows the label that r moves, if that is this store's own.
func (s *Store) follower(r request) *Dir {
	madeHere := r.digest == nil
	if madeHere && s.dir != nil && r.workspace == s.dir.id && r.ref.Space == refs.Labels {
		return s.dir
	}
	return nil
}

// keep logs a commit as an unlabelled result, so that it can be found again and outlives gc.
// No policy refuses it, so that work can always be saved.
func (s *Store) keep(ctx context.Context, b *pack.Batch, r request, commit Revision) (Move, error) {
	r.ref, r.own = results, true
	return s.move(ctx, b, r, func(refs.Target) (refs.Target, Op, error) { return commit.target(), refs.Push, nil })
}

// subject shortens a commit message to what a reflog shows of it.
func subject(message string) string {
	const limit = 200
	line := words.Subject(message)
	if len(line) > limit {
		return strings.ToValidUTF8(line[:limit], "") + "…"
	}
	return strings.TrimSpace(line)
}

// Reflog returns a label's moves, newest first, and at most limit of them if
// that is positive. A label that never existed has none.
func (s *Store) Reflog(ctx context.Context, label string, limit int) ([]Move, error) {
	label, err := s.labelOrCurrent(ctx, label)
	if err != nil {
		return nil, err
	}
	if err := s.mayPull(ctx, label); err != nil {
		return nil, err
	}
	return s.moves(ctx, labelRef(label), limit)
}

// Results is [Store.Reflog] for the commits that were logged without a label.
func (s *Store) Results(ctx context.Context, limit int) ([]Move, error) {
	if err := s.mayReadAll(ctx); err != nil {
		return nil, err
	}
	return s.moves(ctx, results, limit)
}

func (s *Store) moves(ctx context.Context, ref refs.Ref, limit int) (moves []Move, err error) {
	for e, err := range s.refs.Log(ctx, ref) {
		if err != nil {
			return nil, err
		}
		moves = append(moves, moveOf(e))
		if len(moves) == limit {
			break
		}
	}
	return moves, nil
}

// Receipt answers "did it land?" with the move that a request id made, or [ErrNotFound].
func (s *Store) Receipt(ctx context.Context, requestID string) (Move, error) {
	e, found, err := s.refs.Receipt(ctx, requestID)
	if err != nil {
		return Move{}, err
	}
	if m := moveOf(e); found {
		if err := s.mayPullAt(ctx, m.Label, m.To); err != nil {
			return Move{}, err
		}
		return m, nil
	}
	horizon, err := s.refs.Horizon(ctx)
	switch {
	case err != nil:
		return Move{}, err
	case horizon.IsZero():
		return Move{}, refuse(ErrNotFound, "no move was made with the request id %.300q", requestID).try("it is safe to repeat the request with the same id")
	}
	since := horizon.In(s.options.Now().Location()).Format(time.DateTime)
	return Move{}, refuse(ErrNotFound, "no move was made with the request id %.300q since %s, and the logs before then have expired", requestID, since).
		try("if the request is newer than that, it is safe to repeat with the same id")
}
