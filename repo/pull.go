package repo

import (
	"cmp"
	"context"
	"errors"
)

// PullOptions say what to pull.
type PullOptions struct {
	Remote string // A name or a location. If empty, it is [Store.DefaultRemote].
	Label  string // The current label if empty or HEAD.
	Local  bool   // Look only at this store, even if there is a remote.
}

// PullPlan is what a pull has found, before any file changes.
type PullPlan struct {
	Remote  string // Empty if only this store was asked.
	Fetched Fetched
	// Absent names the label if the remote lacks it, so that only this store's counts.
	Absent string
	// Head is the remote's label if it has one, and otherwise this store's.
	Head Label
	// Merges says that a working directory should go on to [Dir.ApplyPull]. It is set for
	// the current label, and for any label of a remote that was named. Others are only looked up.
	Merges bool

	label      string // as asked for; empty for the current one
	fromRemote bool
}

// DefaultRemote names the remote to use where none is named: origin, or else the only one.
// It returns "" if the store has no remotes.
func (s *Store) DefaultRemote(ctx context.Context) (string, error) {
	remotes, err := s.Remotes(ctx)
	if err != nil || len(remotes) == 0 {
		return "", err
	}
	remote, err := s.Remote(ctx, "")
	return remote.Name, err
}

// PlanPull fetches, if there is a remote, and finds the head to pull. It changes no file.
// If the remote lacks the label, this store's is used, unless both were named.
//
// Even with an error, the plan says what was fetched and whether the label was absent.
func (s *Store) PlanPull(ctx context.Context, o PullOptions) (plan PullPlan, err error) {
	named := o.Remote != "" && !o.Local
	if named {
		plan.Remote = o.Remote
	} else if !o.Local {
		if plan.Remote, err = s.DefaultRemote(ctx); err != nil {
			return plan, err
		}
	}
	current, _, err := s.Head(ctx)
	if err != nil {
		return plan, err
	}
	if o.Label != "HEAD" {
		plan.label = o.Label
	}
	plan.Merges = named || plan.label == "" || plan.label == current

	if plan.Remote != "" {
		fetched, err := s.Fetch(ctx, plan.Remote)
		if err != nil {
			return plan, err
		}
		plan.Fetched = fetched
		plan.Head, err = s.TrackingLabel(ctx, plan.Remote, plan.label)
		if err == nil {
			plan.fromRemote = true
			return plan, nil
		}
		bothNamed := named && plan.label != ""
		if bothNamed || !errors.Is(err, ErrNotFound) {
			return plan, err
		}
		plan.Absent = cmp.Or(plan.label, current)
	}
	plan.Head, err = s.Label(ctx, plan.label)
	return plan, err
}

// ApplyPull merges what a plan found into the files: as [Dir.PullTracking] does
// if the remote has the label, and otherwise as [Dir.Pull] does.
func (d *Dir) ApplyPull(ctx context.Context, plan PullPlan, o MergeOptions) (MergeUpdate, error) {
	if plan.fromRemote {
		return d.PullTracking(ctx, plan.Remote, plan.label, o)
	}
	return d.Pull(ctx, o)
}
