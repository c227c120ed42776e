package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type statRequest struct {
	Path Text `json:"path" jsonschema:"from the root of the snapshot"`
	Source
}

type readRequest struct {
	statRequest
	Range
}

type readReply struct {
	*Version
	Path Text `json:"path"`
	Content
}

func (s *Service) read(ctx context.Context, r readRequest) (readReply, error) {
	return lookAt(ctx, s, "fs_read", r.Source, r.Path, func(at *repo.Snapshot, path string) (reply readReply, err error) {
		content, err := at.Content(path)
		if err != nil {
			return reply, err
		}
		page, err := r.page(ctx, content)
		return readReply{Version: VersionOf(at.Revision()), Path: Text(path), Content: page}, err
	})
}

// Stream is all of a file or value.
type Stream struct {
	*io.SectionReader
	ID objects.ID // of the content
}

// OpenFile is fs_read as a stream.
func (s *Service) OpenFile(ctx context.Context, from Source, given Text) (Stream, error) {
	return lookAt(ctx, s, "fs_read", from, given, func(at *repo.Snapshot, path string) (Stream, error) {
		e, _ := at.Entry(path) // Content fails in the same way.
		content, err := at.Content(path)
		return Stream{content, e.ID}, err
	})
}

// ArchiveRequest asks for a snapshot as one file.
type ArchiveRequest struct {
	Path   Text   `json:"path,omitempty" jsonschema:"the directory to take; the root if absent"`
	Format string `json:"format,omitempty" jsonschema:"tar or zip; tar if absent"`
	Prefix Text   `json:"prefix,omitempty" jsonschema:"what to put in front of each name"`
	Source
}

// Archive is one that is ready to be streamed.
type Archive struct {
	Format string
	ID     objects.ID // It stands for the bytes.
	Write  func(io.Writer) error
}

// OpenArchive checks a request, and writes nothing yet.
func (s *Service) OpenArchive(ctx context.Context, r ArchiveRequest) (Archive, error) {
	return lookAt(ctx, s, "fs_archive", r.Source, r.Path, func(at *repo.Snapshot, dir string) (Archive, error) {
		o := repo.ArchiveOptions{Format: cmp.Or(r.Format, "tar"), Prefix: string(r.Prefix)}
		if err := o.Check(); err != nil {
			return Archive{}, err
		}
		files, err := at.Folder(dir)
		if err != nil {
			return Archive{}, err
		}
		id := objects.Sum(objects.KindChunk, fmt.Append(nil, files.Revision().CA, o.Format, "/", o.Prefix))
		return Archive{Format: o.Format, ID: id, Write: func(w io.Writer) error { return files.Archive(ctx, w, o) }}, nil
	})
}

type pathEntry struct {
	Path Text `json:"path"`
	*Entry
}

type statReply struct {
	*Version
	pathEntry
}

func (s *Service) stat(ctx context.Context, r statRequest) (statReply, error) {
	return lookAt(ctx, s, "fs_stat", r.Source, r.Path, func(at *repo.Snapshot, path string) (statReply, error) {
		e, err := at.Entry(path)
		return statReply{VersionOf(at.Revision()), pathEntry{Text(path), EntryOf(e)}}, err
	})
}

type listRequest struct {
	Path      Text `json:"path,omitempty" jsonschema:"the directory; the root if absent"`
	Recursive bool `json:"recursive,omitempty" jsonschema:"list what its subdirectories hold too"`
	Source
	Paging
}

type listReply struct {
	*Version
	Page
	Entries []pathEntry `json:"entries"`
}

var errFull = errors.New("the page is full")

