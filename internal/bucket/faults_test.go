package bucket

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	smithyhttp "github.com/aws/smithy-go/transport/http"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/testenv"
)

func TestABusyServiceIsWaitedFor(t *testing.T) {
	b, p, direct := pair(t)
	spoil(p, http.MethodPut, 5, minio.Fault{Status: http.StatusServiceUnavailable})
	first := move(t, b, label("main"), 1)
	spoil(p, http.MethodPut, 4, minio.Fault{Status: http.StatusTooManyRequests})
	wantLog(t, direct, first.Ref, move(t, b, first.Ref, 2), first)

	var waited time.Duration
	busy := &awshttp.ResponseError{ResponseError: &smithyhttp.ResponseError{Response: &smithyhttp.Response{Response: &http.Response{StatusCode: http.StatusServiceUnavailable}}}}
	for attempt := 1; attempt < busyAttempts; attempt++ {
		waited += assert.Must(backOff(attempt, busy))(t)
	}
	assert.Equal(t, "the waits outlast five seconds", waited > 5*time.Second, true)
}

// Object Lock refuses a write that has no checksum.
func TestEveryWriteHasAChecksum(t *testing.T) {
	b, p, _ := pair(t)
	p.SetFault(func(r *http.Request) minio.Fault {
		if r.Method == http.MethodPut && r.Header.Get("Content-MD5") == "" {
			return minio.Fault{Status: http.StatusBadRequest}
		}
		return minio.Fault{}
	})
	move(t, b, label("main"), 1)
	assert.NoError(t, upload(t, b, "small", noise(100)))
	assert.NoError(t, upload(t, b, "large", noise(2*partSize+1)))
}

// before answers in place of MinIO whenever answer reports that it has.
func before(t *testing.T, at minio.Bucket, answer func(http.ResponseWriter, *http.Request) bool) minio.Bucket {
	forward := httputil.NewSingleHostReverseProxy(assert.Must(url.Parse(at.Config.Endpoint))(t))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !answer(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	at.Config.Endpoint = front.URL
	return at
}

func TestARedirectToARegionIsFollowed(t *testing.T) {
	at := testenv.Bucket(t)
	region := at.Config.Region
	at = before(t, at, func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.Header.Get("Authorization"), "/"+region+"/") {
			return false
		}
		w.Header().Set("X-Amz-Bucket-Region", region)
		w.WriteHeader(http.StatusMovedPermanently)
		_, _ = io.WriteString(w, "<Error><Code>PermanentRedirect</Code></Error>")
		return true
	})
	at.Config.Region = "eu-west-3"
	b := create(t, at)
	wantLog(t, b, label("main"), move(t, b, label("main"), 1))
}

func TestARefusalShowsWhatS3Said(t *testing.T) {
	at := before(t, testenv.Bucket(t), func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, "<Error><Code>AccessDenied</Code><Message>not authorized to perform: kms:Decrypt</Message></Error>")
		return true
	})
	wantError(t, assert.ErrOf(Open(t.Context(), at.URL, at.Config)), "kms:Decrypt")
}

func TestAPublicBucketNeedsNoCredentials(t *testing.T) {
	at := testenv.Bucket(t)
	first := move(t, create(t, at), label("main"), 1)
	assert.NoError(t, at.MakePublic())
	at.Config.AccessKey = ""
	b := create(t, at)
	wantLog(t, b, first.Ref, first)
	wantError(t, upload(t, b, "a", []byte("content")), "no AWS credentials")
}
