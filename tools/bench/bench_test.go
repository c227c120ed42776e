package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// A script may otherwise first be read an hour into a run.
func TestEveryScriptParses(t *testing.T) {
	scripts := []string{setUp}
	contenders := slices.Clone(remoteSteps)
	for _, b := range allCases(1 << 20) {
		scripts = append(scripts, b.setUp, b.tearDown)
		contenders = append(contenders, b.contenders...)
	}
	for _, c := range contenders {
		if c.run == "" && c.direct == nil {
			t.Errorf("%s has nothing to run", c.name)
		}
		scripts = append(scripts, c.before, c.run, c.check)
	}
	slices.Sort(scripts)
	for _, script := range slices.Compact(scripts) {
		if out, err := exec.Command("sh", "-n", "-c", script).CombinedOutput(); err != nil {
			t.Errorf("%s\n%s", out, script)
		}
	}
}

func TestTheMedianIsReported(t *testing.T) {
	b := benchmark{name: "Work", contenders: []contender{{name: "snap"}, {name: "git"}}}
	medians := b.report([][]sample{
		{{value: 900}, {value: 10}, {value: 20}},
		{{value: 50}, {value: 60}, {value: 40}},
	})
	assert.Equal(t, "the medians", [2]int64(medians), [2]int64{20, 50})
}

func TestAChartDrawsItsBarsToScale(t *testing.T) {
	b := benchmark{name: "A & B", bytes: true, contenders: []contender{{name: "snap"}, {name: "git"}}}
	svg := drawChart([]result{{benchmark: b, medians: []int64{100, 400}}})
	for _, want := range []string{"A &amp; B", `width="105" height="12" fill="#0969da"`, `width="420" height="12" fill="#afb8c1"`, "400 B"} {
		if !strings.Contains(svg, want) {
			t.Errorf("the chart lacks %s:\n%s", want, svg)
		}
	}
}

func TestALongHistoryHasOneOldFileAndOneBusyOne(t *testing.T) {
	path := filepath.Join(testenv.RealTempDir(t), "store")
	assert.NoError(t, runTool([]string{"commits", path, "20"}))
	s := assert.Must(repo.Open(path, repo.Options{}))(t)
	defer s.Close()
	for name, want := range map[string]int{"old": 1, "hot": 3} {
		writes := assert.Must(s.Explain(t.Context(), repo.DefaultLabel, name, 0))(t)
		assert.Equal(t, "commits that wrote "+name, len(writes), want)
	}
}
