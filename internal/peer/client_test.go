package peer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
)

func TestAServerThatFallsSilentIsReported(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch r.URL.Path {
		case prefix:
			_, _ = io.WriteString(w, `{"version":1}`)
			return
		case prefix + "/packs/half":
			w.WriteHeader(http.StatusPartialContent)
			_, _ = io.WriteString(w, "half")
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	}))
	defer silent.Close()
	c, err := Dial(t.Context(), &url.URL{Scheme: "http", Host: silent.Listener.Addr().String()}, "")
	assert.NoError(t, err)
	defer c.Close()
	defer func(usual time.Duration) { stallTimeout = usual }(stallTimeout)
	stallTimeout = 20 * time.Millisecond
	for what, err := range map[string]error{
		"no reply":     c.Packs().Fetch(t.Context(), "none", make([]byte, 8), 0),
		"half a reply": c.Packs().Fetch(t.Context(), "half", make([]byte, 8), 0),
		"an upload":    c.Packs().Upload(t.Context(), "new", io.NewSectionReader(strings.NewReader("pack"), 0, 4)),
	} {
		if err == nil || !strings.Contains(err.Error(), "stopped answering") {
			t.Errorf("%s: %v", what, err)
		}
	}
}

func TestRefsRoundTrip(t *testing.T) {
	s := serve(t, "")
	c := s.dial(t)
	ctx := t.Context()
	assert.Equal(t, "the head of no label", assert.Must(c.Head(ctx, move(1).Ref))(t), refs.Entry{})
	assert.NoError(t, c.Append(ctx, move(1)))
	assert.NoError(t, c.Append(WithClaim(ctx, Claim{Op: "reset", Force: true}), move(2)))
	assert.Equal(t, "what the host heard", s.host.heard(), "[{ false} {reset true}] []")
	wantKind(t, c.Append(ctx, move(2)), refs.ErrRaced)

	assert.Equal(t, "head", assert.Must(c.Head(ctx, move(1).Ref))(t), move(2))
	if heads := assert.Must(c.List(ctx, refs.Labels))(t); !slices.Equal(heads, []refs.Entry{move(2)}) {
		t.Errorf("the heads are %v", heads)
	}
	for id, want := range map[string]refs.Entry{"request-1": move(1), "unknown": {}} {
		got, found, err := c.Receipt(ctx, id)
		assert.NoError(t, err)
		assert.Equal(t, id, got, want)
		assert.Equal(t, id+" is found", found, want.Seq != 0)
	}

	until := epoch.Add(time.Hour)
	assert.Must(s.host.Expire(ctx, refs.Expiry{Until: until}))(t)
	assert.Equal(t, "horizon", assert.Must(c.Horizon(ctx))(t), until)
	wantKind(t, assert.ErrOf(c.Expire(ctx, refs.Expiry{})), errors.ErrUnsupported)
}

func TestALogComesInGrowingPages(t *testing.T) {
	s := serve(t, "")
	c := s.dial(t)
	requestsAt := map[int]int32{3: 1, 4: 1, 5: 2, 68: 2, 69: 3}
	for n := 1; n <= 69; n++ {
		assert.NoError(t, s.host.Folder.Append(t.Context(), move(n)))
		if requestsAt[n] == 0 {
			continue
		}
		next := n
		for e, err := range c.Log(t.Context(), move(1).Ref) {
			assert.NoError(t, err)
			assert.Equal(t, "entry", e, move(next))
			next--
		}
		assert.Equal(t, "entries not read", next, 0)
		assert.Equal(t, fmt.Sprint("requests for ", n), s.requests.Swap(0), requestsAt[n])
	}
	assert.Must(c.Head(t.Context(), move(1).Ref))(t)
	assert.Equal(t, "requests for the head", s.requests.Load(), 1)
}

func TestALostReplyIsSettledByTheReceipt(t *testing.T) {
	for _, landed := range []bool{true, false} {
		for how, lose := range map[string]func(http.ResponseWriter){
			"hung up":     func(w http.ResponseWriter) { hangUp(t, w) },
			"bad gateway": func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) },
		} {
			s := serve(t, "")
			c := s.dial(t)
			s.intercept(func(w http.ResponseWriter, r *http.Request, routes http.Handler) {
				if r.Method != http.MethodPost {
					routes.ServeHTTP(w, r)
					return
				}
				if landed {
					routes.ServeHTTP(httptest.NewRecorder(), r)
				}
				lose(w)
			})
			err := c.Append(t.Context(), move(1))
			if landed && err != nil || !landed && !errors.Is(err, refs.ErrUncertain) {
				t.Errorf("%s, landed %v: got %v", how, landed, err)
			}
		}
	}
}

