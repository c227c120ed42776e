package repo

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/remotes"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/tracking"
	"github.com/snap/snap/internal/transfer"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/refs"
)

// RemoteMove is a move of a label or tag that a fetch made here, or a push made elsewhere.
type RemoteMove struct {
	Move
	Remote string // its name, or its location if it has none
	Tag    bool   // Label is the name of a tag
}

// Fetched is what a fetch brought.
type Fetched struct {
	Remote   Remote
	Commits  int          // those that no label or tag here led to before
	Moves    []RemoteMove // of tracking labels and tags
	LeftTags []string     // those that name something else here, or that the policy denies
}

func remoteMovesOf(moves []transfer.Moved) []RemoteMove {
	return convertAll(moves, func(m transfer.Moved) RemoteMove { return RemoteMove(m) })
}

// Fetch brings in the labels of a remote ("" is as for [Store.Remote]) as tracking
// labels, deletes those that it no longer has, and adds its new tags. Nothing moves
// until all has been checked. What an interrupted fetch had copied is not copied again.
func (s *Store) Fetch(ctx context.Context, remote string) (Fetched, error) {
	r, err := s.Remote(ctx, remote)
	if err != nil {
		return Fetched{}, err
	}
	from, err := s.openRemoteToCopy(r)
	if err != nil {
		return Fetched{}, err
	}
	defer from.Close()
	return fetch(ctx, s, r, from)
}

func fetch(ctx context.Context, into *Store, r Remote, from *Store) (Fetched, error) {
	if err := into.followPurges(ctx, r, from); err != nil {
		return Fetched{}, err
	}
	opened := r.opened(from)
	opened.KeepsContent = into.isOrigin(r.Name)
	f, err := transfer.Fetch(ctx, into.ledger, opened)
	return Fetched{Remote: r, Commits: f.Commits, Moves: remoteMovesOf(f.Moves), LeftTags: f.LeftTags}, err
}

// sendTo opens a remote, or a location that has no name, and makes the attempts at a push.
func (s *Store) sendTo(ctx context.Context, remote string, create bool, attempt func(*transfer.Sender) error) (err error) {
	r := newRemote("", remote)
	if !remotes.HasScheme(remote) && !filepath.IsAbs(remote) {
		r, err = s.Remote(ctx, remote)
		if err != nil {
			return err
		}
	}
	to, err := s.openRemote(r, s.options, create)
	if err != nil {
		return err
	}
	defer to.Close()
	opened := r.opened(to)
	opened.Screen = s.screen()
	opened.KeepsContent = s.isOrigin(r.Name)
	return transfer.Send(ctx, s.ledger, opened, attempt)
}

// screen decides which files may leave in a push or a bundle.
func (s *Store) screen() transfer.Screen {
	screen := transfer.Screen{Allowed: trees.SetOf(s.env.Settings.ShareAllow...)}
	if s.tree != nil {
		screen.Filters = s.tree.GitFilters
	}
	return screen
}

// PushTo is [Store.Push] to a remote: a name, "" as for [Store.Remote], a URL or an absolute
// path. It sends what the remote lacks, and that store's policy decides. Unless o names
// a label, a rev that is the name of a label or tag is pushed under that name.
//
// Without o.Force or o.Expected, it is rejected if it would bring back commits that the label has dropped.
func (s *Store) PushTo(ctx context.Context, remote, rev string, o PushOptions) (RemoteMove, error) {
	var m transfer.Moved
	err := s.sendTo(ctx, remote, !o.DryRun, func(sender *transfer.Sender) error {
		named, err := revision.FindOwnRef(ctx, s.ledger.Refs, rev)
		if err != nil {
			return err
		}
		if named.Ref.Space != refs.Tags || o.Label != "" || o.Detach {
			m, err = s.pushRevision(ctx, sender, rev, o)
			return err
		}
		if err := s.ledger.Gate.MayPull(ctx, named.Ref.Name); err != nil {
			return err
		}
		moves, err := sender.PushTags(ctx, ledger.Request{Message: o.Message, ID: o.RequestID, DryRun: o.DryRun}, named)
		if err != nil {
			return err
		}
		m = moves[0]
		return nil
	})
	return RemoteMove(m), err
}

