package timeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/redact"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

// Subject names some work: a run or one of its prompts, or else an action, or else a commit.
type Subject struct {
	Run    string
	Prompt int
	Action string // The id of a span, or of an undo.
	Commit repo.ID
}

// Work is what a subject stands for.
type Work struct {
	Kind    Kind
	Title   string
	At      time.Time
	Author  string
	Message string     // Of a commit that is no step's, after its title.
	Span    *repo.Span // nil unless it is one step
	Run     string
	Prompt  repo.Prompt
	Prompts []repo.Prompt // Of a whole run.
	Steps   int           // Of a run or a prompt.
	Commits []repo.Commit // Oldest first.
	// Undo is the call that takes it back.
	Undo repo.RevertOptions

	actions []string
}

// Find looks a subject up. One that is unknown is [repo.ErrNotFound].
func (r *Reader) Find(ctx context.Context, s Subject) (Work, error) {
	if err := r.parts.Ledger.Gate.MayReadAll(ctx); err != nil {
		return Work{}, err
	}
	private, err := r.dir.Private()
	if err != nil {
		return Work{}, err
	}
	defer private.Close()
	checkpoints := r.parts.Checkpoints()
	defer checkpoints.Close()
	f := finder{Reader: r, ctx: ctx, private: private, checkpoints: checkpoints}
	switch {
	case s.Run != "":
		return f.run(s.Run, s.Prompt)
	case !s.Commit.IsZero():
		return f.commit(s.Commit)
	case s.Action != "":
		return f.action(s.Action)
	}
	return Work{}, fault.New(repo.ErrNotFound, "this address names no step, commit or run")
}

type finder struct {
	*Reader
	ctx         context.Context
	private     *repo.Private
	checkpoints *checkpoint.Store
}

func (f finder) findAction(matches func(checkpoint.Action) bool) (checkpoint.Action, error) {
	return f.checkpoints.Find(f.parts.Dir.ID(), matches)
}

func (f finder) run(name string, prompt int) (Work, error) {
	run, err := f.dir.Store().Run(f.ctx, name)
	if err != nil {
		return Work{}, err
	}
	w := Work{Kind: Step, Title: "Run " + run.Name, At: run.Start, Run: run.Name, Undo: repo.RevertOptions{Run: run.Name, Prompt: prompt}}
	prompts := f.private.Prompts(run.Name)
	switch {
	case prompt == 0:
		w.Prompts = prompts
	case prompt < 0 || prompt > len(prompts):
		return Work{}, fault.New(repo.ErrNotFound, "the run %q has %s", run.Name, words.Count(len(prompts), "prompt"))
	default:
		w.Prompt = prompts[prompt-1]
		w.Title = fmt.Sprintf("Prompt %d of %s", prompt, run.Name)
		w.At = w.Prompt.At
	}
	err = f.addSpans(&w, run, func(s repo.Span) bool { return prompt == 0 || f.private.PromptOf(s).Number == prompt })
	return w, err
}

func (f finder) addSpans(w *Work, run repo.Run, wanted func(repo.Span) bool) error {
	for i, s := range run.Spans {
		if !wanted(s.Span) {
			continue
		}
		if i == 0 || run.Spans[i-1].ID != s.ID {
			w.Steps++
			w.actions = append(w.actions, s.ID)
		}
		if s.Commit.IsZero() {
			continue
		}
		c, err := f.dir.Store().ReadCommit(f.ctx, s.Commit.String())
		if err != nil {
			return err
		}
		w.Commits = append(w.Commits, c)
	}
	return nil
}

func (f finder) step(span repo.Span) (Work, error) {
	a, err := f.findAction(func(a checkpoint.Action) bool { return a.Owner() == span.ID })
	if err != nil {
		return Work{}, err
	}
	w := Work{Kind: Step, Title: titleOf(span, []checkpoint.Action{a}), At: span.Start, Span: &span, Run: span.Run, Prompt: f.private.PromptOf(span)}
	w.Undo.Span = span.ID
	run, err := f.dir.Store().Run(f.ctx, span.Run)
	if err != nil {
		return Work{}, err
	}
	err = f.addSpans(&w, run, func(s repo.Span) bool { return s.ID == span.ID })
	return w, err
}

