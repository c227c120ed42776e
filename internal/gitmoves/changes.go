package gitmoves

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/gitcli"
)

// File is a path as a git commit has it. The zero File is none.
type File struct {
	Mode string // As git spells it.
	ID   string
}

// Change is a path of the working directory that differs between two commits.
type Change struct {
	Path     string
	From, To File
	// Opaque is set if git's copy is not what it puts on disk, as for a submodule or under a filter.
	Opaque bool
}

// Changes lists what differs across a range.
func (c *Checkout) Changes(ctx context.Context, r Range) ([]Change, error) {
	if r.From == "" {
		empty, err := c.ask(ctx, "hash-object", "-t", "tree", "--no-filters", "--stdin")
		if err != nil {
			return nil, err
		}
		r.From = empty
	}
	out, err := c.git.Run(ctx, nil, "diff-tree", "-r", "-z", "--no-renames", r.From, r.To)
	if err != nil {
		return nil, err
	}
	return c.parseChanges(ctx, out)
}

// Dirty lists the paths of head or the index that may be otherwise on disk. Only From is set in each.
func (c *Checkout) Dirty(ctx context.Context, head string) ([]Change, error) {
	// It may read working files, so the settings are looked at afresh.
	out, err := c.Repo().Run(ctx, nil, "diff-index", "-z", "--no-renames", head, "--")
	if err != nil {
		return nil, err
	}
	changes, err := c.parseChanges(ctx, out)
	for i := range changes {
		changes[i].To = File{}
	}
	return changes, err
}

// Paths lists the files that a commit has in the working directory.
func (c *Checkout) Paths(ctx context.Context, commit string) ([]string, error) {
	out, err := c.git.Run(ctx, nil, "ls-tree", "-r", "-z", "--name-only", commit)
	var paths []string
	for _, fromTop := range gitcli.Fields(out) {
		if path, isInside := strings.CutPrefix(fromTop, c.prefix); isInside {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// parseChanges reads git's raw format, in which each path follows ":MODE MODE ID ID STATUS".
func (c *Checkout) parseChanges(ctx context.Context, out []byte) ([]Change, error) {
	const submodule = "160000"
	var changes []Change
	for f := gitcli.Fields(out); len(f) >= 2; f = f[2:] {
		header := strings.Fields(strings.TrimPrefix(f[0], ":"))
		if len(header) != 5 {
			return nil, fmt.Errorf("git described a change as %.200q", f[0])
		}
		path, isInside := strings.CutPrefix(f[1], c.prefix)
		if !isInside {
			continue
		}
		changes = append(changes, Change{
			Path:   path,
			From:   fileOf(header[0], header[2]),
			To:     fileOf(header[1], header[3]),
			Opaque: header[0] == submodule || header[1] == submodule,
		})
	}
	return changes, c.markConverted(ctx, changes)
}

func fileOf(mode, id string) File {
	if mode == "000000" {
		return File{}
	}
	return File{Mode: mode, ID: id}
}

// markConverted marks the paths whose attributes have git change more than their line ends.
func (c *Checkout) markConverted(ctx context.Context, changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	var paths []string
	for _, change := range changes {
		paths = append(paths, c.prefix+change.Path)
	}
	converting, err := c.git.Attributes(ctx, paths, "filter", "ident", "working-tree-encoding")
	for i := range changes {
		changes[i].Opaque = changes[i].Opaque || len(converting[paths[i]]) > 0
	}
	return err
}

// ReadBlobs visits the content of each id that git has, in order. The visitor need not read it.
func (c *Checkout) ReadBlobs(ctx context.Context, ids []string, visit func(id string, size int64, content io.Reader) error) error {
	if len(ids) == 0 {
		return nil
	}
	reader, writer := io.Pipe()
	var group errgroup.Group
	group.Go(func() error {
		input := strings.NewReader(strings.Join(ids, "\n") + "\n")
		return writer.CloseWithError(c.git.Stream(ctx, input, writer, "cat-file", "--batch"))
	})
	err := visitBatch(bufio.NewReader(reader), len(ids), visit)
	if err == nil {
		_, err = io.Copy(io.Discard, reader) // It ends with git's own error.
	}
	_ = reader.Close() // Neither can fail.
	_ = group.Wait()
	return err
}

func visitBatch(r *bufio.Reader, count int, visit func(id string, size int64, content io.Reader) error) error {
	for range count {
		header, err := r.ReadString('\n')
		if err != nil {
			return err
		}
		if strings.HasSuffix(header, " missing\n") { // A partial clone has not fetched it.
			continue
		}
		var id, kind string
		var size int64
		if _, err := fmt.Sscan(header, &id, &kind, &size); err != nil {
			return fmt.Errorf("git described an object as %.200q", header)
		}
		content := &io.LimitedReader{R: r, N: size}
		if err := visit(id, size, content); err != nil {
			return err
		}
		if _, err := io.CopyN(io.Discard, r, content.N+int64(len("\n"))); err != nil {
			return err
		}
	}
	return nil
}
