package cli

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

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
	socket                          string
	start                           startLine
	opts                            server.Options
}

func (c *serveCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the store over HTTP and MCP",
		Long: `/openapi.json describes the routes, and MCP is at /mcp. It touches no working file,
and other commands go on working beside it. The log goes to stderr, in JSON.

Any address but loopback needs --tokens: a file with a line for each caller, of
the form NAME read-only SECRET or NAME read-write SECRET. A line may go on with
labels=PREFIX,... and expires=DATE. The file is read again when it changes.`,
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
	flags.StringVar(&c.socket, "socket", "", "listen on a Unix socket at `PATH`, instead of a port")
	c.start.addFlags(cmd)
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	for _, ofPort := range []string{"host", "http-port", "tls-cert"} {
		cmd.MarkFlagsMutuallyExclusive("socket", ofPort)
	}
	c.repo.addPolicies(cmd)
	return cmd
}

func (c *serveCommand) run(cmd *cobra.Command, _ []string) (err error) {
	c.opts.Version = version.Number()
	c.opts.Logger = c.ui.logger()
	if c.tokens != "" {
		c.opts.TokenFile = c.env.abs(c.tokens)
		if err := checkTokens(c.opts.TokenFile); err != nil {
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
	create, err := c.start.apply(cmd, c.repo, c.opts.Logger)
	if err != nil {
		return err
	}
	if create {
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
	defer onHangUp(srv.ReloadTokens, c.tokens != "")()
	url := scheme + "://" + cmp.Or(c.env.abs(c.socket), l.Addr().String())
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

func checkTokens(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = server.ReadTokens(file)
	return err
}

// onHangUp calls do at each SIGHUP, if that is wanted, until stop is called.
func onHangUp(do func(), wanted bool) (stop func()) {
	signals := make(chan os.Signal, 1)
	if wanted {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		for range signals {
			do()
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}
