package repo

import (
	"context"
	"time"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/rawjson"
)

// Prompt is something that a person asked of an agent. Like a private file, it stays on this machine.
// Its steps are the spans of its run that began after it, and before the next.
type Prompt struct {
	Run    string
	Number int // in its run, from 1
	Agent  string
	Text   string
	At     time.Time
	Label  string // the current one at that time
}

// ConversationRun is the name of the run of an agent's conversation. The conversation's id works in its place.
func ConversationRun(agent, conversation string) string {
	return agent + ledger.ConversationSuffix(conversation)
}

// PromptOptions describes a prompt that has just been made.
type PromptOptions struct {
	Agent, Conversation string
	Text                string
	Parent              string // as in [SpanOptions]
}

// RecordPrompt keeps a prompt, unless checkpoints are turned off.
func (d *Dir) RecordPrompt(ctx context.Context, o PromptOptions) error {
	if !d.store.env.Settings.Private.Enabled {
		return nil
	}
	state, err := d.tree.Load(ctx)
	if err != nil {
		return err
	}
	p := checkpoint.Prompt{
		Workspace:    d.tree.ID(),
		Run:          rawjson.String(state.Spans.RunInside(o.Parent, ConversationRun(o.Agent, o.Conversation))),
		Agent:        o.Agent,
		Conversation: rawjson.String(o.Conversation),
		At:           d.ledger.Now().Truncate(time.Millisecond),
		Text:         rawjson.String(o.Text),
		Branch:       state.Label,
	}
	checkpoints := d.tree.Checkpoints()
	defer checkpoints.Close()
	return checkpoints.AddPrompt(ctx, p)
}

// prompts is those of a directory, by run.
type prompts map[string][]Prompt

func promptsOf(logged []checkpoint.Prompt) prompts {
	all := prompts{}
	for _, p := range logged {
		run := string(p.Run)
		all[run] = append(all[run], Prompt{Run: run, Number: len(all[run]) + 1, Agent: p.Agent, Text: string(p.Text), At: p.At, Label: string(p.Branch)})
	}
	return all
}

// at returns the prompt that a run was working on at a time, or the zero Prompt.
func (all prompts) at(run string, when time.Time) Prompt {
	var found Prompt
	for _, p := range all[run] {
		if p.At.After(when) {
			break
		}
		found = p
	}
	return found
}

func everyRun(string) bool { return true }

// loadPrompts reads those that are wanted. What cannot be read is only left out.
func (p *Private) loadPrompts(wanted func(run string) bool) prompts {
	logged, err := p.store.Prompts("", wanted) // A run may have been made in a fork.
	if err != nil {
		p.dir.ledger.Report.Warnf("not every prompt can be shown: %v", err)
	}
	return promptsOf(logged)
}

// Prompts lists those of a run, oldest first.
func (p *Private) Prompts(run string) []Prompt {
	if _, isLoaded := p.prompts[run]; !isLoaded {
		p.prompts[run] = p.loadPrompts(func(other string) bool { return other == run })[run]
	}
	return p.prompts[run]
}

func (p *Private) firstPrompts() prompts {
	seen := map[string]bool{}
	return p.loadPrompts(func(run string) bool {
		isFirst := !seen[run]
		seen[run] = true
		return isFirst
	})
}

// PromptOf returns the prompt that a span is a step of, or the zero Prompt.
func (p *Private) PromptOf(span Span) Prompt {
	return prompts{span.Run: p.Prompts(span.Run)}.at(span.Run, span.Start)
}

// runOfConversation finds the run of a conversation that took place inside a command, and so has that command's name.
func (s *Store) runOfConversation(id string) (run string) {
	if s.tree == nil {
		return ""
	}
	checkpoints := s.tree.Checkpoints()
	defer checkpoints.Close()
	logged, _ := checkpoints.Prompts("", everyRun) // Then it is not found.
	for _, p := range logged {
		if string(p.Conversation) == id {
			run = string(p.Run)
		}
	}
	return run
}
