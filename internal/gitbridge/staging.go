package gitbridge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/snap/snap/internal/attributes"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// Staging says what `git add` would store for the files of a working directory.
type Staging struct {
	Checkout *Checkout // nil if the directory is in none
	// Allowed has the paths that a person lets go to git though it ignores them, or though their filter is missing.
	Allowed trees.PathSet
	// Asked has more files that may go though git ignores them.
	Asked []string
}

// Checkout is the git checkout that a working directory is, or lies in.
type Checkout struct {
	repo    *Repository
	prefix  string
	ignores func(path string) bool

	attributes *gitcli.Process // It is started when it is first needed.
	sparse     map[string]bool // The files that are left off the disk, and their folders. nil until it is needed.
}

// OpenCheckout opens the checkout at top, for the directory whose path from there is dir.
// ignores reports whether git ignores a file of that directory, and does not track it.
func OpenCheckout(ctx context.Context, top, dir string, ignores func(path string) bool) (*Checkout, error) {
	repo, err := Open(ctx, top)
	if err != nil {
		return nil, err
	}
	c := &Checkout{repo: repo, ignores: ignores}
	if dir != "" {
		c.prefix = dir + "/"
	}
	return c, nil
}

// Close stops the processes that it has started.
func (s Staging) Close() {
	if s.Checkout == nil {
		return
	}
	s.Checkout.repo.Close()
	if s.Checkout.attributes != nil {
		s.Checkout.attributes.Close()
	}
}

// LeavesOut reports whether `git add` would pass over a new file, which nobody has asked for by name.
func (s Staging) LeavesOut(path string) bool {
	return s.Checkout != nil && !s.Allowed.Holds(path) && !slices.Contains(s.Asked, path) && s.Checkout.ignores(path)
}

// isSparse reports whether a sparse checkout leaves off the disk the file at path, or any beneath it.
func (s Staging) isSparse(path string) (bool, error) {
	c := s.Checkout
	if c == nil {
		return false, nil
	}
	if c.sparse == nil {
		out, err := c.repo.run("", "ls-files", "-t", "-z")
		if err != nil {
			return false, err
		}
		c.sparse = map[string]bool{}
		for _, field := range gitcli.Fields(out) {
			skipped, ok := strings.CutPrefix(field, "S "+c.prefix)
			for ok && skipped != "" && !c.sparse[skipped] {
				c.sparse[skipped] = true
				skipped = objects.Parent(skipped)
			}
		}
	}
	return c.sparse[path], nil
}

// StagedFile is a file on its way to git.
type StagedFile struct {
	Path   string
	Store  objects.Reader
	Blob   objects.Blob
	Filter string       // The one that the attributes in its own commit give it.
	InGit  objects.Blob // Its last version, if git has that byte for byte.
}

// Convert returns the id of what git would store for a file, or none if that is the file as it is.
// With keep, the checkout's repository gains that object. It fails rather than let a file past a filter that is missing.
func (s Staging) Convert(f StagedFile, keep bool) (Hash, error) {
	var rules conversion
	if s.Checkout != nil {
		var err error
		rules, err = s.Checkout.conversionOf(f.Path)
		if err != nil {
			return Hash{}, err
		}
	}
	if !rules.hasProgram && !s.Allowed.Holds(f.Path) {
		for _, filter := range []string{rules.filter, f.Filter} {
			if attributes.MayHide(filter) || filter != "" && filter == rules.filter {
				return Hash{}, fault.New(fault.ErrDenied, "git's filter %q applies to %q, and is not set up here", filter, f.Path).
					Try(nextstep.SetUpFilter, f.Path)
			}
		}
	}
	isConverted, err := rules.changes(f)
	if err != nil || !isConverted {
		return Hash{}, err
	}
	return s.Checkout.hash(f, rules, keep)
}

// conversion is what git does to one file as it adds it.
type conversion struct {
	filter     string
	hasProgram bool // The filter is set up.
	rewrites   bool // It has an $Id$ or another encoding.
	lineEnds   bool // CRLF becomes LF.
	guesses    bool // That is so only for a file that git takes for text.
}

