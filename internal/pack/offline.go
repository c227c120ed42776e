package pack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/snap/snap/internal/rangecache"
)

// ErrOffline matches the failure of a request that got no answer.
var ErrOffline = errors.New("the remote cannot be reached")

// maxNoted bounds the packs that the cache has a note of, for one remote.
const maxNoted = 2000

// noteCached adds packs to those of a remote that the cache may have pages of, newest first.
func noteCached(cache *rangecache.Cache, key string, used []Info) {
	noted := cachedPacks(cache, key)
	used = slices.DeleteFunc(used, func(p Info) bool { return slices.Contains(noted, p) })
	if len(used) == 0 {
		return
	}
	var note []byte
	for _, p := range slices.Concat(used, noted)[:min(len(used)+len(noted), maxNoted)] {
		note = fmt.Appendf(note, "%s %d\n", p.Name, p.Size)
	}
	cache.SetNote(key, note)
}

func cachedPacks(cache *rangecache.Cache, key string) (packs []Info) {
	for line := range strings.Lines(string(cache.Note(key))) {
		var p Info
		if _, err := fmt.Sscan(line, &p.Name, &p.Size); err == nil {
			packs = append(packs, p)
		}
	}
	return packs
}

// Offline returns a link that reads only what the cache has of a remote, and fails with why for anything else.
// It reports false if the cache knows nothing of that remote.
func Offline(cache *rangecache.Cache, key string, why error) (Link, bool) {
	packs := cachedPacks(cache, key)
	return Link{Remote: offline{packs: packs, why: why}, Key: key, Cache: cache, Managed: true, Offline: why}, len(packs) > 0
}

// offline is a [Remote] in which whatever the cache lacks has gone.
type offline struct {
	packs []Info
	why   error
}

func (o offline) List(context.Context) ([]Info, uint64, error)            { return o.packs, 0, nil }
func (offline) Fetch(context.Context, string, []byte, int64) error        { return fs.ErrNotExist }
func (o offline) Upload(context.Context, string, *io.SectionReader) error { return o.why }
func (o offline) Fence(context.Context, []string, bool) error             { return o.why }
func (o offline) Delete(context.Context, []string) error                  { return o.why }
