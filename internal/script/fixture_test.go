package script

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

type fixture struct {
	*Runner
	t   testing.TB
	dir string
}

func newFixture(t testing.TB, c Config) fixture {
	f := openFixture(t, filepath.Join(t.TempDir(), "store"), c)
	t.Cleanup(func() {
		f.Close()
		report, err := f.store.Check(context.Background(), repo.CheckOptions{Full: true})
		if err != nil || !report.OK() {
			t.Errorf("the store is not sound: %v, %v", report.Faults, err)
		}
	})
	return f
}

func openFixture(t testing.TB, dir string, c Config) fixture {
	s, err := repo.Init(dir, repo.Options{})
	assert.NoError(t, err)
	r := NewRunner(s, c)
	t.Cleanup(func() {
		r.Close()
		assert.NoError(t, s.Close())
	})
	return fixture{Runner: r, t: t, dir: dir}
}

func (f fixture) start(q StartRequest) IDRequest {
	f.t.Helper()
	started, err := f.Start(f.t.Context(), q)
	assert.NoError(f.t, err)
	return IDRequest{ID: started.ID}
}

func (f fixture) run(q StartRequest) Execution {
	f.t.Helper()
	e, err := f.Wait(f.t.Context(), f.start(q))
	assert.NoError(f.t, err)
	return e
}

// complete runs code on the snapshot fs, and requires that it succeeds.
func (f fixture) complete(fs, code string) Execution {
	f.t.Helper()
	e := f.run(StartRequest{Code: code, FS: fs})
	if e.Status != Completed {
		f.t.Fatalf("%.200s\n%s: %s", code, e.Status, *e.Error)
	}
	return e
}

func (f fixture) wantResult(fs, code, want string) {
	f.t.Helper()
	if got := *f.complete(fs, code).Result; got != want {
		f.t.Errorf("%s\ngave %s\nwant %s", code, got, want)
	}
}

func (f fixture) wantEnd(code string, status Status, words string) {
	f.t.Helper()
	e := f.run(StartRequest{Code: code})
	if e.Status != status || !strings.Contains(*e.Error, words) || e.FS != nil || e.Result != nil {
		f.t.Errorf("%.200s\nended as %s, want %s with %q", code, e.Status, status, words)
		if e.Error != nil {
			f.t.Logf("%.300s", *e.Error)
		}
	}
}
