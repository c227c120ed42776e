package checkpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/reflog"
)

// Prompt is something that a person asked of an agent. The spans of its run that begin before the next
// prompt are its steps. The names of its fields are part of the store's format.
type Prompt struct {
	Workspace    string // This and Run come first, so that they can be read alone.
	Run          rawjson.String
	Agent        string
	Conversation rawjson.String // The agent's own id for the run.
	At           time.Time
	Text         rawjson.String
	Branch       rawjson.String `json:",omitempty"`
}

func (s *Store) promptLog() *reflog.Log {
	return reflog.New(s.Folder.Disk, s.Folder.Prompts(), s.Folder.Lock(layout.PromptsLock), s.Report.Warn)
}

// AddPrompt logs a prompt, unless it has just been logged: some agents send one event to two hooks.
func (s *Store) AddPrompt(ctx context.Context, p Prompt) error {
	const echo = time.Second
	if err := s.create(); err != nil {
		return err
	}
	return s.promptLog().Append(ctx, func(record []byte) ([]byte, error) {
		var last Prompt
		_ = json.Unmarshal(record, &last) // There may be none.
		action, _ := s.Find(p.Workspace, func(Action) bool { return true })
		if last.Run == p.Run && last.Text == p.Text && p.At.Sub(last.At) < echo && action.At.Before(last.At) {
			return nil, nil
		}
		return json.Marshal(p)
	})
}

// Prompts lists those of a workspace, or of all for "", oldest first. It asks wanted about each one's run, and decodes no other.
func (s *Store) Prompts(workspace string, wanted func(run string) bool) ([]Prompt, error) {
	if s.Folder.Path == "" {
		return nil, nil
	}
	var prompts []Prompt
	heads := map[string]Prompt{}
	_, err := s.promptLog().Since(reflog.Cursor{}, func(record []byte) error {
		start, _, _ := bytes.Cut(record, []byte(`,"Agent":`)) // No string holds a bare quote.
		p, isKnown := heads[string(start)]
		if !isKnown {
			if err := json.Unmarshal(slices.Concat(start, []byte("}")), &p); err != nil {
				return err
			}
			heads[string(start)] = p
		}
		if workspace != "" && p.Workspace != workspace || !wanted(string(p.Run)) {
			return nil
		}
		err := json.Unmarshal(record, &p)
		prompts = append(prompts, p)
		return err
	})
	return prompts, err
}

// expirePrompts drops those of each run that has no checkpoint left, and none that is younger than retention.
// A run keeps all or none, so that their numbers stay.
func (s *Store) expirePrompts(ctx context.Context, retention time.Duration) error {
	actions, err := s.Select("", func(a Action) bool { return !a.Expired })
	if err != nil {
		return err
	}
	isLive := map[rawjson.String]bool{}
	for _, a := range actions {
		isLive[a.Run] = true
	}
	log := s.promptLog()
	err = log.Rewrite(ctx, func(records [][]byte) ([][]byte, error) {
		runOf := func(record []byte) (run rawjson.String, isYoung bool) {
			var p Prompt
			_ = json.Unmarshal(record, &p) // One that cannot be read is as old as can be.
			return p.Run, s.Now().Sub(p.At) < retention
		}
		for _, record := range records {
			run, isYoung := runOf(record)
			isLive[run] = isLive[run] || isYoung
		}
		return slices.DeleteFunc(records, func(record []byte) bool {
			run, _ := runOf(record)
			return !isLive[run]
		}), nil
	})
	if _, isDamaged := errors.AsType[*reflog.DamagedError](err); isDamaged { // They must not outlast their time, and no undo needs them.
		return s.Folder.Disk.Remove(log.Path())
	}
	return err
}
