package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type revertCommand struct {
	*app
	opts                        repo.RevertOptions
	abort, resume, stat, byHunk bool
}

func (c *revertCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revert [COMMIT | A..B] [-- PATH...]",
		Aliases: []string{"undo"},
		Short:   "Take back a commit, step, prompt or run, and keep later work (also: undo)",
		Long: `It makes a new commit, so history is never rewritten and a revert can itself be
reverted. Where later work overlaps, it leaves markers and exits 4, and
` + "`snap commit`" + ` or --abort ends it.

With no argument it undoes the last commit, or a later action that made none. If
that commit only holds your own edits, which snap committed ahead of a run, it
undoes the newest run's last step.

What a run did to private files, such as ignored ones and .git, is undone too. One
that has changed since is merged by line, or else stays and is named. A git branch
that only moved stays, and the git command that moves it back is printed.`,
		Example: `snap revert                       # the last commit or action
snap undo --prompt                # all that an agent did for your last prompt
snap revert --run night-2 --dry-run
snap revert --run night-2 -- src  # only what it did under src
snap revert --span 4f1c09ab       # one action of a run
snap revert -p --run night-2      # choose which hunks
snap revert --to before-upgrade   # everything since`,
		ValidArgsFunction: c.complete.revisionsOrFiles,
		RunE:              c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.opts.Run, "run", "", "undo all that the run `NAME` did")
	flags.StringVar(&c.opts.Span, "span", "", "undo only the action `ID`, as show --run lists it")
	flags.Func("prompt", "undo the last prompt that changed anything, or a run's `N`th", c.setPrompt)
	flags.Lookup("prompt").NoOptDefVal = lastPrompt
	flags.BoolVar(&c.opts.Shared, "shared", false, "also undo what it may share with another run or with you")
	flags.StringVar(&c.opts.To, "to", "", "undo all that has happened since `REV`")
	flags.BoolVarP(&c.opts.DryRun, "dry-run", "n", false, "show the changes, and make none")
	flags.BoolVar(&c.stat, "stat", false, "with --dry-run, count the lines instead")
	flags.StringVarP(&c.opts.Message, "message", "m", "", "use `TEXT` as the commit's message")
	flags.BoolVar(&c.abort, "abort", false, "give up a revert that stopped for conflicts")
	flags.BoolVar(&c.resume, "continue", false, "commit such a revert, once its conflicts are settled")
	addByHunk(cmd, &c.byHunk)
	addStrict(cmd, &c.opts.Strict)
	addPrefer(cmd, &c.opts.Prefer)
	c.repo.addForce(cmd)
	addGitFlag(cmd, "no-edit", "")
	completeFlag(cmd, "to", c.complete.revisions(many))
	completeFlag(cmd, "run", c.complete.runs)
	completeFlag(cmd, "span", cobra.NoFileCompletions)
	cmd.MarkFlagsMutuallyExclusive("run", "span", "to", "abort")
	cmd.MarkFlagsMutuallyExclusive("prompt", "span", "to", "abort")
	cmd.MarkFlagsMutuallyExclusive("patch", "dry-run", "continue", "abort")
	return cmd
}

const lastPrompt = "last"

func (c *revertCommand) setPrompt(text string) error {
	if text == lastPrompt {
		c.opts.Prompt = repo.LastPrompt
		return nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("it takes a prompt's number, as `snap show --run RUN` lists them")
	}
	c.opts.Prompt = n
	return nil
}

