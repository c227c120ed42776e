package conformance

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/bucket"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/testenv"
	"github.com/snap/snap/test/workload"
)

// manyPacks is a bucket whose file n is in a pack of its own, and which has no index yet.
func manyPacks(t *testing.T, count int) (fixture, *minio.Proxy, *bucket.Bucket) {
	b := testenv.Bucket(t)
	proxy := testenv.Proxy(t, b.Config.Endpoint)
	f := newFixture(t, reach(t, b.Via(proxy)))
	direct := assert.Must(bucket.Open(ctx, f.location, b.Config))(t)
	t.Cleanup(func() { assert.NoError(t, direct.Close()) })
	assert.NoError(t, workload.FillBucket(ctx, direct, t.TempDir(), count))
	return f, proxy, direct
}

// coldRead returns how many requests a machine that has never seen the store needs to read one file.
func coldRead(f fixture, proxy *minio.Proxy, n int) int64 {
	f.Helper()
	proxy.Take()
	s := f.open()
	assert.Equal(f, "the file", read(f, s, assert.Must(s.Resolve(ctx, "main"))(f), workload.SpreadPath(n)), workload.SpreadContent(n))
	return proxy.Take().Requests
}

func TestTheIndexIsOnlyAHint(t *testing.T) {
	const count, few = 150, 25
	f, proxy, direct := manyPacks(t, count)
	assert.Equal(f, "with no index, a search of many packs", coldRead(f, proxy, 7) > 2*few, true)
	write(f, f.open(), "main", "first", "a writer makes the index")
	assert.Equal(f, "with one, a few requests", coldRead(f, proxy, 8) < few, true)
	served := f.served()
	coldRead(served, proxy, 9)
	assert.Equal(f, "through a server too", coldRead(served, proxy, 10) < 2*few, true)

	home := direct.IndexHome()
	stale, _, err := home.Head(ctx, "")
	assert.NoError(f, err)
	setHead := func(content []byte) {
		_, version, err := home.Head(ctx, "")
		assert.NoError(f, err)
		assert.Must(home.SetHead(ctx, content, version))(f)
	}
	later := write(f, f.open(), "main", "later", "the index forgets this")
	setHead(stale)
	assert.Equal(f, "what a stale index lacks", read(f, f.open(), later, "later"), "the index forgets this")
	f.requireSound()

	for name, damage := range map[string]func(){
		"head": func() { setHead([]byte("junk")) },
		"run": func() {
			for run := range assert.Must(home.Runs(ctx))(f) {
				assert.NoError(f, home.Upload(ctx, run, io.NewSectionReader(strings.NewReader(noise(1, 1<<16)), 0, 1<<16)))
			}
		},
	} {
		assert.Must(f.open().Check(ctx, repo.CheckOptions{Repair: true}))(f)
		damage()
		var warnings []string
		s := f.openWith(f.location, repo.Options{Warn: func(text string) { warnings = append(warnings, text) }})
		assert.Equal(f, "past a damaged "+name, read(f, s, later, workload.SpreadPath(3)), workload.SpreadContent(3))
		assert.Equal(f, "its warning", strings.Contains(only(f, warnings), "is damaged, which loses nothing"), true)
		assert.Equal(f, "fsck", strings.Contains(only(f, assert.Must(s.Check(ctx, repo.CheckOptions{}))(f).Faults).Problem, "index"), true)
	}
	assert.Must(f.open().Check(ctx, repo.CheckOptions{Repair: true}))(f)
	assert.Equal(f, "after a repair", coldRead(f, proxy, 11) < few, true)
	f.requireSound()
}

// A writer whose cache has a pack that gc has deleted, and whose index still names it, must store the content again.
func TestAWriterDoesNotTrustAStaleIndex(t *testing.T) {
	f, _, direct := manyPacks(t, 40)
	writer := f.open()
	big := noise(5, 2<<20)
	write(f, writer, "doomed", "big", big)
	home := direct.IndexHome()
	stale, _, err := home.Head(ctx, "")
	assert.NoError(f, err)
	other := f.open()
	assert.Must(other.DeleteLabel(ctx, "doomed", repo.LabelOptions{}))(f)
	assert.Equal(f, "gc dropped it", assert.Must(other.GC(ctx, repo.GCOptions{Retention: new(time.Duration)}))(f).Objects > 0, true)
	_, version, err := home.Head(ctx, "")
	assert.NoError(f, err)
	assert.Must(home.SetHead(ctx, stale, version))(f)

	again := write(f, writer, "main", "big", big)
	sameContent(f, "the file", read(f, f.open(), again, "big"), big)
	f.requireSound()
}
