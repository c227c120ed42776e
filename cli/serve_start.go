package cli

import (
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// startLine is the flags of a start line that was written for another server with the same routes.
type startLine struct {
	storeDir, sessionDir, labelsDB string
}

var clusterFlags = []string{"cluster-port", "node-id", "peers"}

func (s *startLine) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.storeDir, "fs-store-dir", "", "serve the store in `DIR`, making it if need be")
	flags.StringVar(&s.sessionDir, "session-db-path", "", "unless another store is named, serve the one in `DIR`/fs-blobs")
	flags.StringVar(&s.labelsDB, "fs-labels-db", "", "ignored, since labels live in the store")
	flags.Bool("enable-fs-snapshots", true, "ignored, since snapshots are always on")
	for _, name := range clusterFlags {
		flags.String(name, "", "ignored if the store is a bucket, and otherwise refused")
	}
	for _, name := range append([]string{"fs-labels-db", "enable-fs-snapshots"}, clusterFlags...) {
		flags.Lookup(name).Hidden = true
	}
}

// apply names the store that the flags ask for, and reports whether it is to be made if it is missing.
func (s *startLine) apply(cmd *cobra.Command, r *repository, log *slog.Logger) (create bool, err error) {
	isBucket := strings.HasPrefix(r.namedStore(), "s3://")
	switch {
	case s.storeDir != "" && isBucket:
		log.Info("--fs-store-dir is not used, since the store is a bucket")
	case s.storeDir != "" && r.storeFlag != "":
		return false, usage("--fs-store-dir and --store each name a store; give one")
	case s.storeDir != "":
		r.storeFlag = r.env.abs(s.storeDir)
		create = true
	case s.sessionDir != "" && r.namedStore() == "":
		r.storeFlag = r.env.abs(filepath.Join(s.sessionDir, "fs-blobs"))
		create = true
	}
	if i := slices.IndexFunc(clusterFlags, cmd.Flags().Changed); i >= 0 {
		if !isBucket {
			return false, usage("--%s asks for a cluster, and servers that each have a store of their own would not agree", clusterFlags[i]).
				Advise("give them all one --s3-bucket, which then does the agreeing")
		}
		log.Info("the flags of a cluster are not used, since the servers agree through the bucket")
	}
	if s.labelsDB != "" {
		log.Warn("--fs-labels-db is not used, since labels live in the store")
	}
	return create || isBucket, nil
}
