package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// summaryLife is how long an action is remembered, so that its undo can say what it could not do.
const summaryLife = 90 * 24 * time.Hour

// choice is what a trim has decided.
type choice struct {
	expiring map[string]bool // by action id
	kept     int64           // The stored bytes of the rest.
	trimAt   int64           // As in [Action].
	forget   bool            // No summary of an expired action stays.
}

// choose picks the actions whose checkpoints are to go.
func (s *Store) choose(ctx context.Context, o TrimOptions) (choice, error) {
	actions, err := s.Select("", func(a Action) bool { return !a.Expired })
	if err != nil {
		return choice{}, err
	}
	c := choice{expiring: map[string]bool{}, forget: o.removesTraces()}
	var spared, others []Action
	isNewest := newestRun(actions)
	isInUse := inUse(actions, s.Now())
	for _, a := range actions {
		isOld := s.Now().Sub(a.At) >= o.Retention
		switch {
		case isInUse[a.ID], isNewest[a.ID] && (o.SpareNewest || !isOld):
			spared = append(spared, a)
		case isOld:
			c.expiring[a.ID] = true
		default:
			others = append(others, a)
		}
	}

	ordered := slices.Concat(spared, others)
	sizes, err := s.weigh(ctx, ordered)
	if err != nil {
		return choice{}, err
	}
	budget := s.Budget()
	slack := budget / 10 // It is left free, so that the next action need not trim again.
	isFull := false
	for i, a := range ordered {
		isFull = isFull || i >= len(spared) && c.kept+sizes[i] > budget-slack
		if isFull {
			c.expiring[a.ID] = true
		} else {
			c.kept += sizes[i]
		}
	}
	if c.kept > budget-slack {
		c.trimAt = c.kept + slack
	}
	return c, nil
}

// inUse is the ids of the actions that are still under way, and of those that they are undoing.
// An open action was abandoned if its workspace has begun another since.
func inUse(actions []Action, now time.Time) map[string]bool {
	ids := map[string]bool{}
	hasLater := map[string]bool{}
	for _, a := range actions {
		isServed := strings.HasPrefix(a.Workspace, pinPrefix) // A mount may be parked for any time.
		if a.IsOpen() && !hasLater[a.Workspace] && (now.Sub(a.At) < summaryLife || isServed) {
			ids[a.ID] = true
			for _, id := range a.Undoes {
				ids[id] = true
			}
		}
		if a.Kind != Displaced {
			hasLater[a.Workspace] = true
		}
	}
	return ids
}

// newestRun is the ids of the actions of the newest run, and of all that came after it.
func newestRun(actions []Action) map[string]bool {
	ids := map[string]bool{}
	var run string
	for _, a := range actions {
		if run == "" || a.run() == run {
			ids[a.ID] = true
		}
		run = cmp.Or(run, a.run())
	}
	return ids
}

// expire rewrites the log with one record for each action, and takes the checkpoints from those that expire.
func (s *Store) expire(ctx context.Context, c choice) error {
	return s.log.Rewrite(ctx, func(records [][]byte) ([][]byte, error) {
		var actions []Action
		seen := map[string]bool{}
		for _, record := range slices.Backward(records) {
			a, err := decodeAction(record)
			if err != nil {
				return nil, err
			}
			if c.expiring[a.ID] {
				a.Expired = true
				a.Before = Checkpoint{}
				a.After = Checkpoint{}
				a.Args = nil
				a.Input = ""
			}
			isForgotten := a.Expired && (c.forget || !a.Summary.Matters() || s.Now().Sub(a.At) > summaryLife)
			if !seen[a.ID] && !isForgotten {
				actions = append(actions, a)
			}
			seen[a.ID] = true
		}

		var kept [][]byte
		var oldest time.Time
		for _, a := range slices.Backward(actions) {
			// One that was spared though it is too old must not make each later action trim in vain.
			isDue := s.Now().Sub(a.At) > s.Settings.Retention
			if oldest.IsZero() && !a.Expired {
				oldest = a.At
				if isDue {
					oldest = s.Now().Add(-s.Settings.Retention)
				}
			}
			a.Oldest = oldest
			a.TrimAt = c.trimAt
			record, err := json.Marshal(a)
			if err != nil {
				return nil, err
			}
			kept = append(kept, record)
		}
		return kept, nil
	})
}
