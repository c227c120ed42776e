package script

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func TestResults(t *testing.T) {
	f := newFixture(t, Config{})
	for code, want := range map[string]string{
		`await fs.writeFile('/data/out.txt', 'hello'); 'done'`:               "done",
		`({a: [1, "é"], b: 2n})`:                                             `{"a":[1,"é"],"b":"2"}`,
		`let x = 1`:                                                          "",
		`(async () => null)()`:                                               "null",
		`let n = 0; for await (const i of [1, 2]) n += i; n`:                 "3",
		`const p = fs.readFile("no"); await 0; await p.catch(e => e.code)`:   "ENOENT",
		`new TextEncoder().encode("é\0\ud800")`:                              "[195,169,0,239,191,189]",
		`new TextDecoder().decode(new Uint8Array([239, 187, 191, 97, 255]))`: "a\ufffd",
		`const d = new TextDecoder(); [...new TextEncoder().encode("a€😀")].map(b => d.decode(Uint8Array.of(b), {stream: true})).join("")`: "a€😀",
	} {
		f.wantResult("", code, want)
	}
	f.wantEnd("\nthrow new RangeError('no')", Failed, "RangeError: no\n    at <eval> (script.js:2")
	f.wantEnd(`throw {a: 1}`, Failed, `uncaught: {"a":1}`)
	f.wantEnd(`1 +`, Failed, "SyntaxError")
	f.wantEnd(`fs.unlink("no"); "done"`, Failed, "ENOENT: no such file or directory, unlink 'no'")
	f.wantEnd(`new TextDecoder("utf-8", {fatal: true}).decode(Uint8Array.of(255))`, Failed, "not valid utf-8")
}

func TestResultIsDurableAndMovesNoLabel(t *testing.T) {
	f := newFixture(t, Config{})
	head, err := f.store.WriteFile(t.Context(), "main", "a", strings.NewReader("1"), repo.PublishOptions{})
	assert.NoError(t, err)
	if e := f.complete("main", `await fs.readFile("a")`); *e.FS != head.To.CA.String() || *e.Commit != head.To.Commit.String() {
		t.Errorf("a script that changed nothing gave %s", *e.FS)
	}
	changed := f.complete("main", `await fs.writeFile("b", "2")`)
	empty := f.complete("unknown", `1`)

	again := openFixture(t, f.dir, Config{})
	again.wantResult(*changed.FS, `fs.readdir("/")`, `["a","b"]`)
	again.wantResult("main", `fs.readdir("/")`, `["a"]`)
	again.wantResult(*empty.FS, `fs.readdir("/")`, `[]`)
	again.wantResult("", `fs.readdir("/")`, `[]`)
}

func TestBadRequests(t *testing.T) {
	f := newFixture(t, Config{CodeBytes: 10, Running: 1})
	for _, q := range []StartRequest{
		{}, {Code: "12345678901"}, {Code: "1", TimeoutSecs: -1}, {Code: "1", TimeoutSecs: 601}, {Code: "1", HeapMB: 1025},
		{Code: "1", Run: "a\nb"}, {Code: "1", Tags: map[string]string{"a": strings.Repeat("x", maxTagBytes)}},
	} {
		if _, err := f.Start(t.Context(), q); !errors.Is(err, repo.ErrInvalid) {
			t.Errorf("%.80v: %v", q.Code, err)
		}
	}
	if _, err := f.Start(t.Context(), StartRequest{Code: "1", FS: strings.Repeat("ab", 32)}); !errors.Is(err, repo.ErrNotFound) {
		t.Errorf("an unknown id: %v", err)
	}
	f.wantResult("", "1", "1")
}

