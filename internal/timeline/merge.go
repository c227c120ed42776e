package timeline

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/redact"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// stream is a sequence that can be looked into.
type stream[T any] struct {
	pull func() (T, error, bool)
	stop func()
	head T
	more bool
	err  error
}

func newStream[T any](all iter.Seq2[T, error]) *stream[T] {
	s := &stream[T]{}
	s.pull, s.stop = iter.Pull2(all)
	s.take()
	return s
}

func (s *stream[T]) take() T {
	taken := s.head
	var err error
	s.head, err, s.more = s.pull()
	if err != nil {
		s.err, s.more = err, false
	}
	return taken
}

// merger makes events of three logs, each of which it reads backwards: the spans, the commits behind HEAD, and the actions.
type merger struct {
	*Reader
	ctx         context.Context
	private     *repo.Private
	checkpoints *checkpoint.Store

	running []repo.Span
	spans   *stream[ledger.SpanRecord]
	commits *stream[repo.Commit]
	actions *stream[checkpoint.Action]

	steps    map[string]*Event              // by span, once they have been given out
	byOwner  map[string][]checkpoint.Action // those that have been read
	byCommit map[repo.ID]checkpoint.Action
	undone   map[string]bool
	loose    []checkpoint.Action // undos and restores that made no commit, and are yet to be given out
}

func (r *Reader) newMerger(ctx context.Context) (*merger, error) {
	if err := r.parts.Ledger.Gate.MayReadAll(ctx); err != nil {
		return nil, err
	}
	state, err := r.parts.Dir.Load(ctx)
	if err != nil {
		return nil, err
	}
	private, err := r.dir.Private()
	if err != nil {
		return nil, err
	}
	m := &merger{
		Reader: r, ctx: ctx, private: private, checkpoints: r.parts.Checkpoints(),
		steps: map[string]*Event{}, byOwner: map[string][]checkpoint.Action{}, byCommit: map[repo.ID]checkpoint.Action{}, undone: map[string]bool{},
	}
	for _, open := range slices.Backward(state.Spans) {
		span := open.Decode()
		span.Status = objects.SpanRunning
		m.running = append(m.running, span)
	}
	var commits iter.Seq2[repo.Commit, error] = func(func(repo.Commit, error) bool) {}
	if !state.Base.IsZero() {
		commits = r.dir.Store().Log(ctx, repo.LogOptions{FirstParent: true})
	}
	m.spans = newStream(r.parts.Ledger.Spans.Backward())
	m.commits = newStream(commits)
	m.actions = newStream(m.checkpoints.Actions(r.parts.Dir.ID()))
	return m, nil
}

func (m *merger) close() {
	m.spans.stop()
	m.commits.stop()
	m.actions.stop()
	m.checkpoints.Close()
	m.private.Close()
}

