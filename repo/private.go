package repo

import (
	"context"
	"slices"
	"time"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/gitundo"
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
	Kind string // "span", "call", "revert", "restore", or "displaced" for files that were only saved
	Run  string
	Name string
	// Args is a span's arguments as they were given, or its name if it has none. It is set only if something was masked.
	Args []string
	At   time.Time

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
		ID:          a.ID,
		Kind:        string(a.Kind),
		Run:         string(a.Run),
		Name:        string(a.Name),
		Args:        convertAll(a.Args, func(arg rawjson.String) string { return string(arg) }),
		At:          a.At,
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
	actions []checkpoint.Action // newest first
}

// Private opens the directory's checkpoints, which the caller must close. Nothing that serves or sends a store can reach them.
func (d *Dir) Private() (*Private, error) {
	store := d.tree.Checkpoints()
	actions, err := store.Select(d.tree.ID(), func(checkpoint.Action) bool { return true })
	if err != nil {
		return nil, err
	}
	return &Private{dir: d, store: store, actions: actions}, nil
}

// Close releases the open files.
func (p *Private) Close() { p.store.Close() }

// Steps lists the actions, newest first.
func (p *Private) Steps() []Step { return convertAll(p.actions, stepOf) }

func (p *Private) reader(ctx context.Context) (objects.Reader, error) {
	return p.store.Reader(context.WithoutCancel(ctx), lastingReader(ctx, p.dir.ledger))
}

// Changes is what the action with an id did, or only what it did at or beneath the given paths.
// One that is open, expired or unknown did nothing that can be shown.
func (p *Private) Changes(ctx context.Context, id string, paths ...string) (PrivateChanges, error) {
	a, err := findAction(p.actions, id)
	if err != nil || a.After.IsZero() {
		return PrivateChanges{}, err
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
	return privateChangesOf(changes).within(paths), err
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
}

// Runs sums up the actions by their run's name.
func (p *Private) Runs() map[string]PrivateRun {
	runs := map[string]PrivateRun{}
	for _, a := range p.actions {
		if a.Run == "" {
			continue
		}
		run := runs[string(a.Run)]
		run.Files += a.Summary.Files
		run.Git = run.Git || a.Summary.Git
		runs[string(a.Run)] = run
	}
	return runs
}

// PrivateWrite is an action that changed a private path.
type PrivateWrite struct {
	Step
	Changes PrivateChanges // only those that concern the path
}

// Explain lists the actions that changed path or anything beneath it, newest first, and at most limit of them if that is positive.
func (p *Private) Explain(ctx context.Context, path string, limit int) ([]PrivateWrite, error) {
	var writes []PrivateWrite
	for _, a := range p.actions {
		if !a.Summary.Matters() {
			continue
		}
		changes, err := p.Changes(ctx, a.ID, path)
		if err != nil {
			return nil, err
		}
		changes.Git = slices.DeleteFunc(changes.Git, func(g GitChange) bool { return !g.Matters })
		if !changes.Empty() {
			writes = append(writes, PrivateWrite{Step: stepOf(a), Changes: changes})
		}
		if limit > 0 && len(writes) == limit {
			break
		}
	}
	return writes, nil
}
