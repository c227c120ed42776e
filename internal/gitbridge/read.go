package gitbridge

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/objects"
)

// local runs git so that a partial clone fetches nothing. An older git knows only the second variable.
func (r *Repository) local() gitcli.Typed {
	return gitcli.Typed{Dir: r.git.Dir, Env: []string{"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL="}}
}

// header is what git says of an object before its content. A missing object has the zero header.
type header struct {
	kind plumbing.ObjectType
	size int64
}

// ask has a cat-file process describe an object. It starts the process if need be, and drops it if it has died.
func (r *Repository) ask(process **gitcli.Process, mode string, id Hash) (_ header, err error) {
	if *process == nil {
		*process, err = r.local().Start(r.ctx, "cat-file", mode)
		if err != nil {
			return header{}, err
		}
	}
	p := *process
	_, _ = io.WriteString(p.Stdin, id.String()+"\n") // If git has gone, reading says so.
	line, err := p.Stdout.ReadString('\n')
	if err != nil {
		*process = nil
		return header{}, fmt.Errorf("reading git object %s: %w", id, whyEnded(p))
	}
	fields := strings.Fields(line)
	if len(fields) != 3 { // As in "ID missing".
		return header{}, nil
	}
	kind, kindErr := plumbing.ParseObjectType(fields[1])
	size, sizeErr := strconv.ParseInt(fields[2], 10, 64)
	return header{kind: kind, size: size}, errors.Join(kindErr, sizeErr)
}

// whyEnded is the error of a process that stopped before it had answered.
func whyEnded(p *gitcli.Process) error {
	if err := p.Wait(); err != nil {
		return err
	}
	return io.ErrUnexpectedEOF
}

// Has reports whether the repository holds an object. One that git cannot read counts as missing.
func (r *Repository) Has(id Hash) bool {
	h, err := r.ask(&r.presence, "--batch-check", id)
	return err == nil && h != header{}
}

// open streams an object, and fails at its end unless the bytes match the id. It must be closed before the next is opened.
func (r *Repository) open(id Hash, want plumbing.ObjectType) (*content, error) {
	h, err := r.ask(&r.contents, "--batch", id)
	if h == (header{}) {
		missing := r.explainMissing(id)
		if err == nil || errors.Is(missing, fault.ErrFormat) { // An older git dies where it may not fetch.
			return nil, missing
		}
	}
	if err != nil {
		return nil, err
	}
	c := &content{header: h, id: id, from: r, rest: io.LimitedReader{R: r.contents.Stdout, N: h.size}, sum: newHasher(h.kind, h.size)}
	if want != plumbing.AnyObject && h.kind != want {
		c.close()
		return nil, fmt.Errorf("git object %s is a %s, where a %s belongs", id, h.kind, want)
	}
	return c, nil
}

// content is an object that git is sending.
type content struct {
	header
	id   Hash
	from *Repository
	rest io.LimitedReader
	sum  hash.Hash
}

func (c *content) Read(p []byte) (int, error) {
	n, err := c.rest.Read(p)
	c.sum.Write(p[:n])
	switch {
	case err == nil:
		return n, nil
	case c.rest.N > 0:
		return n, fmt.Errorf("reading git object %s: %w", c.id, whyEnded(c.from.contents))
	case Hash(c.sum.Sum(nil)) != c.id:
		return n, fmt.Errorf("git object %s is damaged: its bytes do not match its id", c.id)
	}
	return n, err
}

// close readies git for the next object. Rather than read much that is not wanted, it stops git.
func (c *content) close() {
	const worthReading = 1 << 20
	p := c.from.contents
	if c.rest.N <= worthReading {
		if _, err := p.Stdout.Discard(int(c.rest.N) + len("\n")); err == nil {
			return
		}
	}
	p.Close()
	c.from.contents = nil
}

// read returns the whole of a commit, tree or tag.
func (r *Repository) read(id Hash, want plumbing.ObjectType) ([]byte, error) {
	c, err := r.open(id, want)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if c.size > objects.MaxSize/2 {
		return nil, fmt.Errorf("git %s %s has %d bytes, over the limit of %d", want, id, c.size, objects.MaxSize/2)
	}
	data := bytes.NewBuffer(make([]byte, 0, c.size+bytes.MinRead))
	_, err = data.ReadFrom(c)
	return data.Bytes(), err
}

func (r *Repository) typeOf(id Hash) (plumbing.ObjectType, error) {
	c, err := r.open(id, plumbing.AnyObject)
	if err != nil {
		return 0, err
	}
	c.close()
	return c.kind, nil
}

func newHasher(kind plumbing.ObjectType, size int64) hash.Hash {
	h := sha1.New()
	fmt.Fprintf(h, "%s %d\x00", kind, size)
	return h
}

func hashOf(kind plumbing.ObjectType, data []byte) Hash {
	h := newHasher(kind, int64(len(data)))
	h.Write(data)
	return Hash(h.Sum(nil))
}
