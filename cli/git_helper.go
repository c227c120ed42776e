package cli

import (
	"bufio"
	"cmp"
	"errors"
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
func remoteHelperCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "remote-helper REMOTE PATH", Short: "Answer git, which runs this as git-remote-snap", Hidden: true,
		Example: `git clone snap::path/to/project   # git runs snap itself`,
		Args:    takes(1, 2), Annotations: textArgs(),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			typed := strings.TrimPrefix(args[len(args)-1], "snap://")
			if repo.IsURL(typed) {
				return a.answerGitFromURL(typed)
			}
			path := a.abs(typed)
			if a.opened, err = repo.Open(path, a.options()); errors.Is(err, repo.ErrNotFound) {
				if _, statErr := os.Stat(path); statErr == nil {
					if a.workdir, err = repo.OpenDir(a.ctx, path, a.options()); err == nil {
						a.opened = a.workdir.Store()
					}
				}
			}
			if err != nil {
				return err
			}
			return a.answerGit(bufio.NewScanner(a.env.Stdin), func() error {
				if filepath.IsAbs(typed) || len(args) == 1 {
					return nil
				}
				// git does this for its own paths. Read from inside the clone, a relative one would lead astray.
				_, err := a.runGit("config", "remote."+args[0]+".url", "snap::"+path)
				return err
			})
		},
	}
}

// answerGitFromURL refuses credentials, which git would copy into its settings, its logs and its messages.
// A clone that is refused leaves nothing behind.
func (a *app) answerGitFromURL(location string) (err error) {
	if public := address.Public(location); public != location {
		return fail("git would save and print the secret in the URL of %s", public).
			try("use snap::%s, with a server's token in SNAP_TOKEN, or a bucket's keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", public)
	}
	if a.opened, err = repo.Open(location, a.options()); err != nil {
		return err
	}
	return a.answerGit(bufio.NewScanner(a.env.Stdin), func() error { return nil })
}

func (a *app) answerGit(lines *bufio.Scanner, onClone func() error) (err error) {
	var push gitPush
	for err == nil && lines.Scan() && lines.Text() != "" {
		switch command, _, _ := strings.Cut(lines.Text(), " "); command {
		case "capabilities":
			a.tellGit("fetch", "push", "option", "")
		case "option":
			if lines.Text() == "option cloning true" {
				err = onClone()
			}
			a.setGitOption(strings.Fields(lines.Text()), &push)
		case "list":
			push.listed, err = a.listForGit()
		case "fetch":
			err = a.fetchForGit(readBatch(lines))
		case "push":
			err = a.pushForGit(readBatch(lines), push)
		default:
			err = fail("git asked for %.80q, which snap does not know", lines.Text())
		}
		err = cmp.Or(err, a.out.flush())
	}
	return cmp.Or(err, lines.Err())
}

func (a *app) tellGit(lines ...string) { a.out.put([]byte(strings.Join(lines, "\n") + "\n")) }

func (a *app) runGit(args ...string) (string, error) {
	git := exec.CommandContext(a.ctx, "git", args...)
	git.Env, git.Dir = a.env.Environ, a.env.Dir
	out, err := git.Output()
	return strings.TrimSpace(string(out)), err
}

func (a *app) setGitOption(words []string, push *gitPush) {
	switch arg(words, 1) {
	case "dry-run":
		push.dryRun = arg(words, 2) == "true"
		a.tellGit("ok")
	case "cas":
		lease, err := strconv.Unquote(arg(words, 2)) // git quotes a name that is not ASCII.
		if err != nil {
			lease = arg(words, 2)
		}
		push.leases = append(push.leases, lease)
		a.tellGit("ok")
	case "verbosity", "progress", "followtags", "cloning":
		a.tellGit("ok")
	case "depth", "deepen-since", "deepen-not", "filter":
		a.warn("snap sends the whole history; git's option " + arg(words, 1) + " has no effect")
		fallthrough
	default:
		a.tellGit("unsupported")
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
func (a *app) gitHead() string {
	labels, _ := a.opened.Labels(a.ctx) // Listing them for git reports a failure.
	current, _, _ := a.opened.Head(a.ctx)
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

func (a *app) listForGit() ([]repo.GitRef, error) {
	all, err := a.opened.GitRefs(a.ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range all {
		a.tellGit(r.Git + " " + r.FullName())
		if r.Peeled != "" {
			a.tellGit(r.Peeled + " " + r.FullName() + "^{}") // With this, git fetches the tags on what it fetches.
		}
	}
	if head := a.gitHead(); head != "" {
		a.tellGit("@" + head + " HEAD")
	}
	a.tellGit("")
	return all, nil
}

func (a *app) gitDir() (string, error) {
	if dir := a.getenv("GIT_DIR"); dir != "" {
		return relativeTo(a.env.Dir, dir), nil
	}
	return "", fail("GIT_DIR is not set").try("git runs this helper itself, as in `git clone snap::PATH`")
}

func (a *app) fetchForGit(names []string) error {
	dir, err := a.gitDir()
	if err != nil {
		return err
	}
	for i, name := range names {
		if name == "HEAD" {
			names[i] = a.gitHead()
		} else if !strings.HasPrefix(name, "refs/") {
			return fail("snap cannot fetch a bare git id").try("name a branch or tag")
		}
	}
	if _, err := a.opened.ExportGit(a.ctx, dir, repo.GitOptions{Refs: names, ObjectsOnly: true}); err != nil {
		return err
	}
	a.tellGit("")
	return nil
}
