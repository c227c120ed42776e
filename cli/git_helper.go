package cli

import (
	"bufio"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/repo"
)

// remoteHelperCommand speaks the protocol of gitremote-helpers(7), with the
// capabilities fetch and push: objects go straight into and out of GIT_DIR.
type remoteHelperCommand struct {
	*app
	unshallow bool
}

func (c *remoteHelperCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "remote-helper REMOTE PATH", Short: "Answer git, which runs this as git-remote-snap", Hidden: true,
		Example: `git clone snap::path/to/project   # git runs snap itself`,
		Args:    takes(1, 2), Annotations: textArgs(),
		RunE: c.run,
	}
}

func (c *remoteHelperCommand) run(_ *cobra.Command, args []string) error {
	typed := strings.TrimPrefix(args[len(args)-1], "snap://")
	if repo.IsURL(typed) {
		return c.answerFromURL(typed)
	}
	path := c.env.abs(typed)
	if err := c.open(path); err != nil {
		return err
	}
	return c.answer(bufio.NewScanner(c.env.Stdin), func() error {
		if filepath.IsAbs(typed) || len(args) == 1 {
			return nil
		}
		// git does this for its own paths. Read from inside the clone, a relative one would lead astray.
		_, err := c.runGit("config", "remote."+args[0]+".url", "snap::"+path)
		return err
	})
}

// open opens the store at path, or that of the working directory there.
func (c *remoteHelperCommand) open(path string) (err error) {
	c.repo.store, err = repo.Open(path, c.repo.options())
	if !errors.Is(err, repo.ErrNotFound) {
		return err
	}
	if _, statErr := os.Stat(path); statErr != nil {
		return err
	}
	c.repo.dir, err = repo.OpenDir(c.ctx, path, c.repo.options())
	if err != nil {
		return err
	}
	c.repo.store = c.repo.dir.Store()
	return nil
}

// answerFromURL refuses credentials, which git would copy into its settings, its logs and its messages.
// A clone that is refused leaves nothing behind.
func (c *remoteHelperCommand) answerFromURL(location string) (err error) {
	if public := address.Public(location); public != location {
		return fail("git would save and print the secret in the URL of %s", public).
			Advise("use snap::%s, with a server's token in SNAP_TOKEN, or a bucket's keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", public)
	}
	if c.repo.store, err = repo.Open(location, c.repo.options()); err != nil {
		return err
	}
	return c.answer(bufio.NewScanner(c.env.Stdin), func() error { return nil })
}

func (c *remoteHelperCommand) answer(lines *bufio.Scanner, onClone func() error) (err error) {
	var push gitPush
	for lines.Scan() && lines.Text() != "" {
		switch command, _, _ := strings.Cut(lines.Text(), " "); command {
		case "capabilities":
			c.reply("fetch", "push", "option", "")
		case "option":
			if lines.Text() == "option cloning true" {
				err = onClone()
			}
			c.setOption(strings.Fields(lines.Text()), &push)
		case "list":
			push.listed, err = c.list()
		case "fetch":
			err = c.fetch(readBatch(lines))
		case "push":
			err = c.push(readBatch(lines), push)
		default:
			err = fail("git asked for %.80q, which snap does not know", lines.Text())
		}
		flushErr := c.out.Flush() // git hears what was said before a failure, too.
		if err != nil {
			return err
		}
		if flushErr != nil {
			return flushErr
		}
	}
	return lines.Err()
}

func (c *remoteHelperCommand) reply(lines ...string) {
	c.out.Put([]byte(strings.Join(lines, "\n") + "\n"))
}

func (c *remoteHelperCommand) runGit(args ...string) (string, error) {
	git := exec.CommandContext(c.ctx, "git", args...)
	git.Env = c.env.Environ
	git.Dir = c.env.Dir
	out, err := git.Output()
	return strings.TrimSpace(string(out)), err
}

func (c *remoteHelperCommand) setOption(words []string, push *gitPush) {
	switch arg(words, 1) {
	case "dry-run":
		push.dryRun = arg(words, 2) == "true"
		c.reply("ok")
	case "cas":
		lease, err := strconv.Unquote(arg(words, 2)) // git quotes a name that is not ASCII.
		if err != nil {
			lease = arg(words, 2)
		}
		push.leases = append(push.leases, lease)
		c.reply("ok")
	case "verbosity", "progress", "followtags", "cloning":
		c.reply("ok")
	case "force-if-includes": // git has checked it against the list.
		c.reply("ok")
	case "depth":
		c.unshallow = arg(words, 2) != "0"
		if c.unshallow && arg(words, 2) != strconv.Itoa(math.MaxInt32) { // That is how git says --unshallow.
			c.ui.warn("snap sends the whole history; git's option depth has no effect")
		}
		c.reply("ok")
	case "deepen-since", "deepen-not", "filter":
		c.ui.warn("snap sends the whole history; git's option " + arg(words, 1) + " has no effect")
		fallthrough
	default:
		c.reply("unsupported")
	}
}

// readBatch returns the last word of this line and of each that follows, up to a blank one.
func readBatch(lines *bufio.Scanner) (words []string) {
	for more := true; more && lines.Text() != ""; more = lines.Scan() {
		words = append(words, lines.Text()[strings.LastIndexByte(lines.Text(), ' ')+1:])
	}
	return words
}

// gitHead is the branch that a clone starts on, or "".
func (c *remoteHelperCommand) gitHead() string {
	labels, _ := c.repo.store.Labels(c.ctx) // Listing them for git reports a failure.
	current, _, _ := c.repo.store.Head(c.ctx)
	for _, name := range [...]string{current, repo.DefaultLabel, "master"} {
		if slices.ContainsFunc(labels, func(l repo.Label) bool { return l.Name == name }) {
			return repo.GitRef{Name: name}.FullName()
		}
	}
	if len(labels) == 0 {
		return ""
	}
	return repo.GitRef{Name: labels[0].Name}.FullName()
}

func (c *remoteHelperCommand) list() ([]repo.GitRef, error) {
	dir, _ := c.gitDir() // git ls-remote has none.
	all, err := c.repo.store.GitRefsFor(c.ctx, dir)
	if err != nil {
		return nil, err
	}
	for _, r := range all {
		c.reply(r.Git + " " + r.FullName())
		if r.Peeled != "" {
			c.reply(r.Peeled + " " + r.FullName() + "^{}") // With this, git fetches the tags on what it fetches.
		}
	}
	if head := c.gitHead(); head != "" {
		c.reply("@" + head + " HEAD")
	}
	c.reply("")
	return all, nil
}

func (c *remoteHelperCommand) gitDir() (string, error) {
	if dir := c.env.getenv("GIT_DIR"); dir != "" {
		return relativeTo(c.env.Dir, dir), nil
	}
	return "", fail("GIT_DIR is not set").Advise("git runs this helper itself, as in `git clone snap::PATH`")
}

func (c *remoteHelperCommand) fetch(names []string) error {
	dir, err := c.gitDir()
	if err != nil {
		return err
	}
	for i, name := range names {
		if name == "HEAD" {
			names[i] = c.gitHead()
		} else if !strings.HasPrefix(name, "refs/") {
			return fail("snap cannot fetch a bare git id").Advise("name a branch or tag")
		}
	}
	if c.unshallow {
		names = nil // git does not name the refs that it has, though it wants their history.
	}
	if _, err := c.repo.store.ExportGit(c.ctx, dir, repo.GitOptions{Refs: names, ObjectsOnly: true, Unshallow: c.unshallow}); err != nil {
		return err
	}
	c.reply("")
	return nil
}
