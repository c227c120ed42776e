package stress

import (
	"errors"
	"fmt"
	"os"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// operation is something to interrupt. Each round has a number of its own.
type operation struct {
	// prepare starts from whatever an interrupted round left. It returns what act's commit must hold.
	prepare func(s *session, n int) files
	// act may be repeated, by another process too, and ends as if it had run once.
	act func(s *session, n int) (repo.Revision, error)
	// label is the one that act moves under the round's request id, if any.
	label string
}

func requestID(n int) string { return fmt.Sprint("round-", n) }

var operations = map[string]operation{
	"commit": {
		label:   "main",
		prepare: func(s *session, n int) files { return s.write(edits("ours", n)) },
		act: func(s *session, n int) (repo.Revision, error) {
			c, err := s.dir.Commit(ctx, repo.CommitOptions{AllowEmpty: true, RequestID: requestID(n)})
			return c.To, err
		},
	},
	"publish": {
		label:   "sdk",
		prepare: func(_ *session, n int) files { return edits("sdk", n) },
		act: func(s *session, n int) (repo.Revision, error) {
			p, err := s.store.Edit(ctx, "sdk", repo.PublishOptions{AllowEmpty: true, RequestID: requestID(n)}, edits("sdk", n).stage)
			return p.To, err
		},
	},
	"merge": {
		prepare: func(s *session, n int) files {
			s.fork(n)
			return s.commit(edits("ours", n)).with(edits("theirs", n))
		},
		act: func(s *session, n int) (repo.Revision, error) {
			return s.head(s.dir.Merge(ctx, side(n), repo.MergeOptions{}))
		},
	},
	"revert": {
		prepare: func(s *session, n int) files {
			before := s.commit(nil)
			s.commit(edits("theirs", n))
			s.mark()
			s.commit(edits("ours", n))
			return before.with(edits("ours", n))
		},
		act: func(s *session, _ int) (repo.Revision, error) {
			r, err := s.dir.Revert(ctx, repo.RevertOptions{Commit: "mark"})
			if errors.Is(err, repo.ErrUnchanged) {
				err = nil
			}
			return s.head(r, err)
		},
	},
	"switch": {
		prepare: (*session).fork,
		act: func(s *session, n int) (repo.Revision, error) {
			return s.head(s.dir.Switch(ctx, side(n), repo.SwitchOptions{}))
		},
	},
	"reset": {
		prepare: func(s *session, n int) files {
			want := s.commit(edits("ours", n))
			s.mark()
			s.write(edits("theirs", n))
			assert.Must(s.dir.Commit(ctx, repo.CommitOptions{}))(s.t) // No name will lead to it, so it is not acknowledged.
			return want
		},
		act: func(s *session, _ int) (repo.Revision, error) {
			_, u, err := s.dir.Reset(ctx, "mark", repo.ResetOptions{})
			return s.head(u, err)
		},
	},
	"stash": {
		prepare: func(s *session, n int) files {
			want := s.commit(nil).with(edits("ours", n))
			s.write(edits("ours", n))
			return want
		},
		act: func(s *session, _ int) (repo.Revision, error) {
			if _, _, err := s.dir.Stash(ctx, repo.StashOptions{}); err != nil && !errors.Is(err, repo.ErrUnchanged) {
				return repo.Revision{}, err
			}
			for {
				stashes, err := s.dir.Stashes(ctx)
				if err != nil {
					return repo.Revision{}, err
				}
				if len(stashes) == 0 {
					return s.head(s.dir.Commit(ctx, repo.CommitOptions{AllowEmpty: true}))
				}
				if _, err := s.dir.Unstash(ctx, "stash", repo.UnstashOptions{Drop: true}); err != nil {
					return repo.Revision{}, err
				}
			}
		},
	},
	"rebase": {
		prepare: func(s *session, n int) files { return s.clash(n).with(files{"clash": fmt.Append(nil, "ours ", n)}) },
		act: func(s *session, n int) (repo.Revision, error) {
			return s.seeThrough(repo.SequenceRebase, func() (repo.Replayed, error) { return s.dir.Rebase(ctx, side(n), repo.RebaseOptions{}) })
		},
	},
	"cherry-pick": {
		prepare: func(s *session, n int) files { return s.clash(n).with(files{"clash": fmt.Append(nil, "theirs ", n)}) },
		act: func(s *session, n int) (repo.Revision, error) {
			return s.seeThrough(repo.SequenceCherryPick, func() (repo.Replayed, error) {
				return s.dir.CherryPick(ctx, []string{side(n) + "~2.." + side(n)}, repo.PickOptions{})
			})
		},
	},
	"checkout": {
		prepare: commitOurs,
		act: func(s *session, _ int) (repo.Revision, error) {
			out := assert.Must(os.MkdirTemp(string(s.site), "checkout"))(s.t)
			u, err := s.store.Checkout(ctx, "main", out)
			if err != nil {
				return repo.Revision{}, err
			}
			if assert.Must(readFiles(os.DirFS(out)))(s.t).digest() != s.files().digest() {
				return repo.Revision{}, errors.New("the checkout holds the wrong bytes")
			}
			return u.To, nil
		},
	},
	"tag": {
		prepare: commitOurs,
		act: func(s *session, n int) (repo.Revision, error) {
			tag, err := s.store.CreateTag(ctx, fmt.Sprint("v", n), "HEAD", repo.TagOptions{Message: "note", RequestID: requestID(n)})
			return tag.Revision, err
		},
	},
	"label": {
		prepare: commitOurs,
		act: func(s *session, n int) (repo.Revision, error) {
			m, err := s.store.SetLabel(ctx, side(n), "HEAD", repo.LabelOptions{RequestID: requestID(n)})
			return m.To, err
		},
	},
	"roll-up": {
		prepare: func(s *session, n int) files {
			packs := assert.Must(pack.Open(layout.Store{Path: s.store.Path()}))(s.t)
			defer packs.Close()
			upkeep := assert.Must(packs.Upkeep(ctx))(s.t) // While this lock is held, packs pile up.
			defer upkeep.Release()
			for i := range 10 {
				assert.Must(s.store.Edit(ctx, "filler", repo.PublishOptions{}, edits("filler", n*100+i).stage))(s.t)
			}
			s.openWorkspace = assert.Must(s.store.Workspace(ctx, "sdk"))(s.t)
			assert.NoError(s.t, edits("sdk", n).stage(s.openWorkspace))
			s.ack(assert.Must(s.openWorkspace.Publish(ctx, repo.PublishOptions{}))(s.t).To, edits("sdk", n).digest())
			return s.files()
		},
		act: func(s *session, _ int) (repo.Revision, error) {
			if s.openWorkspace == nil { // In another process, any commit starts the roll-up.
				return s.head(s.store.Edit(ctx, "filler", repo.PublishOptions{AllowEmpty: true}, files{}.stage))
			}
			return s.head(nil, s.openWorkspace.Close())
		},
	},
	"gc": {
		prepare: func(s *session, n int) files {
			// One pack ends up wholly dead, and another holds both the dead and the living.
			assert.NoError(s.t, s.addGarbage(edits("dead", n)))
			assert.NoError(s.t, s.addGarbage(edits("dying", n).with(edits("ours", n))))
			return commitOurs(s, n)
		},
		act: func(s *session, _ int) (repo.Revision, error) { return s.head(s.store.GC(ctx, keepNothing)) },
	},
}

func commitOurs(s *session, n int) files { return s.commit(edits("ours", n)) }

func side(n int) string { return fmt.Sprint("side-", n) }

// fork makes a label that is one commit ahead of the directory.
func (s *session) fork(n int) files {
	want := s.commit(nil).with(edits("theirs", n))
	assert.Must(s.store.SetLabel(ctx, side(n), "HEAD", repo.LabelOptions{}))(s.t)
	s.ack(assert.Must(s.store.Edit(ctx, side(n), repo.PublishOptions{}, edits("theirs", n).stage))(s.t).To, want.digest())
	return want
}

// clash gives the directory and another label two commits each, of which the second ones conflict. It returns what they have together.
func (s *session) clash(n int) files {
	s.fork(n)
	assert.Must(s.store.Edit(ctx, side(n), repo.PublishOptions{}, files{"clash": fmt.Append(nil, "theirs ", n)}.stage))(s.t)
	s.write(edits("ours", n))
	assert.Must(s.dir.Commit(ctx, repo.CommitOptions{}))(s.t) // A rebase leaves these behind, so they are not acknowledged.
	both := s.write(files{"clash": fmt.Append(nil, "ours ", n)}).with(edits("theirs", n))
	assert.Must(s.dir.Commit(ctx, repo.CommitOptions{}))(s.t)
	return both
}

// seeThrough begins a sequence unless one is in progress, and settles each conflict for the commit being copied.
func (s *session) seeThrough(kind repo.Sequence, begin func() (repo.Replayed, error)) (repo.Revision, error) {
	for hasBegun := false; ; hasBegun = true {
		status, err := s.dir.Status(ctx, repo.StatusOptions{})
		switch {
		case err != nil:
		case len(status.Conflicts) > 0:
			_, err = s.dir.Resolve(ctx, repo.ResolveOptions{Paths: []string{""}, Take: repo.Theirs})
		case status.Unfinished != "":
			_, err = s.dir.Continue(ctx, kind)
		case hasBegun:
			return s.head(nil, nil)
		default:
			_, err = begin()
		}
		if err != nil && !fault.Is[*repo.ConflictError](err) && !errors.Is(err, repo.ErrUnchanged) {
			return repo.Revision{}, err
		}
	}
}

func (s *session) mark() {
	assert.Must(s.store.SetLabel(ctx, "mark", "HEAD", repo.LabelOptions{Force: true}))(s.t)
}

// head takes the results of a call, and returns the revision at which it left the directory.
func (s *session) head(_ any, err error) (repo.Revision, error) {
	if err != nil {
		return repo.Revision{}, err
	}
	return s.store.Resolve(ctx, "HEAD")
}

// finish repeats an interrupted round. That must succeed with no repair, and publish only once.
func (s *session) finish(op operation, n int, want string) error {
	rev, err := op.act(s, n)
	if err != nil {
		return fmt.Errorf("trying again: %w", err)
	}
	s.ack(rev, want)
	status, err := s.dir.Status(ctx, repo.StatusOptions{})
	if err != nil {
		return err
	}
	if !status.Empty() || status.Merging {
		return fmt.Errorf("the directory is not clean: %+v", status.Changes)
	}
	if op.label != "" {
		uses := 0
		for _, m := range assert.Must(s.store.Reflog(ctx, op.label, 0))(s.t) {
			if m.RequestID == requestID(n) {
				uses++
			}
		}
		if uses != 1 {
			return fmt.Errorf("the request was published %d times", uses)
		}
	}
	return acknowledged{rev.Commit.String(): want}.checkContent(s.store)
}
