package cli

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
)

type serveFlags struct {
	host, tokens, cert, key, bucket string
	port                            uint16
	server.Options
}

func serveCommand(a *app) *cobra.Command {
	var f serveFlags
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
		Args: takes(0, 0), RunE: func(*cobra.Command, []string) error { return a.serve(f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.host, "host", "127.0.0.1", "listen on `ADDRESS`")
	flags.Uint16Var(&f.port, "http-port", 3000, "listen on `PORT`; 0 picks a free one")
	flags.StringVar(&f.tokens, "tokens", "", "accept only the bearer tokens in `FILE`")
	flags.StringVar(&f.cert, "tls-cert", "", "speak HTTPS with the certificate in `FILE`")
	flags.StringVar(&f.key, "tls-key", "", "read the certificate's key from `FILE`")
	flags.StringVar(&f.bucket, "s3-bucket", "", "serve the store in the bucket `NAME[/PREFIX]`, making it if need be")
	flags.Func("max-upload", "refuse a streamed body over `SIZE` (default 64GiB)", sizeInto(&f.MaxUpload))
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	a.addPolicies(cmd)
	return cmd
}

func (a *app) addPolicies(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.policies, "policies-json", "", "check each use of a label against the policies in `JSON`, inline or a file")
}

func (a *app) serve(f serveFlags) (err error) {
	f.Version, f.Logger = versionText(), a.logger()
	if f.tokens != "" {
		if f.Tokens, err = a.readTokens(f.tokens); err != nil {
			return err
		}
	}
	if f.bucket != "" {
		if a.storeFlag != "" {
			return usage("--s3-bucket and --store each name a store; give one")
		}
		a.storeFlag = "s3://" + strings.TrimPrefix(f.bucket, "s3://")
	}
	a.served = f.Logger
	if strings.HasPrefix(a.namedStore(), "s3://") {
		if a.opened, err = repo.Init(a.namedStore(), a.options()); err != nil {
			return err
		}
	}
	s, err := a.servedStore(f.Logger)
	if err != nil {
		return err
	}
	srv := server.New(s, f.Options)
	defer srv.Close()
	l, scheme, err := a.listen(f, srv)
	if err != nil {
		return err
	}
	url := scheme + "://" + l.Addr().String()
	f.Logger.Info("listening", "url", url, "store", s.Location())
	if a.json {
		a.out.json(map[string]string{"url": url})
	}
	a.confirm("Serving %s at %s", s.Location(), url)
	return cmp.Or(a.out.flush(), srv.Serve(a.ctx, l))
}

// servedStore opens the store for a process that runs long: its warnings are logged, it
// draws no progress and asks nothing, and a broken policy stops it at once.
func (a *app) servedStore(log *slog.Logger) (*repo.Store, error) {
	a.served = log
	s, err := a.store()
	if err != nil {
		return nil, err
	}
	return s, s.CheckPolicies(a.ctx)
}

func (a *app) logger() *slog.Logger {
	o := &slog.HandlerOptions{}
	if a.quiet {
		o.Level = slog.LevelWarn
	}
	return slog.New(slog.NewJSONHandler(a.env.Stderr, o))
}

func (a *app) readTokens(path string) (tokens []server.Token, err error) {
	file, err := os.Open(a.abs(path))
	if err == nil {
		defer file.Close()
		tokens, err = server.ReadTokens(file)
	}
	if err != nil {
		return nil, fail("cannot use the tokens in %s: %v", quotePath(path), err).try("each line is like `ci read-write SECRET`; `openssl rand -hex 20` makes a secret")
	}
	return tokens, nil
}

func (a *app) listen(f serveFlags, srv *server.Server) (l net.Listener, scheme string, err error) {
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(f.host, strconv.Itoa(int(f.port))))
	if err != nil {
		return nil, "", usage("cannot listen on %q: %v", f.host, err)
	}
	if err := srv.CheckAddress(address); err != nil {
		return nil, "", usage("%v", err).try("--tokens FILE names the callers; `snap serve --help` has the form")
	}
	var certificate tls.Certificate
	if f.cert != "" {
		if certificate, err = tls.LoadX509KeyPair(a.abs(f.cert), a.abs(f.key)); err != nil {
			return nil, "", fail("cannot use the certificate: %v", err).try("--tls-cert and --tls-key each take a PEM file")
		}
	} else if !address.IP.IsLoopback() {
		f.Logger.Warn("without --tls-cert or a proxy in front, tokens and files cross the network in the clear")
	}
	if l, err = net.ListenTCP("tcp", address); err != nil {
		return nil, "", fail("%v", err).try("--http-port chooses another port")
	}
	if f.cert == "" {
		return l, "http", nil
	}
	return tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https", nil
}
