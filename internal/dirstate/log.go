package dirstate

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/reflog"
)

// Log is the log of one workspace's states.
type Log struct{ Records *reflog.Log }

// LogOf returns the log of a workspace, which need not exist. warn may be nil.
func LogOf(w layout.Workspace, warn func(string)) Log {
	return Log{reflog.New(w.Disk, w.State(), w.StateLock(), warn)}
}

// Decode reads one record.
func Decode(record []byte) (State, error) {
	var stored struct {
		State
		Span *OpenSpan // The first release had one at most.
	}
	err := json.Unmarshal(record, &stored)
	if stored.Span != nil {
		stored.Spans = append(stored.Spans, *stored.Span)
	}
	return stored.State, err
}

// Read returns the state as it was last written, and whether there is any.
func (l Log) Read() (state State, found bool, err error) {
	record, err := l.Records.Last()
	if err != nil || record == nil {
		return State{}, false, err
	}
	state, err = Decode(record)
	if err != nil {
		return State{}, false, fmt.Errorf("reading %s: %w", l.Records.Path(), err)
	}
	return state, true, nil
}

// Write makes state the present one, durably.
func (l Log) Write(ctx context.Context, state State) error {
	record, err := json.Marshal(state)
	if err != nil {
		return err
	}
	const compactAt = 256 << 10
	if info, err := os.Stat(l.Records.Path()); err == nil && info.Size() > compactAt {
		return l.Records.Rewrite(ctx, func([][]byte) ([][]byte, error) { return [][]byte{record}, nil })
	}
	return l.Records.Append(ctx, func([]byte) ([]byte, error) { return record, nil })
}

// DropEarlier leaves only the present state, and returns it. Earlier ones hold the command line of every run.
func (l Log) DropEarlier(ctx context.Context) (State, error) {
	var state State
	err := l.Records.Rewrite(ctx, func(records [][]byte) (_ [][]byte, err error) {
		if len(records) == 0 {
			return nil, nil
		}
		state, err = Decode(records[len(records)-1])
		if err != nil {
			return nil, err
		}
		if state.Previous != nil && state.Previous.Label == "" {
			state.Previous = nil // It would keep a commit that no label leads to.
		}
		record, err := json.Marshal(state)
		return [][]byte{record}, err
	})
	return state, err
}
