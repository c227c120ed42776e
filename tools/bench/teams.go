package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/snap/snap/internal/bucket"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/workload"
)

const (
	manyPacks   = 20_000
	manyObjects = 5_000_000
)

// manyPacksSteps run against a bucket of [manyPacks] packs.
var manyPacksSteps = []contender{
	{name: "building the index", run: "$SNAP --store $BUCKET/many fsck -q --repair"},
	{
		name:  "cold read of one file",
		run:   "$SNAP --store $BUCKET/many cat main:" + workload.SpreadPath(12345) + " > out",
		check: `grep -qx "this is file 12345" out`,
	},
	{
		name:   "push of one changed file",
		before: "rm -rf small; $SNAP clone -q --only d3 $BUCKET/many small; echo more >> small/" + workload.SpreadPath(3000) + "; $SNAP -C small commit -q",
		run:    "$SNAP -C small push -q",
		check:  `test "$($SNAP --store $BUCKET/many id main)" = "$($SNAP -C small id)"`,
	},
	{
		name:  "cold read after that push",
		run:   "$SNAP --store $BUCKET/many cat main:" + workload.SpreadPath(777) + " > out",
		check: `grep -qx "this is file 777" out; rm -rf small`,
	},
}

func fillManyPacks(at minio.Bucket) error {
	ctx := context.Background()
	b, err := bucket.Create(ctx, at.URL+"/many", at.Config)
	if err != nil {
		return err
	}
	defer b.Close()
	return workload.FillBucket(ctx, b, "filling", manyPacks)
}

// withGarbage puts an object that nothing leads to after every tenth, so that gc has to rewrite each pack.
type withGarbage struct {
	*pack.Batch
	count int
}

func (w *withGarbage) Put(kind objects.Kind, data []byte) (objects.ID, error) {
	w.count++
	if w.count%10 == 0 {
		if _, err := w.Batch.Put(objects.KindChunk, fmt.Append(nil, "garbage ", w.count)); err != nil {
			return objects.ID{}, err
		}
	}
	return w.Batch.Put(kind, data)
}

// makeManyObjects makes a store with [manyObjects] files.
func makeManyObjects(path string) error {
	ctx := context.Background()
	s, err := repo.Init(path, repo.Options{})
	if err != nil {
		return err
	}
	defer s.Close()
	l := kernel.Of(s).Ledger
	b, err := l.Begin(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	to, err := workload.WriteSpread(&withGarbage{Batch: b}, manyObjects)
	if err := errors.Join(err, b.Sync()); err != nil {
		return err
	}
	return workload.StartMain(ctx, l.Refs, to)
}

const (
	lazyOrigin = `test -d lazy-origin || { $SNAP init -q --bare lazy-origin; $SNAP --store lazy-origin git import -q "$REPO"; }`
	// ratioToFiles prints the room that the clone takes, with its store and any cache, against that of its files.
	ratioToFiles = `files=$(du -sk --exclude .snap clone | cut -f1); all=$(du -skc clone clone-store clone-cache 2> /dev/null | tail -n1 | cut -f1)
echo "$all KiB for $files KiB of files: $(awk "BEGIN {printf \"%.2f\", $all / $files}") times"; rm -rf clone clone-store clone-cache`
	cloneOrigin = "SNAP_CACHE_DIR=$SCRATCH/clone-cache $SNAP --store clone-store clone -q 2> /dev/null "
)

var teamCases = []benchmark{
	{name: "S3, with 20,000 packs", worded: true, contenders: []contender{{name: "snap", run: "$BENCH many-packs"}}},
	{
		name:     "Upkeep of five million objects",
		worded:   true,
		setUp:    "rm -rf objects; $BENCH many-objects objects",
		tearDown: "rm -rf objects",
		contenders: []contender{
			{name: "snap gc", run: "$SNAP --store objects gc | head -n1"},
			{name: "snap fsck", run: "$SNAP --store objects fsck"},
		},
	},
	{
		name: "Room for a lazy clone of the tree", needs: "tree", worded: true, setUp: committed,
		contenders: []contender{{name: "snap", run: cloneOrigin + "--lazy tree clone; " + ratioToFiles}},
	},
	{
		name: "Room for a clone", needs: "git", worded: true, setUp: lazyOrigin,
		contenders: []contender{
			{name: "snap clone --lazy", run: cloneOrigin + "--lazy lazy-origin clone; " + ratioToFiles},
			{name: "snap clone", run: cloneOrigin + "lazy-origin clone; " + ratioToFiles},
		},
	},
}
