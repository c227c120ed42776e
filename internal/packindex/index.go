package packindex

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/rangecache"
	"github.com/snap/snap/objects"
)

// ErrRaced reports that the head is no longer the version that a write was to replace.
var ErrRaced = errors.New("another change to the index came first")

// Home keeps an index. Its methods are safe for concurrent use, by any number of machines.
type Home interface {
	// Head returns the head and its version, which is "" if there is none. It leaves out the content of the known version.
	Head(ctx context.Context, known string) (content []byte, version string, err error)
	// SetHead replaces a version, or fails with [ErrRaced].
	SetHead(ctx context.Context, content []byte, replaced string) (version string, err error)
	// Fetch fills p from a run. If that has gone, the error is [fs.ErrNotExist].
	Fetch(ctx context.Context, run string, p []byte, offset int64) error
	Upload(ctx context.Context, run string, content *io.SectionReader) error
	Remove(ctx context.Context, run string) error
	// Runs tells when each run was made.
	Runs(ctx context.Context) (map[string]time.Time, error)
}

// Index is one store's index. It is safe for concurrent use.
type Index struct {
	Home  Home
	Cache *rangecache.Cache
	Key   string // tells its runs from another's in the cache
	Temp  string // the folder for the runs that are being written

	latest atomic.Pointer[View]
}

const format = 1

// head is the JSON that names the runs, newest first.
type head struct {
	Format  int       `json:"format"`
	Inline  runInfo   `json:"inline"`
	Content []byte    `json:"content"` // of the inline run
	Runs    []runInfo `json:"runs"`
}

func decodeHead(content []byte) (head, error) {
	var h head
	if json.Unmarshal(content, &h) != nil || h.Format != format {
		return head{}, ErrDamaged
	}
	for _, r := range h.Runs {
		if !runName().MatchString(r.Name) {
			return head{}, ErrDamaged
		}
	}
	return h, nil
}

// View is the index as it was at one moment.
type View struct {
	version string
	damaged bool // The head does not decode, and there are no runs.
	inline  *run
	runs    []*run // newest first, which is also smallest first
}

var runName = lazy.Regexp(`^[a-z2-7]{26}$`)

// Read returns the index as it is now, which is the same View until it changes, and nil if there is none.
func (x *Index) Read(ctx context.Context) (*View, error) {
	known := x.latest.Load()
	content, version, err := x.Home.Head(ctx, known.versionOrNone())
	switch {
	case err != nil:
		return nil, err
	case version == "":
		x.latest.Store(nil)
		return nil, nil
	case version == known.versionOrNone():
		return known, nil
	}
	return x.adopt(content, version), nil
}

func (v *View) versionOrNone() string {
	if v == nil {
		return ""
	}
	return v.version
}

// adopt makes a head the latest view. Runs that were in the last one keep what has been read of them.
func (x *Index) adopt(content []byte, version string) *View {
	h, err := decodeHead(content)
	v := &View{version: version, damaged: err != nil}
	if !v.damaged {
		v.inline = &run{runInfo: h.Inline, source: localSource{bytes.NewReader(h.Content)}}
		for _, info := range h.Runs {
			v.runs = append(v.runs, x.open(info))
		}
	}
	x.latest.Store(v)
	return v
}

func (x *Index) open(info runInfo) *run {
	if known := x.latest.Load(); known != nil {
		if i := slices.IndexFunc(known.runs, func(r *run) bool { return r.runInfo == info }); i >= 0 {
			return known.runs[i]
		}
	}
	fetch := func(ctx context.Context, p []byte, offset int64) error {
		return x.Home.Fetch(ctx, info.Name, p, offset)
	}
	return &run{runInfo: info, source: x.Cache.Reader(x.Key+"/index/"+info.Name, info.Size, fetch)}
}

// all lists the runs, newest first.
func (v *View) all() ([]*run, error) {
	if v.damaged {
		return nil, ErrDamaged
	}
	return append([]*run{v.inline}, v.runs...), nil
}

// Locate yields the packs that may hold an object of one of the kinds, with an id from low to high. It
// reads a run only once its caller has passed over all that the newer ones gave. An error ends the sequence.
func (v *View) Locate(ctx context.Context, low, high objects.ID, kinds ...objects.Kind) iter.Seq2[Pack, error] {
	return func(yield func(Pack, error) bool) {
		runs, err := v.all()
		for i := 0; err == nil && i < len(runs); i++ {
			var found []Pack
			found, err = runs[i].locate(ctx, PrefixOf(low), PrefixOf(high), kinds)
			for _, p := range found {
				if !yield(p, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(Pack{}, err)
		}
	}
}

// Newest lists the packs that were added last. It makes no request.
func (v *View) Newest(ctx context.Context) ([]Pack, error) {
	if v.damaged {
		return nil, ErrDamaged
	}
	t, err := v.inline.table(ctx)
	if err != nil {
		return nil, err
	}
	return t.packs, nil
}

// Covered returns the names of all the packs in the index.
func (v *View) Covered(ctx context.Context) (map[string]bool, error) {
	runs, err := v.all()
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, r := range runs {
		t, err := r.table(ctx)
		if err != nil {
			return nil, err
		}
		for _, p := range t.packs {
			names[p.Name] = true
		}
	}
	return names, nil
}

// Check reads the whole index past the cache, and fails with [ErrDamaged] if any of it cannot be used.
func (x *Index) Check(ctx context.Context) error {
	for {
		v, err := x.Read(ctx)
		if v == nil {
			return err
		}
		err = x.check(ctx, v)
		if !errors.Is(err, ErrDamaged) {
			return err
		}
		if now, _ := x.Read(ctx); now == v { // Otherwise a merge has taken a run away.
			return err
		}
	}
}

func (x *Index) check(ctx context.Context, v *View) error {
	runs, err := v.all()
	if err != nil {
		return err
	}
	for i, r := range runs[1:] {
		runs[1+i] = x.uncached(r.runInfo)
	}
	_, err = merge(ctx, io.Discard, runs, func(string) bool { return true })
	return err
}

// uncached opens a run that is to be read once from start to end.
func (x *Index) uncached(info runInfo) *run {
	return &run{runInfo: info, source: &windowSource{home: x.Home, info: info}}
}

// windowSource fetches a large stretch of a run at a time. It is not safe for concurrent use.
type windowSource struct {
	home   Home
	info   runInfo
	start  int64
	window []byte
}

func (s *windowSource) ReadAt(ctx context.Context, p []byte, offset int64) (int, error) {
	const windowSize = 4 << 20
	if offset < s.start || offset+int64(len(p)) > s.start+int64(len(s.window)) {
		window := make([]byte, max(int64(len(p)), min(windowSize, s.info.Size-offset)))
		if err := s.home.Fetch(ctx, s.info.Name, window, offset); err != nil {
			return 0, err
		}
		s.start, s.window = offset, window
	}
	return copy(p, s.window[offset-s.start:]), nil
}
