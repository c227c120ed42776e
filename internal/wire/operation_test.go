package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func newService(t *testing.T) *Service {
	store := assert.Must(repo.Init(t.TempDir(), repo.Options{}))(t)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return &Service{Store: store}
}

func invoke(t *testing.T, s *Service, tool, request string) (reply string, status int, err error) {
	t.Helper()
	for _, e := range Endpoints() {
		if route, _, _ := e.Describe(); route.Tool == tool {
			body, status, err := e.Invoke(t.Context(), s, []byte(request))
			return string(body), status, err
		}
	}
	t.Fatalf("there is no tool %s", tool)
	return "", 0, nil
}

// expect requires a call to succeed, with each of wanted in its reply.
func expect(t *testing.T, s *Service, tool, request string, wanted ...string) {
	t.Helper()
	reply, _, err := invoke(t, s, tool, request)
	assert.NoError(t, err)
	for _, want := range wanted {
		if !strings.Contains(reply, want) {
			t.Errorf("%s %s: no %s in %s", tool, request, want, reply)
		}
	}
}

func TestMalformedRequestsAreRefusedByCause(t *testing.T) {
	s := newService(t)
	for _, c := range []struct{ tool, request, want string }{
		{"fs_read", `{`, "not valid JSON"},
		{"fs_read", `[]`, "must be a JSON object"},
		{"fs_read", `{"offset": "1"}`, "offset cannot be this JSON string"},
		{"fs_read", `{"path": "a/../../b"}`, "leads out of the snapshot"},
		{"fs_list", `{"limit": 10001}`, "limit is from 1 to 10000"},
		{"fs_diff", `{"offset": -1, "to": "absent"}`, "offset cannot be negative"},
		{"explain", `{"label": "absent"}`, "path is required"},
		{"show_run", ``, "run is required"},
		{"fs_tag", `{}`, "name is required"},
		{"fs_reset", `{"label": "main"}`, "ca_id is required"},
		{"fs_write", `{"path": "f"}`, "content is required"},
		{"fs_write", `{"path": "/", "content": ""}`, "cannot be the root"},
		{"fs_write", `{"path": "f", "content": "!", "encoding": "base64"}`, "content is not base64"},
		{"fs_write", `{"path": "f", "content": "", "encoding": "100%s"}`, `utf8 or base64, not "100%s"`},
		{"fs_write", `{"path": "f", "content": "", "lable": "x"}`, `no field "lable"`},
		{"fs_chmod", `{"path": "f", "mode": "1000"}`, "from 000 to 777"},
		{"fs_revert", `{"paths": [""]}`, "`paths` is empty"},
	} {
		_, _, err := invoke(t, s, c.tool, c.request)
		if !errors.Is(err, repo.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want an invalid request: %s", c.tool, c.request, err, c.want)
		}
	}
	expect(t, s, "fs_ls", "\ufeff {\"unknown\": 1}", `{"labels":[]}`)
}

func TestRepliesComeInPages(t *testing.T) {
	s := newService(t)
	expect(t, s, "fs_write", `{"path": "text", "content": "<ö>"}`, `"changed":true`, `"added":1`)
	expect(t, s, "fs_write", `{"path": "text", "content": "<ö>"}`, `"changed":false`)
	expect(t, s, "fs_write", `{"path": "bytes", "content": "/wA=", "encoding": "base64"}`)

	expect(t, s, "fs_read", `{"path": "/text"}`, `"path":"text"`, `"next_offset":null`, `"content":"<ö>"`)
	expect(t, s, "fs_read", `{"path": "text", "length": 2}`, `"next_offset":1`, `"content":"<"`)
	expect(t, s, "fs_read", `{"path": "text", "offset": 1, "length": 1}`, `"next_offset":2`, `"encoding":"base64"`)
	expect(t, s, "fs_read", `{"path": "text", "offset": 9}`, `"size":4`, `"content":""`)
	expect(t, s, "fs_read", `{"path": "bytes"}`, `"encoding":"base64"`, `"content":"/wA="`)

	expect(t, s, "fs_list", `{"limit": 1}`, `"next_offset":1`, `"path":"bytes"`)
	expect(t, s, "fs_list", `{"limit": 1, "offset": 1}`, `"next_offset":null`, `"path":"text"`)
	expect(t, s, "fs_list", `{"offset": 2}`, `"entries":[]`)
}

