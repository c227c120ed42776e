package refs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/reflog"
)

// Expiry says which entries a log forgets. The zero Expiry forgets nothing.
type Expiry struct {
	Until time.Time // entries made at or before it expire
	Spare []Ref     // logs that never do
	// Map, if set, gives what is to stand for each entry, as a purge needs.
	Map func(Entry) Entry
}

// Apply returns what is left of e. The head of a label, a tag or a list of stashes always stays,
// but once it is old it no longer says where it came from.
func (x Expiry) Apply(e Entry, isHead bool) (left Entry, kept bool) {
	if x.Map != nil {
		e = x.Map(e)
	}
	if x.Until.IsZero() || e.At.After(x.Until) || slices.Contains(x.Spare, e.Ref) {
		return e, true
	}
	e.From = Target{}
	return e, isHead && e.Op != Delete && (e.Ref.Space != System || strings.HasPrefix(e.Ref.Name, stashesPrefix))
}

var errNothingExpires = errors.New("nothing expires")

// Expire implements [Store].
func (f *Folder) Expire(ctx context.Context, x Expiry) (expired int, err error) {
	files, err := f.allFiles()
	if err != nil {
		return 0, err
	}
	horizon, err := f.Horizon(ctx)
	if err != nil {
		return 0, err
	}
	for _, file := range files {
		err := f.log(file).Rewrite(ctx, func(records [][]byte) (left [][]byte, err error) {
			changed := false
			for i, record := range records {
				was, err := f.entry(file, record)
				if err != nil {
					return nil, err
				}
				e, kept := x.Apply(was, i == len(records)-1)
				changed = changed || !kept || e != was
				if kept {
					if record, err = e.MarshalBinary(); err != nil {
						return nil, err
					}
					left = append(left, record)
				}
			}
			if !changed {
				return nil, errNothingExpires
			}
			if len(left) < len(records) && x.Until.After(horizon) {
				if err := f.setHorizon(x.Until); err != nil {
					return nil, err
				}
				horizon = x.Until
			}
			expired += len(records) - len(left)
			return left, ctx.Err()
		})
		if err != nil && !errors.Is(err, errNothingExpires) {
			return expired, err
		}
	}
	if expired == 0 {
		return 0, nil
	}
	return expired, f.disk.Remove(f.receiptsPath()) // It may name labels that have just been forgotten.
}

func (f *Folder) horizonPath() string { return filepath.Join(f.dir, "expired") }

func (f *Folder) setHorizon(at time.Time) error {
	return f.disk.WriteFile(f.horizonPath(), []byte(at.UTC().Format(time.RFC3339Nano)+"\n"))
}

// Horizon implements [Store].
func (f *Folder) Horizon(context.Context) (time.Time, error) {
	text, err := os.ReadFile(f.horizonPath())
	if errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, nil
	}
	if err != nil {
		return time.Time{}, err
	}
	if horizon, err := time.Parse(time.RFC3339Nano, strings.TrimSpace(string(text))); err == nil {
		return horizon, nil
	}
	info, err := os.Stat(f.horizonPath()) // The file is damaged, but its own time is later than any that it held.
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

func (f *Folder) allFiles() (all []logFile, err error) {
	for _, space := range spaces {
		files, err := f.files(space)
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}

// EachLog visits the log of every ref, with a function that validates its records, for checking and repair.
func (f *Folder) EachLog(visit func(log *reflog.Log, valid func(record []byte) error) error) error {
	files, err := f.allFiles()
	if err != nil {
		return err
	}
	for _, file := range files {
		valid := func(record []byte) error {
			_, err := f.entry(file, record)
			return err
		}
		if err := visit(f.log(file), valid); err != nil {
			return err
		}
	}
	return nil
}
