// Package address separates a URL from the credentials that are written into it.
package address

import (
	"net/url"
	"strings"
)

// Split returns location without its user and password, and then those as they were
// written, up to and including the "@". Anything but a URL is returned as it is.
//
// A secret may hold an unescaped "/", "?" or "#", as AWS keys do. That makes the URL
// malformed, and then all that comes before its last "@" counts as credentials.
func Split(location string) (public, credentials string) {
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL {
		return location, ""
	}
	searched := rest
	if end := strings.IndexAny(rest, "/?#"); end >= 0 && isHost(scheme, rest[:end]) {
		searched = rest[:end]
	}
	end := strings.LastIndexByte(searched, '@') + 1
	if scheme == "ssh" && !strings.Contains(rest[:end], ":") { // A user's name is part of where it is.
		return location, ""
	}
	return scheme + "://" + rest[end:], rest[:end]
}

func isHost(scheme, authority string) bool {
	if scheme == "s3" {
		return !strings.Contains(authority, ":")
	}
	u, err := url.Parse("//" + authority)
	return err == nil && (authority == "" || u.Hostname() != "")
}

// Public returns location without its user and password, since either may be a secret.
func Public(location string) string {
	public, _ := Split(location)
	return public
}

// Token returns the password in a server's URL, or "".
func Token(location string) string {
	u, err := url.Parse(location)
	if err != nil || Server(location) == "" {
		return ""
	}
	password, _ := u.User.Password()
	return password
}

// Server returns the scheme, host and port of an HTTP or HTTPS URL, and "" for any other location.
func Server(location string) string {
	u, err := url.Parse(Public(location))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}