func (c *revertCommand) run(cmd *cobra.Command, args []string) error {
	_, revisions, spec, err := c.paths.revisionsAndPaths(cmd, args)
	if err != nil {
		return err
	}
	if c.opts.Prompt == repo.LastPrompt && len(revisions) == 1 && c.setPrompt(revisions[0]) == nil { // It was typed as --prompt N.
		revisions = nil
	}
	if extra := len(revisions); extra > 1 || extra == 1 && (c.opts.Prompt != 0 || c.opts.Run != "" || c.opts.Span != "" || c.opts.To != "" || c.abort || c.resume) {
		return misuse(cmd, "unexpected argument %q; paths go after --", revisions[extra-1])
	}
	if c.abort {
		return abortMerge(c.app, "revert")
	}
	if c.resume {
		return endMerge(c.app, c.opts.Message)
	}
	c.opts.Commit = arg(revisions, 0)
	c.opts.Paths, err = c.paths.spellOut(spec, "", c.pathsToUndo)
	if err != nil {
		return err
	}
	if c.byHunk {
		c.opts.Picks, err = c.choose()
		if err != nil || len(c.opts.Picks) == 0 {
			return err
		}
	}

	r, err := c.revert(c.opts)
	switch {
	case r.Outcome == "" && !hasPrivateNews(r.Private):
		return err
	case c.opts.DryRun:
		return c.showDryRun(r, err)
	case hasNoOutcome(err) && conflictsIn(err) == nil && !hasPrivateNews(r.Private):
		return err
	}
	c.show(r, err)
	isBare := c.opts.Commit+c.opts.Run+c.opts.Span+c.opts.To == "" && c.opts.Prompt == 0
	if isBare && err == nil && !c.ui.quiet && c.undidAnUndo(r) {
		c.ui.hint("that took back your last undo; to go further back, use `snap undo --prompt`, or name a run or a commit")
	}
	return err
}

func (c *revertCommand) undidAnUndo(r repo.Reverted) bool {
	if len(r.Commits) > 0 {
		return undo.IsRevert(r.Commits[0].Message)
	}
	steps := slices.DeleteFunc(slices.Clone(c.repo.steps()), func(s repo.Step) bool { return s.Files == 0 && !s.Git })
	return len(steps) > 1 && steps[1].Kind == "revert" // The first is this one.
}

func (c *revertCommand) revert(o repo.RevertOptions) (repo.Reverted, error) {
	if c.repo.dir != nil {
		return c.repo.dir.Revert(c.ctx, o)
	}
	return c.repo.store.Revert(c.ctx, "", o, repo.PublishOptions{})
}

// preview is a dry run, in which conflicts are no error.
func (c *revertCommand) preview() (repo.Reverted, []repo.Conflict, error) {
	o := c.opts
	o.DryRun = true
	r, err := c.revert(o)
	if conflicts := conflictsIn(err); conflicts != nil {
		return r, conflicts, nil
	}
	return r, nil, err
}

func (c *revertCommand) pathsToUndo() ([]string, error) {
	r, conflicts, err := c.preview()
	paths := changedPaths(r.Diff)
	for _, conflict := range conflicts {
		paths = append(paths, conflict.Paths()...)
	}
	for _, change := range r.Private.Changes {
		paths = append(paths, change.Path)
	}
	return paths, err
}

// choose offers the hunks of the tracked files that have no conflict.
func (c *revertCommand) choose() ([]repo.Pick, error) {
	r, conflicts, err := c.preview()
	if err != nil {
		return nil, err
	}
	overlapping := map[string]bool{}
	for _, conflict := range conflicts {
		c.ui.warn(fmt.Sprintf("later work overlaps in %s, so it is not offered", conflictName(conflict, c.paths.shown)))
		for _, path := range conflict.Paths() {
			overlapping[path] = overlapping[path] || !conflict.Key
		}
	}
	if hasPrivateNews(r.Private) {
		c.ui.notify("private files are not offered; name one as a path, without -p, to undo it")
	}
	r.Diff.Changes = slices.DeleteFunc(r.Diff.Changes, func(change repo.Change) bool { return overlapping[change.Path] || overlapping[change.OldPath] })
	return chooseHunks(c.app, r.Diff, "Apply this part of the undo")
}

// hasPrivateNews reports whether an undo changed a private file, or left one that it was asked to change.
func hasPrivateNews(u repo.PrivateUndo) bool {
	return len(u.Changes)+len(u.Left)+len(u.Git)+len(u.Expired) > 0
}

