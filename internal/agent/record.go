package agent

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/redact"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

// Recorder applies events to a working directory.
type Recorder struct {
	Dir    *repo.Dir
	Parent string // The id of the span that the agent is running in, if any.
}

// Record is harmless to repeat, since some clients send one event to two hooks.
func (r Recorder) Record(ctx context.Context, e Event) error {
	switch e.Kind {
	case Prompted:
		lapsed := r.abandon(ctx, e.conversationKey(), true)
		return errors.Join(lapsed, r.Dir.RecordPrompt(ctx, repo.PromptOptions{Agent: e.Client, Conversation: e.Conversation, Text: e.Prompt, Parent: r.Parent}))
	case BeforeCall:
		return r.begin(ctx, e)
	case AfterCall:
		return r.after(ctx, e)
	case CallEnded:
		return r.end(ctx, e)
	case BatchEnded:
		return r.abandon(ctx, e.foregroundKey(), false)
	case AnswerEnded:
		return r.abandon(ctx, e.agentKey(), false)
	case Interrupted:
		return r.abandon(ctx, e.conversationKey(), false)
	case Left:
		return r.abandon(ctx, e.conversationKey(), true)
	}
	return nil
}

// A span's id has the form CONVERSATION/SUBAGENT/GROUND/CALL, so that each prefix is a group that can end together.
func (e Event) conversationKey() string { return e.Conversation + "/" }
func (e Event) agentKey() string        { return e.conversationKey() + e.Subagent + "/" }
func (e Event) foregroundKey() string   { return e.agentKey() + "foreground/" }

func (e Event) callKey() string {
	if e.Call.Background {
		return e.agentKey() + "background/" + e.Call.ID
	}
	return e.foregroundKey() + e.Call.ID
}

func (r Recorder) abandon(ctx context.Context, prefix string, late bool) error {
	return r.Dir.AbandonSpans(ctx, repo.AbandonOptions{Prefix: prefix, Parent: r.Parent, Late: late})
}

func (r Recorder) begin(ctx context.Context, e Event) error {
	if r.onlyReads(e.Call) {
		return nil
	}
	o, err := r.describe(ctx, e)
	if err != nil {
		return err
	}
	_, err = r.Dir.BeginSpan(ctx, o)
	if errors.Is(err, repo.ErrExists) {
		return nil
	}
	return err
}

func (r Recorder) after(ctx context.Context, e Event) error {
	if r.onlyReads(e.Call) {
		o, err := r.describe(ctx, e)
		if err != nil {
			return err
		}
		return r.Dir.LogRead(ctx, o)
	}
	if e.Call.Background && e.Call.ExitCode == 0 {
		return nil
	}
	if e.Call.Detached {
		rest := e
		rest.Call.Background = true
		if err := r.begin(ctx, rest); err != nil {
			return err
		}
	}
	return r.end(ctx, e)
}

func (r Recorder) end(ctx context.Context, e Event) error {
	// An agent's commands fail all the time, and its run goes on.
	_, err := r.Dir.EndSpanWith(ctx, repo.SpanEnding{ID: e.callKey(), Parent: r.Parent, ExitCode: e.Call.ExitCode, Expected: true})
	if errors.Is(err, repo.ErrNotFound) {
		return nil
	}
	return err
}

// onlyReads also holds for a call that writes only outside the directory.
func (r Recorder) onlyReads(c Call) bool {
	return c.ReadOnly || len(c.Paths) > 0 && len(r.inside(c.Paths)) == 0
}

// inside returns the paths that lie in the directory, from its root. A symlink stands for its target too.
func (r Recorder) inside(paths []string) (found []string) {
	for _, path := range paths {
		target, _ := home.RealPath(path) // One that cannot be resolved cannot be written.
		folder, _ := home.RealPath(filepath.Dir(path))
		for _, actual := range []string{target, filepath.Join(folder, filepath.Base(path))} {
			rel, err := filepath.Rel(r.Dir.Root(), actual)
			if err == nil && rel != "." && filepath.IsLocal(rel) && !slices.Contains(found, rel) {
				found = append(found, rel)
			}
		}
	}
	return found
}

// describe keeps all that may be secret out of the span, and in what stays on this machine.
func (r Recorder) describe(ctx context.Context, e Event) (repo.SpanOptions, error) {
	c := e.Call
	o := repo.SpanOptions{
		Run:    repo.ConversationRun(e.Client, e.Conversation),
		Name:   c.Tool,
		ID:     e.callKey(),
		Parent: r.Parent,
		Paths:  r.inside(c.Paths),
		Input:  c.Input,
	}
	if c.Command != "" {
		o.Args = publicWords(c.Command)
		o.Title = title(c, []string{redact.Text(c.Command)})
	} else {
		tracked, err := kernel.Of(r.Dir.Store()).Dir.TrackedAmong(ctx, o.Paths)
		if err != nil {
			return repo.SpanOptions{}, err
		}
		o.Args = tracked
		o.Title = title(c, o.Paths)
	}
	o.Message = words.Title(title(c, o.Args))
	return o, nil
}

// StartRecording makes a checkout a working directory. Hooks run side by side, and only one may give it a store.
func StartRecording(ctx context.Context, root string, o repo.Options) (*repo.Dir, error) {
	folder := home.Folder{Path: o.Home}
	if err := folder.MakeAgentsFolder(); err != nil {
		return nil, err
	}
	lock, err := folder.Disk.WaitExclusive(ctx, folder.AgentFile(root, "lock"), "another hook to start recording")
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	d, _, err := repo.InitDir(ctx, root, "", o)
	return d, err
}

// title words a call on one line, as `Edit src/app.js` or `Bash: npm test`.
func title(c Call, details []string) string {
	lead := c.Tool + " "
	if c.Command != "" && len(details) > 0 {
		lead = c.Tool + ": "
	}
	return strings.Join(strings.Fields(lead+strings.Join(details, " ")), " ")
}
