package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/test/testenv"
)

// serve starts a server that must stop cleanly when it is asked to, and returns its URL.
func (sh *shell) serve(flags string) string {
	url, _ := sh.startServer(flags)
	return url
}

func (sh *shell) startServer(flags string) (url string, kill func()) {
	killed := false
	cmd := sh.command("exec snap-main serve -q --json --http-port 0 " + flags)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 0
	cmd.Stderr = os.Stderr
	out, _ := cmd.StdoutPipe()
	var ready struct{ URL string }
	if err := cmd.Start(); err != nil || json.NewDecoder(bufio.NewReader(out)).Decode(&ready) != nil {
		sh.Fatal("the server did not start", err)
	}
	sh.Cleanup(func() {
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 0 && !killed {
			sh.Errorf("the server ended with %v", cmd.ProcessState)
		}
	})
	return ready.URL, func() { killed = cmd.Process.Kill() == nil }
}

type fields map[string]any

// A surface makes one call, and returns its JSON.
type surface func(tool string, request fields) fields

func (sh *shell) fieldsOf(text []byte) (reply fields) {
	if err := json.Unmarshal(text, &reply); err != nil {
		sh.Fatalf("%v: %s", err, text)
	}
	return reply
}

func overCurl(sh *shell) surface {
	curl := testenv.Need(sh, "curl")
	base := sh.serve("")
	return func(tool string, r fields) fields {
		label := "/api/fs/labels/" + url.PathEscape(fmt.Sprint(r["label"]))
		body, _ := json.Marshal(r)
		args := map[string][]string{
			"fs_ls": {"/api/fs/labels"}, "fs_pull": {label}, "fs_log": {label + "/log?limit=" + fmt.Sprint(r["limit"])},
			"get_execution": {fmt.Sprint("/api/executions/", r["execution_id"])},
			"fs_label":      {"/api/fs/labels", "-d", string(body)}, "run_js": {"/api/exec", "-d", string(body)},
		}[tool]
		if args == nil {
			args = []string{"/api/fs/" + strings.TrimPrefix(tool, "fs_"), "-d", string(body)}
		}
		out, _ := exec.Command(curl, append([]string{"-qsS", "--noproxy", "*", base + args[0]}, args[1:]...)...).CombinedOutput()
		return sh.fieldsOf(out)
	}
}

func overMCP(sh *shell) surface {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(sh.Context(), &mcp.CommandTransport{Command: sh.command("exec snap mcp -q")}, nil)
	if err != nil {
		sh.Fatal(err)
	}
	sh.Cleanup(func() { _ = session.Close() })
	return func(tool string, r fields) fields {
		result, err := session.CallTool(sh.Context(), &mcp.CallToolParams{Name: tool, Arguments: r})
		if err != nil {
			sh.Fatal(err)
		}
		return sh.fieldsOf([]byte(result.Content[0].(*mcp.TextContent).Text))
	}
}

func overCommand(sh *shell, flags string) surface {
	return func(tool string, r fields) fields {
		line := "snap --json fs " + flags + " " + strings.NewReplacer("fs_", "", "run_js", "exec").Replace(tool)
		positional := map[string]string{
			"fs_pull": "label", "fs_label": "name ca_id", "fs_log": "label", "fs_push": "ca_id", "fs_reset": "label ca_id", "fs_merge": "ours theirs", "run_js": "code",
		}[tool]
		for name := range strings.FieldsSeq(positional) {
			line += " " + term.ShellWord(fmt.Sprint(r[name]))
			delete(r, name)
		}
		for name, value := range r {
			line += " " + term.ShellWord(fmt.Sprintf("--%s=%v", strings.ReplaceAll(name, "_", "-"), value))
		}
		out, _ := sh.run(line)
		return sh.fieldsOf([]byte(out))
	}
}

