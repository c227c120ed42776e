package bucket

import (
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/testenv"
)

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	e, ok := errors.AsType[*fault.Error](err)
	if !ok || !strings.Contains(e.Message, cause) || e.Next.IsZero() || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want a failure with a next step about %q", err, cause)
	}
}

func TestOpeningNamesTheCause(t *testing.T) {
	at := testenv.Bucket(t)
	down := testenv.Proxy(t, at.Config.Endpoint)
	assert.NoError(t, down.Close())
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	for cause, change := range map[string]func(*minio.Bucket){
		"connection refused":      func(b *minio.Bucket) { b.Config.Endpoint = down.URL },
		"not an HTTP URL":         func(b *minio.Bucket) { b.Config.Endpoint = strings.TrimPrefix(down.URL, "http://") },
		"(SignatureDoesNotMatch)": func(b *minio.Bucket) { b.Config.SecretKey = "wrong" },
		"(InvalidAccessKeyId)":    func(b *minio.Bucket) { b.Config.AccessKey = "wrong" },
		"no AWS credentials":      func(b *minio.Bucket) { b.Config.AccessKey = "" },
		`"absent" does not exist`: func(b *minio.Bucket) { b.URL = "s3://absent/x" },
		"not the URL":             func(b *minio.Bucket) { b.URL += "/a/../b" },
	} {
		at := at
		change(&at)
		_, opening := Open(t.Context(), at.URL, at.Config)
		_, creating := Create(t.Context(), at.URL, at.Config)
		wantError(t, opening, cause)
		wantError(t, creating, cause)
	}
	if _, err := Open(t.Context(), at.URL, at.Config); !errors.Is(err, ErrNoStore) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty bucket: %v", err)
	}
}

func TestAStalledRequestIsRetriedAndThenReported(t *testing.T) {
	at := testenv.Bucket(t)
	p := testenv.Proxy(t, at.Config.Endpoint)
	p.SetFault(func(r *http.Request) minio.Fault {
		<-r.Context().Done()
		return minio.Fault{Status: http.StatusServiceUnavailable}
	})
	set(t, &stallTimeout, 20*time.Millisecond)
	_, err := Open(t.Context(), at.URL, at.Via(p).Config)
	wantError(t, err, "stopped answering")
	if !strings.Contains(errors.Unwrap(err).Error(), "attempts, 3") {
		t.Errorf("not retried: %v", errors.Unwrap(err))
	}
}

func TestIgnoredConditionsAreRefused(t *testing.T) {
	for _, header := range []string{"If-Match", "If-None-Match"} {
		at := testenv.Bucket(t)
		p := testenv.Proxy(t, at.Config.Endpoint)
		p.SetFault(func(r *http.Request) minio.Fault { return minio.Fault{StripConditions: r.Header.Get(header) != ""} })
		url := at.URL + "/team/store"
		_, err := Create(t.Context(), url, at.Via(p).Config)
		wantError(t, err, "conditional writes ("+header+")")
		if _, err := Open(t.Context(), url, at.Config); !errors.Is(err, ErrNoStore) {
			t.Errorf("a store was made: %v", err)
		}

		// A store that was made elsewhere can be read that way, but not written.
		direct := create(t, at)
		first := move(t, direct, label("main"), 1)
		b := create(t, at.Via(p))
		if err := b.Refs().Append(t.Context(), after(first, first.Ref, 2)); !errors.Is(err, ErrUnconditional) || errors.Is(err, refs.ErrUncertain) {
			t.Errorf("appending: %v", err)
		}
		wantLog(t, b, first.Ref, first)
		if left := keys(t, direct, ""); len(left) != 1 {
			t.Errorf("the probes left %v", left)
		}
	}
}
