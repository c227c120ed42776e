package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/snap/snap/test/minio"
)

const latency = 20 * time.Millisecond

// remoteSteps run in turn against one bucket. Only run is counted, and check may print more to report.
var remoteSteps = []contender{
	{
		name:   "first push of the tree",
		before: "$SNAP -C tree remote add origin $BUCKET/tree",
		run:    "$SNAP -C tree push -q",
		check:  "$SNAP -C tree id > pinned",
	},
	{
		name:   "push of one changed file",
		before: editLine + "tree/" + edited + "; $SNAP -C tree commit -q",
		run:    "$SNAP -C tree push -q",
		check:  `test "$($SNAP --store $BUCKET/tree id main)" = "$($SNAP -C tree id)"`,
	},
	{
		name:  "cold mount and one file read",
		run:   "$SNAP --store $BUCKET/tree mount -q main mnt; cat mnt/bench/a/b/edited > out",
		check: "$SNAP unmount -q mnt; cmp out tree/bench/a/b/edited; echo of a store of $($SNAP --store $BUCKET/tree du | awk '/current/ {print $1, $2}')",
	},
	{
		name:  "cold checkout of the tree",
		run:   "$SNAP --store $BUCKET/tree checkout -q $(cat pinned) fork",
		check: sameAsPinned,
	},
	{
		name: "the same with a cache of 25 MiB",
		run: `(while sleep 0.05; do find cache -type f -printf '%s\n' 2> /dev/null | awk '{n += $1} END {print n + 0}'; done > sizes) & watcher=$!
trap 'kill $watcher' EXIT; $SNAP --store $BUCKET/tree --cache-size 25MiB checkout -q $(cat pinned) fork`,
		check: sameAsPinned + `; most=$(sort -n sizes | tail -n1); test $most -le 26214400; echo the cache held at most $((most / 1024)) KiB`,
	},
	{
		name: "push of one byte inserted in 1 GiB",
		before: `mkdir one; cd one; head -c 1G /dev/urandom > ../whole; cp ../whole file
$SNAP init -q; $SNAP commit -q; $SNAP remote add origin $BUCKET/one; $SNAP push -q
{ head -c 500M ../whole; printf x; tail -c +$((500 * 1024 * 1024 + 1)) ../whole; } > file; $SNAP commit -q`,
		run:   "$SNAP -C one push -q",
		check: "$SNAP --store $BUCKET/one cat main:file | cmp - one/file; $SNAP -C tree remote rm -q origin; rm -rf one whole",
	},
}

const sameAsPinned = `test "$($SNAP id --dir fork --no-ignore)" = "$(cat pinned)"; rm -rf fork`

var remoteCases = []benchmark{
	{name: "S3, with 20 ms of latency", needs: "tree", worded: true, setUp: committed, contenders: []contender{{name: "snap", run: "$BENCH remote"}}},
}

// countRemote prints a row for each step, which starts with an empty cache. fill, if set, first writes to the bucket.
func countRemote(steps []contender, latency time.Duration, fill func(minio.Bucket) error) error {
	dir, err := os.MkdirTemp(".", "minio-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // It is a temporary folder.
	server, err := minio.Start(dir)
	if err != nil {
		return err
	}
	defer server.Stop()
	b, err := server.NewBucket()
	if err != nil {
		return err
	}
	if fill != nil {
		if err := fill(b); err != nil {
			return err
		}
	}
	proxy, err := minio.NewProxy(b.Config.Endpoint)
	if err != nil {
		return err
	}
	defer proxy.Close()
	proxy.SetLatency(latency)
	sh := shell{dir: ".", env: append(os.Environ(), b.Via(proxy).Env()...)}
	sh.env = append(sh.env, "BUCKET="+b.URL, "SNAP_CACHE_DIR="+os.Getenv("SCRATCH")+"/cache")
	for _, step := range steps {
		if _, err := sh.run("(\n" + step.before + "\n:); rm -rf cache"); err != nil {
			return err
		}
		proxy.Take()
		took, err := sh.run(step.run)
		if err != nil {
			return err
		}
		n := proxy.Take()
		checked, err := sh.run(step.check)
		if err != nil {
			return err
		}
		row := fmt.Sprintf("%s: %d requests, %s up, %s down, %v", step.name, n.Requests,
			humanize.IBytes(uint64(n.Up)), humanize.IBytes(uint64(n.Down)), time.Duration(took.value).Round(time.Millisecond))
		if more := strings.TrimSpace(checked.output); more != "" {
			row += "; " + more
		}
		fmt.Println(row)
	}
	return nil
}
