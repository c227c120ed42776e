package testenv

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"testing"

	"github.com/snap/snap/test/assert"
)

// Appender is a process called sh that holds a file open for appending, as a server holds its log.
type Appender struct {
	PID int

	t       testing.TB
	cmd     *exec.Cmd
	lines   io.WriteCloser
	replies *bufio.Reader
	stop    sync.Once
}

// StartAppender returns once the file at path is open. The process ends with the test, if not before.
func StartAppender(t testing.TB, path string) *Appender {
	t.Helper()
	const script = `exec 3>>"$1"; echo; while read -r line; do echo "$line" >&3; echo; done`
	cmd := exec.Command(Need(t, "sh"), "-c", script, "sh", path)
	lines := assert.Must(cmd.StdinPipe())(t)
	replies := assert.Must(cmd.StdoutPipe())(t)
	assert.NoError(t, cmd.Start())
	a := &Appender{PID: cmd.Process.Pid, t: t, cmd: cmd, lines: lines, replies: bufio.NewReader(replies)}
	t.Cleanup(a.Stop)
	a.awaitReply()
	return a
}

// Append returns once the process has written line and a newline.
func (a *Appender) Append(line string) {
	a.t.Helper()
	if _, err := fmt.Fprintln(a.lines, line); err != nil {
		a.t.Fatal(err)
	}
	a.awaitReply()
}

func (a *Appender) awaitReply() {
	a.t.Helper()
	if _, err := a.replies.ReadString('\n'); err != nil {
		a.t.Fatalf("the appender has ended: %v", err)
	}
}

// Stop ends the process, and waits for it.
func (a *Appender) Stop() {
	a.stop.Do(func() {
		if err := a.lines.Close(); err != nil {
			a.t.Error(err)
		}
		if err := a.cmd.Wait(); err != nil {
			a.t.Error(err)
		}
	})
}
