package canary

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// readAll is a script that returns every file that it can list or guess.
const readAll = `let all = '';
for (const path of [...await fs.readdir('/', {recursive: true}), '.env', 'notes/hiddenname', '.git/description']) {
	all += await fs.readFile(path, 'utf8').catch(() => '');
}
all`

// audit searches the main store, and all that can be had from it. A private file's name may not be in a reply either.
func (a *agent) audit(url, when string) {
	t := a.t
	t.Helper()
	out := t.TempDir()
	a.env = append(a.env, "OUT="+out, "URL="+url, "CODE="+readAll)
	a.sh(`snap tag "$(basename "$OUT")-audit"
		snap init --bare "$OUT/pushed"; snap remote add out "$OUT/pushed"; snap push out main; snap push out --tags; snap remote rm out
		snap git export "$OUT/git"
		SNAP_HOME=$OUT/home snap clone "$URL" "$OUT/work"`)
	main, _ := a.stores()
	clone := project{t: t, root: out, home: out + "/home"}
	cloned, _ := clone.stores()

	a.ask(url).requireCleanWithIDs(t, "HTTP's replies "+when)
	a.askTools()
	a.heard.requireCleanWithIDs(t, "MCP's replies "+when)
	if where := a.heard.find("hiddenname"); where != "" {
		t.Errorf("a private file is named %s, at %s", when, where)
	}
	haul{"its result": a.sh(`snap fs exec --fs main "$CODE"`)}.requireClean(t, "a script "+when)
	readStore(t, main).requireCleanWithIDs(t, "the main store "+when)
	readStore(t, out+"/pushed").requireCleanWithIDs(t, "a push "+when)
	readStore(t, cloned).requireCleanWithIDs(t, "a clone "+when)
	readStore(t, a.download(url)).requireCleanWithIDs(t, "the served packs "+when)
	readBundle(t, a.sh("snap bundle create -")).requireCleanWithIDs(t, "a bundle "+when)
	readGit(t, out+"/git").requireClean(t, "a git export "+when)
}

// ask gets every route that tells of files or history.
func (a *agent) ask(url string) haul {
	routes := []string{
		"fs/labels/main/log", "fs/list?recursive=true", "fs/diff?patch=true", "history/timeline", "history/stats",
		"history/run?run=night", "history/run?run=reads", "store/log?space=labels&name=main",
	}
	for _, path := range []string{"control", ".env", "env.bak", "notes/hiddenname", ".git/description"} {
		routes = append(routes, "fs/read?path="+path, "fs/stat?path="+path, "fs/content/"+path, "history/explain?path="+path)
	}
	h := haul{}
	for _, route := range routes {
		h[route] = a.get(url + "/api/" + route)
	}
	return h
}

// askTools calls the tools that tell of files or history. It never names notes/hiddenname.
func (a *agent) askTools() {
	a.call("fs_log", `{"label": "main"}`)
	a.call("fs_list", `{"recursive": true}`)
	a.call("fs_diff", `{"patch": true}`)
	a.call("timeline", `{}`)
	a.call("show_run", `{"run": "night"}`)
	a.try("fs_revert", `{"of_run": "night", "dry_run": true}`)
	for _, path := range []string{"control", ".env", "env.bak", "notes", ".git/description"} {
		for _, tool := range []string{"fs_read", "fs_stat", "explain"} {
			a.try(tool, fmt.Sprintf(`{"path": %q}`, path))
		}
	}
}

func (p *project) requireOnDisk(name, want string) {
	p.t.Helper()
	assert.Equal(p.t, name, testenv.ReadFile(p.t, p.path("work/"+name)), want)
}

func TestPrivateFilesNeverTravel(t *testing.T) {
	t.Parallel()
	a := newProject(t).agent()
	url := a.serve()
	onDisk := func() {
		t.Helper()
		for name, content := range privateFiles {
			a.requireOnDisk(name, content)
		}
	}

	a.sh("snap exec --no-sandbox --run night -- sh -c 'cp .env env.bak; rm -r notes .git; touch made'")
	a.audit(url, "after a run")
	a.call("fs_revert", `{"of_run": "night"}`)
	onDisk()

	a.call("fs_write", `{"path": ".env", "content": "public", "run": "displace"}`)
	a.call("fs_write", `{"path": "notes", "content": "public", "run": "displace"}`)
	a.audit(url, "after a displacement")

	a.call("fs_revert", `{"of_run": "displace"}`)
	onDisk()
	a.sh("snap undo")
	a.requireOnDisk(".env", "public")
	a.audit(url, "after an undo and a redo")
	a.sh("snap undo")
	onDisk()

	a.sh("snap exec --no-sandbox -- sh -c ': > .gitignore'; snap exec --no-sandbox -- mv .env moved; snap undo")
	a.call("fs_remove", `{"path": ".gitignore"}`)
	a.call("fs_write", `{"path": "later", "content": ""}`)
	onDisk()
	a.audit(url, "after the rules have gone")

	_, private := a.stores()
	kept := readStore(t, private)
	for name, content := range privateFiles {
		if kept.findBytes(content) == "" || kept.findID(content) == "" {
			t.Errorf("the search does not find %s even in the private store", name)
		}
	}
}

