package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/user"

	"github.com/snap/snap/internal/gitview"
	"github.com/snap/snap/internal/kernel"
)

type identity struct{ name, email string }

func (id identity) or(other identity) identity {
	return identity{cmp.Or(id.name, other.name), cmp.Or(id.email, other.email)}
}

// author takes the name and the address each from the first source that has one.
func (r *repository) author() (name, email string) {
	id := identity{r.env.getenv("SNAP_AUTHOR_NAME"), r.env.getenv("SNAP_AUTHOR_EMAIL")}
	for _, source := range [...]func() identity{r.settingsIdentity, r.gitIdentity, systemIdentity} {
		if id.name == "" || id.email == "" {
			id = id.or(source())
		}
	}
	return id.name, id.email
}

func (r *repository) settingsIdentity() identity {
	settings, _ := r.settings() // Opening the store has reported a bad file.
	return identity{settings.UserName, settings.UserEmail}
}

func systemIdentity() identity {
	login := "unknown"
	name := ""
	if u, err := user.Current(); err == nil {
		login, name = u.Username, u.Name
	}
	host, _ := os.Hostname()
	return identity{cmp.Or(name, login), login + "@" + cmp.Or(host, "localhost")}
}

// gitIdentity is the author that git would use in the working directory, or else in the current folder.
func (r *repository) gitIdentity() identity {
	id := identity{r.env.getenv("GIT_AUTHOR_NAME"), r.env.getenv("GIT_AUTHOR_EMAIL")}
	if id.name == "" || id.email == "" {
		id = id.or(r.gitSettingsIdentity())
	}
	return id.or(identity{email: r.env.getenv("EMAIL")})
}

func (r *repository) gitSettingsIdentity() identity {
	if r.dir != nil {
		name, email := kernel.Of(r.store).Dir.GitAuthor(r.ctx)
		return identity{name, email}
	}
	name, email, err := gitview.Viewer{Root: r.env.cwd}.Author(r.ctx)
	if err != nil && r.ctx.Err() == nil {
		r.ui.warn(fmt.Sprintf("git cannot say who you are: %v; `snap config --global user.name NAME` and user.email set that", err))
	}
	return identity{name, email}
}
