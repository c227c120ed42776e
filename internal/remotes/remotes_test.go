package remotes

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestATokenIsKeptApartAndStaysWithItsLocation(t *testing.T) {
	folder := layout.Store{Path: t.TempDir()}
	const private = "https://secret@host.example/store"
	assert.NoError(t, Edit(t.Context(), folder, func(table Table) error {
		table[Origin] = private
		return nil
	}))
	assert.Equal(t, "the remote", assert.Must(Read(folder))(t)[Origin], private)
	assert.Equal(t, "the list has the token", strings.Contains(testenv.ReadFile(t, folder.Remotes()), "secret"), false)
	assert.Equal(t, "the mode of the tokens", assert.Must(os.Stat(folder.Tokens()))(t).Mode().Perm(), 0o600)

	testenv.WriteFile(t, folder.Remotes(), `{"origin": "https://other.example/store"}`)
	assert.Equal(t, "once another user has changed it", assert.Must(Read(folder))(t)[Origin], "https://other.example/store")

	testenv.WriteFile(t, folder.Remotes(), "null")
	assert.Refused(t, assert.ErrOf(Read(folder)), fault.ErrDamaged)
}

func TestATokenThatOthersCouldReadIsHidden(t *testing.T) {
	folder := layout.Store{Path: t.TempDir()}
	testenv.WriteFile(t, folder.Remotes(), `{"origin": "https://secret@host.example"}`)
	assert.NoError(t, os.Chmod(folder.Remotes(), 0o644))
	HideTokens(folder)
	assert.Equal(t, "the list has the token", strings.Contains(testenv.ReadFile(t, folder.Remotes()), "secret"), false)
	assert.Equal(t, "the remote", assert.Must(Read(folder))(t)[Origin], "https://secret@host.example")
}

func TestTheGeneralTokenGoesToOneServer(t *testing.T) {
	const a, b = "https://a.example", "https://b.example"
	for what, c := range map[string]struct {
		table Table
		own   string
		want  bool
	}{
		"the only server":           {table: Table{Origin: "/path", "x": a}, want: true},
		"origin's":                  {table: Table{Origin: a + "/other", "x": b}, want: true},
		"beside origin's":           {table: Table{Origin: b, "x": a}},
		"beside the store's own":    {table: Table{Origin: a}, own: b},
		"one of two":                {table: Table{"x": a, "y": b}},
		"origin's, by other scheme": {table: Table{Origin: "http://a.example"}},
	} {
		assert.Equal(t, what, c.table.SharesToken(c.own, a), c.want)
	}
}

func TestNoNameMeansOriginOrTheOnlyRemote(t *testing.T) {
	assert.Equal(t, "of one", assert.Must(Table{"x": "/x"}.Choose(""))(t), "x")
	assert.Equal(t, "of several", assert.Must(Table{"a": "/a", Origin: "/o"}.Choose(""))(t), Origin)
	assert.Refused(t, assert.ErrOf(Table{}.Choose("")), fault.ErrNotFound)
	assert.Refused(t, assert.ErrOf(Table{"x": "/x"}.Choose("y")), fault.ErrNotFound)
	assert.Refused(t, assert.ErrOf(Table{"x": "/x", "y": "/y"}.Choose("")), fault.ErrInvalid)
}

func TestARefusalDoesNotRepeatCredentials(t *testing.T) {
	for _, err := range []error{CheckCredentials("s3://key:secret@bucket"), CheckCredentials("https://me:secret/x@host.example"), CheckName("https://secret@host.example")} {
		assert.Refused(t, err, fault.ErrInvalid)
		assert.Equal(t, fmt.Sprint(err, " has the secret"), strings.Contains(fmt.Sprint(err), "secret"), false)
	}
}