func TestCredentialsNeverTravel(t *testing.T) {
	t.Parallel()
	a := newProject(t).agent()
	url := a.serve()
	lines := [][]string{
		{"tool", "--token=" + credential},
		{"curl", "-H", "Authorization: Bearer " + credential},
		{"API_KEY=" + credential, "make"},
		{"fetch", "https://ann:" + credential + "@example.com/"},
	}
	for i, args := range lines {
		line := strings.Join(args, " ")
		a.env = append(a.env, "LINE="+line)
		a.sh(fmt.Sprintf(`set -- '%s'
			snap exec --no-sandbox --run night -- sh -c 'echo >> log' "$@"
			snap exec --no-sandbox --run night -m "$LINE" -- sh -c "echo >> log # $LINE"
			snap span begin Bash --run night -m "$LINE" -- "$@"; echo >> log; snap span end
			snap span begin "$LINE" --run night; echo >> log; snap span end
			snap undo
			snap fs exec --fs main --run night "await fs.appendFile('log', '1') // $LINE"`, strings.Join(args, "' '")))

		a.call("fs_write", fmt.Sprintf(`{"path": "tool-%d", "content": "", "run": "night", "message": %q}`, i, line))
		a.call("fs_revert", fmt.Sprintf(`{"message": %q}`, line))
		a.call("fs_tag", fmt.Sprintf(`{"name": "tag-%d", "message": %q}`, i, line))
		a.call("fs_label", fmt.Sprintf(`{"name": "label-%d", "ca_id": "main", "message": %q}`, i, line))
		a.call("fs_push", fmt.Sprintf(`{"ca_id": "main", "detach": true, "message": %q}`, line))
		a.call("fs_reset", fmt.Sprintf(`{"label": "main", "ca_id": "main~1", "allow_unlogged": true, "message": %q}`, line))
		a.call("kv_list", fmt.Sprintf(`{"prefix": %q}`, line))
		// The record of a script is cut just after the credential.
		before, after, _ := strings.Cut(line, credential)
		code := fmt.Sprintf("//%1022s%s", before+credential, after)
		a.runScript(fmt.Sprintf(`{"code": %q, "fs": "main", "run": "night", "tags": {"api_key": %q, "line": %q}}`, code, credential, line))

		a.use(func(d *repo.Dir) {
			action := assert.Must(d.Begin(t.Context(), repo.SpanOptions{Run: "night", Name: "sdk", Args: args, Message: line}))(t)
			testenv.WriteFile(t, a.path("work/log"), fmt.Sprint(i))
			assert.Must(action.End(t.Context(), 0))(t)
			span := repo.Span{Run: "night", Name: line, Args: args}
			assert.Must(d.Store().LogSpan(t.Context(), span))(t)
			assert.Must(d.Store().SetKey(t.Context(), "side", fmt.Sprint(i), strings.NewReader(""), repo.PublishOptions{Span: &span, Message: line}))(t)
		})
		a.requireSteps(slices.Concat([]string{"sh", "-c", "echo >> log"}, args), args, []string{line})
	}
	a.audit(url, "after credentials were used")

	_, private := a.stores()
	if readStore(t, private).find(credential) == "" {
		t.Error("the search does not find the credential even in the private store")
	}
}

// requireSteps requires a step with each of the raw lines.
func (p *project) requireSteps(lines ...[]string) {
	p.use(func(d *repo.Dir) {
		private := assert.Must(d.Private())(p.t)
		defer private.Close()
		for _, line := range lines {
			if !slices.ContainsFunc(private.Steps(), func(s repo.Step) bool { return slices.Equal(s.Args, line) }) {
				p.t.Errorf("no step has the arguments %q", line)
			}
		}
	})
}
