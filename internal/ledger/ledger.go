package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
	"github.com/snap/snap/refs"
)

// Config is what a ledger is made of.
type Config struct {
	Folder   layout.Store
	Packs    *pack.Store
	Refs     refs.Store
	Shelf    shelf.Shelf
	IsBucket bool
	Report   report.Reporter
	Now      func() time.Time
	Author   func() (name, email string)
	Policies []Policy
}

// Ledger is a store's history. It is safe for concurrent use.
type Ledger struct {
	Config
	Gate   *Gate
	Grafts *graph.Grafts
	Spans  Spans
}

// New returns the ledger of packs and refs that the caller has opened, and will close.
func New(c Config) *Ledger {
	spans := reflog.New(c.Folder.Disk, c.Folder.Spans(), c.Folder.Lock(layout.SpansLock), c.Report.Warn)
	return &Ledger{
		Config: c,
		Gate:   newGate(c.Policies, c.Refs),
		Grafts: graph.NewGrafts(c.Refs),
		Spans:  Spans{Log: spans, now: c.Now},
	}
}

// Objects reads the store's objects for as long as ctx lasts.
func (l *Ledger) Objects(ctx context.Context) *pack.Reader { return l.Packs.Reader(ctx) }

// Graph reads the store's history for as long as ctx lasts.
func (l *Ledger) Graph(ctx context.Context) graph.Graph {
	return graph.New(ctx, l.Objects(ctx), l.Grafts)
}

// Begin starts writing. Until the batch is closed gc deletes nothing, so
// revisions that a move relies on are resolved after it.
func (l *Ledger) Begin(ctx context.Context) (*pack.Batch, error) {
	l.Grafts.Forget()
	b, err := l.Packs.Begin(ctx)
	if err != nil {
		return nil, CannotWrite(err)
	}
	b.SetWithholding(l.Gate.MayDeny(ctx)) // A move that is denied must leave nothing behind.
	return b, nil
}

// BeginLasting is [Ledger.Begin] for a batch that outlives the call which makes it. ctx bounds only the wait.
func (l *Ledger) BeginLasting(ctx context.Context) (*pack.Batch, error) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, cancel)
	defer stop()
	return l.Begin(lasting)
}

// CannotWrite words a failure to write to the store, or to take one of its locks. An interruption explains itself.
func CannotWrite(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("cannot write to the store: %w", err)
}

// Signature is the author, now.
func (l *Ledger) Signature() objects.Signature {
	name, email := l.Author()
	return objects.Signature{Name: name, Email: email, When: l.Now()}
}

// NewCommit writes a snapshot and a commit of it, with the message and span of c. Zero parents are left out.
func (l *Ledger) NewCommit(b *pack.Batch, snapshot objects.Snapshot, c objects.Commit, parents ...objects.Revision) (objects.Revision, error) {
	c.Committer = l.Signature()
	c.Author = c.Committer
	return writeCommit(b, snapshot, c, parents)
}

func writeCommit(b *pack.Batch, snapshot objects.Snapshot, c objects.Commit, parents []objects.Revision) (objects.Revision, error) {
	ca, err := objects.WriteSnapshot(b, snapshot)
	if err != nil {
		return objects.Revision{}, err
	}
	c.Snapshot = ca
	for _, parent := range parents {
		if !parent.Commit.IsZero() {
			c.Parents = append(c.Parents, parent.Commit)
		}
	}
	id, err := objects.WriteCommit(b, c)
	return objects.Revision{Commit: id, CA: ca}, err
}
