package stress

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/repo"
)

// operation is something to interrupt. Each round has a number of its own.
type operation struct {
	// prepare starts from whatever an interrupted round left. It returns what act's commit must hold.
	prepare func(s *scene, n int) files
	// act may be repeated, by another process too, and ends as if it had run once.
	act func(s *scene, n int) (repo.Revision, error)
	// label is the one that act moves under the round's request id, if any.
	label string
}

func requestID(n int) string { return fmt.Sprint("round-", n) }

var operations = map[string]operation{
	"commit": {
		label:   "main",
		prepare: func(s *scene, n int) files { return s.write(edits("ours", n)) },
		act: func(s *scene, n int) (repo.Revision, error) {
			c, err := s.dir.Commit(ctx, repo.CommitOptions{AllowEmpty: true, RequestID: requestID(n)})
			return c.To, err
		},
	},
	"publish": {
		label:   "sdk",
		prepare: func(_ *scene, n int) files { return edits("sdk", n) },
		act: func(s *scene, n int) (repo.Revision, error) {
			p, err := s.store.Edit(ctx, "sdk", repo.PublishOptions{AllowEmpty: true, RequestID: requestID(n)}, edits("sdk", n).stage)
			return p.To, err
		},
	},
	"merge": {
		prepare: func(s *scene, n int) files {
			s.fork(n)
			return s.commit(edits("ours", n)).with(edits("theirs", n))
		},
		act: func(s *scene, n int) (repo.Revision, error) {
			return s.head(s.dir.Merge(ctx, side(n), repo.MergeOptions{}))
		},
	},
	"revert": {
		prepare: func(s *scene, n int) files {
			before := s.commit(nil)
			s.commit(edits("theirs", n))
			s.mark()
			s.commit(edits("ours", n))
			return before.with(edits("ours", n))
		},
		act: func(s *scene, _ int) (repo.Revision, error) {
			r, err := s.dir.Revert(ctx, repo.RevertOptions{Commit: "mark"})
			if errors.Is(err, repo.ErrUnchanged) {
				err = nil
			}
			return s.head(r, err)
		},
	},
	"switch": {
		prepare: (*scene).fork,
		act: func(s *scene, n int) (repo.Revision, error) {
			return s.head(s.dir.Switch(ctx, side(n), repo.SwitchOptions{}))
		},
	},
	"reset": {
		prepare: func(s *scene, n int) files {
			want := s.commit(edits("ours", n))
			s.mark()
			s.write(edits("theirs", n))
			must(s.dir.Commit(ctx, repo.CommitOptions{})) // No name will lead to it, so it is not in the ledger.
			return want
		},
		act: func(s *scene, _ int) (repo.Revision, error) {
			_, u, err := s.dir.Reset(ctx, "mark", repo.ResetOptions{})
			return s.head(u, err)
		},
	},
	"checkout": {
		prepare: commitOurs,
		act: func(s *scene, _ int) (repo.Revision, error) {
			out := must(os.MkdirTemp(string(s.place), "checkout"))
			u, err := s.store.Checkout(ctx, "main", out)
			if err == nil && must(readFiles(os.DirFS(out))).digest() != s.files().digest() {
				err = errors.New("the checkout holds the wrong bytes")
			}
			return u.To, err
		},
	},
	"tag": {
		prepare: commitOurs,
		act: func(s *scene, n int) (repo.Revision, error) {
			tag, err := s.store.CreateTag(ctx, fmt.Sprint("v", n), "HEAD", repo.TagOptions{Message: "note", RequestID: requestID(n)})
			return tag.Revision, err
		},
	},
	"label": {
		prepare: commitOurs,
		act: func(s *scene, n int) (repo.Revision, error) {
			m, err := s.store.SetLabel(ctx, side(n), "HEAD", repo.LabelOptions{RequestID: requestID(n)})
			return m.To, err
		},
	},
	"roll-up": {
		prepare: func(s *scene, n int) files {
			packs := must(pack.Open(layout.Store{Path: s.store.Path()}))
			defer packs.Close()
			defer must(packs.Upkeep(context.Background())).Release() // Until then, packs pile up.
			for i := range 10 {
				must(s.store.Edit(ctx, "filler", repo.PublishOptions{}, edits("filler", n*100+i).stage))
			}
			s.unsettled = must(s.store.Workspace(ctx, "sdk"))
			must(0, edits("sdk", n).stage(s.unsettled))
			s.ack(must(s.unsettled.Publish(ctx, repo.PublishOptions{})).To, edits("sdk", n).digest())
			return s.files()
		},
		act: func(s *scene, _ int) (repo.Revision, error) {
			if s.unsettled == nil { // In another process, any commit takes it up.
				return s.head(s.store.Edit(ctx, "filler", repo.PublishOptions{AllowEmpty: true}, files{}.stage))
			}
			return s.head(nil, s.unsettled.Close())
		},
	},
	"gc": {
		prepare: func(s *scene, n int) files {
			// One pack ends up wholly dead, and another holds both the dead and the living.
			must(0, s.litter(edits("dead", n)))
			must(0, s.litter(edits("dying", n).with(edits("ours", n))))
			return commitOurs(s, n)
		},
		act: func(s *scene, _ int) (repo.Revision, error) { return s.head(s.store.GC(ctx, keepNothing)) },
	},
}

func commitOurs(s *scene, n int) files { return s.commit(edits("ours", n)) }

func side(n int) string { return fmt.Sprint("side-", n) }

// fork makes a label that is one commit ahead of the directory.
func (s *scene) fork(n int) files {
	want := s.commit(nil).with(edits("theirs", n))
	must(s.store.SetLabel(ctx, side(n), "HEAD", repo.LabelOptions{}))
	s.ack(must(s.store.Edit(ctx, side(n), repo.PublishOptions{}, edits("theirs", n).stage)).To, want.digest())
	return want
}

func (s *scene) mark() { must(s.store.SetLabel(ctx, "mark", "HEAD", repo.LabelOptions{Force: true})) }

// head is where a call left the directory.
func (s *scene) head(_ any, err error) (repo.Revision, error) {
	if err != nil {
		return repo.Revision{}, err
	}
	return s.store.Resolve(ctx, "HEAD")
}

// finish repeats an interrupted round, which must need nothing else, and publish only once.
func (s *scene) finish(op operation, n int, want string) error {
	rev, err := op.act(s, n)
	if err != nil {
		return fmt.Errorf("trying again: %w", err)
	}
	s.ack(rev, want)
	if status, err := s.dir.Status(ctx, repo.StatusOptions{}); err != nil || !status.Empty() || status.Merging {
		return errors.Join(err, fmt.Errorf("the directory is not clean: %+v", status.Changes))
	}
	if op.label != "" {
		uses := 0
		for _, m := range must(s.store.Reflog(ctx, op.label, 0)) {
			if m.RequestID == requestID(n) {
				uses++
			}
		}
		if uses != 1 {
			return fmt.Errorf("the request was published %d times", uses)
		}
	}
	return ledger{rev.Commit.String(): want}.whole(s.store)
}