func TestAStalePushIsAReplyAndAStaleWriteAFailure(t *testing.T) {
	s := newService(t)
	write := func(content string, to Target) (Changed, error) {
		return s.WriteFile(t.Context(), to, "f", strings.NewReader(content))
	}
	first := assert.Must(write("1", Target{}))(t)
	second := assert.Must(write("2", Target{}))(t)

	reply, status, err := invoke(t, s, "fs_push", fmt.Sprintf(`{"ca_id": "%s", "expected": "%[1]s"}`, first.CA))
	assert.NoError(t, err)
	assert.Equal(t, "status", status, http.StatusConflict)
	assert.Equal(t, "reply", reply, fmt.Sprintf(`{"status":"rejected","label":"main","current":"%s","current_commit":"%s"}`, second.CA, second.Commit))

	f := FailureOf(assert.ErrOf(write("3", Target{Expected: Text(first.CA.String())})))
	if f.Label != "main" || f.Rejection == nil || *f.Current != second.CA {
		t.Errorf("got %s", Encode(f))
	}
}

func TestAFailureCarriesItsStep(t *testing.T) {
	for want, err := range map[string]error{
		`{"error":"no"}`: errors.New("no"),
		`{"error":"in: no","hint":"fs_log of main lists them","next":{"action":"see-reflog","args":["main"]}}`: fmt.Errorf("in: %w", fault.New(nil, "no").Try(nextstep.SeeReflog, "main")),
		`{"error":"no","hint":"begin a span first","next":{"action":"begin-span"}}`:                            fault.New(nil, "no").Try(nextstep.BeginSpan),
		`{"error":"no","warnings":["w"]}`: warnedError{errors.New("no"), Warned{[]Text{"w"}}},
	} {
		assert.Equal(t, "the failure", string(Encode(FailureOf(err))), want)
	}
}

func TestHintsNameOnlyToolsAndFieldsThatExist(t *testing.T) {
	known := map[string]bool{"current": true} // It is a field of the reply.
	for _, e := range Endpoints() {
		route, request, _ := e.Describe()
		known[route.Tool] = true
		for _, field := range fieldNames(request) {
			known[field] = true
		}
	}
	for action, text := range hints {
		for word := range strings.FieldsSeq(text) {
			if strings.ContainsAny(word, "_`") && !known[strings.Trim(word, "`,;:")] {
				t.Errorf("%s names %s", action, word)
			}
		}
	}
}

func TestWarningsJoinAReply(t *testing.T) {
	reply := json.RawMessage(`{"a":1}`)
	assert.Equal(t, "none", string(Warned{}.addTo(reply)), `{"a":1}`)
	assert.Equal(t, "one", string(Warned{[]Text{"w"}}.addTo(reply)), `{"a":1,"warnings":["w"]}`)
}

// answering is a server that gives one answer, and describes the request on the channel.
func answering(t *testing.T, status int, body string) (Client, <-chan string) {
	asked := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		asked <- fmt.Sprintf("%s %s [%s] %s", r.Method, r.RequestURI, r.Header.Get("Authorization"), sent)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return Client{URL: server.URL + "/", Token: "secret"}, asked
}

func TestSendPlacesEachField(t *testing.T) {
	c, asked := answering(t, http.StatusOK, `{"label": "a/.."}`)
	log := assert.Must(Log.Send(t.Context(), c, LogRequest{Label: "a/..", Limit: new(2)}))(t)
	assert.Equal(t, "the request", <-asked, "GET /api/fs/labels/a%2F%2E%2E/log?limit=2 [Bearer secret] ")
	assert.Equal(t, "the reply", log.Label, "a/..")

	c, asked = answering(t, http.StatusConflict, `{"status": "rejected"}`)
	push := assert.Must(Push.Send(t.Context(), c, PushRequest{ID: "x"}))(t)
	assert.Equal(t, "the request", <-asked, `POST /api/fs/push [Bearer secret] {"ca_id":"x"}`)
	assert.Equal(t, "the reply", push.Status, Rejected)
}

func TestSendPassesOnAFailure(t *testing.T) {
	const failure = `{"error":"no","hint":"words","next":{"action":"of-a-later-version","args":["x"]}}`
	c, _ := answering(t, http.StatusNotFound, failure)
	_, err := Ls.Send(t.Context(), c, struct{}{})
	assert.Equal(t, "status", assert.As[*RemoteError](t, err).Status, http.StatusNotFound)
	assert.Equal(t, "failure", string(Encode(FailureOf(err))), failure)

	c, _ = answering(t, http.StatusOK, "<html>")
	_, err = Ls.Send(t.Context(), c, struct{}{})
	assert.Equal(t, "it is no snap server", strings.Contains(fmt.Sprint(err), "does not seem to be a snap server"), true)
}
