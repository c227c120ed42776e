package packindex

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/rangecache"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

// memoryHome is a [Home] for one goroutine.
type memoryHome struct {
	head    []byte
	version int
	runs    map[string][]byte
}

func (h *memoryHome) Head(context.Context, string) ([]byte, string, error) {
	if h.head == nil {
		return nil, "", nil
	}
	return h.head, strconv.Itoa(h.version), nil
}

func (h *memoryHome) SetHead(ctx context.Context, content []byte, replaced string) (string, error) {
	if _, version, _ := h.Head(ctx, ""); version != replaced {
		return "", ErrRaced
	}
	h.head = content
	h.version++
	return strconv.Itoa(h.version), nil
}

func (h *memoryHome) Fetch(_ context.Context, run string, p []byte, offset int64) error {
	if h.runs[run] == nil {
		return fs.ErrNotExist
	}
	_, err := bytes.NewReader(h.runs[run]).ReadAt(p, offset)
	return err
}

func (h *memoryHome) Upload(_ context.Context, run string, content *io.SectionReader) (err error) {
	h.runs[run], err = io.ReadAll(content)
	return err
}

func (h *memoryHome) Remove(_ context.Context, run string) error {
	delete(h.runs, run)
	return nil
}

func (h *memoryHome) Runs(context.Context) (map[string]time.Time, error) {
	made := map[string]time.Time{}
	for run := range h.runs {
		made[run] = time.Time{}
	}
	return made, nil
}

func (h *memoryHome) open(t *testing.T) *Index {
	cache := rangecache.New(t.TempDir(), 1<<24)
	t.Cleanup(cache.Close)
	return &Index{Home: h, Cache: cache, Temp: t.TempDir()}
}

const perPack = 40

func idOf(pack, n int) objects.ID { return objects.Sum(objects.KindChunk, fmt.Append(nil, pack, n)) }

func packsNumbered(numbers ...int) iter.Seq2[Contents, error] {
	return func(yield func(Contents, error) bool) {
		for _, number := range numbers {
			c := Contents{Pack: Pack{Name: strconv.Itoa(number), Size: int64(number)}}
			for n := range perPack {
				c.Keys = append(c.Keys, Key{Prefix: PrefixOf(idOf(number, n)), Kind: objects.KindChunk})
			}
			if !yield(c, nil) {
				return
			}
		}
	}
}

func locate(t *testing.T, v *View, id objects.ID, kind objects.Kind) string {
	t.Helper()
	var names []string
	for p, err := range v.Locate(t.Context(), id, id, kind) {
		assert.NoError(t, err)
		names = append(names, p.Name)
	}
	return strings.Join(slices.Compact(names), " ")
}

func TestTwoWritersAndACompactionLoseNothing(t *testing.T) {
	defer func(inline int64, sorted int) { inlineEntries, sortEntries = inline, sorted }(inlineEntries, sortEntries)
	inlineEntries, sortEntries = 100, 50
	const packs = 200
	home := &memoryHome{runs: map[string][]byte{}}
	writers := []*Index{home.open(t), home.open(t)}
	for n := range packs {
		assert.NoError(t, writers[n%2].Update(t.Context(), packsNumbered(n), nil))
		assert.Equal(t, "there are few runs", len(assert.Must(writers[n%2].Read(t.Context()))(t).runs) <= 3, true)
	}
	collector := home.open(t)
	before := assert.Must(collector.Read(t.Context()))(t)
	assert.NoError(t, writers[0].Update(t.Context(), packsNumbered(packs), nil))
	present := func(name string) bool { return name != "7" && name != strconv.Itoa(packs) }
	assert.NoError(t, collector.Compact(t.Context(), before, present, packsNumbered(packs+1, packs+2, packs+3)))
	assert.Equal(t, "the runs that are left", len(home.runs), len(assert.Must(collector.Read(t.Context()))(t).runs))

	v := assert.Must(home.open(t).Read(t.Context()))(t)
	for n := range packs + 4 {
		want := strconv.Itoa(n)
		if n == 7 {
			want = ""
		}
		for object := range perPack {
			assert.Equal(t, "the pack", locate(t, v, idOf(n, object), objects.KindChunk), want)
		}
	}
	assert.Equal(t, "another kind", locate(t, v, idOf(1, 1), objects.KindTree), "")
	assert.NoError(t, collector.Check(t.Context()))
	for _, run := range home.runs {
		for _, at := range []int{0, len(run) / 2, len(run) - 10} {
			run[at]++
			assert.Equal(t, "a changed byte is noticed", errors.Is(collector.Check(t.Context()), ErrDamaged), true)
			run[at]--
		}
	}
}
