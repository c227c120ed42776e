//go:build linux

package exec_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// listener starts a script, which answers SIGUSR1 with "synced;". Python holds back the
// handler of a signal that comes just before a read, so hear waits for signals too.
const listener = `import os, select, signal
def say(text):
    os.write(1, text.encode())
woken, wake = os.pipe2(os.O_NONBLOCK)
signal.set_wakeup_fd(wake)
def hear():
    while woken in select.select([0, woken], [], [])[0]:
        try:
            os.read(woken, 100)
        except BlockingIOError:
            pass
    return os.read(0, 100).decode().strip()
def ready():
    say("ready, terminal %s, parent %d." % (os.isatty(0), os.getppid()))
signal.signal(signal.SIGUSR1, lambda *_: say("synced;"))
`

// counter names each signal that it gets, and ends at a line of input.
const counter = listener + `for s in signal.SIGINT, signal.SIGTERM, signal.SIGQUIT:
    signal.signal(s, lambda n, _: say("got %d;" % n))
ready()
while (line := hear()) == "suspend":
    os.kill(os.getpid(), signal.SIGTSTP)
    say("resumed;")
open("heard", "w").write(line)
say("finished")
`

// relayed is a script that began with listener, running under snap exec.
type relayed struct {
	*talk
	snap int // its process id
}

// awaitReady returns once the script has its handlers and snap is relaying.
func (k *talk) awaitReady(terminal string) relayed {
	k.Helper()
	k.await("ready, terminal " + terminal + ", parent ")
	pid, err := strconv.Atoi(strings.TrimSuffix(k.await("."), "."))
	if err != nil {
		k.Fatal(err)
	}
	r := relayed{talk: k, snap: pid}
	r.sync()
	return r
}

func (r relayed) kill(target int, s syscall.Signal) {
	r.Helper()
	if err := syscall.Kill(target, s); err != nil {
		r.Fatal(err)
	}
}

// sync sends a signal through snap to the script. snap relays one signal at a time,
// so by the answer it has passed on all that it will of those it took up before.
func (r relayed) sync() {
	r.Helper()
	r.kill(r.snap, syscall.SIGUSR1)
	r.await("synced;")
}

// until polls for a state of a process, for which the kernel offers a stranger no event.
func (r relayed) until(what string, reached func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !reached(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s, after %q", what, r.all)
		}
	}
}

// processStatus reads one field of a process's status. It is empty if the process has gone.
func processStatus(pid int, field string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return ""
	}
	_, rest, _ := strings.Cut("\n"+string(text), "\n"+field+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// witness waits for snap to have a witness other than old. It starts one for each signal that it takes up.
func (r relayed) witness(old int) (pid int) {
	r.Helper()
	r.until("snap has a new witness", func() bool {
		processes, err := filepath.Glob("/proc/[0-9]*")
		if err != nil {
			r.Fatal(err)
		}
		for _, dir := range processes {
			pid, err = strconv.Atoi(filepath.Base(dir))
			if err == nil && pid != old && processStatus(pid, "PPid") == strconv.Itoa(r.snap) && processStatus(pid, "Name") == "cat" {
				return true
			}
		}
		return false
	})
	return pid
}

// deliver calls send, and waits until snap has dealt with the signal that it sent.
func (r relayed) deliver(send func()) {
	r.Helper()
	old := r.witness(0)
	send()
	r.witness(old)
	r.sync()
}

// signalsSeen lists what counter has reported.
func (r relayed) signalsSeen() string {
	return strings.Join(regexp.MustCompile(`got \d+;`).FindAllString(string(r.all), -1), "")
}

// awaitResumed returns once snap, brought back by fg, is ready for another Ctrl-Z.
func (r relayed) awaitResumed() {
	r.Helper()
	r.until("snap ignores SIGTSTP again", func() bool {
		ignored, err := strconv.ParseUint(processStatus(r.snap, "SigIgn"), 16, 64)
		return err == nil && ignored&(1<<(syscall.SIGTSTP-1)) != 0
	})
	r.sync()
}

func TestStdinAndDeathBySignal(t *testing.T) {
	everyUser(t, func(w *world) {
		w.prints("echo piped | snap exec cat", "piped")
		w.exits(128+15, `snap exec sh -c 'touch c; kill -TERM $$'`, "1 added")
		w.prints(`nohup snap exec sh -c 'kill -HUP $$; echo alive'`, "alive")
	})
}

func TestEachSignalArrivesOnce(t *testing.T) {
	everyUser(t, func(w *world) {
		w.need("python3")
		w.write("counter.py", counter)
		k := w.start("exec snap exec python3 counter.py").awaitReady("False")
		for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
			k.deliver(func() {
				k.kill(k.snap, s)
				k.await("got ")
			})
			// Two pending signals of one kind merge. So snap is held until the script has
			// had the group's, and a duplicate from snap would show.
			k.deliver(func() {
				k.kill(k.snap, syscall.SIGSTOP)
				k.until("snap has stopped", func() bool { return strings.HasPrefix(processStatus(k.snap, "State"), "T") })
				k.kill(-k.snap, s)
				k.await("got ")
				k.kill(k.snap, syscall.SIGCONT)
			})
		}
		k.say("bye\n")
		k.await("finished")
		if seen := k.signalsSeen(); seen != "got 2;got 2;got 3;got 3;got 15;got 15;" {
			w.Errorf("the program saw %q", seen)
		}
		k.ends(0)
		w.prints("snap cat HEAD:heard", "bye")
	})
}

