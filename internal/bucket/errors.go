package bucket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// The causes of an [Error] that a caller may act on.
var (
	ErrNoStore       = errors.New("there is no store there")
	ErrUnconditional = errors.New("the service does not honour conditional writes")
	ErrDamaged       = errors.New("damaged")
	ErrNewer         = errors.New("written by a newer snap")
)

// Error says why a bucket cannot be used, and what to do about it. It is never
// [fs.ErrNotExist], which would pass for the absence of an object.
type Error struct {
	URL, Cause, Hint string
	err              error
}

func (e *Error) Error() string { return e.URL + ": " + e.Cause }

func (e *Error) Unwrap() error {
	if errors.Is(e.err, fs.ErrNotExist) {
		return nil
	}
	return e.err
}

// explain turns what the SDK reports into an [*Error].
func (b *Bucket) explain(err error) error {
	if _, done := errors.AsType[*Error](err); done || err == nil {
		return err
	} else if errors.Is(err, context.Canceled) && b.life.Err() != nil {
		return fmt.Errorf("%s has been closed: %w", b.url, context.Canceled)
	} else if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	e := &Error{URL: b.url, err: err}
	switch code, status := code(err), status(err); {
	case code == "NoSuchBucket":
		e.Cause = fmt.Sprintf("the bucket %q does not exist at %s", b.name, b.endpoint)
		e.Hint = "create the bucket, or check its name and AWS_ENDPOINT_URL"
	case code == "InvalidBucketName":
		e.Cause, e.Hint = fmt.Sprintf("%q cannot be the name of a bucket", b.name), "write s3://BUCKET/PREFIX"
	case code == "InvalidAccessKeyId", code == "SignatureDoesNotMatch", code == "ExpiredToken", code == "InvalidToken", code == "InvalidTokenId":
		e.Cause = fmt.Sprintf("%s rejected the credentials (%s)", b.endpoint, code)
		e.Hint = "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or AWS_PROFILE"
	case code == "RequestTimeTooSkewed":
		e.Cause, e.Hint = "this machine's clock disagrees with that of "+b.endpoint, "set the clock"
	case code == "AuthorizationHeaderMalformed", status == http.StatusMovedPermanently:
		e.Cause = fmt.Sprintf("the bucket is not in the region %s (%s)", b.client.Options().Region, code)
		e.Hint = "set AWS_REGION to the bucket's region"
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		e.Cause = fmt.Sprintf("%s denied access (%s)", b.endpoint, code)
		e.Hint = "the credentials need s3:ListBucket and s3:GetObject, and to write, s3:PutObject and s3:DeleteObject"
	case code != "":
		reply, _ := errors.AsType[smithy.APIError](err)
		e.Cause = fmt.Sprintf("%s answered %d %s: %s", b.endpoint, status, code, reply.ErrorMessage())
		e.Hint = "try again; if it lasts, check the service, and that AWS_ENDPOINT_URL names its S3 port"
	default:
		if sending, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
			err = sending.Err
		}
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err
		}
		if network, ok := errors.AsType[*net.OpError](err); ok {
			err = network.Err
		}
		e.Cause = fmt.Sprintf("cannot reach %s: %v", b.endpoint, err)
		e.Hint = "check the network and AWS_ENDPOINT_URL, and that the service is running"
	}
	return e
}

// unreadable reports an object that is missing or does not decode.
func (b *Bucket) unreadable(key string, err error) error {
	hint := "restore that object from a backup or from the bucket's earlier versions"
	if errors.Is(err, ErrNewer) {
		hint = "upgrade snap"
	}
	return &Error{URL: b.url, Cause: fmt.Sprintf("the object %q is %v", key, err), Hint: hint, err: err}
}

// status is the HTTP status behind err, or 0.
func status(err error) int {
	var reply interface{ HTTPStatusCode() int }
	if errors.As(err, &reply) {
		return reply.HTTPStatusCode()
	}
	return 0
}

// code is S3's name for err, or empty.
func code(err error) string {
	if reply, ok := errors.AsType[smithy.APIError](err); ok {
		return reply.ErrorCode()
	}
	return ""
}

// absent believes only S3's own word: a bare 404 may come from a proxy or the wrong server.
func absent(err error) bool { return code(err) == "NoSuchKey" }

// lostRace reports whether a conditional write was refused because of another write.
func lostRace(err error) bool {
	return status(err) == http.StatusPreconditionFailed || status(err) == http.StatusConflict
}