func (s *Service) list(ctx context.Context, r listRequest) (listReply, error) {
	return lookAt(ctx, s, "fs_list", r.Source, r.Path, func(at *repo.Snapshot, dir string) (listReply, error) {
		if err := r.check(); err != nil {
			return listReply{}, err
		}
		reply := listReply{Version: VersionOf(at.Revision()), Entries: []pathEntry{}}
		n := 0
		err := at.Walk(dir, func(path string, e objects.Entry) error {
			n++
			if n > r.end() {
				return errFull
			}
			if n > r.Offset {
				reply.Entries = append(reply.Entries, pathEntry{Text(path), EntryOf(e)})
			}
			if !r.Recursive {
				return objects.Skip
			}
			return ctx.Err()
		})
		if err != nil && !errors.Is(err, errFull) {
			return listReply{}, err
		}
		return fit(ctx, r.Paging, func(p Paging) listReply {
			return listReply{Version: reply.Version, Page: p.of(n), Entries: firstOf(p, reply.Entries)}
		}), nil
	})
}

type diffRequest struct {
	From  Text   `json:"from,omitempty" jsonschema:"a label, tag or id; the parent of the other side if absent"`
	To    Text   `json:"to,omitempty" jsonschema:"a label, tag or id; the label if absent"`
	Paths []Text `json:"paths,omitempty" jsonschema:"compare only these files and directories"`
	Patch bool   `json:"patch,omitempty" jsonschema:"add each change's unified diff, up to 64 KiB of it"`
	Source
	Paging
}

type diffReply struct {
	Total        int  `json:"total"`
	TotalKeys    int  `json:"total_keys"`
	LinksChanged bool `json:"links_changed"`
	Page
	Changes []Change `json:"changes"`
	Keys    []Change `json:"keys"`
	// RenameLimits says which limits may have hidden a rename.
	RenameLimits []string `json:"rename_limits,omitempty"`
}

func (s *Service) diff(ctx context.Context, r diffRequest) (diffReply, error) {
	return observe(ctx, s, "fs_diff", r.Run, func() (diffReply, error) {
		if err := r.check(); err != nil {
			return diffReply{}, err
		}
		d, err := s.compare(ctx, r)
		if err != nil {
			return diffReply{}, err
		}
		changes := pageOf(r.Paging, d.Changes)
		room, each := maxBytes, defaultBytes
		if r.Limit == 0 && isForModel(ctx) {
			each = modelBytes * 3 / 4
		}
		reply := diffReply{
			Total: len(d.Changes), TotalKeys: len(d.Keys), LinksChanged: d.Links,
			Changes: List(changes, ChangeOf), Keys: List(pageOf(r.Paging, d.Keys), ChangeOf), RenameLimits: d.RenameLimits,
		}
		for i := 0; r.Patch && i < len(changes); i++ {
			text := &clipped{room: min(room, each)}
			if err := patch.Write(text, changes[i], d.Open, patch.Options{Context: patch.DefaultContext}); err != nil && !errors.Is(err, errFull) {
				return reply, err
			}
			reply.Changes[i].Patch = Text(text.text.String())
			reply.Changes[i].PatchCut = text.room < 0
			room -= text.text.Len()
		}
		return fit(ctx, r.Paging, func(p Paging) diffReply {
			page := reply
			page.Page = p.of(max(len(d.Changes), len(d.Keys)))
			page.Changes = firstOf(p, reply.Changes)
			page.Keys = firstOf(p, reply.Keys)
			return page
		}), nil
	}, r.From, r.To)
}

func (s *Service) compare(ctx context.Context, r diffRequest) (repo.Diff, error) {
	paths, err := s.treePaths(r.Paths)
	if err != nil {
		return repo.Diff{}, err
	}
	to, err := s.revision(ctx, cmp.Or(r.To, r.Label))
	if err != nil {
		return repo.Diff{}, err
	}
	if r.From != "" {
		return s.Store.Diff(ctx, string(r.From), to, paths...)
	}
	c, err := s.Store.ReadCommit(ctx, to)
	if err != nil {
		return repo.Diff{}, err
	}
	return s.Store.Changes(ctx, c, paths...)
}

// clipped keeps the start of what is written to it.
type clipped struct {
	text strings.Builder
	room int
}

func (c *clipped) Write(p []byte) (int, error) {
	n, _ := c.text.Write(p[:max(0, min(len(p), c.room))])
	c.room -= len(p)
	if c.room < 0 {
		return n, errFull
	}
	return n, nil
}
