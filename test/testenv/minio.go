package testenv

import (
	"os"
	"sync"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/minio"
)

// shared is the test binary's MinIO, which is too slow to start for each test.
var shared struct {
	sync.Mutex
	server *minio.Server
	dir    string
}

// Bucket returns an empty bucket, and needs minio as [Need] does. The package's
// TestMain must call [StopMinIO] once the tests have run.
func Bucket(t testing.TB) minio.Bucket {
	t.Helper()
	Need(t, "minio")
	shared.Lock()
	defer shared.Unlock()

	if shared.dir == "" {
		shared.dir = assert.Must(os.MkdirTemp("", "snap-minio-"))(t)
	}
	if shared.server == nil {
		shared.server = assert.Must(minio.Start(shared.dir))(t)
	}
	b := assert.Must(shared.server.NewBucket())(t)
	return b
}

// StopMinIO stops the server that [Bucket] started, if any, and removes its files.
func StopMinIO() {
	shared.Lock()
	defer shared.Unlock()
	if shared.server != nil {
		shared.server.Stop()
	}
	_ = os.RemoveAll(shared.dir)
	shared.server = nil
	shared.dir = ""
}

// Proxy returns a proxy in front of the HTTP server at target, which lasts as long as the test.
func Proxy(t testing.TB, target string) *minio.Proxy {
	t.Helper()
	p := assert.Must(minio.NewProxy(target))(t)
	t.Cleanup(func() { _ = p.Close() })
	return p
}