func TestCancelBusyAndEviction(t *testing.T) {
	f := newFixture(t, Config{Running: 1, Records: 2})
	ctx := t.Context()
	brief, end := context.WithCancel(ctx)
	started, err := f.Start(brief, StartRequest{Code: `for (;;) {}`, Run: "r", Tags: map[string]string{"k": "v"}})
	assert.NoError(t, err)
	end()
	if _, err := f.Start(ctx, StartRequest{Code: "1"}); !errors.Is(err, ErrBusy) {
		t.Errorf("a second execution: %v", err)
	}
	id := IDRequest{ID: started.ID}
	e, err := f.Get(ctx, id)
	assert.NoError(t, err)
	text, err := json.Marshal(e)
	assert.NoError(t, err)
	if !strings.HasSuffix(string(text), `"completed_at":null,"result":null,"heap":null,"fs":null,"commit":null,"error":null,"artifacts":[]}`) {
		t.Errorf("while running: %s", text)
	}
	for _, want := range []bool{true, false} {
		if c, err := f.Cancel(ctx, id); err != nil || c.OK != want || (c.Error == nil) != want {
			t.Errorf("cancel gave %+v, %v; want %v", c, err, want)
		}
	}
	f.run(StartRequest{Code: `await fs.writeFile("lost", ""); throw 1`, Run: "r"})
	f.run(StartRequest{Code: `await fs.writeFile("kept", "")`, Run: "r"})
	if _, err := f.Get(ctx, id); !errors.Is(err, repo.ErrNotFound) {
		t.Errorf("the oldest record: %v", err)
	}
	if l, _ := f.List(ctx, struct{}{}); len(l.Executions) != 2 || l.Executions[0].Status != Failed {
		t.Errorf("list: %+v", l)
	}

	run, err := f.store.Run(ctx, "r")
	assert.NoError(t, err)
	var statuses []objects.SpanStatus
	for _, span := range run.Spans {
		statuses = append(statuses, span.Status)
	}
	if !slices.Equal(statuses, []objects.SpanStatus{objects.SpanInterrupted, objects.SpanFailed, objects.SpanOK}) ||
		!slices.Equal(run.Paths, []string{"kept"}) || run.Spans[0].Name != "run_js" || run.Spans[0].Args[1] != "k=v" {
		t.Errorf("the run: %+v", run)
	}

	id = f.start(StartRequest{Code: `for (;;) {}`})
	f.Close()
	if e, _ := f.Get(ctx, id); e.Status != Interrupted {
		t.Errorf("after Close: %s", e.Status)
	}
}

func TestOutput(t *testing.T) {
	f := newFixture(t, Config{OutputBytes: 20})
	id := f.complete("", `console.log("é", 1); console.error({a: 1}); console.log("%d!", 3)`).ID
	for _, c := range []struct {
		q    OutputRequest
		want Output
	}{
		{OutputRequest{}, Output{Data: "é 1\n{\"a\":1}\n3!\n", StartLine: 1, EndLine: 3, NextLineOffset: 4, EndByte: 16}},
		{OutputRequest{LineOffset: 2, LineLimit: 1}, Output{Data: "{\"a\":1}\n", HasMore: true, StartLine: 2, EndLine: 2, NextLineOffset: 3, StartByte: 5, EndByte: 13}},
		{OutputRequest{ByteOffset: new(0), ByteLimit: 1}, Output{Data: "é", HasMore: true, StartLine: 1, EndLine: 1, NextLineOffset: 1, EndByte: 2}},
		{OutputRequest{LineOffset: 9}, Output{StartLine: 4, EndLine: 3, NextLineOffset: 4, StartByte: 16, EndByte: 16}},
	} {
		c.q.ID, c.want.ID, c.want.Status = id, id, Completed
		c.want.NextByteOffset, c.want.TotalLines, c.want.TotalBytes = c.want.EndByte, 3, 16
		if got, err := f.Output(t.Context(), c.q); err != nil || got != c.want {
			t.Errorf("got %+v, %v\nwant %+v", got, err, c.want)
		}
	}
	out, err := f.Output(t.Context(), OutputRequest{ID: f.complete("", `for (let i = 0; i < 99; i++) console.log("1234567")`).ID})
	if err != nil || out.Data != "1234567\n1234567\n1234\n[output past 20 bytes was dropped]\n" {
		t.Errorf("too much output: %q, %v", out.Data, err)
	}
}