// shell starts an interactive bash on a terminal of its own.
func (w *world) shell() *talk {
	w.need("python3")
	w.need("bash")
	cmd := w.command("PS1='prompt>' exec bash --norc --noediting -i")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 31, Cols: 97})
	if err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() { _ = terminal.Close() })
	return &talk{world: w, cmd: cmd, in: terminal, out: bufio.NewReader(terminal)}
}

func TestTerminalAndJobControl(t *testing.T) {
	everyUser(t, func(w *world) {
		w.write("counter.py", counter)
		shell := w.shell()
		shell.say("snap exec sh -c 'stty size < /dev/tty; exec python3 counter.py'\n")
		shell.await("31 97")
		k := shell.awaitReady("True")
		for range 3 {
			k.deliver(func() {
				k.say("\x03")
				k.await("got ")
			})
		}
		for _, stop := range []string{"\x1a", "suspend\n"} {
			k.say(stop)
			k.await("Stopped")
			k.await("prompt>")
			k.say("fg\n")
			k.awaitResumed()
		}
		k.say("bye\n")
		k.await("1 added")
		if k.signalsSeen() != "got 2;got 2;got 2;" || !strings.Contains(string(k.all), "resumed;") {
			w.Errorf("the terminal showed %q", k.all)
		}
		k.await("prompt>")
		k.say("exit\n")
		k.ends(0)
		w.prints("snap cat HEAD:heard", "bye")
	})
}

// tidy has work to do before it stops, as a pager has to restore the terminal. A line of input ends that work.
const tidy = listener + `def suspend(*_):
    say("tidying;")
    say("tidied %s;" % hear())
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    os.kill(os.getpid(), signal.SIGTSTP)
    say("resumed;")
signal.signal(signal.SIGTSTP, suspend)
ready()
hear()
`

func TestTheShellWaitsUntilTheProgramHasStopped(t *testing.T) {
	everyUser(t, func(w *world) {
		w.write("tidy.py", tidy)
		shell := w.shell()
		shell.say("snap exec python3 tidy.py\n")
		k := shell.awaitReady("True")
		k.say("\x1a")
		k.await("tidying;")
		k.sync() // Had Ctrl-Z stopped snap, it could not relay this.
		k.say("up\n")
		if seen := k.await("Stopped"); !strings.Contains(seen, "tidied up;") {
			w.Fatalf("the shell took the terminal from a running program: %q", seen)
		}
		k.await("prompt>")
		k.say("fg\n")
		k.await("resumed;")
		k.say("bye\n")
		k.await("changed nothing")
		k.await("prompt>")
		k.say("exit\n")
		k.ends(0)
	})
}
