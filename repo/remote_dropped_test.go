package repo_test

import (
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/repo"
)

// rewound is a clone that was made before its remote dropped a commit.
type rewound struct {
	origin, clone *work
	kept, dropped repo.Revision
}

func newRewound(t *testing.T) rewound {
	r := rewound{origin: newWork(t)}
	r.kept = r.origin.commit(tree{"a": "1"})
	r.dropped = r.origin.commit(tree{"secret": "s"})
	r.clone = r.origin.clone()
	r.origin.reset(r.kept)
	return r
}

func (w *work) pullOrigin() error {
	must(w.Store().Fetch(ctx, ""))
	return errOf(w.PullTracking(ctx, "origin", "", repo.MergeOptions{}))
}

func (w *work) pushOrigin(o repo.PushOptions) error { return errOf(w.Store().PushTo(ctx, "", "", o)) }

func TestADroppedCommitDoesNotReturn(t *testing.T) {
	for name, before := range map[string]func(rewound){
		"at once":       func(rewound) {},
		"after a fetch": func(r rewound) { must(r.clone.Store().Fetch(ctx, "")) },
		"after a fetch and a gc": func(r rewound) {
			must(r.clone.Store().Fetch(ctx, ""))
			must(r.clone.Store().GC(ctx, repo.GCOptions{Retention: new(time.Duration(0))}))
		},
		"after the remote has moved on": func(r rewound) {
			must(r.clone.Store().Fetch(ctx, ""))
			r.origin.commit(tree{"a": "2"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRewound(t)
			before(r)
			head := r.origin.head("main")
			as[*repo.RejectedError](t, r.clone.pushOrigin(repo.PushOptions{}))
			as[*repo.RejectedError](t, errOf(r.clone.Store().PushTo(ctx, r.origin.Root(), "", repo.PushOptions{})))

			r.clone.write(tree{"edit": "uncommitted"})
			check(t, r.clone.pullOrigin())
			check(t, r.clone.pushOrigin(repo.PushOptions{}))
			equal(t, "the remote's head", r.origin.head("main"), head)
			equal(t, "the clone's head", r.clone.head("main"), head)
			files := r.origin.stored(head)
			files["edit"] = "uncommitted"
			r.clone.expect(files)
			equal(t, "the way back", must(r.clone.Store().Resolve(ctx, "main@{1}")), r.dropped)
		})
	}
}

func TestWorkOnADroppedCommitIsStopped(t *testing.T) {
	stopped := func(t *testing.T) rewound {
		r := newRewound(t)
		own := r.clone.commit(tree{"own": "1"})
		as[*repo.RejectedError](t, r.clone.pushOrigin(repo.PushOptions{}))
		r.origin.commit(tree{"a": "2"})
		err := r.clone.pullOrigin()
		as[*repo.RejectedError](t, err)
		if hint := repo.Hint(err); !strings.Contains(hint, "snap reset --soft "+r.dropped.Short()) {
			t.Errorf("the hint is %q", hint)
		}
		r.clone.clean(own)
		return r
	}
	t.Run("keeping only its changes", func(t *testing.T) {
		r := stopped(t)
		_, _, err := r.clone.Reset(ctx, r.dropped.String(), repo.ResetOptions{Soft: true})
		check(t, err)
		check(t, r.clone.pullOrigin())
		r.clone.commit(nil)
		check(t, r.clone.pushOrigin(repo.PushOptions{}))
		r.origin.expectStored(r.origin.head("main"), tree{"a": "2", "own": "1"})
	})
	t.Run("bringing it back", func(t *testing.T) {
		r := stopped(t)
		must(r.clone.Merge(ctx, "origin/main", repo.MergeOptions{}))
		as[*repo.RejectedError](t, r.clone.pushOrigin(repo.PushOptions{}))
		check(t, r.clone.pushOrigin(repo.PushOptions{Expected: "origin/main"}))
		r.origin.expectStored(r.origin.head("main"), tree{"a": "2", "own": "1", "secret": "s"})
		r.clone.commit(tree{"own": "2"})
		check(t, r.clone.pullOrigin())
		check(t, r.clone.pushOrigin(repo.PushOptions{}))
	})
}

func TestAnotherRemoteOfTheSameNameHasDroppedNothing(t *testing.T) {
	mirror := newWork(t)
	mirror.commit(tree{"a": "1"})
	origin := mirror.clone()
	head := origin.commit(tree{"a": "2"})
	clone := origin.clone()
	must(clone.Store().RemoveRemote(ctx, "origin"))
	must(clone.Store().AddRemote(ctx, "origin", mirror.Root()))
	check(t, clone.pullOrigin())
	check(t, clone.pushOrigin(repo.PushOptions{}))
	equal(t, "the mirror's head", mirror.head("main"), head)
}
