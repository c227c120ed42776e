package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/script"
	"github.com/snap/snap/internal/wire"
)

// serving runs a script beside a server, which is its child so that its memory counts.
func serving(work string) string {
	return `rm -f url; $SNAP --store served.store serve -q --json --http-port 0 > url & server=$!
trap 'kill $server; wait' EXIT; until [ -s url ]; do sleep 0.01; done; export SNAP_URL=$(cut -d'"' -f4 url)
` + work
}

const (
	servedStore = "rm -rf served served.store; $SNAP init -q served --store served.store; echo 1 > served/f; $SNAP -C served commit -q\n"
	streamFile  = `$SNAP fs exec --timeout 10m '
const out = await fs.createWriteStream("big"), words = new Uint32Array(1 << 18).map(() => Math.random() * 2 ** 32);
for (let i = 0; i < 2048; i++) {
	for (let at = 0; at < words.length; at += 1024) words[at] = i;
	await out.write(new Uint8Array(words.buffer));
}
await out.close(); await fs.copyFile("big", "copy"); (await fs.stat("copy")).size' > out`
)

var serverCases = []benchmark{
	{name: "Server: a script streams and copies 2 GiB", tearDown: "rm -rf served.store", contenders: []contender{
		{
			name:   "snap serve",
			before: servedStore,
			run:    serving(streamFile),
			check:  `grep -q '"result":"2147483648"' out`,
		},
	}},
	{name: "Server: 64 clients push for a minute", worded: true, contenders: []contender{
		{
			name:   "snap serve",
			before: servedStore,
			run:    serving("$BENCH pushes $SNAP_URL"),
			check:  "$SNAP --store served.store fsck -q --full",
		},
	}},
}

// racePushes has 64 clients, eight to a label, each pull and then push what the label does not hold.
// It fails unless the logs hold exactly the moves that were acknowledged.
func racePushes(url string) error {
	const (
		clients = 64
		labels  = 8
		length  = time.Minute
	)
	ctx := context.Background()
	c := wire.Client{URL: url}
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = clients
	snapshots, err := makeSnapshots(ctx, c, clients)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var times []time.Duration
	var group errgroup.Group
	acknowledged := map[wire.Text]bool{}
	start := time.Now()
	for i := range clients {
		label := wire.Text(fmt.Sprint("race-", i%labels))
		if _, err := wire.Label.Send(ctx, c, wire.LabelRequest{Name: label, ID: "main"}); err != nil {
			return err
		}
	}
	for i := range clients {
		group.Go(func() error {
			label := wire.Text(fmt.Sprint("race-", i%labels))
			for n := 0; time.Since(start) < length; n++ {
				head, err := wire.Pull.Send(ctx, c, wire.PullRequest{Label: label})
				if err != nil {
					return err
				}
				mine := snapshots[(i+n)%clients]
				if head.CA.String() == string(mine) {
					continue
				}
				message := wire.Text(fmt.Sprint(i, "/", n))
				began := time.Now()
				reply, err := wire.Push.Send(ctx, c, wire.PushRequest{ID: mine, Label: label, Expected: wire.Text(head.Commit.String()), Message: message})
				if err != nil {
					return err
				}
				mu.Lock()
				times = append(times, time.Since(began))
				if reply.Status == wire.Advanced {
					acknowledged[message] = true
				}
				mu.Unlock()
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	seconds := time.Since(start).Seconds()
	logged := 0
	for i := range labels {
		log, err := wire.Log.Send(ctx, c, wire.LogRequest{Label: wire.Text(fmt.Sprint("race-", i))})
		if err != nil {
			return err
		}
		for _, e := range log.Log[1:] {
			logged++
			if !acknowledged[e.Message] {
				return fmt.Errorf("the move %q is logged, but was not acknowledged", e.Message)
			}
		}
	}
	if logged != len(acknowledged) {
		return fmt.Errorf("%d moves were acknowledged, and %d logged", len(acknowledged), logged)
	}
	slices.Sort(times)
	fmt.Printf("%.0f pushes a second, of which %.0f advanced; p99 %v; all %d acknowledged moves logged",
		float64(len(times))/seconds, float64(logged)/seconds, times[len(times)*99/100].Round(time.Millisecond), logged)
	return nil
}

func makeSnapshots(ctx context.Context, c wire.Client, n int) (ids []wire.Text, err error) {
	for i := range n {
		started, err := wire.RunJS.Send(ctx, c, script.StartRequest{FS: "main", Code: fmt.Sprintf("await fs.writeFile('g', '%d')", i)})
		if err != nil {
			return nil, err
		}
		e := script.Execution{Summary: script.Summary{Status: script.Running}}
		for e.Status == script.Running {
			if e, err = wire.GetExecution.Send(ctx, c, script.IDRequest{ID: started.ID}); err != nil {
				return nil, err
			}
		}
		if e.FS == nil {
			return nil, fmt.Errorf("a script ended as %s", e.Status)
		}
		ids = append(ids, wire.Text(*e.FS))
	}
	return ids, nil
}
