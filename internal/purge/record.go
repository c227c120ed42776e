package purge

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/objects"
)

// record is what a purge has done. It holds none of the content. The names of its fields are part of the store's format.
type record struct {
	Paths []rawjson.String `json:",omitempty"` // Where the files that were deleted stood.
	// Deleted is their contents, and Edited what stands for each file that held one of the strings.
	Deleted map[objects.ID]bool         `json:",omitempty"`
	Edited  map[objects.ID]objects.Blob `json:",omitempty"`
	// Mapped is what stands for each tree, snapshot, commit and tag that has changed. Refused is the commits and tags among them.
	Mapped  map[objects.ID]objects.ID `json:",omitempty"`
	Refused []objects.ID              `json:",omitempty"`
	// Witnesses lets whoever has the old objects read the strings out of them.
	Witnesses []witness `json:",omitempty"`
}

// witness is where a string stood: in a file of some size, or else in the bytes of a commit or a tag.
type witness struct {
	Kind   objects.Kind
	ID     objects.ID
	Size   int64
	Offset int64
	Length int
}

func newRecord() record {
	return record{Deleted: map[objects.ID]bool{}, Edited: map[objects.ID]objects.Blob{}, Mapped: map[objects.ID]objects.ID{}}
}

func (r record) isEmpty() bool { return len(r.Deleted)+len(r.Edited)+len(r.Mapped) == 0 }

func (r record) addRefusedTo(ids map[objects.ID]bool) {
	for _, id := range slices.Concat(r.Refused, slices.Collect(maps.Keys(r.Deleted)), slices.Collect(maps.Keys(r.Edited))) {
		ids[id] = true
	}
	delete(ids, objects.Sum(objects.KindChunk, nil))
}

// texts reads the strings out of such old objects as r still has.
func (r record) texts(from objects.Reader) (texts []string) {
	for _, w := range r.Witnesses {
		content := objects.OpenBlob(from, objects.Blob{ID: w.ID, Size: w.Size})
		if w.Kind > objects.KindList {
			data, _ := from.Get(w.Kind, w.ID) // Without it, nothing is read.
			content = sectionOf(string(data))
		}
		text := make([]byte, min(max(w.Length, 0), longestText))
		read, _ := content.ReadAt(text, w.Offset) // The count shows any failure.
		if read == w.Length && checkText(string(text)) == nil && !slices.Contains(texts, string(text)) {
			texts = append(texts, string(text))
		}
	}
	return texts
}

var recordName = lazy.Regexp(`^` + shelf.Purges + `[0-9a-f]{16}-[a-z2-7]{8}$`)

// newName sorts after those of earlier purges, whatever the clocks say.
func newName(earlier []string) string {
	return fmt.Sprintf("%s%016x-%s", shelf.Purges, len(earlier)+1, strings.ToLower(rand.Text()[:8]))
}

// recordNames lists a shelf's records, oldest first.
func recordNames(ctx context.Context, s shelf.Shelf) (names []string, err error) {
	items, err := s.List(ctx, shelf.Purges)
	for _, item := range items {
		if recordName().MatchString(item.Name) {
			names = append(names, item.Name)
		}
	}
	return names, err
}

func readRecord(ctx context.Context, s shelf.Shelf, name string) (record, error) {
	text, err := s.Get(ctx, name)
	if err != nil {
		return record{}, err
	}
	r := newRecord()
	if err := json.Unmarshal(text, &r); err != nil {
		return record{}, fault.New(fault.ErrDamaged, "the store's record shelf/%s cannot be read: %v", name, err).
			Advise("copy it from a clone, or delete it, after which the store no longer refuses what that purge removed")
	}
	return r, nil
}

func (r record) write(ctx context.Context, s shelf.Shelf, name string) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return s.Put(ctx, name, text)
}

// Refusals returns the ids that the records on a shelf name. It reads each record once.
func Refusals(s shelf.Shelf) pack.Refusals {
	var mu sync.Mutex
	var read []string
	var ids map[objects.ID]bool
	return func(ctx context.Context) (map[objects.ID]bool, error) {
		names, err := recordNames(ctx, s)
		mu.Lock()
		defer mu.Unlock()
		if err != nil || slices.Equal(names, read) {
			return ids, err
		}
		all := map[objects.ID]bool{}
		for _, name := range names {
			r, err := readRecord(ctx, s, name)
			if err != nil {
				return nil, err
			}
			r.addRefusedTo(all)
		}
		read, ids = names, all
		return ids, nil
	}
}

// unfinished lists the records whose purges have begun on this store and not ended.
func unfinished(ctx context.Context, s shelf.Shelf) ([]string, error) {
	text, err := s.Get(ctx, shelf.Purging)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Fields(string(text)), err
}

// IsUnfinished reports whether a purge of the store was cut short.
func IsUnfinished(ctx context.Context, s shelf.Shelf) (bool, error) {
	names, err := unfinished(ctx, s)
	return len(names) > 0, err
}

// begin marks a record as unfinished, and then writes it.
func (r record) begin(ctx context.Context, s shelf.Shelf, name string) error {
	names, err := unfinished(ctx, s)
	if err != nil {
		return err
	}
	if err := s.Put(ctx, shelf.Purging, []byte(strings.Join(append(names, name), "\n"))); err != nil {
		return err
	}
	return r.write(ctx, s, name)
}
