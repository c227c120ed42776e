package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/bucket"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/rangecache"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// SpreadPath is the path of the file with a number in a tree from [WriteSpread].
func SpreadPath(n int) string { return fmt.Sprintf("d%d/f%d", n/spreadFolder, n) }

// SpreadContent is what that file holds.
func SpreadContent(n int) string { return fmt.Sprintln("this is file", n) }

const spreadFolder = 1000

// WriteSpread writes a first commit of many small files that all differ.
func WriteSpread(w objects.ReadWriter, count int) (refs.Target, error) {
	var folders, files []objects.Entry
	for n := range count {
		content, err := objects.WriteBytes(w, []byte(SpreadContent(n)))
		if err != nil {
			return refs.Target{}, err
		}
		folder, name := objects.Split(SpreadPath(n))
		files = append(files, objects.Entry{Name: name, Type: objects.File, Mode: 0o644, Size: content.Size, ID: content.ID})
		if len(files) < spreadFolder && n < count-1 {
			continue
		}
		objects.SortEntries(files)
		tree, err := objects.WriteTree(w, files)
		if err != nil {
			return refs.Target{}, err
		}
		folders = append(folders, objects.Entry{Name: folder, Type: objects.Dir, Mode: 0o755, ID: tree})
		files = nil
	}
	objects.SortEntries(folders)
	root, err := objects.WriteTree(w, folders)
	if err != nil {
		return refs.Target{}, err
	}
	ca, err := objects.WriteSnapshot(w, objects.Snapshot{Files: root, Keys: objects.EmptyTree()})
	if err != nil {
		return refs.Target{}, err
	}
	who := objects.Signature{Name: "workload", Email: "workload@example.com", When: time.Now()}
	commit, err := objects.WriteCommit(w, objects.Commit{Snapshot: ca, Author: who, Committer: who, Message: "Spread"})
	return refs.TargetOf(objects.Revision{Commit: commit, CA: ca}), err
}

// StartMain gives an empty store's main label its first target.
func StartMain(ctx context.Context, store refs.Store, to refs.Target) error {
	return store.Append(ctx, refs.Entry{Ref: refs.Label(refs.DefaultLabel), Seq: 1, At: time.Now(), Op: refs.Create, To: to})
}

// FillBucket puts such a commit on main in an empty bucket, with every object in a pack of its own and no index.
func FillBucket(ctx context.Context, b *bucket.Bucket, scratch string, count int) error {
	w := &packPerObject{Memory: objects.NewMemory(), ctx: ctx, link: pack.Link{Remote: unlisted{b.Packs()}, Cache: rangecache.New(scratch, 0), Managed: true}}
	defer w.link.Cache.Close()
	w.folder = layout.Store{Path: scratch}
	w.uploads.SetLimit(8)
	to, err := WriteSpread(w, count)
	if err := errors.Join(err, w.uploads.Wait()); err != nil {
		return err
	}
	return StartMain(ctx, b.Refs(), to)
}

// unlisted hides a remote's packs, so that a writer looks in none.
type unlisted struct{ pack.Remote }

func (unlisted) List(context.Context) ([]pack.Info, uint64, error) { return nil, 0, nil }

type packPerObject struct {
	*objects.Memory
	ctx     context.Context
	folder  layout.Store
	link    pack.Link
	uploads errgroup.Group
}

func (w *packPerObject) Put(kind objects.Kind, data []byte) (objects.ID, error) {
	data = slices.Clone(data)
	w.uploads.Go(func() error {
		b, err := pack.OpenRemote(w.folder, w.link).Join(w.ctx)
		if err != nil {
			return err
		}
		defer b.Close()
		if _, err := b.Put(kind, data); err != nil {
			return err
		}
		return b.Sync()
	})
	return w.Memory.Put(kind, data)
}