// roundTrip is every surface's table. In a request or an answer, $NAME is an id that an earlier row kept.
var roundTrip = []struct{ tool, request, want, keep string }{
	{tool: "fs_pull", request: `{"label":"main"}`, want: `{"label":"main"}`, keep: "BASE=ca_id"},
	{
		tool:    "run_js",
		request: `{"fs":"main","code":"await fs.writeFile('/data/out.txt', 'hello'); 'done'"}`,
		want:    `{"status":"completed","result":"done","error":null,"heap":null,"artifacts":[]}`,
		keep:    "OURS=fs",
	},
	{tool: "run_js", request: `{"fs":"$BASE","code":"await fs.appendFile('f', '9\\n')"}`, want: `{"status":"completed"}`, keep: "THEIRS=fs"},
	{
		tool:    "fs_push",
		request: `{"ca_id":"$THEIRS","label":"main","expected":"$BASE"}`,
		want:    `{"status":"advanced","label":"main","ca_id":"$THEIRS"}`,
		keep:    "",
	},
	{
		tool:    "fs_push",
		request: `{"ca_id":"$OURS","label":"main","expected":"$BASE"}`,
		want:    `{"status":"rejected","label":"main","current":"$THEIRS"}`,
		keep:    "",
	},
	{tool: "fs_merge", request: `{"ours":"$OURS","theirs":"$THEIRS","base":"$BASE"}`, want: `{"status":"merged"}`, keep: "MERGED=ca_id"},
	{
		tool:    "fs_push",
		request: `{"ca_id":"$MERGED","label":"main","expected":"$THEIRS","message":"both"}`,
		want:    `{"status":"advanced","ca_id":"$MERGED"}`,
		keep:    "",
	},
	{
		tool:    "fs_log",
		request: `{"label":"main","limit":2}`,
		want:    `{"log":[{"from":"$BASE","to":"$THEIRS","op":"push"},{"from":"$THEIRS","to":"$MERGED","op":"push","message":"both"}]}`,
		keep:    "",
	},
	{tool: "fs_reset", request: `{"label":"main","ca_id":"$BASE"}`, want: `{"label":"main","ca_id":"$BASE"}`, keep: ""},
	{tool: "fs_reset", request: `{"label":"main","ca_id":"$OURS"}`, want: `{"error":"*not in the reflog"}`, keep: ""},
	{tool: "fs_reset", request: `{"label":"main","ca_id":"$MERGED"}`, want: `{"ca_id":"$MERGED"}`, keep: ""},
	{tool: "fs_label", request: `{"name":"a/b","ca_id":"$OURS"}`, want: `{"label":"a/b","ca_id":"$OURS"}`, keep: ""},
	{tool: "fs_pull", request: `{"label":"a/b"}`, want: `{"ca_id":"$OURS"}`, keep: ""},
	{tool: "fs_ls", request: `{}`, want: `{"labels":[{"name":"a/b","ca_id":"$OURS"},{"name":"main","ca_id":"$MERGED"}]}`, keep: ""},
	{tool: "fs_pull", request: `{"label":"none"}`, want: `{"error":"*no label"}`, keep: ""},
	{tool: "fs_log", request: `{"label":"none","limit":5}`, want: `{"log":[]}`, keep: ""},
	{tool: "fs_push", request: `{"ca_id":"$OURS","label":"none","expected":"$BASE"}`, want: `{"status":"rejected","current":null}`, keep: ""},
	{tool: "fs_push", request: `{"ca_id":"$OURS","detach":true}`, want: `{"status":"detached","ca_id":"$OURS"}`, keep: ""},
	{tool: "run_js", request: `{"fs":"$BASE","code":"await fs.appendFile('f', 'nine\\n')"}`, want: `{"status":"completed"}`, keep: "CLASH=fs"},
	{
		tool:    "fs_merge",
		request: `{"ours":"$CLASH","theirs":"$THEIRS","base":"$BASE"}`,
		want:    `{"status":"conflict","conflicts":[{"path":"f","kind":"text","markers":"*||||||| original"}]}`,
		keep:    "",
	},
	{tool: "fs_merge", request: `{"ours":"$CLASH","theirs":"$THEIRS","base":"$BASE","prefer":"Theirs"}`, want: `{"ca_id":"$THEIRS"}`, keep: ""},
	{tool: "run_js", request: `{"fs":"main","code":"await fs.readFile('absent')"}`, want: `{"status":"failed","fs":null,"error":"*ENOENT"}`, keep: ""},
}

