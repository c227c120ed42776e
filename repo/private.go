package repo

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/gitundo"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// PrivateChanges is what an action did that no commit shows: to ignored files, to git's folder,
// and to the attributes that a snapshot does not keep.
type PrivateChanges struct {
	Files []PrivateChange // outside git folders, in path order
	Git   []GitChange
}

// Empty reports whether nothing changed, not even git's index.
func (c PrivateChanges) Empty() bool { return len(c.Files)+len(c.Git) == 0 }

// PrivateChange is what happened to one file, symlink or empty directory. The root's path is "".
type PrivateChange struct {
	Path    string
	Status  string // "added", "deleted" or "modified"
	Unsaved string // why it was not saved beforehand, so that this cannot be undone
}

// GitChange is what happened to one git folder.
type GitChange struct {
	Folder string // absolute if it lies outside the directory
	Status string // as in [PrivateChange]
	// Programs lists the hooks and settings that changed, through which git may run anything.
	Programs []string
	// Matters is set unless only the index, logs and caches changed, or objects were added.
	Matters bool
	Unsaved string
}

func privateChangesOf(c checkpoint.Changes) PrivateChanges {
	return PrivateChanges{
		Files: convertAll(c.Files, privateChangeOf),
		Git:   convertAll(c.Git, func(g checkpoint.GitChange) GitChange { return GitChange(g) }),
	}
}

func privateChangeOf(c checkpoint.Change) PrivateChange { return PrivateChange(c) }

// PrivateUndo is what a revert did to private files, or in a dry run would do.
type PrivateUndo struct {
	// Action is the id of the revert itself, by which [RevertOptions].Span takes it back.
	Action  string
	Changes []PrivateChange
	Merged  []string // the text files among Changes that keep later edits
	Left    []PrivateLeft
	Git     []GitUndo
	// Expired lists the actions whose private changes stay, as they no longer have both their checkpoints.
	Expired []Step
}

// PrivateLeft is a private path that an undo left as it was.
type PrivateLeft struct {
	Path   string
	Reason string
	Action string // the action whose first checkpoint has what it held before, if any has
	Busy   bool   // it could not be written, and a second try may do it
}

// GitUndo is what an undo did to one git folder.
type GitUndo struct {
	Folder string
	Done   []string // what came back, in words
	Left   []GitLeft
}

// GitLeft is a change to a git folder that stays.
type GitLeft struct {
	What, Why string
	Command   string // a git command that puts it back, or ""
}

func privateUndoOf(u worktree.Undone) PrivateUndo {
	git := convertAll(u.Git, func(g worktree.GitUndone) GitUndo {
		return GitUndo{Folder: g.Folder, Done: g.Done, Left: convertAll(g.Left, func(l gitundo.Left) GitLeft { return GitLeft(l) })}
	})
	return PrivateUndo{
		Action:  u.Action,
		Changes: convertAll(u.Changes, privateChangeOf),
		Merged:  u.Merged,
		Left:    convertAll(u.Left, func(l undo.Left) PrivateLeft { return PrivateLeft(l) }),
		Git:     git,
		Expired: convertAll(u.Expired, stepOf),
	}
}

// Step is an action in a working directory that has, or had, checkpoints.
type Step struct {
	ID   string // for a span, the span's own
	Kind string // "span", "call", "revert", "restore", "displaced" for files that were only saved, or "unowned" for changes in no run
	Run  string
	Name string
	// Args is a span's arguments as they were given, or its name if it has none. It is set only if something was masked.
	Args  []string
	At    time.Time
	Input string // what a tool call was asked

	// GitBranch and GitCommit are where git stood when a span began. A detached HEAD has no branch.
	GitBranch, GitCommit string

	Files int    // how many private paths it changed, outside git folders
	Git   bool   // as [GitChange].Matters, for any git folder
	Names string // the first few of those, in words

	Uncommitted bool // it could make no commit, so its tracked changes count as private ones
	Open        bool // it has no checkpoint from after it
	Expired     bool // it has none any more
}

func stepOf(a checkpoint.Action) Step {
	return Step{
		ID:          a.Owner(),
		Input:       string(a.Input),
		Kind:        string(a.Kind),
		Run:         string(a.Run),
		Name:        string(a.Name),
		Args:        convertAll(a.Args, func(arg rawjson.String) string { return string(arg) }),
		At:          a.Start(),
		GitBranch:   string(a.GitBranch),
		GitCommit:   a.GitHead,
		Files:       a.Summary.Files,
		Git:         a.Summary.Git,
		Names:       string(a.Summary.Names),
		Uncommitted: a.Uncommitted,
		Open:        a.IsOpen(),
		Expired:     a.Expired,
	}
}

// Private reads the checkpoints of a working directory. It is not safe for concurrent use.
type Private struct {
	dir     *Dir
	store   *checkpoint.Store
	digest  *checkpoint.Digest
	prompts prompts
	actions func() ([]checkpoint.Action, error) // newest first; the first call reads them
}

// Private opens the directory's checkpoints, which the caller must close. Nothing that serves or sends a store can reach them.
func (d *Dir) Private() (*Private, error) {
	store := d.tree.Checkpoints()
	digest, err := store.Digest(d.tree.ID())
	if err != nil {
		return nil, err
	}
	actions := sync.OnceValues(func() ([]checkpoint.Action, error) {
		return store.Select(d.tree.ID(), func(checkpoint.Action) bool { return true })
	})
	return &Private{dir: d, store: store, digest: digest, prompts: prompts{}, actions: actions}, nil
}

// Close releases the open files.
func (p *Private) Close() { p.store.Close() }

