package script

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/repo"
)

// record is a finished execution as a bucket keeps it, so that any server there can answer for it.
type record struct {
	State  Execution `json:"state"`
	Output string    `json:"output"`
	Owner  string    `json:"owner"` // from [ownerMark]
}

var executionID = lazy.Regexp(`^[a-z2-7]{26}$`)

// ownerMark stands for an owner without giving it away.
func ownerMark(id, owner string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(id+"\x00"+owner)))
}

// share puts an execution that has ended where other servers can find it. Only a bucket has other servers.
func (r *Runner) share(ctx context.Context, e *execution, final Execution) {
	l := kernel.Of(r.store).Ledger
	if !l.IsBucket {
		return
	}
	text, err := json.Marshal(record{State: final, Output: e.console.String(), Owner: ownerMark(e.id, e.owner)})
	if err == nil {
		err = l.Shelf.Put(context.WithoutCancel(ctx), shelf.Executions+e.id, text)
	}
	if err != nil {
		l.Report.Warnf("other servers cannot answer for the execution %s: %v", e.id, err)
	}
}

// findShared returns an execution that has ended on any server of the bucket, or nil.
func (r *Runner) findShared(ctx context.Context, id string) (*execution, error) {
	l := kernel.Of(r.store).Ledger
	if !l.IsBucket || !executionID().MatchString(id) {
		return nil, nil
	}
	text, err := l.Shelf.Get(ctx, shelf.Executions+id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var found record
	if err := json.Unmarshal(text, &found); err != nil {
		return nil, fault.New(repo.ErrDamaged, "the record of the execution %s cannot be read: %v", id, err)
	}
	if found.Owner != ownerMark(id, ownerOf(ctx)) {
		return nil, errNotOwner(id)
	}
	e := &execution{id: id, owner: ownerOf(ctx), state: found.State, cancel: func(error) {}, done: make(chan struct{})}
	e.console.text.WriteString(found.Output)
	close(e.done)
	return e, nil
}

func errNotOwner(id string) error {
	return fault.New(repo.ErrDenied, "the execution %s belongs to another caller; use the token that started it", id)
}
