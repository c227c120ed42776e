package workdir

import "sync"

// taskStack shares work that makes more work. Newest first keeps the scan depth
// first, which bounds the directories that are open at once.
type taskStack struct {
	mu      sync.Mutex
	changed sync.Cond
	tasks   []func(*worker)
	running int
}

func (t *taskStack) push(task func(*worker)) {
	t.mu.Lock()
	t.tasks = append(t.tasks, task)
	t.mu.Unlock()
	t.changed.Signal()
}

// drain runs tasks on w until none is waiting or running anywhere.
func (t *taskStack) drain(w *worker) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.tasks) > 0 || t.running > 0 {
		if len(t.tasks) == 0 {
			t.changed.Wait()
			continue
		}
		last := len(t.tasks) - 1
		task := t.tasks[last]
		t.tasks[last] = nil
		t.tasks = t.tasks[:last]
		t.running++
		t.mu.Unlock()
		task(w)
		t.mu.Lock()
		t.running--
	}
	t.changed.Broadcast()
}
