package minio

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// Config can be assigned to a bucket.Config. That package is not imported,
// since the tests of the packages below it come here by way of testenv.
type Config = struct {
	Endpoint, Region, AccessKey, SecretKey string
}

// Server is a MinIO on loopback, with keys of its own.
type Server struct {
	config Config
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs the minio on PATH, with all its files in dir, and waits until it
// is ready. On Linux it cannot outlive this process.
func Start(dir string) (s *Server, err error) {
	for range 3 { // Another process may take the port first.
		if s, err = start(dir); !errors.Is(err, errExited) {
			break
		}
	}
	return s, err
}

var errExited = errors.New("minio exited")

func start(dir string) (*Server, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := free.Addr().String()
	if err := free.Close(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s := &Server{
		config: Config{Endpoint: "http://" + address, Region: "us-east-1", AccessKey: rand.Text()[:20], SecretKey: rand.Text()},
		exited: make(chan struct{}),
	}
	s.cmd = exec.Command("minio", "server", "--quiet", "--address", address, filepath.Join(dir, "data"))
	s.cmd.Stdout, s.cmd.Stderr = log, log
	s.cmd.SysProcAttr = diesWithParent()
	s.cmd.Env = []string{
		"HOME=" + dir, "MINIO_ROOT_USER=" + s.config.AccessKey, "MINIO_ROOT_PASSWORD=" + s.config.SecretKey,
		"MINIO_BROWSER=off", "MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_SCANNER_SPEED=slowest",
		"MINIO_CI_CD=on", "GOMEMLIMIT=512MiB", // The first stops it reserving gigabytes of buffers.
		"MINIO_API_REQUESTS_MAX=256",
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Linux kills the child when the thread that started it ends.
		err := s.cmd.Start()
		started <- err
		if err == nil {
			_ = s.cmd.Wait()
			close(s.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	if err := s.await(); err != nil {
		s.Stop()
		said, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%w\n%s", err, said)
	}
	return s, nil
}

// await waits until buckets can be listed, which is later than the health check passes.
func (s *Server) await() error {
	for deadline := time.Now().Add(time.Minute); ; {
		select {
		case <-s.exited:
			return errExited
		case <-time.After(25 * time.Millisecond):
		}
		if err := request(s.config, http.MethodGet, "", ""); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// Stop kills the server and waits for it. Its files stay.
func (s *Server) Stop() {
	_ = s.cmd.Process.Kill()
	<-s.exited
}

// Bucket is what a client needs to reach a bucket.
type Bucket struct {
	Name   string
	URL    string // s3://Name
	Config Config
}

// NewBucket makes an empty bucket.
func (s *Server) NewBucket() (Bucket, error) {
	name := "snap-" + strings.ToLower(rand.Text())
	return Bucket{Name: name, URL: "s3://" + name, Config: s.config}, request(s.config, http.MethodPut, name, "")
}

// Via returns b as reached through p. It gives p the keys, to sign again the requests that a [Fault] alters.
func (b Bucket) Via(p *Proxy) Bucket {
	p.keys.Store(new(b.Config))
	b.Config.Endpoint = p.URL
	return b
}

// Env is the environment that leads an AWS client to b, and nowhere else. Append it to any other.
func (b Bucket) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + b.Config.Endpoint, "AWS_ENDPOINT_URL_S3=" + b.Config.Endpoint, "AWS_REGION=" + b.Config.Region,
		"AWS_ACCESS_KEY_ID=" + b.Config.AccessKey, "AWS_SECRET_ACCESS_KEY=" + b.Config.SecretKey,
		"AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// KeepVersions turns on the bucket's versioning.
func (b Bucket) KeepVersions() error {
	return request(b.Config, http.MethodPut, b.Name+"?versioning=", "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>")
}

// SuspendVersions stops the bucket from making more versions. It keeps those that it has.
func (b Bucket) SuspendVersions() error {
	return request(b.Config, http.MethodPut, b.Name+"?versioning=", "<VersioningConfiguration><Status>Suspended</Status></VersioningConfiguration>")
}

// MakePublic lets anyone list and read the bucket.
func (b Bucket) MakePublic() error {
	const policy = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": "*",
		"Action": ["s3:GetObject", "s3:ListBucket"], "Resource": ["arn:aws:s3:::%[1]s", "arn:aws:s3:::%[1]s/*"]}]}`
	return request(b.Config, http.MethodPut, b.Name+"?policy=", fmt.Sprintf(policy, b.Name))
}

func request(c Config, method, path, body string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, method, c.Endpoint+"/"+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	r.Header.Set(contentHash, fmt.Sprintf("%x", sha256.Sum256([]byte(body))))
	if err := sign(r, c); err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(r)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusMultipleChoices {
		said, _ := io.ReadAll(reply.Body)
		return fmt.Errorf("minio answered %s: %s", reply.Status, said)
	}
	return nil
}

const contentHash = "X-Amz-Content-Sha256"

func sign(r *http.Request, c Config) error {
	keys := aws.Credentials{AccessKeyID: c.AccessKey, SecretAccessKey: c.SecretKey}
	return v4.NewSigner().SignHTTP(r.Context(), keys, r, r.Header.Get(contentHash), "s3", c.Region, time.Now())
}