func (f finder) action(id string) (Work, error) {
	span, err := f.parts.Ledger.Spans.Find(id)
	if err != nil {
		return Work{}, err
	}
	if span.ID != "" {
		return f.step(span.Span)
	}
	a, err := f.findAction(func(a checkpoint.Action) bool { return strings.HasPrefix(a.ID, id) })
	switch {
	case err != nil:
		return Work{}, err
	case a.ID == "":
		return Work{}, fault.New(repo.ErrNotFound, "there is no step %.80q", id)
	case !a.Commit.IsZero():
		return f.commit(a.Commit)
	}
	return Work{Kind: Undo, Title: upperFirst(string(a.Name)), At: a.At, Undo: repo.RevertOptions{Span: a.ID}, actions: []string{a.ID}}, nil
}

func (f finder) commit(id repo.ID) (Work, error) {
	c, err := f.dir.Store().ReadCommit(f.ctx, id.String())
	if err != nil {
		return Work{}, err
	}
	if c.Span != nil {
		logged, err := f.parts.Ledger.Spans.Find(c.Span.ID)
		if err != nil {
			return Work{}, err
		}
		if logged.ID != "" && !ledger.IsCarried(c.Commit) {
			return f.step(logged.Span)
		}
	}
	_, rest, _ := strings.Cut(c.Message, "\n")
	w := Work{Kind: kindOf(c), Title: subjectLine(c), At: c.Committer.When, Author: c.Author.Name, Message: strings.TrimSpace(rest), Commits: []repo.Commit{c}}
	w.Undo.Commit = c.ID.String()
	if c.Span != nil { // It was made on another machine.
		w.Kind, w.Span, w.Run = Step, c.Span, c.Span.Run
	}
	a, err := f.findAction(func(a checkpoint.Action) bool { return a.Commit == c.ID })
	if a.ID != "" {
		w.actions = []string{a.ID}
	}
	return w, err
}

// Changes returns what some work did to tracked files, and what it did to private ones.
func (r *Reader) Changes(ctx context.Context, w Work) (repo.Diff, repo.PrivateChanges, error) {
	tracked, err := r.dir.Store().DiffCommits(ctx, w.Commits)
	if err != nil || len(w.actions) == 0 {
		return tracked, repo.PrivateChanges{}, err
	}
	private, err := r.dir.Private()
	if err != nil {
		return tracked, repo.PrivateChanges{}, err
	}
	defer private.Close()
	changedAny := map[string]bool{}
	for _, step := range private.Steps() {
		changedAny[step.ID] = step.Files > 0 || step.Git
	}
	files, git := map[string]repo.PrivateChange{}, map[string]repo.GitChange{}
	for _, id := range w.actions {
		if !changedAny[id] {
			continue
		}
		changes, err := private.Changes(ctx, id)
		if err != nil {
			return tracked, repo.PrivateChanges{}, err
		}
		for _, f := range changes.Files {
			if files[f.Path].Status != "added" || f.Status == "deleted" {
				files[f.Path] = f
			}
		}
		for _, g := range changes.Git {
			if g.Matters {
				git[g.Folder] = g
			}
		}
	}
	return tracked, repo.PrivateChanges{Files: inKeyOrder(files), Git: inKeyOrder(git)}, nil
}

func inKeyOrder[V any](m map[string]V) (values []V) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

// Describe words the commits that a blame names, for the margin of a file.
func (r *Reader) Describe(commits []repo.Commit) ([]Work, error) {
	private, err := r.dir.Private()
	if err != nil {
		return nil, err
	}
	defer private.Close()
	titles := map[string]string{}
	for _, step := range private.Steps() {
		if step.Input != "" {
			titles[step.ID] = redact.Text(step.Name)
		}
	}
	works := make([]Work, len(commits))
	for i, c := range commits {
		works[i] = Work{Kind: kindOf(c), Title: subjectLine(c), At: c.Committer.When, Author: c.Author.Name}
		if c.Span != nil {
			works[i].Kind, works[i].Run, works[i].Prompt = Step, c.Span.Run, private.PromptOf(*c.Span)
			works[i].Title = cmp.Or(titles[c.Span.ID], works[i].Title)
		}
	}
	return works, nil
}
