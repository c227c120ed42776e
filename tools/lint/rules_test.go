package lint

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// linter is the golangci-lint that `make lint` installed, or else the one on PATH.
func linter(t *testing.T) string {
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	installed := assert.Must(filepath.Glob(filepath.Join(cache, "snap-dev", "golangci-lint-*", "golangci-lint")))(t)
	if len(installed) > 0 {
		return installed[len(installed)-1]
	}
	return testenv.Need(t, "golangci-lint")
}

func TestTheRulesReportExactlyTheMarkedLines(t *testing.T) {
	assert.Must(os.Stat("rules.go"))(t) // So that go test drops its cached result when the rules change.
	cmd := exec.Command(linter(t), "run", "--allow-parallel-runners", "--issues-exit-code=0",
		"--config=testdata/golangci.yml", "./testdata")
	cmd.Env = append(os.Environ(), "GOLANGCI_LINT_CACHE="+t.TempDir())
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	reports := map[string]string{} // by line number
	for _, match := range regexp.MustCompile(`sample\.go:(\d+):\d+: (.*)`).FindAllStringSubmatch(string(out), -1) {
		reports[match[1]] = match[2]
	}

	sample := assert.Must(os.ReadFile("testdata/sample.go"))(t)
	for i, line := range strings.Split(string(sample), "\n") {
		code, want, marked := strings.Cut(line, " // want ")
		got, reported := reports[fmt.Sprint(i+1)]
		if reported != marked || !strings.Contains(got, want) {
			t.Errorf("line %d, %s: got %q, want %q", i+1, strings.TrimSpace(code), got, want)
		}
	}
}
