//go:build linux

package exec_test

import (
	"bufio"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// listener starts a script. It polls, because Python holds back the handler of a
// signal that comes just before a read until that read returns.
const listener = `import os, select, signal, time
def hear():
    while not select.select([0], [], [], 0.02)[0]:
        pass
    return os.read(0, 100).decode().strip()
`

// counter names each signal that it gets, and ends at a line of input.
const counter = listener + `for s in signal.SIGINT, signal.SIGTERM, signal.SIGQUIT:
    signal.signal(s, lambda n, _: os.write(1, b"got %d;" % n))
print("ready", os.isatty(0), flush=True)
while (line := hear()) == "suspend":
    os.kill(os.getpid(), signal.SIGTSTP)
    print("resumed", flush=True)
open("heard", "w").write(line)
print("finished", flush=True)
`

// settle leaves time for a duplicate signal to arrive.
func settle() { time.Sleep(150 * time.Millisecond) }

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
		k := w.start("exec snap exec python3 counter.py")
		k.await("ready False\n")
		seen := ""
		for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
			for _, target := range []int{k.cmd.Process.Pid, -k.cmd.Process.Pid} {
				if err := syscall.Kill(target, s); err != nil {
					w.Fatal(err)
				}
				seen += k.await(";")
				settle()
			}
		}
		k.say("bye\n")
		if seen += k.await("finished"); seen != "got 2;got 2;got 3;got 3;got 15;got 15;finished" {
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
	return &talk{w, cmd, terminal, bufio.NewReader(terminal), nil}
}

func TestTerminalAndJobControl(t *testing.T) {
	everyUser(t, func(w *world) {
		w.write("counter.py", counter)
		k := w.shell()
		k.say("snap exec sh -c 'stty size < /dev/tty; exec python3 counter.py'\n")
		k.await("31 97")
		k.await("ready True")
		seen := ""
		for range 3 {
			k.say("\x03")
			seen += k.await(";")
			settle()
		}
		for _, stop := range []string{"\x1a", "suspend\n"} {
			k.say(stop)
			seen += k.await("Stopped") + k.await("prompt>")
			k.say("fg\n")
			seen += k.await("counter.py")
			settle()
		}
		k.say("bye\n")
		if seen += k.await("1 added"); strings.Count(seen, "got 2;") != 3 || !strings.Contains(seen, "resumed") {
			w.Errorf("the terminal showed %q", seen)
		}
		k.await("prompt>")
		k.say("exit\n")
		k.ends(0)
		w.prints("snap cat HEAD:heard", "bye")
	})
}

// tidy takes its time to restore the terminal before it stops, as a pager does.
const tidy = listener + `def suspend(*_):
    time.sleep(0.3)
    os.write(1, b"tidied;")
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    os.kill(os.getpid(), signal.SIGTSTP)
    os.write(1, b"resumed;")
signal.signal(signal.SIGTSTP, suspend)
print("ready", flush=True)
hear()
`

func TestTheShellWaitsUntilTheProgramHasStopped(t *testing.T) {
	everyUser(t, func(w *world) {
		w.write("tidy.py", tidy)
		k := w.shell()
		k.say("snap exec python3 tidy.py\n")
		k.await("ready")
		k.say("\x1a")
		if seen := k.await("Stopped"); !strings.Contains(seen, "tidied;") {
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