func TestARefusalHasItsKindAndIsCertain(t *testing.T) {
	s := serve(t, "")
	c := s.dial(t)
	for code, kind := range map[int]error{
		400: fault.ErrInvalid, 401: fault.ErrDenied, 403: fault.ErrDenied, 404: fault.ErrNotFound, 409: refs.ErrRaced, 412: refs.ErrCollected,
	} {
		s.alwaysAnswer(code, `{"error":"no"}`)
		err := c.Append(t.Context(), move(1))
		wantKind(t, err, kind)
		assert.Equal(t, "message", fmt.Sprint(err), s.URL+": no")
		assert.Equal(t, "requests", s.requests.Swap(0), 1)
	}
	s.alwaysAnswer(http.StatusForbidden, "<html>")
	assert.Equal(t, "a proxy's refusal", fmt.Sprint(c.Append(t.Context(), move(1))), s.URL+": 403 Forbidden")
}

func TestAKnownNextStepIsPreferredToTheHint(t *testing.T) {
	s := serve(t, "")
	c := s.dial(t)
	for body, want := range map[string]nextstep.Step{
		`{"hint":"words","next":{"action":"check-receipt","args":["r1"]}}`: nextstep.Do(nextstep.CheckReceipt, "r1"),
		`{"hint":"words","next":{"action":"advice","args":["other"]}}`:     nextstep.Say("other"),
		`{"hint":"words","next":{"action":"from-a-later-version"}}`:        nextstep.Say("words"),
		`{"hint":"100% of $1"}`: nextstep.Say("%s", "100% of $1"),
		`{"error":"no"}`:        {},
	} {
		s.alwaysAnswer(http.StatusForbidden, body)
		if got := fault.NextStep(c.Append(t.Context(), move(1))); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, want %#v", body, got, want)
		}
	}
}

func TestDialSaysWhatIsThere(t *testing.T) {
	s := serve(t, "")
	step := func() string {
		_, err := Dial(t.Context(), s.address(), "")
		return fault.NextStep(err).String()
	}
	wrongAddress := nextstep.Do(nextstep.CheckServerAddress).String()
	s.alwaysAnswer(http.StatusOK, "<html>")
	assert.Equal(t, "a web page", step(), wrongAddress)
	s.alwaysAnswer(http.StatusNotFound, "")
	assert.Equal(t, "no such route", step(), wrongAddress)
	s.alwaysAnswer(http.StatusOK, `{"version":2}`)
	assert.Equal(t, "a later version", step(), "upgrade snap")
	s.intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { hangUp(t, w) })
	assert.Equal(t, "no answer", step(), nextstep.Do(nextstep.StartServer).String())

	s.requests.Store(0)
	s.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	})
	assert.Equal(t, "a redirect", step(), wrongAddress)
	assert.Equal(t, "requests", s.requests.Load(), 1)
}

func TestTokens(t *testing.T) {
	s := serve(t, "")
	s.intercept(func(w http.ResponseWriter, r *http.Request, routes http.Handler) {
		if r.Header.Get("Authorization") != "Bearer right" {
			answer(w, http.StatusUnauthorized, `{"error":"a token is needed"}`)
			return
		}
		routes.ServeHTTP(w, r)
	})
	dial := func(password, token string) error {
		address := s.address()
		if password != "" {
			address.User = url.UserPassword("user", password)
		}
		c, err := Dial(t.Context(), address, token)
		if err != nil {
			return err
		}
		defer c.Close()
		return c.Packs().Upload(t.Context(), "a", section("content"))
	}
	assert.NoError(t, dial("", "right"))
	assert.NoError(t, dial("right", "wrong"))
	wantKind(t, dial("", ""), fault.ErrDenied)
	err := dial("secret", "right")
	wantKind(t, err, fault.ErrDenied)
	assert.Equal(t, "the message, with no password", fmt.Sprint(err), s.URL+": a token is needed")
}

func TestUploadsNameTheMoveThatWasPermitted(t *testing.T) {
	assert.Equal(t, "has a policy, with none", serve(t, "").dial(t).HasPolicy(), false)
	s := serve(t, "main")
	c := s.dial(t)
	assert.Equal(t, "has a policy", c.HasPolicy(), true)

	allowed := Question{Claim: Claim{Op: "push", Force: true}, Label: "a&b", CA: objects.ID{7}}
	refused := Question{Label: "main"}
	assert.NoError(t, c.Permit(t.Context(), allowed))
	wantKind(t, c.Permit(t.Context(), refused), fault.ErrDenied)
	assert.NoError(t, c.Packs().Upload(t.Context(), "a", section("content")))
	assert.Equal(t, "what the host heard", s.host.heard(), fmt.Sprint([]Claim{}, []Question{allowed, refused, allowed}))
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	s := serve(t, "")
	c := s.dial(t)
	var two message
	assert.NoError(t, two.add(move(1), move(2)))
	for _, body := range []string{"not JSON", "{}", `{"entries":["AAAA"]}`, string(assert.Must(json.Marshal(two))(t))} {
		wantKind(t, assert.ErrOf(c.call(t.Context(), http.MethodPost, "/log", section(body))), fault.ErrInvalid)
	}
	wantKind(t, assert.ErrOf(c.call(t.Context(), http.MethodPut, "/packs/a?ca_id=xyz", section("content"))), fault.ErrInvalid)
	assert.Equal(t, "what the host heard", s.host.heard(), "[] []")
}
