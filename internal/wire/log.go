package wire

import (
	"context"
	"slices"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
)

// LogRequest asks for a label's moves: all of them, or the newest Limit.
type LogRequest struct {
	Label Text `json:"label" jsonschema:"the label's name"`
	Limit *int `json:"limit,omitempty" jsonschema:"keep only this many of the newest moves"`
}

// LogReply lists moves, oldest first.
type LogReply struct {
	Label Text       `json:"label"`
	Log   []LogEntry `json:"log"`
}

// LogEntry is one move. From and To are CA ids, null where the label did not exist.
type LogEntry struct {
	At         int64       `json:"at"` // Unix milliseconds
	From       *objects.ID `json:"from"`
	To         *objects.ID `json:"to"`
	Op         refs.Op     `json:"op"`
	Message    Text        `json:"message,omitempty"`
	FromCommit *objects.ID `json:"from_commit"`
	ToCommit   *objects.ID `json:"to_commit"`
	Actor      Text        `json:"actor,omitempty"` // the token that made the move
}

// log lists moves. An unknown label has an empty log.
func (s *Service) log(ctx context.Context, r LogRequest) (LogReply, error) {
	if err := require("label", r.Label); err != nil {
		return LogReply{}, err
	}
	limit := 0
	if r.Limit != nil {
		limit = *r.Limit
		if limit < 0 {
			return LogReply{}, badRequest("limit cannot be negative")
		}
		if limit == 0 {
			return LogReply{r.Label, []LogEntry{}}, nil
		}
	}
	moves, err := s.Store.Reflog(ctx, string(r.Label), limit)
	slices.Reverse(moves)
	return LogReply{r.Label, List(moves, func(m repo.Move) LogEntry {
		return LogEntry{
			At: m.At.UnixMilli(), Op: m.Op, Message: Text(m.Message), Actor: Text(m.Actor),
			From: nullable(m.From.CA), FromCommit: nullable(m.From.Commit),
			To: nullable(m.To.CA), ToCommit: nullable(m.To.Commit),
		}
	})}, err
}
