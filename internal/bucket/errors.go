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

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/pack"
)

// The kinds of failure that a caller may act on.
var (
	ErrNoStore       = errors.New("there is no store there")
	ErrUnconditional = errors.New("the service does not honour conditional writes")
	ErrDamaged       = errors.New("damaged")
	ErrNewer         = errors.New("written by a newer snap")
)

// failure says why the bucket cannot be used. cause may be nil. The result is never
// [fs.ErrNotExist], which would pass for the absence of an object.
func (b *Bucket) failure(cause error, format string, args ...any) *fault.Error {
	if errors.Is(cause, fs.ErrNotExist) {
		cause = nil
	}
	return fault.New(cause, "%s: %s", b.url, fmt.Sprintf(format, args...))
}

// explain gives what the SDK reports a plain cause and a next step.
func (b *Bucket) explain(err error) error {
	switch {
	case err == nil, fault.Is[*fault.Error](err):
		return err
	case errors.Is(err, context.Canceled) && b.life.Err() != nil:
		return fmt.Errorf("%s has been closed: %w", b.url, context.Canceled)
	case errors.Is(err, context.Canceled):
		return context.Canceled
	}

	switch code, status := code(err), status(err); {
	case code == "NoSuchBucket":
		return b.failure(err, "the bucket %q does not exist at %s", b.name, b.endpoint).
			Advise("create the bucket, or check its name and AWS_ENDPOINT_URL")
	case code == "InvalidBucketName":
		return b.failure(err, "%q cannot be the name of a bucket", b.name).Advise("write s3://BUCKET/PREFIX")
	case code == "InvalidAccessKeyId", code == "SignatureDoesNotMatch", code == "ExpiredToken", code == "InvalidToken", code == "InvalidTokenId":
		return b.failure(err, "%s rejected the credentials (%s)", b.endpoint, code).
			Advise("check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or AWS_PROFILE")
	case code == "RequestTimeTooSkewed":
		return b.failure(err, "this machine's clock disagrees with that of %s", b.endpoint).Advise("set the clock")
	case code == "AuthorizationHeaderMalformed", status == http.StatusMovedPermanently:
		return b.failure(err, "the bucket is not in the region %s (%s)", b.client.Options().Region, code).
			Advise("set AWS_REGION to the bucket's region")
	case status == http.StatusForbidden && b.noCredentials != nil:
		return b.failure(err, "no AWS credentials were found, and the bucket does not let everyone do this: %v", b.noCredentials).
			Advise("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		return b.failure(err, "%s denied access (%s): %s", b.endpoint, code, message(err)).
			Advise("the credentials need s3:ListBucket and s3:GetObject; to write, s3:PutObject and s3:DeleteObject; and the use of the bucket's KMS key, if it has one")
	case code != "":
		return b.failure(err, "%s answered %d %s: %s", b.endpoint, status, code, message(err)).
			Advise("try again; if it lasts, check the service, and that AWS_ENDPOINT_URL names its S3 port")
	}
	return b.failure(unreachable{err}, "cannot reach %s: %v", b.endpoint, networkCause(err)).
		Advise("check the network and AWS_ENDPOINT_URL, and that the service is running")
}

// unreachable is a request that got no answer.
type unreachable struct{ error }

func (u unreachable) Unwrap() error      { return u.error }
func (unreachable) Is(target error) bool { return target == pack.ErrOffline }

// missing is the error for a key that has no object.
func (b *Bucket) missing(key string) error {
	return &fs.PathError{Op: "read", Path: b.url + "/" + key, Err: fs.ErrNotExist}
}

// networkCause strips the layers that only repeat the request.
func networkCause(err error) error {
	if sending, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		err = sending.Err
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		err = network.Err
	}
	return err
}

// unreadable reports an object that is missing or does not decode.
func (b *Bucket) unreadable(key string, err error) error {
	failure := b.failure(err, "the object %q is %v", key, err)
	if errors.Is(err, ErrNewer) {
		return failure.Advise("upgrade snap")
	}
	return failure.Advise("restore that object from a backup or from the bucket's earlier versions")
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

// message is what S3 said of err, or empty.
func message(err error) string {
	if reply, ok := errors.AsType[smithy.APIError](err); ok {
		return reply.ErrorMessage()
	}
	return ""
}

// absent believes only S3's own word: a bare 404 may come from a proxy or the wrong server.
func absent(err error) bool { return code(err) == "NoSuchKey" }

// lostRace reports whether a conditional write was refused because of another write.
func lostRace(err error) bool {
	return status(err) == http.StatusPreconditionFailed || status(err) == http.StatusConflict
}
