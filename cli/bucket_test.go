package cli

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/testenv"
)

// newBucketShell has $BUCKET, an empty prefix behind the proxy.
func newBucketShell(t *testing.T) (*shell, *minio.Proxy) {
	b := testenv.Bucket(t)
	sh := newShell(t)
	p := testenv.Proxy(t, b.Config.Endpoint)
	sh.environ = append(append(sh.environ, "BUCKET="+b.URL+"/team"), b.Via(p).Env()...)
	return sh, p
}

func TestThreeServersOnOneBucket(t *testing.T) {
	sh, proxy := newBucketShell(t)
	var servers []wire.Client
	var killLast func()
	for i := range 3 {
		var url string
		url, killLast = sh.startServer(fmt.Sprintf("--s3-bucket ${BUCKET#s3://} --cache-dir ../cache%d", i))
		servers = append(servers, wire.Client{URL: url})
	}
	snapshot := func(server int, content string) wire.Text {
		var e struct{ FS wire.Text }
		sh.decode(fmt.Sprintf(`snap fs --url %s exec --fs main "await fs.writeFile('f', '%s')" 2>/dev/null`, servers[server].URL, content), &e)
		return e.FS
	}
	head := snapshot(0, "start")
	sh.must(fmt.Sprintf("snap fs --url %s push %s --label main", servers[1].URL, head))
	for round := range 8 {
		mine := make([]wire.Text, len(servers))
		replies := make([]wire.PushReply, len(servers))
		for i := range servers {
			mine[i] = snapshot(i, fmt.Sprint(round, i))
		}
		if round == 4 { // The third server dies just as some server's write lands.
			proxy.SetFault(func(r *http.Request) minio.Fault {
				if r.Method != http.MethodPut {
					return minio.Fault{}
				}
				return minio.Fault{After: killLast}
			})
		}
		var racers sync.WaitGroup
		for i, c := range servers {
			racers.Go(func() {
				replies[i], _ = wire.Push.Send(t.Context(), c, wire.PushRequest{ID: mine[i], Label: "main", Expected: head})
			})
		}
		racers.Wait()
		proxy.SetFault(nil)
		if round == 4 {
			servers = servers[:2]
		}
		winner := 2
		statuses := "" // Only the server that was killed can win unheard.
		for i, r := range replies {
			statuses += string(r.Status) + " "
			if r.Status == wire.Advanced {
				winner = i
			}
		}
		if won := strings.Count(statuses, "advanced"); won > 1 || won == 0 && round != 4 || strings.Count(statuses, "rejected") < len(servers)-1 {
			t.Fatalf("round %d: %s", round, statuses)
		}
		head = mine[winner]
		for _, c := range servers {
			sh.exits(0, fmt.Sprintf(`snap fs --url %s exec --fs main "await fs.readFile('f', 'utf8')"`, c.URL), fmt.Sprintf(`"result":"%d %d"`, round, winner), string(head))
		}
	}
	sh.prints("snap --store $BUCKET reflog main | wc -l; snap --store $BUCKET fsck -q --full", "9\n")
}

func TestPinningFromABucket(t *testing.T) {
	sh, proxy := newBucketShell(t)
	sh.exits(1, "snap --store $BUCKET log", "no snap store at", "first `snap push`")
	sh.must("snap remote add origin $BUCKET; snap push -q; echo 9 >> f; snap commit -q")
	proxy.Take()
	sh.must("snap push -q")
	if proxy.Take().Requests > 12 {
		t.Error("a push of one file took over 12 requests")
	}
	id := strings.TrimSpace(sh.must("snap id"))
	sh.prints("cd ..; env -u HOME -u SNAP_HOME snap --store $BUCKET checkout -q "+id+" out; snap id --dir out; ls tmp", id+"\n")
	sh.prints("cd ..; snap clone -q $BUCKET copy; snap -C copy id", id+"\n")

	testenv.Need(t, "fusermount3")
	sh.prints("snap --store $BUCKET exec -q --fs main --push -- sh -c 'tail -n1 f; echo 10 >> f'; snap pull -q; tail -n1 f", "9\n10\n")
}

func TestARemoteThatCannotBeUsed(t *testing.T) {
	sh, _ := newBucketShell(t)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || l.Close() != nil {
		t.Fatal(err)
	}
	closed := "http://" + l.Addr().String()
	sh.exits(1, "AWS_ENDPOINT_URL="+closed+" AWS_ENDPOINT_URL_S3="+closed+" snap --store $BUCKET log", "cannot reach", "hint:")
	sh.exits(1, "snap --store "+closed+" log", "cannot reach", "hint:")
	sh.exits(1, "AWS_SECRET_ACCESS_KEY=wrong snap --store $BUCKET log", "credentials", "hint:")
	sh.exits(1, "snap --store s3://no-such-bucket log", "no-such-bucket", "hint:")
	sh.exits(1, "snap --store ftp://host/path log", "ftp://", "hint:")
}
