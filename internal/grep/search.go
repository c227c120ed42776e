package grep

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

const (
	blockSize = 256 << 10
	maxLine   = 64 << 20 // A longer one is searched in pieces.
	sniffSize = 8000     // As in git, a file is binary if it has a NUL this early.
	// A batch of files is searched by one worker, and its lines are held until their turn. A larger file is searched in its turn.
	batchSize = 2 << 20
)

// Query is what to look for.
type Query struct {
	Pattern       *regexp.Regexp
	Invert        bool
	Before, After int  // Lines of context.
	FirstOnly     bool // Each file's first match is enough.
}

// Line is one that was found.
type Line struct {
	Path      string
	Number    int
	Text      string // Without its newline.
	IsContext bool
	IsBinary  bool // Its file is.
}

// File is one to search.
type File struct {
	Path string
	objects.Entry
}

// batch is files that follow each other, and what was found in them.
type batch struct {
	files []File
	size  int64
	lines []Line
	err   error
	done  chan struct{}
}

// FilesOf lists the regular files of a tree that lie within paths, and that match selects unless it is nil.
func FilesOf(r objects.Reader, tree objects.ID, paths []string, match func(string) bool) func(visit func(File) error) error {
	return func(visit func(File) error) error {
		return objects.EachChange(r, objects.EmptyTree(), tree, paths, func(c objects.Change) error {
			if c.To.Type != objects.File || match != nil && !match(c.Path) {
				return nil
			}
			return visit(File{Path: c.Path, Entry: c.To})
		})
	}
}

