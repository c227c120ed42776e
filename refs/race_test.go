package refs

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/test/assert"
)

// racer answers each line on standard input, by preparing a move and then, at
// the next line, appending it.
func racer(t *testing.T, f *Folder) {
	for in, round := bufio.NewScanner(os.Stdin), 0; in.Scan(); round++ {
		e := next(t, f, trunk, fmt.Sprint(os.Getpid(), "-", round))
		fmt.Println("ready")
		in.Scan()
		switch err := f.Append(t.Context(), e); {
		case err == nil:
			fmt.Println(e.RequestID)
		case errors.Is(err, ErrRaced):
			fmt.Println("raced")
		default:
			t.Fatal(err)
		}
	}
}

func TestFourProcessesRace(t *testing.T) {
	warn := func(text string) { t.Error(text) }
	if dir := os.Getenv("REFS_RACER"); dir != "" {
		racer(t, NewFolder(disk.Disk{}, dir, warn))
		return
	}
	f := NewFolder(disk.Disk{}, t.TempDir(), warn)
	var inputs []io.Writer
	var outputs []*bufio.Scanner
	for range 4 {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "REFS_RACER="+f.dir)
		in, err1 := cmd.StdinPipe()
		out, err2 := cmd.StdoutPipe()
		assert.NoError(t, errors.Join(err1, err2, cmd.Start()))
		t.Cleanup(func() { assert.NoError(t, errors.Join(in.Close(), cmd.Wait())) })
		inputs, outputs = append(inputs, in), append(outputs, bufio.NewScanner(out))
	}
	step := func() (replies []string) {
		for _, in := range inputs {
			fmt.Fprintln(in)
		}
		for _, out := range outputs {
			out.Scan()
			replies = append(replies, out.Text())
		}
		slices.Sort(replies)
		return replies
	}
	for round := range 100 {
		step()
		replies := step()
		if h := head(t, f, trunk); !slices.Equal(replies, []string{h.RequestID, "raced", "raced", "raced"}) {
			t.Fatalf("round %d: %q, and the head is %+v", round, replies, h)
		}
	}
	if n := len(history(t, f, trunk)); n != 100 {
		t.Errorf("%d entries", n)
	}
}
