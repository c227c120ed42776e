package gitbridge

import (
	"context"
	"errors"
	"net/url"
	"regexp"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/disk"
)

// IsURL reports whether git would take source for a URL, in either form, rather than a path.
func IsURL(source string) bool {
	return regexp.MustCompile(`^[^/]+:`).MatchString(source)
}

// FilePath returns the folder that a file URL names.
func FilePath(source string) (string, bool) {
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

// Mirror brings a bare repository at dir up to date with the branches, tags and HEAD at source, and opens it.
func Mirror(ctx context.Context, source, dir string) (*Repository, error) {
	r, err := Open(dir)
	if errors.Is(err, ErrNoRepository) {
		r, err = CreateBare(disk.Disk{}, dir, "main")
	}
	if err != nil {
		return nil, err
	}
	err = r.fetch(ctx, source)
	r.Close()
	if err != nil {
		return nil, err
	}
	return Open(dir)
}

func (r *Repository) fetch(ctx context.Context, source string) error {
	remote := git.NewRemote(r.storages[0], &config.RemoteConfig{
		Name: "origin", URLs: []string{source}, Fetch: []config.RefSpec{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"},
	})
	advertised, err := remote.ListContext(ctx, &git.ListOptions{})
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		return nil
	}
	if err != nil {
		return err
	}
	err = remote.FetchContext(ctx, &git.FetchOptions{Tags: git.NoTags, Force: true, Prune: true})
	if err != nil && !errors.Is(err, git.NoErrAlreadyUpToDate) {
		return err
	}
	for _, ref := range advertised {
		if ref.Name() == plumbing.HEAD && ref.Type() == plumbing.SymbolicReference {
			return r.Disk.WriteFile(from(r.gitDir, "HEAD"), []byte("ref: "+ref.Target().String()+"\n"))
		}
	}
	return nil
}
