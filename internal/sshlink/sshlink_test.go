package sshlink

import (
	"io"
	"testing"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/test/assert"
)

// GIT_SSH_COMMAND is a whole shell command, so it may set a variable or run something first.
func TestTheCommandIsReadAsGitReadsIt(t *testing.T) {
	const standIn = `sh -c 'printf "snap ssh 1\n$WORD $0"'`
	for _, command := range []string{"WORD=hello " + standIn, "export WORD=hello && " + standIn} {
		conn := assert.Must(Dial(t.Context(), address.SSH{Host: "far", Path: "store"}, Config{Command: command}))(t)
		assert.Equal(t, command, string(assert.Must(io.ReadAll(conn))(t)), "hello far")
		assert.NoError(t, conn.Close())
	}
}
