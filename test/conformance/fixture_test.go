package conformance

import (
	"context"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/cli"
	"github.com/snap/snap/internal/hosting"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/testenv"
)

var ctx = context.Background()

// fixture is one store, and the test that uses it.
type fixture struct {
	*testing.T
	location string          // how a client reaches it
	backing  string          // the folder or bucket itself, which is where gc runs
	faults   *testenv.Faults // of every store that it opens
	isLazy   bool

	ssh, farSnap string
}

// options is what a new machine needs to reach the store.
func (f fixture) options() repo.Options {
	return repo.Options{Home: f.TempDir(), SSHCommand: f.ssh, SSHProgram: f.farSnap}
}

// overSSH returns the same store, reached through a real sshd. The test binary is the far snap.
func (f fixture) overSSH() fixture {
	f.ssh = testenv.SSHD(f)
	f.farSnap = asSnap + "=1 " + assert.Must(os.Executable())(f)
	f.location = testenv.SSHHost + ":" + f.location
	return f
}

// lazyClone returns a store that lacks the content of its remote's one label.
func (f fixture) lazyClone() fixture {
	origin := f.open()
	for version := range 3 {
		write(f, origin, "left", "behind/file", noise(version, 1000))
	}
	store := f.TempDir()
	d, _, err := repo.Clone(ctx, f.location, f.TempDir(), repo.CloneOptions{Lazy: true, Store: store}, f.options())
	assert.NoError(f, err)
	assert.Must(d.Switch(ctx, "left", repo.SwitchOptions{Detach: true}))(f)
	assert.Must(d.Store().DeleteLabel(ctx, "left", repo.LabelOptions{}))(f) // Its tracking label stays.
	assert.NoError(f, d.Close())
	return fixture{T: f.T, location: store, backing: store, faults: f.faults, isLazy: true}
}

// open reaches the store as a machine that has never seen it would.
func (f fixture) open() *repo.Store { return f.openAt(f.location) }

func (f fixture) openAt(location string) *repo.Store { return f.openWith(location, repo.Options{}) }

// openUnder is open with a policy.
func (f fixture) openUnder(policy string) *repo.Store {
	return f.openWith(f.location, repo.Options{Policies: policy})
}

func (f fixture) openWith(location string, o repo.Options) *repo.Store {
	o.Home, o.SSHCommand, o.SSHProgram = f.TempDir(), f.ssh, f.farSnap
	f.faults.Attach(&o)
	s := assert.Must(repo.Open(location, o))(f)
	f.Cleanup(func() { assert.NoError(f, s.Close()) })
	return s
}

func newFixture(t *testing.T, location string) fixture {
	assert.NoError(t, assert.Must(repo.Init(location, repo.Options{}))(t).Close())
	return fixture{T: t, location: location, backing: location, faults: new(testenv.Faults)}
}

// served returns the same store, reached through a server.
func (f fixture) served() fixture { return f.servedUnder("") }

func (f fixture) servedUnder(policy string) fixture {
	srv := server.New(f.openUnder(policy), server.Options{})
	listening := httptest.NewServer(srv)
	f.Cleanup(func() {
		listening.Close()
		srv.Close()
	})
	f.location = listening.URL
	return f
}

func (f fixture) requireSound() {
	f.Helper()
	if r := assert.Must(f.open().Check(ctx, repo.CheckOptions{Full: true}))(f); !r.OK() {
		f.Fatalf("%+v", r)
	}
}

// everywhere runs a test on each kind of store, and checks the store afterwards.
func everywhere(t *testing.T, test func(fixture)) {
	for kind, create := range map[string]func(*testing.T) fixture{
		"folder":        func(t *testing.T) fixture { return newFixture(t, t.TempDir()) },
		"server":        func(t *testing.T) fixture { return newFixture(t, t.TempDir()).served() },
		"ssh":           func(t *testing.T) fixture { return newFixture(t, t.TempDir()).overSSH() },
		"lazy clone":    func(t *testing.T) fixture { return newFixture(t, t.TempDir()).lazyClone() },
		"bucket":        func(t *testing.T) fixture { return newFixture(t, newBucket(t)) },
		"served bucket": func(t *testing.T) fixture { return newFixture(t, newBucket(t)).served() },
	} {
		t.Run(kind, func(t *testing.T) {
			f := create(t)
			test(f)
			f.requireSound()
		})
	}
}

func noise(seed, size int) string { return string(testenv.Noise(fmt.Sprint(seed), size)) }

// write commits one file to a label.
func write(t testing.TB, s *repo.Store, label, path, content string) repo.Revision {
	t.Helper()
	return assert.Must(s.WriteFile(ctx, label, path, strings.NewReader(content), repo.PublishOptions{}))(t).To
}

func read(t testing.TB, s *repo.Store, rev repo.Revision, path string) string {
	t.Helper()
	snapshot := assert.Must(s.Snapshot(ctx, rev.String()))(t)
	return string(assert.Must(fs.ReadFile(snapshot, path))(t))
}

// only returns the one item of a list, and ends the test if it has any other number.
func only[T any](t testing.TB, list []T) T {
	t.Helper()
	if len(list) != 1 {
		t.Fatalf("got %+v, want one item", list)
	}
	return list[0]
}

// sameContent is assert.Equal for content that is too long to print.
func sameContent(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %d bytes, %.40q, want %d bytes, %.40q", what, len(got), got, len(want), want)
	}
}

// peerOf returns the side of a store that a server offers to other snaps.
func peerOf(s *repo.Store) peer.Host { return hosting.New(kernel.Of(s).Ledger) }

// asSnap is the variable that makes the test binary snap itself.
const asSnap = "SNAP_TEST_AS_SNAP"

func TestMain(m *testing.M) {
	if os.Getenv(asSnap) != "" {
		os.Exit(cli.Run(ctx, cli.Env{Args: os.Args, Environ: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Now: time.Now}))
	}
	defer testenv.StopMinIO()
	m.Run()
}

// newBucket leads this process's S3 requests to a MinIO of its own.
func newBucket(t *testing.T) string { return reach(t, testenv.Bucket(t)) }

// reach leads them to b, and returns a location in it.
func reach(t *testing.T, b minio.Bucket) string {
	testenv.Setenv(t, b.Env())
	return b.URL + "/some/prefix"
}
