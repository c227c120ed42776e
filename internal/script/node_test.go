//go:build linux

package script

import (
	"bytes"
	_ "embed" // for the JavaScript
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

var (
	//go:embed testdata/oracle.js
	oracleJS string
	//go:embed testdata/node.cjs
	nodeJS string
	//go:embed testdata/cases.txt
	nodeCases string
)

// statements tells a function's body from an expression.
var statements = regexp.MustCompile(`^(const|for|try) |; return `)

// program is an expression that plants the usual tree, tries each step, and gives their outcomes.
func program(steps []string, exactErrors bool) string {
	var code strings.Builder
	fmt.Fprintf(&code, "(async () => { %s\nawait oracle.plant(); return [\n", oracleJS)
	for _, step := range steps {
		if !statements.MatchString(step) {
			step = "return " + step
		}
		fmt.Fprintf(&code, "await oracle.attempt(async () => { %s }, %t),\n", step, exactErrors)
	}
	return code.String() + "] })()"
}

// compareWithNode runs each sequence of steps in Node on a real folder, and in snap.
// Every step must have the same outcome, and the two trees the same CA id.
func compareWithNode(t *testing.T, sequences [][]string, exactErrors bool) {
	var programs []string
	for _, steps := range sequences {
		programs = append(programs, program(steps, exactErrors))
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	assert.NoError(t, err)
	wanted := runInNode(t, top, programs)

	f := newFixture(t, Config{})
	for i, steps := range sequences {
		e := f.complete("", `const root = ""; `+programs[i])
		var got []string
		assert.NoError(t, json.Unmarshal([]byte(*e.Result), &got))
		if n := firstDifference(got, wanted[i]); n >= 0 {
			t.Errorf("sequence %d, step %d: %s\nsnap: %s\nNode: %s", i, n, steps[n], got[n], wanted[i][n])
			continue
		}
		root := filepath.Join(top, strconv.Itoa(i))
		rebaseSymlinks(t, root)
		folder, err := repo.HashDir(t.Context(), root, repo.HashOptions{}, repo.Options{})
		assert.NoError(t, err)
		if *e.FS != folder.CA.String() {
			t.Errorf("sequence %d left another tree than in Node:\n%s", i, strings.Join(steps, "\n"))
		}
	}
}

func firstDifference(got, want []string) int {
	for i := range want {
		if got[i] != want[i] || strings.HasPrefix(want[i], "a mistake in the test") {
			return i
		}
	}
	return -1
}

func runInNode(t *testing.T, dir string, programs []string) (outcomes [][]string) {
	input, err := json.Marshal(programs)
	assert.NoError(t, err)
	var stderr bytes.Buffer
	node := exec.CommandContext(t.Context(), testenv.Need(t, "node"), "--eval", nodeJS)
	node.Dir = dir
	node.Stdin = bytes.NewReader(input)
	node.Stderr = &stderr
	output, err := node.Output()
	if err != nil {
		t.Fatalf("node: %v\n%s", err, &stderr)
	}
	if stderr.Len() > 0 {
		t.Log(&stderr)
	}
	assert.NoError(t, json.Unmarshal(output, &outcomes))
	return outcomes
}

// rebaseSymlinks respells the absolute targets that cp makes, as if root were "/".
func rebaseSymlinks(t *testing.T, root string) {
	assert.NoError(t, filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.Type() != fs.ModeSymlink {
			return err
		}
		target, err := os.Readlink(path)
		if err != nil || !strings.HasPrefix(target, root) {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
		return os.Symlink(strings.TrimPrefix(target, root), path)
	}))
}

func TestCasesMatchNode(t *testing.T) {
	var sequences [][]string
	for line := range strings.SplitSeq(nodeCases, "\n") {
		if line != "" && !strings.HasPrefix(line, "#") {
			sequences = append(sequences, []string{line})
		}
	}
	compareWithNode(t, sequences, true)
}

// randomCalls has A and B for paths, and words in capitals for what randomWords lists.
// A condition leaves out one of the differences that docs/scripts.md states.
var randomCalls = []string{
	`fs.readFile(A, ENCODING)`,
	`await oracle.hasParent(A) && fs.readFile(A, {flag: FLAG})`,
	`await oracle.hasParent(A) && fs.writeFile(A, TEXT, {mode: MODE, encoding: ENCODING})`,
	`await oracle.hasParent(A) && fs.writeFile(A, TEXT, {flag: FLAG})`,
	`await oracle.hasParent(A) && fs.appendFile(A, TEXT)`,
	`fs.truncate(A, SIZE)`,
	`fs.access(A, MASK)`,
	`fs.stat(A).then((s) => s.isFile() ? [s.mode, s.size, s.nlink] : s.mode)`,
	`fs.lstat(A).then((s) => s.mode)`,
	`fs.readdir(A)`,
	`fs.readlink(A)`,
	`fs.realpath(A)`,
	`fs.mkdir(A)`,
	`fs.mkdir(A, {recursive: true})`,
	`fs.rmdir(A)`,
	`fs.unlink(A)`,
	`fs.rm(oracle.bare(A), {recursive: BOOL, force: BOOL})`,
	`fs.rename(oracle.bare(A), oracle.bare(B))`, // Kernels differ on which error a slash gives.
	`fs.rename(oracle.bare(A), oracle.bare(B))`,
	`await oracle.is("stat", A, "isFile") && fs.copyFile(A, B, BOOL ? 1 : 0)`,
	`await oracle.copiesAlike(A, B) && fs.cp(A, B, {recursive: true, force: BOOL, verbatimSymlinks: BOOL})`,
	`fs.symlink(TARGET, A)`,
	`!await oracle.is("lstat", A, "isSymbolicLink") && fs.link(A, B)`,
	`fs.chmod(A, MODE | 0o700)`,
}

// No symlink's target leads upwards, so no path leads out of Node's folder.
var randomWords = map[string][]string{
	"ENCODING": {`null`, `"utf8"`, `"hex"`, `"base64"`, `"latin1"`, `"utf16le"`},
	"FLAG":     {`"r"`, `"r+"`, `"w"`, `"wx"`, `"w+"`, `"a"`, `"ax"`, `"a+"`},
	"TEXT":     {`""`, `"c0ffee"`, `"é😀\n"`, `"long enough to outgrow the rest"`},
	"MODE":     {`0o600`, `0o644`, `0o755`, `0o710`},
	"SIZE":     {`0`, `3`, `40`},
	"MASK":     {`0`, `1`, `6`},
	"BOOL":     {`true`, `false`},
	"TARGET":   {`"f"`, `"d"`, `"new"`, `"d/sub/"`, `"sub/h"`, `"one"`},
}

func randomPath(r *rand.Rand) string {
	dirs := []string{"", "", "", "", "", "", "./", "d/", "d/", "d/sub/", "todir/", "empty/", "new/", "f/", "d/sub/../"}
	names := []string{"f", "one", "two", "d", "sub", "g", "new", "new", "other", "empty", "tofile", "todir", "dangling", "loop"}
	path := dirs[r.IntN(len(dirs))] + names[r.IntN(len(names))]
	if r.IntN(12) == 0 {
		path += "/"
	}
	return strconv.Quote(path)
}

func TestRandomCallsMatchNode(t *testing.T) {
	const seeds, length = 40, 120
	placeholder := regexp.MustCompile(`\b(A|B|` + strings.Join(slices.Collect(maps.Keys(randomWords)), "|") + `)\b`)
	sequences := make([][]string, seeds)
	for seed := range sequences {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		for range length {
			paths := map[string]string{"A": randomPath(r), "B": randomPath(r)}
			step := placeholder.ReplaceAllStringFunc(randomCalls[r.IntN(len(randomCalls))], func(word string) string {
				if choices := randomWords[word]; choices != nil {
					return choices[r.IntN(len(choices))]
				}
				return paths[word]
			})
			sequences[seed] = append(sequences[seed], step)
		}
	}
	compareWithNode(t, sequences, false)
}

// A method of Node's that is merely undefined would throw a TypeError, which a catch
// could take for a missing file.
func TestEveryMethodOfNodeIsKnown(t *testing.T) {
	const list = `[fs, Buffer, Buffer.prototype].map((o) => Object.getOwnPropertyNames(o).filter((n) => /^[a-z]/.test(n) && typeof Object.getOwnPropertyDescriptor(o, n).value === "function").join(" "))`
	inNode := runInNode(t, t.TempDir(), []string{list})[0]
	undocumented := regexp.MustCompile(`(Slice|Write|^inspect)$`)
	f := newFixture(t, Config{})
	for i, object := range []string{"fs", "Buffer", "Buffer.prototype"} {
		names := slices.DeleteFunc(strings.Fields(inNode[i]), undocumented.MatchString)
		if len(names) == 0 {
			t.Fatalf("Node listed nothing in %s", object)
		}
		f.wantResult("", fmt.Sprintf(`%q.split(" ").filter((name) => typeof %s[name] !== "function")`, strings.Join(names, " "), object), "[]")
	}
}