// Search calls found for each line, in the order of the files that walk lists.
func Search(ctx context.Context, q Query, walk func(visit func(File) error) error, open merge.Opener, found func(Line) error) error {
	group, ctx := errgroup.WithContext(ctx)
	workers := runtime.GOMAXPROCS(0)
	inOrder, todo := make(chan *batch, 4*workers), make(chan *batch, 4*workers)
	newScanner := func() *scanner { return &scanner{Query: q, clue: clueOf(q.Pattern), open: open} }
	for range workers {
		group.Go(func() error {
			s := newScanner()
			for b := range todo {
				b.err = s.scanAll(ctx, b.files, func(l Line) error {
					b.lines = append(b.lines, l)
					return nil
				})
				close(b.done)
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(inOrder)
		defer close(todo)
		return makeBatches(walk, func(b *batch) error {
			if b.size <= batchSize {
				b.done = make(chan struct{})
				todo <- b
			}
			select {
			case inOrder <- b:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	group.Go(func() error { return report(ctx, inOrder, newScanner(), found) })
	return group.Wait()
}

func makeBatches(walk func(visit func(File) error) error, send func(*batch) error) error {
	const perFile = 1000
	b := &batch{}
	err := walk(func(f File) (err error) {
		if len(b.files) > 0 && b.size+f.Size+perFile > batchSize {
			err = send(b)
			b = &batch{}
		}
		b.files = append(b.files, f)
		b.size += f.Size + perFile
		return err
	})
	if err != nil {
		return err
	}
	return send(b)
}

func report(ctx context.Context, inOrder <-chan *batch, s *scanner, found func(Line) error) error {
	for b := range inOrder {
		if b.done == nil {
			b.err = s.scanAll(ctx, b.files, found)
		} else {
			<-b.done
		}
		for _, l := range b.lines {
			if err := found(l); err != nil {
				return err
			}
		}
		if b.err != nil {
			return b.err
		}
	}
	return nil
}

// scanner searches one file after another, a block at a time.
type scanner struct {
	Query
	clue           clue
	open           merge.Opener
	buffer, folded []byte

	line    Line   // The latest of this file.
	earlier []Line // Those before it that may be needed as context.
	owed    int    // How many lines of context are still to follow a match.
	found   func(Line) error
}

var errEnough = errors.New("one match is enough")

func (s *scanner) scanAll(ctx context.Context, files []File, found func(Line) error) error {
	s.found = found
	for _, f := range files {
		if err := s.scan(ctx, f); err != nil && !errors.Is(err, errEnough) {
			return err
		}
	}
	return nil
}

func (s *scanner) scan(ctx context.Context, f File) error {
	r, err := s.open(f.Path, f.Entry, false)
	if err != nil {
		return err
	}
	defer r.Close()
	s.line = Line{Path: f.Path}
	s.earlier = nil
	s.owed = 0
	held := s.buffer[:0]
	for isFirst := true; ctx.Err() == nil; isFirst = false {
		held = slices.Grow(held, blockSize)
		s.buffer = held
		n, err := io.ReadFull(r, held[len(held):len(held)+blockSize])
		isLast := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !isLast {
			return err
		}
		whole := bytes.LastIndexByte(held[len(held):len(held)+n], '\n') + 1
		if whole > 0 {
			whole += len(held)
		}
		held = held[:len(held)+n]
		if isFirst {
			s.line.IsBinary = bytes.IndexByte(held[:min(n, sniffSize)], 0) >= 0
		}
		if isLast || len(held) > maxLine {
			whole = len(held)
		}
		if err := s.scanLines(held[:whole], isLast); err != nil || isLast {
			return err
		}
		held = held[:copy(held, held[whole:])]
	}
	return ctx.Err()
}

// scanLines goes from clue to clue if it can, and otherwise looks at each line.
func (s *scanner) scanLines(text []byte, isLast bool) error {
	if len(s.clue.pieces) == 0 || s.Invert || s.Before+s.After > 0 {
		for line := range bytes.Lines(text) {
			if err := s.scanLine(line); err != nil {
				return err
			}
		}
		return nil
	}
	searched := s.searchable(text)
	next := slices.Repeat([]int{-1}, len(s.clue.pieces)) // Where each piece is next.
	for at := 0; ; {
		for i, piece := range s.clue.pieces {
			if next[i] < at {
				before, _, _ := bytes.Cut(searched[at:], piece)
				next[i] = at + len(before)
			}
		}
		hit := slices.Min(next)
		if hit == len(text) {
			if !isLast {
				s.line.Number += bytes.Count(text[at:], []byte("\n"))
			}
			return nil
		}
		start := at + bytes.LastIndexByte(text[at:hit], '\n') + 1
		s.line.Number += bytes.Count(text[at:start], []byte("\n"))
		line, _, _ := bytes.Cut(text[start:], []byte("\n"))
		at = min(start+len(line)+1, len(text))
		if err := s.scanLine(line); err != nil {
			return err
		}
	}
}

// searchable is text in the case of the clue, at the same offsets.
func (s *scanner) searchable(text []byte) []byte {
	if !s.clue.fold {
		return text
	}
	s.folded = append(s.folded[:0], text...)
	for i, c := range s.folded {
		s.folded[i] = lowerCase[c]
	}
	return s.folded
}

var lowerCase = func() (table [256]byte) {
	for i := range table {
		table[i] = byte(i)
		if 'A' <= i && i <= 'Z' {
			table[i] += 'a' - 'A'
		}
	}
	return table
}()

func (s *scanner) scanLine(text []byte) error {
	text = bytes.TrimSuffix(text, []byte("\n"))
	s.line.Number++
	line := s.line
	line.IsContext = s.Pattern.Match(text) == s.Invert
	if line.IsContext && s.owed+s.Before == 0 {
		return nil
	}
	line.Text = string(text)
	switch {
	case !line.IsContext:
		s.owed = s.After
	case s.owed > 0:
		s.owed--
	default:
		s.earlier = append(s.earlier[max(0, len(s.earlier)+1-s.Before):], line)
		return nil
	}
	for _, l := range append(s.earlier, line) {
		if err := s.found(l); err != nil {
			return err
		}
	}
	s.earlier = nil
	if s.FirstOnly {
		return errEnough
	}
	return nil
}
