package script

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/workload"
)

func TestFiles(t *testing.T) {
	f := newFixture(t, Config{})
	base := *f.complete("", `
		await fs.writeFile("/d/sub/f", "é!"); await fs.mkdir("empty");
		await fs.symlink("d/sub", "rel"); await fs.symlink("/d/sub/f", "d/abs"); await fs.symlink("../../../d", "d/up");
		await fs.symlink("loop", "loop"); await fs.symlink("new", "dangling")`).FS
	for _, c := range [][2]string{
		{`fs.promises.readFile("rel/f")`, "[195,169,33]"},
		{`fs.readFile("/../d/up/abs", {encoding: "utf-8"})`, "é!"},
		{`fs.readFile("rel/../sub/./f", "base64")`, "w6kh"},
		{`fs.readFile("no")`, "ENOENT"},
		{`fs.readFile("no/../rel/f")`, "ENOENT"},
		{`fs.readFile("")`, "ENOENT"},
		{`fs.readFile("d")`, "EISDIR"},
		{`fs.readFile("rel/f/")`, "ENOTDIR"},
		{`fs.readFile("d/abs/x")`, "ENOTDIR"},
		{`fs.readFile("loop")`, "ELOOP"},
		{`fs.readFile("x".repeat(5000))`, "ENAMETOOLONG"},
		{`fs.readFile(1)`, "ERR_INVALID_ARG_TYPE"},
		{`fs.writeFile("x", {})`, "ERR_INVALID_ARG_TYPE"},
		{`fs.writeFile("d", "")`, "EISDIR"},
		{`fs.writeFile("/", "")`, "EISDIR"},
		{`fs.writeFile("rel/f/x", "")`, "ENOTDIR"},
		{`fs.writeFile(".git/x", "")`, "EINVAL"},
		{`fs.writeFile("a\0b", "")`, "ERR_INVALID_ARG_VALUE"},
		{`fs.writeFile("dangling", "", {flag: "wx"})`, "EEXIST"},
		{`fs.writeFile("dangling", "6869", "hex"), await fs.readFile("new", "utf8")`, "hi"},
		{`fs.writeFile("x", Uint8Array.of(1, 2, 3).subarray(1, 2)), await fs.readFile("x")`, "[2]"},
		{`fs.writeFile("x", new Uint8Array(), {mode: 0o600}), (await fs.stat("x")).mode.toString(8)`, "100600"},
		{`fs.appendFile("d/abs", "?"), await fs.readFile("rel/f", "utf8")`, "é!?"},
		{`fs.appendFile("a/b", "?"), await fs.readFile("a/b", "utf8")`, "?"},
		{`fs.readdir("/", {recursive: true, withFileTypes: true}).then(l => l.filter(e => e.isFile()).map(e => e.parentPath))`, `["/d/sub"]`},
		{`fs.readdir("d", {withFileTypes: true}).then(l => l.map(e => e.name + e.isDirectory()))`, `["absfalse","subtrue","upfalse"]`},
		{`fs.readdir("rel/f")`, "ENOTDIR"},
		{`fs.stat("d/abs").then(s => [s.isFile(), s.size])`, "[true,3]"},
		{`fs.lstat("d/abs").then(s => [s.isSymbolicLink(), s.size])`, "[true,8]"},
		{`Promise.all(["/", "rel", "dangling", "loop"].map(fs.exists))`, "[true,true,false,false]"},
		{`fs.mkdir("d")`, "EEXIST"},
		{`fs.mkdir("a/b")`, "ENOENT"},
		{`fs.mkdir("rel/f", {recursive: true})`, "EEXIST"},
		{`fs.mkdir("rel/a/b/", {recursive: true}), await fs.readdir("d/sub/a")`, `["b"]`},
		{`fs.rm("d")`, "ERR_FS_EISDIR"},
		{`fs.rm("no")`, "ENOENT"},
		{`fs.rm("no", {force: true}), 1`, "1"},
		{`fs.rm("/", {recursive: true})`, "EBUSY"},
		{`fs.rm("rel", {recursive: true}), [await fs.exists("rel"), await fs.exists("d/sub/f")]`, "[false,true]"},
		{`fs.rmdir("d")`, "ENOTEMPTY"},
		{`fs.rmdir("rel")`, "ENOTDIR"},
		{`fs.rmdir("empty"), await fs.exists("empty")`, "false"},
		{`fs.unlink("empty")`, "EISDIR"},
		{`fs.rename("empty", "d")`, "ENOTEMPTY"},
		{`fs.rename("d", "rel/in")`, "EINVAL"},
		{`fs.rename("d", "no/d")`, "ENOENT"},
		{`fs.rename("rel", "moved"), await fs.readlink("moved")`, "d/sub"},
		{`fs.copyFile("d/abs", "dangling"), await fs.readFile("new", "utf8")`, "é!"},
		{`fs.copyFile("d", "x")`, "EISDIR"},
		{`fs.symlink("x", "dangling")`, "EEXIST"},
		{`fs.readlink("d")`, "EINVAL"},
		{`0, s = await fs.createWriteStream("n/s"), await s.write("a"), await s.write(Uint8Array.of(98)),
			[await fs.exists("n/s"), await s.close(), await fs.readFile("n/s", "utf8")]`, `[false,null,"ab"]`},
		{`0, s = await fs.createWriteStream("s"), await s.close(), await s.write("a")`, "EBADF"},
	} {
		f.wantResult(base, fmt.Sprintf(`try { (await %s) } catch (e) { e.code }`, c[0]), c[1])
	}
}