// next returns the next event, or nil after the last.
func (m *merger) next() (*Event, error) {
	if len(m.running) > 0 {
		span := m.running[0]
		m.running = m.running[1:]
		return m.step(span, m.parts.Ledger.Now()), nil
	}
	for {
		var spanAt, commitAt time.Time
		if m.spans.more {
			spanAt = m.spans.head.End
		}
		if m.commits.more {
			commitAt = m.commits.head.Committer.When
		}
		m.readActions(later(spanAt, commitAt))
		if err := errors.Join(m.spans.err, m.commits.err, m.actions.err, m.ctx.Err()); err != nil {
			return nil, err
		}
		var e *Event
		switch {
		case len(m.loose) > 0 && m.loose[0].At.After(later(spanAt, commitAt)):
			e = m.looseAction()
		case m.commits.more && (commitAt.After(spanAt) || m.spans.head.Commit == m.commits.head.ID):
			e = m.commit(m.commits.take())
		case m.spans.more:
			e = m.logged(m.spans.take())
		default:
			return nil, nil
		}
		if e != nil {
			return e, nil
		}
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// readActions reads back to a time. An action is logged when it ends, and dated when it began, so a few that are older prove nothing.
func (m *merger) readActions(until time.Time) {
	const margin = 32
	if !m.actions.more || m.actions.head.At.Before(until) && len(m.byOwner) > len(m.steps)+margin {
		return
	}
	for older := 0; m.actions.more && older < margin; {
		a := m.actions.take()
		older++
		if !a.At.Before(until) {
			older = 0
		}
		m.byOwner[a.Owner()] = append(m.byOwner[a.Owner()], a)
		a.NoteUndone(m.undone)
		switch {
		case !a.Commit.IsZero():
			m.byCommit[a.Commit] = a
		case (a.Kind == checkpoint.Revert || a.Kind == checkpoint.Restore) && a.Summary.Matters():
			m.loose = append(m.loose, a)
		}
	}
}

func (m *merger) looseAction() *Event {
	a := m.loose[0]
	m.loose = m.loose[1:]
	e := &Event{Kind: Undo, Title: upperFirst(string(a.Name)), At: a.At, Subject: Subject{Action: a.ID}}
	m.addActions(e, a)
	return e
}

func upperFirst(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}

func (m *merger) addActions(e *Event, actions ...checkpoint.Action) {
	for _, a := range actions {
		e.Private.Files += a.Summary.Files
		e.Private.Git = e.Private.Git || a.Summary.Git
		e.Private.Names = cmp.Or(e.Private.Names, a.Summary.Names)
		e.Branch = cmp.Or(e.Branch, string(a.GitBranch))
		e.Undone = e.Undone || m.undone[a.ID] && a.Changes()
	}
}

func (m *merger) step(span repo.Span, at time.Time) *Event {
	m.readActions(span.Start)
	actions := m.byOwner[span.ID]
	e := &Event{Kind: Step, Title: titleOf(span, actions), At: at, Subject: Subject{Action: span.ID}, Span: &span, Prompt: m.private.PromptOf(span)}
	m.addActions(e, actions...)
	e.Branch = cmp.Or(e.Branch, e.Prompt.Label)
	m.steps[span.ID] = e
	return e
}

// titleOf is in full for a tool call, whose span holds only what can be shared.
func titleOf(span repo.Span, actions []checkpoint.Action) string {
	switch {
	case len(actions) > 0 && actions[0].Input != "":
		return redact.Text(string(actions[0].Name))
	case ledger.IsShared(span):
		return "One of: " + strings.Join(span.Args, "; ")
	}
	return ledger.CommandLine(span)
}

// logged returns the event of a span, unless that has been given out.
func (m *merger) logged(r ledger.SpanRecord) *Event {
	if e := m.steps[r.ID]; e != nil {
		if !ledger.HasResult(*e.Span) && ledger.HasResult(r.Span) {
			*e.Span = r.Span
		}
		return nil
	}
	e := m.step(r.Span, r.End)
	if !r.Commit.IsZero() {
		if c, err := m.dir.Store().ReadCommit(m.ctx, r.Commit.String()); err == nil { // gc may have taken one that was on no label.
			e.commits = append(e.commits, c)
		}
	}
	return e
}

// commit returns the event of a commit, unless it belongs to a step that has been given out.
func (m *merger) commit(c repo.Commit) *Event {
	if c.Span == nil || ledger.IsCarried(c.Commit) {
		e := &Event{Kind: kindOf(c), Title: subjectLine(c), At: c.Committer.When, Subject: Subject{Commit: c.ID}, Author: c.Author.Name, commits: []repo.Commit{c}}
		if a, found := m.byCommit[c.ID]; found {
			e.Action = a.ID
			m.addActions(e, a)
		}
		return e
	}
	if e := m.steps[c.Span.ID]; e != nil {
		if !slices.ContainsFunc(e.commits, func(known repo.Commit) bool { return known.ID == c.ID }) {
			e.commits = append(e.commits, c)
		}
		return nil
	}
	e := m.step(*c.Span, c.Committer.When)
	e.Commit = c.ID
	e.commits = []repo.Commit{c}
	return e
}

// byHand is the title of the edits that snap commits as a step begins.
const byHand = "Edits made by hand"

func subjectLine(c repo.Commit) string {
	if ledger.IsAutomatic(c.Commit) && strings.HasPrefix(c.Message, ledger.EditsPrefix) {
		return byHand
	}
	return words.Title(c.Message)
}

func kindOf(c repo.Commit) Kind {
	switch {
	case ledger.IsGits(c.Commit), ledger.IsCarried(c.Commit):
		return Git
	case undo.IsRevert(c.Message):
		return Undo
	}
	return Person
}
