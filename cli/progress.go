package cli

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
	progressTick  = 100 * time.Millisecond
)

// progress draws a bar for work that lasts. Workers only add to counters, and one goroutine draws.
type progress struct {
	terminal io.Writer
	task     atomic.Pointer[task]

	mutex sync.Mutex // guards the rest, and the changing of task
	stop  func()     // erases the bar; nil while nothing is under way
}

type task struct {
	name                   string
	files, bytes, expected atomic.Int64
}

func (p *progress) add(step repo.Progress) {
	t := p.task.Load()
	if t == nil || t.name != step.Task {
		t = p.begin(step.Task)
	}
	t.files.Add(int64(step.Files))
	t.bytes.Add(step.Bytes)
	t.expected.Add(step.ExpectedBytes)
}

func (p *progress) begin(name string) *task {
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

// clear erases the bar so that something else can use the terminal. Further work starts a new one.
func (p *progress) clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.stop != nil {
		p.stop()
		p.stop = nil
		p.task.Store(nil)
	}
}

// draw ignores write errors, since a bar that cannot be shown must not fail the work.
func (p *progress) draw(stop <-chan struct{}) {
	select {
	case <-stop:
		return
	case <-time.After(progressDelay):
	}
	// The total grows as files are found, so the bar counts in hundredths and is never let finish.
	bar := progressbar.NewOptions(100, progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetWidth(20),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	for {
		t := p.task.Load()
		done, expected := t.bytes.Load(), t.expected.Load()
		_ = bar.Set(int(min(99, 100*done/max(1, expected))))
		bar.Describe(fmt.Sprintf("%s %s files, %s of %s", t.name, humanize.Comma(t.files.Load()),
			humanize.IBytes(uint64(done)), humanize.IBytes(uint64(max(done, expected)))))
		select {
		case <-stop:
			_ = bar.Clear()
			return
		case <-time.After(progressTick):
		}
	}
}
