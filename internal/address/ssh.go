package address

import (
	"net/url"
	"strings"
	"unicode"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/lazy"
)

// SSH is a store that is reached through the ssh program.
type SSH struct {
	Host string // with any user
	Port string // empty for ssh's own choice
	Path string // absolute, or from the user's home folder
}

// scpLike is git's short form: a colon comes before any slash.
var scpLike = lazy.Regexp(`^((?:[^/:{}\s]+@)?(?:\[[^/\]\s]+\]|[^/:@{}\[\s]+)):($|[^/]|/$|/[^/])`)

// IsSSH reports whether location is ssh://[USER@]HOST[:PORT]/PATH or [USER@]HOST:PATH.
func IsSSH(location string) bool {
	return strings.HasPrefix(location, "ssh://") || scpLike().MatchString(location)
}

// ParseSSH takes such a location apart. It refuses one that ssh would take for an option.
func ParseSSH(location string) (SSH, error) {
	var s SSH
	if short := scpLike().FindStringSubmatch(location); short != nil {
		s.Host = strings.NewReplacer("[", "", "]", "").Replace(short[1])
		s.Path = location[len(short[1])+1:]
	} else if u, err := url.Parse(escapeDelimiters(location)); err == nil && u.Hostname() != "" {
		s = SSH{Host: u.Hostname(), Port: u.Port(), Path: u.Path}
		if u.User != nil {
			s.Host = u.User.Username() + "@" + s.Host
		}
		if strings.HasPrefix(s.Path, "/~") {
			s.Path = s.Path[1:]
		}
	}
	const form = "write ssh://[USER@]HOST[:PORT]/PATH or [USER@]HOST:PATH"
	switch {
	case strings.HasPrefix(s.Host, "-"), strings.Contains(s.Host, "@-"):
		return SSH{}, fault.New(fault.ErrInvalid, "the host %.100q looks like an option, so it is not passed to ssh", s.Host).Advise(form)
	case s.Host == "" || s.Path == "" || strings.ContainsFunc(s.Host, isNotOfAName):
		return SSH{}, fault.New(fault.ErrInvalid, "%.200q does not name a host and a path on it", Public(location)).Advise(form)
	}
	return s, nil
}

// escapeDelimiters keeps a ? or # in the path, as git does. Left alone, it would cut the path short, and so name another store.
func escapeDelimiters(location string) string {
	return strings.NewReplacer("?", "%3F", "#", "%23").Replace(location)
}

// isNotOfAName keeps out what a shell would heed, since ssh puts the host and the user into a ProxyCommand.
func isNotOfAName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@.-_:+%", r)
}
