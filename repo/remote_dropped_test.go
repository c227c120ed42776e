package repo_test

import (
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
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
	assert.Must(w.Store().Fetch(ctx, ""))(w.t)
	return assert.ErrOf(w.PullTracking(ctx, "origin", "", repo.MergeOptions{}))
}

func (w *work) pushOrigin(o repo.PushOptions) error {
	return assert.ErrOf(w.Store().PushTo(ctx, "", "", o))
}

func TestADroppedCommitDoesNotReturn(t *testing.T) {
	for name, before := range map[string]func(rewound){
		"at once":       func(rewound) {},
		"after a fetch": func(r rewound) { assert.Must(r.clone.Store().Fetch(ctx, ""))(t) },
		"after a fetch and a gc": func(r rewound) {
			assert.Must(r.clone.Store().Fetch(ctx, ""))(t)
			assert.Must(r.clone.Store().GC(ctx, repo.GCOptions{Retention: new(time.Duration(0))}))(t)
		},
		"after the remote has moved on": func(r rewound) {
			assert.Must(r.clone.Store().Fetch(ctx, ""))(t)
			r.origin.commit(tree{"a": "2"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRewound(t)
			before(r)
			head := r.origin.head("main")
			_ = assert.As[*repo.RejectedError](t, r.clone.pushOrigin(repo.PushOptions{}))
			_ = assert.As[*repo.RejectedError](t, assert.ErrOf(r.clone.Store().PushTo(ctx, r.origin.Root(), "", repo.PushOptions{})))

			r.clone.write(tree{"edit": "uncommitted"})
			assert.NoError(t, r.clone.pullOrigin())
			assert.NoError(t, r.clone.pushOrigin(repo.PushOptions{}))
			assert.Equal(t, "the remote's head", r.origin.head("main"), head)
			assert.Equal(t, "the clone's head", r.clone.head("main"), head)
			files := r.origin.stored(head)
			files["edit"] = "uncommitted"
			r.clone.expect(files)
			assert.Equal(t, "the way back", assert.Must(r.clone.Store().Resolve(ctx, "main@{1}"))(t), r.dropped)
		})
	}
}

func TestWorkOnADroppedCommitIsStopped(t *testing.T) {
	stopped := func(t *testing.T) rewound {
		r := newRewound(t)
		own := r.clone.commit(tree{"own": "1"})
		_ = assert.As[*repo.RejectedError](t, r.clone.pushOrigin(repo.PushOptions{}))
		r.origin.commit(tree{"a": "2"})
		err := r.clone.pullOrigin()
		_ = assert.As[*repo.RejectedError](t, err)
		if hint := repo.Hint(err); !strings.Contains(hint, "reset softly to "+r.dropped.Short()) {
			t.Errorf("the hint is %q", hint)
		}
		r.clone.clean(own)
		return r
	}
	t.Run("keeping only its changes", func(t *testing.T) {
		r := stopped(t)
		_, _, err := r.clone.Reset(ctx, r.dropped.String(), repo.ResetOptions{Soft: true})
		assert.NoError(t, err)
		assert.NoError(t, r.clone.pullOrigin())
		r.clone.commit(nil)
		assert.NoError(t, r.clone.pushOrigin(repo.PushOptions{}))
		r.origin.expectStored(r.origin.head("main"), tree{"a": "2", "own": "1"})
	})
	t.Run("bringing it back", func(t *testing.T) {
		r := stopped(t)
		assert.Must(r.clone.Merge(ctx, "origin/main", repo.MergeOptions{}))(t)
		_ = assert.As[*repo.RejectedError](t, r.clone.pushOrigin(repo.PushOptions{}))
		assert.NoError(t, r.clone.pushOrigin(repo.PushOptions{Expected: "origin/main"}))
		r.origin.expectStored(r.origin.head("main"), tree{"a": "2", "own": "1", "secret": "s"})
		r.clone.commit(tree{"own": "2"})
		assert.NoError(t, r.clone.pullOrigin())
		assert.NoError(t, r.clone.pushOrigin(repo.PushOptions{}))
	})
}

func TestAnotherRemoteOfTheSameNameHasDroppedNothing(t *testing.T) {
	mirror := newWork(t)
	mirror.commit(tree{"a": "1"})
	origin := mirror.clone()
	head := origin.commit(tree{"a": "2"})
	clone := origin.clone()
	assert.Must(clone.Store().RemoveRemote(ctx, "origin"))(t)
	assert.Must(clone.Store().AddRemote(ctx, "origin", mirror.Root()))(t)
	assert.NoError(t, clone.pullOrigin())
	assert.NoError(t, clone.pushOrigin(repo.PushOptions{}))
	assert.Equal(t, "the mirror's head", mirror.head("main"), head)
}