func TestUnclosedStreamIsNamed(t *testing.T) {
	f := newFixture(t, Config{})
	e := f.complete("", `await (await fs.createWriteStream("s")).write("a")`)
	f.wantResult(*e.FS, `fs.readdir("/")`, "[]")
	if out, err := f.Output(t.Context(), OutputRequest{ID: e.ID}); err != nil || !strings.Contains(out.Data, `"s" was not written`) {
		t.Errorf("output: %q, %v", out.Data, err)
	}
}

func (f fixture) writeRandom(path string, size int) {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	_, err := f.store.WriteFile(f.t.Context(), "main", path, bytes.NewReader(data), repo.PublishOptions{})
	assert.NoError(f.t, err)
}

func TestStreamsAndAppendsGiveTheSameContent(t *testing.T) {
	f := newFixture(t, Config{})
	f.writeRandom("f", 5<<20)
	want := f.complete("main", `for (const p of "abc") await fs.copyFile("f", p)`)
	got := f.complete("main", `
		const data = await fs.readFile("f"), a = await fs.createWriteStream("a"), b = await fs.createWriteStream("b");
		for (let at = 0; at < data.length; at += 150001) {
			const part = data.subarray(at, at + 150001);
			await Promise.all([a.write(part), b.write(part), fs.appendFile("c", part)]);
		}
		await a.close(); await b.close()`)
	if *got.FS != *want.FS {
		t.Errorf("got %s, want %s", *got.FS, *want.FS)
	}
}

// Every chunk is damaged, and every read is checked against its id, so reading any would fail.
func TestCopyFileReadsNoChunk(t *testing.T) {
	const size = 2 << 20
	dir := t.TempDir()
	openFixture(t, dir, Config{}).writeRandom("f", size)
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	assert.NoError(t, filepath.WalkDir(dir, func(path string, d os.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		pack, err := os.ReadFile(path)
		if err != nil || len(pack) < size {
			return err
		}
		for at := 0; at < size; at += 8 << 10 {
			if i := bytes.Index(pack, content[at:at+16]); i >= 0 {
				pack[i]++
			}
		}
		assert.NoError(t, os.Remove(path))
		return os.WriteFile(path, pack, 0o644)
	}))
	f := openFixture(t, dir, Config{})
	copied := f.complete("main", `await fs.copyFile("f", "g")`)
	f.wantResult(*copied.FS, `[(await fs.stat("g")).size, await fs.readFile("g").catch(e => e.code)]`, `[2097152,"EIO"]`)
}

func TestWorkloadGivesTheSameCAID(t *testing.T) {
	steps, dir := workload.Steps(), t.TempDir()
	assert.NoError(t, workload.InDir(dir, steps))
	want, err := repo.HashDir(t.Context(), dir, repo.HashOptions{}, repo.Options{})
	assert.NoError(t, err)

	var lines []string
	for _, s := range steps {
		lines = append(lines, map[workload.Op]string{
			workload.Write:   fmt.Sprintf(`await fs.writeFile(%q, "%x", "hex")`, s.Path, s.Data),
			workload.Mkdir:   fmt.Sprintf(`await fs.mkdir(%q)`, s.Path),
			workload.Remove:  fmt.Sprintf(`await fs.rm(%q, {recursive: true})`, s.Path),
			workload.Rename:  fmt.Sprintf(`await fs.rename(%q, %q)`, s.From, s.Path),
			workload.Link:    fmt.Sprintf(`await fs.link(%q, %q)`, s.From, s.Path),
			workload.Symlink: fmt.Sprintf(`await fs.symlink(%q, %q)`, s.Target, s.Path),
			workload.Chmod:   fmt.Sprintf(`await fs.chmod(%q, %d)`, s.Path, s.Mode),
		}[s.Op])
	}
	f := newFixture(t, Config{CodeBytes: 2 << 20})
	stepwise := ""
	for _, line := range lines {
		stepwise = *f.complete(stepwise, line).FS
	}
	if atOnce := *f.complete("", strings.Join(lines, "\n")).FS; atOnce != want.CA.String() || stepwise != atOnce {
		t.Errorf("at once %s, step by step %s, want %s", atOnce, stepwise, want.CA)
	}
}

// BenchmarkStream streams 2 GiB that neither repeat nor compress, and reports the process's peak memory.
func BenchmarkStream(b *testing.B) {
	const code = `
		const words = new Uint32Array(1 << 18).map(() => Math.random() * 2 ** 32), out = await fs.createWriteStream("large");
		for (let n = 0; n < 2048; n++) {
			for (let i = 0; i < words.length; i += 2048) words[i] = n;
			await out.write(words);
		}
		await out.close();
		await fs.copyFile("large", "copy")`
	b.SetBytes(2 << 30)
	for b.Loop() {
		openFixture(b, b.TempDir(), Config{Timeout: 5 * time.Minute}).complete("", code)
	}
	var usage syscall.Rusage
	assert.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	if runtime.GOOS == "darwin" {
		usage.Maxrss /= 1024
	}
	b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
}
