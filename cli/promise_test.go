package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/testenv"
)

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		eachCommand(sub, visit)
	}
}

func TestCommandsAndFlagsKeepTheirPromises(t *testing.T) {
	var lines []string
	eachCommand(Describe("snap"), func(cmd *cobra.Command) {
		lines = append(lines, cmd.CommandPath())
		for _, alias := range cmd.Aliases {
			lines = append(lines, cmd.CommandPath()+" is also "+alias)
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s default=%q", cmd.CommandPath(), f.Name, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s --%s is also -%s", cmd.CommandPath(), f.Name, f.Shorthand))
			}
		})
	})
	testenv.Promised(t, "commands", lines)
}

// jsonShape lists where each value of a JSON document is, and of what type. A null shows only that its field exists.
func jsonShape(at string, value any) (lines []string) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			if _, err := repo.ParseID(name); err == nil {
				name = "ID"
			}
			lines = append(lines, jsonShape(at+"."+name, field)...)
		}
	case []any:
		for _, item := range value {
			lines = append(lines, jsonShape(at+"[]", item)...)
		}
		lines = append(lines, at+" list")
	case nil:
		lines = append(lines, at+" null")
	default:
		lines = append(lines, at+" "+strings.Replace(fmt.Sprintf("%T", value), "float64", "number", 1))
	}
	return lines
}

func TestJSONAndExitCodesKeepTheirPromises(t *testing.T) {
	sh := newMountShell(t)
	var lines []string
	for _, step := range [][2]string{ // What to do first, and the command.
		{"", "init"}, {"", "version"}, {"", "config"}, {"", "no-such-command"},
		{"echo new > g; echo 9 >> f; touch x.o; mkfifo pipe", "status --ignored"}, {"", "diff"}, {"", "commit -m two --request-id r1"},
		{"rm pipe", "commit"}, {"", "receipt r1"}, {"", "tag v1 -m one"}, {"", "tag"}, {"", "label idea"}, {"", "label"},
		{"", "exec --run night -- sh -c 'echo 10 >> f'"}, {"", "span begin edit --run hook"}, {"mv g h", "span end"},
		{"", "log --stat"}, {"", "show"}, {"", "show --run night"}, {"", "reflog"}, {"", "ls"}, {"", "cat f"}, {"", "id"}, {"", "id --dir ."},
		{"", "explain f"}, {"", "blame f"}, {"", "runs"}, {"", "query 'select 1'"},
		{"", "revert --run hook --dry-run"}, {"", "revert --run hook"},
		{"", "kv set step 1"}, {"", "kv get step"}, {"", "kv ls"}, {"", "kv set step 1 -m again"}, {"", "kv del step"},
		{"snap label -q old", "label -d old"}, {"snap tag -q old", "tag -d old"},
		{"", "switch idea"}, {"echo other >> f; snap commit -q", "merge main idea"}, {"", "merge main"}, {"", "status"}, {"", "merge --abort"},
		{"", "merge main --prefer ours"}, {"echo edit >> f", "restore f"}, {"", "reset v1"}, {"", "checkout v1 ../plain"},
		{"", "push --local --label main"}, {"", "pull --local"},
		{"", "init --bare ../bare"}, {"", "remote add origin ../bare"}, {"", "remote ls"}, {"", "push origin main"}, {"", "push origin main:main"}, {"", "push --detach"}, {"", "label -a"},
		{"", "clone ../bare ../clone"}, {"echo 1 > ../clone/k; snap -C ../clone commit -q; snap -C ../clone push -q", "fetch"},
		{"snap switch -q main", "pull"}, {"", "bundle create ../all.bundle"}, {"", "bundle import ../all.bundle"},
		{"snap kv set -q kept 1", "git export ../out.git"}, {"", "git import ../out.git"},
		{"", "mount idea $M"}, {"", "mount"}, {"", "unmount $M"}, {"", "exec --fs idea --push -- touch made"},
		{"echo secret > x.o; echo '*.o' > .snapignore", "exec --run wipe -- rm x.o"}, {"", "explain x.o"}, {"", "ls --private"}, {"", "diff --private wipe^"},
		{"", "undo"}, {"echo other > x.o", "restore --private x.o"}, {"", "cat --private x.o"}, {"", "untrack f"},
		{"", "agent install claude"}, {"", "agent status"}, {"", "agent remove"},
		{"", "gc"}, {"", "fsck"}, {"", "du"}, {"", "stores"},
	} {
		sh.must(step[0])
		out, code := sh.run("snap --json " + step[1])
		lines = append(lines, fmt.Sprintf("%s: exits %d", step[1], code))
		for line := range strings.Lines(out) {
			var document any
			if err := json.Unmarshal([]byte(line), &document); err != nil {
				t.Fatalf("%s printed %q: %v", step[1], out, err)
			}
			lines = append(lines, jsonShape(step[1]+": ", document)...)
		}
	}
	testenv.Promised(t, "json", lines)
}
