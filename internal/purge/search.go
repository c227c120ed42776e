package purge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// search looks through every object of both stores, their other files and the logs. It names where it finds a string, or an object that should have gone.
func (s Store) search(ctx context.Context, gone map[objects.ID]bool, texts needles) (searched int, found []string, err error) {
	private, err := s.Keeper.Checkpoints.Packs()
	if err != nil {
		return 0, nil, err
	}
	for _, packs := range []*pack.Store{s.Ledger.Packs, private} {
		if packs == nil {
			continue
		}
		err := packs.EachObject(ctx, len(texts) > 0, func(kind objects.Kind, id objects.ID, data []byte) {
			searched++
			if gone[id] || texts.areIn(data) {
				found = append(found, fmt.Sprintf("the %s %s", kind, id.Short()))
			}
		})
		if err != nil {
			return 0, nil, err
		}
	}
	if len(texts) == 0 {
		return searched, found, nil
	}
	inLogs, err := s.searchLogs(ctx, texts)
	if err != nil {
		return 0, nil, err
	}
	files := s.Ledger.Folder.Files()
	if private != nil {
		files = append(files, s.Keeper.Checkpoints.Folder.Files()...)
	}
	inFiles, err := searchFiles(files, newNeedles(slices.Concat(texts, texts.inJSON())))
	return searched, slices.Concat(found, inLogs, inFiles), err
}

// searchLogs reads the moves, which a bucket keeps compressed.
func (s Store) searchLogs(ctx context.Context, texts needles) (found []string, err error) {
	for _, space := range [...]refs.Space{refs.Labels, refs.Tags, refs.System, refs.Remotes} {
		heads, err := s.Ledger.Refs.List(ctx, space)
		if err != nil {
			return nil, err
		}
		for _, head := range heads {
			for e, err := range s.Ledger.Refs.Log(ctx, head.Ref) {
				if err != nil {
					return nil, err
				}
				if encoded, _ := e.MarshalBinary(); texts.areIn(encoded) { // It has just been decoded.
					found = append(found, "a log of "+string(space))
					break
				}
			}
		}
	}
	return found, nil
}

func searchFiles(files []layout.File, texts needles) (found []string, err error) {
	for _, f := range files {
		if f.Class == layout.Pack || strings.HasSuffix(f.Path, ".page") { // The cache of packs is cleared afterwards.
			continue
		}
		holds, err := fileHolds(f.Path, texts)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if holds {
			found = append(found, f.Path)
		}
	}
	return found, nil
}

func fileHolds(path string, texts needles) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false, err
	}
	hits, err := texts.find(io.NewSectionReader(file, 0, info.Size()))
	return len(hits) > 0, err
}