// changedPrivate reports whether an undo changed a private file or a git folder.
func changedPrivate(u repo.PrivateUndo) bool {
	return len(u.Changes) > 0 || slices.ContainsFunc(u.Git, func(g repo.GitUndo) bool { return len(g.Done) > 0 })
}

func (c *revertCommand) show(r repo.Reverted, outcome error) {
	conflicts := conflictsIn(outcome)
	if c.ui.json {
		c.out.JSON(struct {
			mergeJSON
			Private privateUndoJSON `json:"private"`
			Prompt  *promptJSON     `json:"prompt,omitempty"`
		}{mergeJSON: mergeOf(r.MergeUpdate, conflicts), Private: privateUndoOf(r.Private), Prompt: promptOf(r.Prompt)})
		return
	}
	if p := r.Prompt; p.Number > 0 {
		c.ui.confirm("Undoing prompt %d of run %s: %s", p.Number, p.Run, promptLine(p))
	}
	private := r.Private
	if errors.Is(outcome, repo.ErrIncomplete) && len(r.Skipped) == 0 {
		private = withoutBusy(private)
	}

	switch r.Outcome {
	case "", repo.MergeUpToDate:
		c.report.privateUndo(c.headingWithoutCommit(private), private)
		if changedPrivate(private) {
			c.ui.hint("to go back: `snap revert --span %s`", private.Action)
		}
	case repo.MergeConflicted:
		c.report.printMerge(r.MergeUpdate, conflicts)
		c.report.privateUndo("Private files:", private)
		if changedPrivate(private) {
			c.ui.hint("the private part is done, and stays so after --abort; `snap revert --span %s` takes it back", private.Action)
		}
	default:
		c.report.printMerge(r.MergeUpdate, conflicts)
		c.report.privateUndo("Private files:", private)
		c.report.hintBack(r.Update, "snap revert "+r.To.Short())
	}
}

// headingWithoutCommit says what was undone, which no commit's subject is there to say.
func (c *revertCommand) headingWithoutCommit(u repo.PrivateUndo) string {
	for _, step := range c.repo.steps() {
		if shortSpan(step.ID) == u.Action {
			return "Finished " + step.Name + ":"
		}
	}
	return "No commit was needed:"
}

func (c *revertCommand) showDryRun(r repo.Reverted, outcome error) error {
	view := render.DiffView{Patch: !c.stat, Stat: c.stat, Options: patch.Options{Context: patch.DefaultContext, Binary: !c.out.Terminal && !c.ui.json}}
	if !c.ui.json {
		c.ui.page()
		if !r.Diff.Empty() {
			if err := view.Print(c.ctx, c.out, r.Diff); err != nil {
				return err
			}
		}
		c.printPrivatePlan(r)
		return outcome
	}
	changes, err := view.JSON(c.ctx, c.out, r.Diff)
	if err != nil {
		return err
	}
	err = c.ui.emit(struct {
		Status repo.MergeOutcome `json:"status"`
		*wire.Version
		*render.DiffJSON
		Conflicts []wire.ConflictName `json:"conflicts"`
		Private   privateUndoJSON     `json:"private"`
	}{
		Status:    cmp.Or(r.Outcome, repo.MergeUpToDate),
		Version:   wire.VersionOf(r.To),
		DiffJSON:  changes,
		Conflicts: wire.List(conflictsIn(outcome), wire.ConflictNameOf),
		Private:   privateUndoOf(r.Private),
	})
	if err != nil {
		return err
	}
	return outcome
}

func (c *revertCommand) printPrivatePlan(r repo.Reverted) {
	lines := c.report.privateView(c.out).Undone(r.Private)
	for _, sentence := range c.report.whatStays(r.Private) {
		lines = append(lines, c.out.Paint(term.Plain, c.env.forDisplay(sentence)))
	}
	if len(lines) > 0 && !r.Diff.Empty() {
		c.out.Printf("\n")
	}
	printSection(c.out, "Private files would be:", lines)
}
