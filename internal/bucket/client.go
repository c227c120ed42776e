package bucket

import (
	"context"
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

// stallTimeout is how long a request may go with no byte moving either way.
var stallTimeout = 8 * time.Second

// connect prepares the client, and finds the credentials so that their absence is named as such.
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
			r.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return jitter(attempt + 4), nil })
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
		return b.failure(err, "no AWS credentials were found: %v", err).
			Advise("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
	}
	return nil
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
