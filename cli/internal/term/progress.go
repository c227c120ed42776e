package term

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"github.com/snap/snap/repo"
)

const (
	progressDelay = 500 * time.Millisecond
	// RedrawInterval is how often slow work updates the terminal.
	RedrawInterval = 100 * time.Millisecond
	eraseLine      = "\r\x1b[K"
)

// Progress draws a bar for work that lasts. Workers only add to counters, and one goroutine draws.
type Progress struct {
	Terminal io.Writer
	task     atomic.Pointer[task]

	mutex sync.Mutex // guards the rest, and the changing of task
	stop  func()     // erases the bar; nil while nothing is under way
}

type task struct {
	name                            string
	files, commits, bytes, expected atomic.Int64
}

// Add counts a step of work. It may be called from any goroutine.
func (p *Progress) Add(step repo.Progress) {
	t := p.task.Load()
	if t == nil || t.name != step.Task {
		t = p.begin(step.Task)
	}
	t.files.Add(int64(step.Files))
	t.commits.Add(int64(step.Commits))
	t.bytes.Add(step.Bytes)
	t.expected.Add(step.ExpectedBytes)
}

func (p *Progress) begin(name string) *task {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if t := p.task.Load(); t == nil || t.name != name {
		p.task.Store(&task{name: name})
	}
	if p.stop == nil {
		stop, stopped := make(chan struct{}), make(chan struct{})
		p.stop = func() { close(stop); <-stopped }
		go func() {
			defer close(stopped)
			p.draw(stop)
		}()
	}
	return p.task.Load()
}

// Clear erases the bar so that something else can use the terminal. Further work starts a new one.
func (p *Progress) Clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.stop != nil {
		p.stop()
		p.stop = nil
		p.task.Store(nil)
	}
}

// draw ignores write errors, since a bar that cannot be shown must not fail the work.
func (p *Progress) draw(stop <-chan struct{}) {
	select {
	case <-stop:
		return
	case <-time.After(progressDelay):
	}
	newBar := func(steps int) *progressbar.ProgressBar {
		return progressbar.NewOptions(steps, progressbar.OptionSetWriter(p.Terminal), progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionShowDescriptionAtLineEnd())
	}
	spinner, bar := newBar(-1), newBar(100)
	defer fmt.Fprint(p.Terminal, eraseLine)
	for {
		t := p.task.Load()
		done, expected := t.bytes.Load(), t.expected.Load()
		text := t.name + " "
		if n := t.commits.Load(); n > 0 {
			text += humanize.Comma(n) + " commits, "
		} else if n := t.files.Load(); n > 0 {
			text += humanize.Comma(n) + " files, "
		}
		text += humanize.IBytes(uint64(done))
		// Files are read as they are found, so reading has no total to take a share of.
		fmt.Fprint(p.Terminal, eraseLine)
		if done >= expected {
			spinner.Describe(text)
		} else {
			_ = bar.Set(int(100 * done / expected))
			bar.Describe(text + " of " + humanize.IBytes(uint64(expected)))
		}
		select {
		case <-stop:
			return
		case <-time.After(RedrawInterval):
		}
	}
}