// changes reports whether the conversion may change a file.
func (c conversion) changes(f StagedFile) (bool, error) {
	if c.hasProgram || c.rewrites || !c.lineEnds {
		return c.hasProgram || c.rewrites, nil
	}
	if c.guesses && f.InGit.Size > 0 { // git leaves alone a file that it already has with CRLF.
		if kept, err := hasCarriageReturn(f.Store, f.InGit); kept || err != nil {
			return false, err
		}
	}
	return hasCarriageReturn(f.Store, f.Blob)
}

func hasCarriageReturn(r objects.Reader, b objects.Blob) (bool, error) {
	content := objects.OpenBlob(r, b)
	buffer := make([]byte, min(b.Size+1, 64<<10))
	for {
		n, err := content.Read(buffer)
		switch {
		case bytes.IndexByte(buffer[:n], '\r') >= 0:
			return true, nil
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, err
		}
	}
}

var convertingAttributes = []string{"filter", "ident", "working-tree-encoding", "text", "crlf", "eol"}

// attributesOf asks git for a path's converting attributes. The result lacks those that are unspecified.
func (c *Checkout) attributesOf(path string) (_ map[string]string, err error) {
	if c.attributes == nil {
		// A file monitor is of no use here, and would share the input.
		git := gitcli.Typed{Dir: c.repo.git.Dir, Env: []string{"GIT_FLUSH=1"}}.With("core.fsmonitor", "")
		c.attributes, err = git.Start(c.repo.ctx, append([]string{"check-attr", "-z", "--stdin"}, convertingAttributes...)...)
		if err != nil {
			return nil, err
		}
	}
	_, _ = io.WriteString(c.attributes.Stdin, c.prefix+path+"\x00") // If git has gone, reading says so.
	values := map[string]string{}
	for _, name := range convertingAttributes {
		var value string
		for range 3 { // The path and the attribute come first.
			value, err = c.attributes.Stdout.ReadString(0)
			if err != nil {
				return nil, whyEnded(c.attributes)
			}
		}
		if value != "unspecified\x00" {
			values[name] = strings.TrimSuffix(value, "\x00")
		}
	}
	return values, nil
}

func (c *Checkout) conversionOf(path string) (conversion, error) {
	values, err := c.attributesOf(path)
	if err != nil {
		return conversion{}, err
	}
	settings, err := c.repo.allSettings()
	if err != nil {
		return conversion{}, err
	}
	rules := conversion{rewrites: values["ident"] == "set" || values["working-tree-encoding"] != ""}
	if filter := values["filter"]; filter != "set" && filter != "unset" {
		rules.filter = filter
		rules.hasProgram = settings["filter."+filter+".clean"] != "" || settings["filter."+filter+".process"] != ""
	}
	text := cmp.Or(values["text"], values["crlf"])
	isDeclared := text != "" || values["eol"] != ""
	isAutomatic := gitcli.IsTrue(settings["core.autocrlf"]) || strings.EqualFold(settings["core.autocrlf"], "input")
	rules.lineEnds = text != "unset" && (isDeclared || isAutomatic)
	rules.guesses = text == "auto" || !isDeclared
	return rules, nil
}

// gitFor runs git so that what it writes is durable, and a filter that fails is an error. git would otherwise go on without the filter.
func (c *Checkout) gitFor(rules conversion) gitcli.Typed {
	git := c.repo.git.With("core.fsync", "loose-object")
	if rules.hasProgram {
		git = git.With("filter."+rules.filter+".required", "true")
	}
	return git
}

// hash has git convert a file.
func (c *Checkout) hash(f StagedFile, rules conversion, keep bool) (Hash, error) {
	args := []string{"hash-object", "--stdin", "--path=" + c.prefix + f.Path}
	if keep {
		args = append(args, "-w")
	}
	out, err := c.gitFor(rules).Run(c.repo.ctx, objects.OpenBlob(f.Store, f.Blob), args...)
	if fault.Is[*gitcli.ExitError](err) {
		return Hash{}, fault.New(err, "git could not convert %q: %v", f.Path, err).Advise("check that git add works on that file")
	}
	return ParseHash(strings.TrimSpace(string(out))), err
}
