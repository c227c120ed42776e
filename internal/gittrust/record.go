package gittrust

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/words"
)

// Record is what a store knows of the programs in its directories' checkouts. It is one for the
// whole store, since linked worktrees share their hooks and settings.
type Record struct {
	Store layout.Store
}

// Watched is a working directory.
type Watched struct {
	Workspace string
	Root      string
	Run       string // The run whose span is beginning, ending or open.
}

// state is the file of a Record. The names of the fields are part of the store's format.
type state struct {
	Suspects   map[string]rawjson.String `json:",omitempty"` // The run that put each program there, by the program's id.
	Workspaces map[string]baseline       `json:",omitempty"`
	// Damaged is set if the file could not be read, so that any program may be a run's.
	Damaged bool `json:",omitempty"`
}

// baseline is a workspace's checkout as its latest span found it.
type baseline struct {
	Own   []string                `json:",omitempty"` // The ids of the programs that no run put there.
	Files map[string]settingsFile `json:",omitempty"`
	// Unsettled names a run that left settings which git cannot read. It answers for them once they can be.
	Unsettled rawjson.String `json:",omitempty"`
}

// BeginSpan notes which programs are there before a span.
func (r Record) BeginSpan(ctx context.Context, w Watched) error {
	return r.update(ctx, func(st *state) {
		if run := st.Workspaces[w.Workspace].Unsettled; run != "" {
			st.blame(ctx, Watched{Workspace: w.Workspace, Root: w.Root, Run: string(run)})
		}
		b := st.Workspaces[w.Workspace]
		if b.Unsettled != "" {
			return
		}
		now := takeSurvey(ctx, w.Root, b.Files)
		// While a run's change stands, what it replaced is remembered, so that a later run may put that back.
		if len(st.suspectsIn(now)) == 0 {
			b.Own = nil
		}
		b.Files = now.files
		for _, p := range now.programs {
			if _, suspect := st.Suspects[p.ID]; !suspect {
				b.Own = append(b.Own, p.ID)
			}
		}
		st.setBaseline(w.Workspace, b)
	})
}

// EndSpan puts the programs that are new since [Record.BeginSpan] down to the run.
func (r Record) EndSpan(ctx context.Context, w Watched) error {
	return r.update(ctx, func(st *state) {
		st.blame(ctx, w)
	})
}

// Require fails if the checkout around dir has a program that a run put there. With accept it trusts
// them from now on instead. open lists the directories in which a span has begun and not ended.
func (r Record) Require(ctx context.Context, dir string, open []Watched, accept bool) error {
	if err := gitcli.RequireGit(); err != nil {
		return err
	}
	var refusal error
	err := r.update(ctx, func(st *state) {
		for _, w := range open {
			st.blame(ctx, w)
		}
		known := map[string]settingsFile{}
		for id, b := range st.Workspaces {
			if b.Unsettled != "" {
				st.blame(ctx, Watched{Workspace: id, Root: dir, Run: string(b.Unsettled)})
			}
			for hash, f := range b.Files {
				known[hash] = f
			}
		}
		if len(st.Suspects) == 0 && !st.Damaged {
			return
		}
		suspects := st.suspectsIn(takeSurvey(ctx, dir, known))
		if accept {
			st.accept(suspects)
		} else if len(suspects) > 0 {
			refusal = st.refuse(suspects)
		}
	})
	if refusal != nil {
		return refusal
	}
	return err
}

func (st *state) blame(ctx context.Context, w Watched) {
	b := st.Workspaces[w.Workspace]
	now := takeSurvey(ctx, w.Root, b.Files)
	for _, p := range now.programs {
		if _, suspect := st.Suspects[p.ID]; !suspect && !slices.Contains(b.Own, p.ID) {
			st.Suspects[p.ID] = rawjson.String(w.Run)
		}
	}
	broken := unreadable(now.files)
	if len(broken) == 0 {
		b.Unsettled = ""
	} else if !slices.Equal(broken, unreadable(b.Files)) {
		b.Unsettled = rawjson.String(w.Run)
	}
	b.Files = now.files
	st.setBaseline(w.Workspace, b)
}

func (st *state) setBaseline(workspace string, b baseline) {
	slices.Sort(b.Own)
	b.Own = slices.Compact(b.Own)
	st.Workspaces[workspace] = b
	if len(b.Own) == 0 && len(b.Files) == 0 {
		delete(st.Workspaces, workspace)
	}
}

func (st *state) suspectsIn(s *survey) []program {
	return slices.DeleteFunc(slices.Clone(s.programs), func(p program) bool {
		_, suspect := st.Suspects[p.ID]
		return !suspect && !st.Damaged
	})
}

func (st *state) accept(programs []program) {
	st.Damaged = false
	for _, p := range programs {
		delete(st.Suspects, p.ID)
	}
	// A span that is open must not be blamed for them again.
	for workspace, b := range st.Workspaces {
		for _, p := range programs {
			b.Own = append(b.Own, p.ID)
		}
		st.setBaseline(workspace, b)
	}
}

func (st *state) refuse(programs []program) error {
	var names, runs []string
	for _, p := range programs {
		names = append(names, fmt.Sprintf("%q", p.Name))
		runs = append(runs, fmt.Sprintf("%q", st.Suspects[p.ID]))
	}
	slices.Sort(runs)
	who := "run " + words.Some(slices.Compact(runs))
	if st.Damaged {
		who = "snap's record of them is damaged, so a run may have"
	}
	return fault.New(fault.ErrDenied, "git's hooks and settings can run any program, and %s changed %s", who, strings.Join(slices.Compact(names), ", ")).
		Try(nextstep.TrustGit)
}

// update applies a change to the state. Most change nothing, and those take no lock and write nothing.
func (r Record) update(ctx context.Context, change func(*state)) error {
	before, err := r.read()
	if err != nil {
		return err
	}
	after, err := apply(ctx, before, change)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	lock, err := r.Store.Disk.WaitExclusive(ctx, r.Store.Lock(layout.GitTrustLock), "another look at git's hooks and settings")
	if err != nil {
		return err
	}
	defer lock.Release()
	latest, err := r.read()
	if err == nil && !bytes.Equal(latest, before) {
		after, err = apply(ctx, latest, change)
	}
	if err != nil {
		return err
	}
	return r.Store.Disk.WriteFile(r.Store.GitTrust(), after)
}

func (r Record) read() ([]byte, error) {
	data, err := os.ReadFile(r.Store.GitTrust())
	if errors.Is(err, fs.ErrNotExist) {
		return []byte("{}"), nil
	}
	return data, err
}

func apply(ctx context.Context, data []byte, change func(*state)) ([]byte, error) {
	st := state{Suspects: map[string]rawjson.String{}, Workspaces: map[string]baseline{}}
	if err := json.Unmarshal(data, &st); err != nil || st.Suspects == nil || st.Workspaces == nil {
		st = state{Suspects: map[string]rawjson.String{}, Workspaces: map[string]baseline{}, Damaged: true}
	}
	change(&st)
	if err := ctx.Err(); err != nil { // The survey may have been cut short.
		return nil, err
	}
	return json.Marshal(st)
}
