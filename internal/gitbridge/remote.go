package gitbridge

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
)

// IsURL reports whether git would take source for a URL, in either form, rather than a path.
func IsURL(source string) bool {
	return regexp.MustCompile(`^[^/]+:`).MatchString(source)
}

// LocalPath returns the folder that a path or a file URL names.
func LocalPath(source string) (path string, isLocal bool) {
	if !IsURL(source) {
		return source, true
	}
	u, err := url.Parse(source)
	if err != nil || u.Scheme != "file" {
		return "", false
	}
	return u.Path, true
}

// Redact drops the user and password from a URL, since either may be a token.
func Redact(source string) string {
	return address.Public(source)
}

// Mirror brings a bare repository at dir up to date with the branches and tags at the URL remote, and opens it.
func Mirror(ctx context.Context, remote, dir string) (*Repository, error) {
	r, err := Open(ctx, dir)
	if errors.Is(err, ErrNoRepository) {
		r, err = CreateBare(ctx, dir, "main")
	}
	if err != nil {
		return nil, err
	}
	// Upkeep in the background would outlive the caller's lock on the mirror.
	git := r.git.With("gc.autoDetach", "false").With("maintenance.autoDetach", "false")
	_, err = git.Run(ctx, nil, "fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--update-shallow",
		"--", remote, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
	if err != nil {
		return nil, unreachable(err, "fetch", remote)
	}
	return r, nil
}

// unreachable words git's failure to reach a URL, without the URL's secrets.
func unreachable(err error, verb, remote string) error {
	exit, ok := errors.AsType[*gitcli.ExitError](err)
	if !ok {
		return err
	}
	said := strings.Join(strings.Fields(strings.ReplaceAll(exit.Stderr, remote, Redact(remote))), " ")
	said = regexp.MustCompile(`://[^/@ ]+@`).ReplaceAllString(said, "://")
	return fault.New(nil, "cannot %s %s: %s", verb, Redact(remote), said).Advise("check that git ls-remote reaches that address")
}

// Push is [Repository.MoveRefs] for the repository at the URL remote, of which r is the mirror.
func (r *Repository) Push(remote string, moves []*RefMove) error {
	const atOnce = 500 // They must fit on a command line.
	for some := range slices.Chunk(moves, atOnce) {
		if err := r.push(remote, some); err != nil {
			return err
		}
	}
	return nil
}

func (r *Repository) push(remote string, moves []*RefMove) error {
	args := []string{"push", "--porcelain", "--no-follow-tags"}
	var specs []string
	for _, m := range moves {
		args = append(args, fmt.Sprintf("--force-with-lease=%s:%s", m.Name, m.Old))
		specs = append(specs, m.New.String()+":"+m.Name)
	}
	out, err := r.run("", slices.Concat(args, []string{"--", remote}, specs)...)

	// Each ref has a line with a flag, its spec and a summary.
	refusals := map[string]string{}
	for _, line := range lines(out) {
		if fields := strings.Split(line, "\t"); len(fields) == 3 && fields[0] == "!" {
			_, name, _ := strings.Cut(fields[1], ":")
			refusals[name] = "git says: " + fields[2]
		}
	}
	if err != nil && len(refusals) == 0 {
		return unreachable(err, "push to", remote)
	}
	for _, m := range moves {
		m.Refusal = refusals[m.Name]
	}
	return nil
}
