package term

import (
	"regexp"
	"testing"
	"time"

	"github.com/snap/snap/repo"
)

func TestProgressIsDrawnAndErased(t *testing.T) {
	frames := make(chan string, 1000)
	p := Progress{Terminal: WriterFunc(func(b []byte) (int, error) { frames <- string(b); return len(b), nil })}
	p.Add(repo.Progress{Task: "reading", ExpectedBytes: 4 << 20})
	for range 2 {
		p.Add(repo.Progress{Task: "reading", Files: 600, Bytes: 1 << 20})
	}
	for frame, deadline := "", time.After(time.Minute); !regexp.MustCompile(`50%.* reading 1,200 files, 2.0 MiB of 4.0 MiB`).MatchString(frame); {
		select {
		case frame = <-frames:
		case <-deadline:
			t.Fatalf("the last frame was %q", frame)
		}
	}
	p.Clear()
	close(frames)
	last := "not erased"
	for last = range frames { //nolint:revive // Only the last matters.
	}
	if last != eraseLine {
		t.Errorf("the terminal was left with %q", last)
	}
}