func (s *Store) pushRevision(ctx context.Context, sender *transfer.Sender, rev string, o PushOptions) (transfer.Moved, error) {
	remote := sender.Remote()
	to, unresolved := s.names.Resolve(ctx, rev)
	o.Label = cmp.Or(o.Label, to.Label)
	rule, err := s.pushRule(ctx, rev, o)
	if unresolved != nil {
		// A repeated "origin/main~1" may no longer resolve.
		if m, found, _ := remote.Ledger.Earlier(ctx, rule.Request); found {
			return transfer.Moved{Move: m, Remote: remote.Title()}, nil
		}
		return transfer.Moved{}, unresolved
	}
	if err != nil {
		return transfer.Moved{}, err
	}
	p := transfer.Push{Rule: rule, To: to, HasExpected: o.Expected != ""}
	p.CurrentLabel, _, err = s.Head(ctx)
	if err != nil {
		return transfer.Moved{}, err
	}
	if !o.Force && !o.Detach && o.Expected == "" {
		p.Former, err = s.formerHeads(ctx, remote.Location, rule.Request.Ref.Name)
		if err != nil {
			return transfer.Moved{}, err
		}
	}
	return sender.Push(ctx, p)
}

// formerHeads lists where a label of the store at location has been seen, under every name that this store has for it.
func (s *Store) formerHeads(ctx context.Context, location, label string) ([]ID, error) {
	known, err := s.Remotes(ctx)
	if err != nil {
		return nil, err
	}
	var all []ID
	for _, r := range known {
		if r.Location != location {
			continue
		}
		heads, err := tracking.FormerHeads(ctx, s.ledger.Refs, refs.Tracking(r.Name, label))
		if err != nil {
			return nil, err
		}
		all = append(all, heads...)
	}
	return all, nil
}

// PushTags sends every tag that a remote lacks. If some differ there, the rest still go, and the error is [ErrExists].
func (s *Store) PushTags(ctx context.Context, remote string) ([]RemoteMove, error) {
	return s.PushMany(ctx, remote, PushManyOptions{Tags: true})
}

// PushManyOptions says what [Store.PushMany] sends.
type PushManyOptions struct {
	Labels, Tags  bool // every label; every tag that the remote lacks
	Force, DryRun bool // as in [PushOptions]
}

// PushMany sends every label, or every tag, under its own name. If a label is rejected, the rest still go.
func (s *Store) PushMany(ctx context.Context, remote string, o PushManyOptions) ([]RemoteMove, error) {
	var labels []Label
	if o.Labels {
		var err error
		labels, err = s.Labels(ctx)
		if err != nil {
			return nil, err
		}
	}
	var moves []transfer.Moved
	var rejections []error
	err := s.sendTo(ctx, remote, !o.DryRun, func(sender *transfer.Sender) error {
		for ; len(labels) > 0; labels = labels[1:] {
			l := labels[0]
			m, err := s.pushRevision(ctx, sender, s.nameOf(ctx, l), PushOptions{Label: l.Name, Force: o.Force, DryRun: o.DryRun})
			switch {
			case fault.Is[*RejectedError](err):
				rejections = append(rejections, err)
			case err != nil:
				return err
			default:
				moves = append(moves, m)
			}
		}
		if !o.Tags {
			return nil
		}
		made, err := sender.PushMissingTags(ctx, o.DryRun)
		moves = append(moves, made...)
		return err
	})
	return remoteMovesOf(moves), errors.Join(append(rejections, err)...)
}

// DeleteFrom deletes a label, or else a tag, from a remote. Of o it heeds Expected, DryRun, Message and RequestID.
func (s *Store) DeleteFrom(ctx context.Context, remote, name string, o PushOptions) (RemoteMove, error) {
	r := ledger.Request{Ref: refs.Label(name), Message: o.Message, ID: o.RequestID, DryRun: o.DryRun}
	if err := r.Check(); err != nil {
		return RemoteMove{}, err
	}
	expected, err := s.names.Expected(ctx, o.Expected)()
	if err != nil {
		return RemoteMove{}, err
	}
	var m transfer.Moved
	err = s.sendTo(ctx, remote, false, func(sender *transfer.Sender) (err error) {
		m, err = sender.Delete(ctx, r, expected)
		return err
	})
	return RemoteMove(m), err
}
