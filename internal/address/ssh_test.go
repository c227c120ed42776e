package address

import (
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/test/assert"
)

func TestSSHLocationsAreReadAsGitReadsThem(t *testing.T) {
	for location, want := range map[string]SSH{
		"me@host:work/site":        {Host: "me@host", Path: "work/site"},
		"host:/srv/site":           {Host: "host", Path: "/srv/site"},
		"me@[::1]:a:b":             {Host: "me@::1", Path: "a:b"},
		"ssh://me@host:2222/srv/s": {Host: "me@host", Port: "2222", Path: "/srv/s"},
		"ssh://host/srv/c#/why?":   {Host: "host", Path: "/srv/c#/why?"},
		"ssh://host/~/site":        {Host: "host", Path: "~/site"},
	} {
		assert.Equal(t, location, assert.Must(ParseSSH(location))(t), want)
		assert.Equal(t, "as it is shown", Public(location), location)
	}
	for _, other := range []string{"./a:b", "/srv/a:b", "dir/a:b", "s3://bucket/x", "https://host:1/x", "main@{2026-01-31 10:00}"} {
		assert.Equal(t, other, IsSSH(other), false)
	}
	for _, bad := range []string{"-oX:path", "me@-F:path", "ssh://-x/path", "host:", "ssh://host", "a`b`:path", "ssh://me;x@host/path"} {
		assert.Refused(t, assert.ErrOf(ParseSSH(bad)), fault.ErrInvalid)
	}
}