// Steps lists the actions, newest first. A span that others overlapped is one step.
func (p *Private) Steps() []Step {
	actions, err := p.actions()
	if err != nil {
		p.dir.ledger.Report.Suggest(nextstep.Do(nextstep.CheckStore), "private changes cannot be shown: %v", err)
	}
	var steps []Step
	places := map[string]int{}
	for _, a := range actions {
		i, seen := places[a.Owner()]
		if !seen {
			places[a.Owner()] = len(steps)
			steps = append(steps, stepOf(a))
			continue
		}
		steps[i].Files += a.Summary.Files
		steps[i].Git = steps[i].Git || a.Summary.Git
		steps[i].Names = cmp.Or(steps[i].Names, string(a.Summary.Names))
		steps[i].Uncommitted = steps[i].Uncommitted || a.Uncommitted
	}
	return steps
}

func (p *Private) reader(ctx context.Context) (objects.Reader, error) {
	return p.store.Reader(context.WithoutCancel(ctx), lastingReader(ctx, p.dir.ledger))
}

// Changes is what the action with an id did, or only what it did at or beneath the given paths.
// One that is open, expired or unknown did nothing that can be shown.
func (p *Private) Changes(ctx context.Context, id string, paths ...string) (PrivateChanges, error) {
	actions, err := p.actions()
	if err != nil {
		return PrivateChanges{}, err
	}
	found, err := findAction(actions, id)
	if err != nil {
		return PrivateChanges{}, err
	}
	var all PrivateChanges
	for _, a := range slices.Backward(actions) {
		if a.Owner() != found.Owner() {
			continue
		}
		changes, err := p.changesOf(ctx, a)
		if err != nil {
			return PrivateChanges{}, err
		}
		all.Files = append(all.Files, changes.Files...)
		all.Git = append(all.Git, changes.Git...)
	}
	slices.SortStableFunc(all.Files, func(a, b PrivateChange) int {
		return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
	})
	all.Files = slices.Compact(all.Files)
	return all.within(paths), nil
}

func (p *Private) changesOf(ctx context.Context, a checkpoint.Action) (PrivateChanges, error) {
	if a.After.IsZero() {
		return PrivateChanges{}, nil
	}
	r, err := p.reader(ctx)
	if err != nil {
		return PrivateChanges{}, err
	}
	step, err := checkpoint.NewStep(r, a)
	if err != nil {
		return PrivateChanges{}, err
	}
	changes, err := step.Changes()
	return privateChangesOf(changes), err
}

// within keeps the changes that concern some paths. Inside a git folder, only hooks and settings are known by name.
func (c PrivateChanges) within(paths []string) PrivateChanges {
	if trees.IsWhole(paths) {
		return c
	}
	isAsked := func(path string) bool {
		return slices.ContainsFunc(paths, func(asked string) bool { return objects.Within(path, asked) })
	}
	c.Files = slices.DeleteFunc(c.Files, func(f PrivateChange) bool { return !isAsked(f.Path) })
	c.Git = slices.DeleteFunc(c.Git, func(g GitChange) bool {
		return !isAsked(g.Folder) && !slices.ContainsFunc(g.Programs, func(name string) bool { return isAsked(objects.Join(g.Folder, name)) })
	})
	return c
}

// PrivateRun is what the actions of one run changed in this directory that no commit shows.
type PrivateRun struct {
	// Files counts the changes outside git folders. A path counts once for each action that changed it.
	Files int
	Git   bool // as [GitChange].Matters, for any action and any git folder

	Checkpointed bool // Without this, it may have changed more.

	FirstPrompt Prompt // zero unless it is an agent's conversation
	Branch      string // git's, when it began
	// Undone is set once all that it changed has been taken back, and PartlyUndone while only some has.
	Undone, PartlyUndone bool
}

// Runs sums up the actions by their run's name.
func (p *Private) Runs() map[string]PrivateRun {
	runs := map[string]PrivateRun{}
	for _, run := range p.digest.Runs {
		runs[string(run.Name)] = PrivateRun{
			Checkpointed: true,
			Files:        run.Files,
			Git:          run.Git,
			Branch:       string(run.Branch),
			Undone:       run.Undone > 0 && run.Undone == run.Changing,
			PartlyUndone: run.Undone > 0 && run.Undone < run.Changing,
		}
	}
	for name, prompts := range p.firstPrompts() {
		run := runs[name]
		run.FirstPrompt = prompts[0]
		run.Branch = cmp.Or(run.Branch, prompts[0].Label)
		runs[name] = run
	}
	return runs
}

// PrivateWrite is an action that changed a private path.
type PrivateWrite struct {
	Step
	Changes PrivateChanges // only those that concern the path
	Prompt  Prompt         // zero if it is a step of none
	Doubt   Doubt
}

// Explain lists the actions that changed path or anything beneath it, newest first, and at most limit of them if that is positive.
func (p *Private) Explain(ctx context.Context, path string, limit int) ([]PrivateWrite, error) {
	var writes []PrivateWrite
	if !p.digest.MayHaveChanged(path) {
		return nil, nil
	}
	for a, err := range p.store.Actions(p.dir.tree.ID()) {
		if err != nil {
			return nil, err
		}
		if !a.Summary.MayHaveChanged(path) {
			continue
		}
		changes, err := p.changesOf(ctx, a)
		if err != nil {
			return nil, err
		}
		changes = changes.within([]string{path})
		changes.Git = slices.DeleteFunc(changes.Git, func(g GitChange) bool { return !g.Matters })
		if !changes.Empty() {
			writes = append(writes, PrivateWrite{Step: stepOf(a), Changes: changes, Prompt: p.PromptOf(Span{Run: string(a.Run), Start: a.Start()}), Doubt: doubtOf(a.Doubt)})
		}
		if limit > 0 && len(writes) == limit {
			break
		}
	}
	return writes, nil
}
