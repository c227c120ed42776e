package cli

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/version"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
)

type serveCommand struct {
	*app
	host, tokens, cert, key, bucket string
	port                            uint16
	opts                            server.Options
}

func (c *serveCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the store over HTTP and MCP",
		Long: `/openapi.json describes the routes, and MCP is at /mcp. It touches no working file,
and other commands go on working beside it. The log goes to stderr, in JSON.

Any address but loopback needs --tokens: a file with a line for each caller, of
the form NAME read-only SECRET or NAME read-write SECRET.`,
		Example: `snap serve
snap serve --s3-bucket team-snap --cache-dir /var/cache/snap
snap serve --store /srv/snap --host 0.0.0.0 --tokens tokens --tls-cert cert.pem --tls-key key.pem`,
		Args: takes(0, 0), RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.host, "host", "127.0.0.1", "listen on `ADDRESS`")
	flags.Uint16Var(&c.port, "http-port", 3000, "listen on `PORT`; 0 picks a free one")
	flags.StringVar(&c.tokens, "tokens", "", "accept only the bearer tokens in `FILE`")
	flags.StringVar(&c.cert, "tls-cert", "", "speak HTTPS with the certificate in `FILE`")
	flags.StringVar(&c.key, "tls-key", "", "read the certificate's key from `FILE`")
	flags.StringVar(&c.bucket, "s3-bucket", "", "serve the store in the bucket `NAME[/PREFIX]`, making it if need be")
	flags.Func("max-upload", "refuse a streamed body over `SIZE` (default 64GiB)", sizeInto(&c.opts.MaxUpload))
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	c.repo.addPolicies(cmd)
	return cmd
}

func (c *serveCommand) run(*cobra.Command, []string) (err error) {
	c.opts.Version = version.Number()
	c.opts.Logger = c.ui.logger()
	if c.tokens != "" {
		if c.opts.Tokens, err = readTokens(c.env.abs(c.tokens)); err != nil {
			return fail("cannot use the tokens in %s: %v", term.QuotePath(c.tokens), err).Advise("each line is like `ci read-write SECRET`; `openssl rand -hex 20` makes a secret")
		}
	}
	if c.bucket != "" {
		if c.repo.storeFlag != "" {
			return usage("--s3-bucket and --store each name a store; give one")
		}
		c.repo.storeFlag = "s3://" + strings.TrimPrefix(c.bucket, "s3://")
	}
	c.repo.served = c.opts.Logger
	if strings.HasPrefix(c.repo.namedStore(), "s3://") {
		if c.repo.store, err = repo.Init(c.repo.namedStore(), c.repo.options()); err != nil {
			return err
		}
	}
	s, err := c.repo.openServed(c.opts.Logger)
	if err != nil {
		return err
	}
	srv := server.New(s, c.opts)
	defer srv.Close()
	l, scheme, err := c.listen(srv)
	if err != nil {
		return err
	}
	url := scheme + "://" + l.Addr().String()
	c.opts.Logger.Info("listening", "url", url, "store", s.Location())
	if c.ui.json {
		c.out.JSON(map[string]string{"url": url})
	}
	c.ui.confirm("Serving %s at %s", s.Location(), url)
	if err := c.out.Flush(); err != nil {
		return errors.Join(err, l.Close())
	}
	return srv.Serve(c.ctx, l)
}

func readTokens(path string) ([]server.Token, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return server.ReadTokens(file)
}

func (c *serveCommand) listen(srv *server.Server) (l net.Listener, scheme string, err error) {
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(c.host, strconv.Itoa(int(c.port))))
	if err != nil {
		return nil, "", usage("cannot listen on %q: %v", c.host, err)
	}
	if err := srv.CheckAddress(address); err != nil {
		return nil, "", usage("%v", err).Advise("--tokens FILE names the callers; `snap serve --help` has the form")
	}
	var certificate tls.Certificate
	if c.cert != "" {
		if certificate, err = tls.LoadX509KeyPair(c.env.abs(c.cert), c.env.abs(c.key)); err != nil {
			return nil, "", fail("cannot use the certificate: %v", err).Advise("--tls-cert and --tls-key each take a PEM file")
		}
	} else if !address.IP.IsLoopback() {
		c.opts.Logger.Warn("without --tls-cert or a proxy in front, tokens and files cross the network in the clear")
	}
	if l, err = net.ListenTCP("tcp", address); err != nil {
		return nil, "", fail("%v", err).Advise("--http-port chooses another port")
	}
	if c.cert == "" {
		return l, "http", nil
	}
	return tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https", nil
}