// matches lets got have more fields. A string that starts with * need only be contained.
func matches(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for name := range want {
			value, present := object[name]
			ok = ok && present && matches(value, want[name])
		}
		return ok
	case []any:
		list, ok := got.([]any)
		for i := range want {
			ok = ok && i < len(list) && matches(list[i], want[i])
		}
		return ok && len(list) == len(want)
	case string:
		return got == want || strings.HasPrefix(want, "*") && strings.Contains(fmt.Sprint(got), want[1:])
	}
	return got == want
}

func TestEverySurfaceGivesTheSameAnswers(t *testing.T) {
	for name, open := range map[string]func(*shell) surface{
		"curl": overCurl, "mcp": overMCP,
		"snap fs":       func(sh *shell) surface { return overCommand(sh, "") },
		"snap fs --url": func(sh *shell) surface { return overCommand(sh, "-C / --url "+sh.serve("")) },
	} {
		t.Run(name, func(t *testing.T) {
			sh := newShell(t)
			ids := map[string]string{}
			call := open(sh)
			expand := func(text string) fields {
				return sh.fieldsOf([]byte(os.Expand(text, func(name string) string { return ids[name] })))
			}
			for _, row := range roundTrip {
				got := call(row.tool, expand(row.request))
				for row.tool == "run_js" && (got["status"] == nil || got["status"] == "running") && got["execution_id"] != nil {
					got = call("get_execution", fields{"execution_id": got["execution_id"]})
				}
				if !matches(map[string]any(got), map[string]any(expand(row.want))) {
					t.Fatalf("%s %s\n got %v\nwant %v", row.tool, row.request, got, expand(row.want))
				}
				if name, field, ok := strings.Cut(row.keep, "="); ok {
					ids[name] = fmt.Sprint(got[field])
				}
			}
			// The command line works beside the server, and the merge is what a directory would hold.
			sh.prints("snap pull -q; cat data/out.txt; tail -n1 f; snap id --dir .", "hello9\n"+ids["MERGED"]+"\n")
		})
	}
}

func TestServeWithTokensAndTLS(t *testing.T) {
	sh := newShell(t)
	testenv.Need(t, "openssl")
	sh.exits(2, "snap serve --host 0.0.0.0", "needs tokens")
	sh.exits(1, "snap serve --policies-json '{\"fs_snapshot\":{\"mode\":\"some\"}}'", "some")
	sh.must(`cd ..; echo 'ci read-only 0123456789abcdef' > tokens
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1`)
	client := " snap fs --url " + sh.serve("--tokens ../tokens --tls-cert ../cert --tls-key ../key")
	sh.exits(1, client+" ls", "certificate")
	sh.exits(1, "SSL_CERT_FILE=../cert"+client+" ls", "no bearer token")
	client = "SSL_CERT_FILE=../cert SNAP_TOKEN=0123456789abcdef" + client
	sh.exits(0, client+" ls", `"main"`)
	sh.exits(1, client+" label new main", "read-only")
}

// The TypeScript SDK checks every result against the tool's output schema.
func TestTheTypeScriptClient(t *testing.T) {
	sh := newShell(t)
	node := testenv.Need(t, "node")
	modules := testenv.NeedPath(t, "SNAP_TEST_NODE_MODULES")
	program, _ := filepath.Abs("testdata/client.cjs")
	for _, target := range []string{"stdio", sh.serve("") + "/mcp"} {
		sh.prints(fmt.Sprintf("NODE_PATH=%s %s %s %s", term.ShellWord(modules), term.ShellWord(node), term.ShellWord(program), target), "done advanced hello true\n")
		sh.must("snap pull -q; rm -r data; snap commit -q")
	}
}
