package bucket

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/snap/snap/internal/stall"
)

const connectTimeout = 3 * time.Second

// A service that says that it is busy is asked more often than one that does not answer.
const (
	attempts     = 3
	busyAttempts = 10
)

// backOff is the wait after a failed attempt. The waits for a busy service add up to over five seconds.
func backOff(attempt int, failure error) (time.Duration, error) {
	switch status(failure) {
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		return min(50*time.Millisecond<<attempt, 800*time.Millisecond) + jitter(attempt+2), nil
	}
	if attempt >= attempts {
		return 0, &retry.MaxAttemptsError{Attempt: attempt, Err: failure}
	}
	return jitter(attempt + 4), nil
}

// stallTimeout is how long a request may go with no byte moving either way.
var stallTimeout = 8 * time.Second

// connect prepares the client. Without credentials it signs nothing, which is enough to read a public bucket.
func (b *Bucket) connect(ctx context.Context, c Config) error {
	options := []func(*config.LoadOptions) error{config.WithRegion(c.Region), config.WithLogger(logging.Nop{})}
	if c.AccessKey != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(c.AccessKey, c.SecretKey, "")))
	}
	settings, err := config.LoadDefaultConfig(ctx, append(options, config.WithDefaultRegion("us-east-1"))...)
	if err != nil {
		return b.failure(err, "the AWS settings cannot be read: %v", err).
			Advise("check AWS_PROFILE, the other AWS_ variables and ~/.aws/config")
	}
	b.client = s3.NewFromConfig(settings, func(o *s3.Options) {
		if c.Endpoint != "" {
			o.BaseEndpoint = &c.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		// Many services reject checksum trailers, and all that is read is checked anyway.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			r.RateLimiter = ratelimit.None
			r.MaxAttempts = busyAttempts
			r.Backoff = retry.BackoffDelayerFunc(backOff)
			r.Retryables = append(r.Retryables, retry.RetryableHTTPStatusCode{Codes: map[int]struct{}{http.StatusTooManyRequests: {}}})
		})
		if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = client.
				WithDialerOptions(func(d *net.Dialer) { d.Timeout = connectTimeout }).
				WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = 64 })
		}
		o.HTTPClient = watchedClient{o.HTTPClient, stallTimeout}
	})
	b.endpoint = "Amazon S3"
	if custom := b.client.Options().BaseEndpoint; custom != nil {
		u, err := url.Parse(*custom)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return b.failure(nil, "the endpoint is not an HTTP URL").Advise("set AWS_ENDPOINT_URL to https://HOST or http://HOST:PORT")
		}
		b.endpoint = u.Scheme + "://" + u.Host + strings.TrimRight(u.Path, "/")
	}
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		b.noCredentials = err
		b.client = s3.New(b.client.Options(), func(o *s3.Options) { o.Credentials = aws.AnonymousCredentials{} })
	}
	return nil
}

// followRegion moves the client to the region that a refusal names, and reports whether that is another.
func (b *Bucket) followRegion(refusal error) bool {
	reply, answered := errors.AsType[*awshttp.ResponseError](refusal)
	if !answered || reply.Response == nil || reply.Response.Response == nil {
		return false
	}
	region := reply.Response.Header.Get("X-Amz-Bucket-Region")
	if region == "" || region == b.client.Options().Region {
		return false
	}
	b.client = s3.New(b.client.Options(), func(o *s3.Options) { o.Region = region })
	return true
}

// unansweredKey is the context key of an *atomic.Int32 that counts the attempts
// at a conditional write that were sent and not refused, and so may take effect.
type unansweredKey struct{}

// watchedClient sits below the SDK's retries, where it sees each attempt. It ends
// those that stall, and keeps the count of [unansweredKey].
type watchedClient struct {
	next  s3.HTTPClient
	stall time.Duration
}

func (w watchedClient) Do(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodPost || r.ContentLength > 1<<20 {
		w.stall *= 8 // The service has work to do, and socket buffers hide progress.
	}
	unanswered, counted := r.Context().Value(unansweredKey{}).(*atomic.Int32)
	var conn net.Conn
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		conn = got.Conn
		if counted {
			unanswered.Add(1)
		}
	}}
	reply, err := stall.Do(r.WithContext(httptrace.WithClientTrace(r.Context(), trace)), w.stall, w.next.Do)
	if err != nil {
		return nil, err
	}
	if counted && reply.StatusCode/100 == 4 {
		unanswered.Add(-1)
	}
	// After a 412 MinIO hangs up without saying so, which would cost the next write an
	// attempt and leave it in doubt. While the body is unread, the connection is ours alone.
	if reply.StatusCode == http.StatusPreconditionFailed && reply.ProtoMajor == 1 && reply.ContentLength != 0 && reply.Header.Get("Server") != "AmazonS3" {
		_ = conn.Close()
		_ = reply.Body.Close()
		reply.Body = http.NoBody
	}
	return reply, nil
}
