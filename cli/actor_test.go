package cli

import (
	"strings"
	"testing"
)

func TestHistoryNamesTheToken(t *testing.T) {
	t.Run("local", func(t *testing.T) {
		sh := newShell(t)
		sh.must("snap init -q --bare ../served")
		checkTokensAreNamed(sh, "../served")
	})
	t.Run("bucket", func(t *testing.T) {
		sh, _ := newBucketShell(t)
		checkTokensAreNamed(sh, "$BUCKET")
	})
}

func checkTokensAreNamed(sh *shell, store string) {
	sh.must(`umask 077; for name in pusher writer scripter lander; do echo "$name read-write $name-0123456789abcdef"; done > ../tokens`)
	url, _ := sh.startServer("--tokens ../tokens --store " + store)
	as := func(name string) string {
		return "export SNAP_TOKEN=" + name + "-0123456789abcdef SNAP_URL=" + url + "; "
	}
	const curl = `curl -q -fsS --noproxy '*' -H "Authorization: Bearer $SNAP_TOKEN" $SNAP_URL`

	sh.must(as("pusher") + "echo 9 >> f; snap commit -qm second; snap remote add origin $SNAP_URL; snap push -q")
	pushed := sh.must("snap log -1 --json")
	sh.must(as("writer") + curl + "/api/fs/content/f -XPUT -d written")
	var script struct{ Commit string }
	sh.decode(as("scripter")+`snap fs exec --fs main "await fs.writeFile('f', 'scripted')"`, &script)
	sh.must(as("lander") + "snap fs push " + script.Commit + " --label main")

	const actors = ` | grep -o '"actor":"[a-z]*"' | cut -d'"' -f4 | xargs`
	for _, location := range []string{store, url} {
		snap := as("lander") + "snap --store " + location
		sh.exits(0, snap+" reflog main", "main@{0} push by lander", "main@{1} push by writer: Update f", "main@{2} create by pusher")
		sh.prints(snap+" reflog main --json"+actors, "lander writer pusher\n")
		sh.prints(snap+" explain f main | sed -n 's/^  sent by //p' | xargs", "scripter writer pusher pusher\n")
		sh.prints(snap+" explain f main --json"+actors, "scripter writer pusher pusher\n")
	}
	sh.prints(as("lander")+curl+"/api/fs/labels/main/log"+actors, "pusher writer lander\n")
	sh.prints(as("lander")+curl+"/api/history/explain?path=f"+actors, "scripter writer pusher pusher\n")

	// The name is in no commit: the one that was pushed has the id that it had at home.
	var served struct{ Moves []struct{ Commit string } }
	sh.decode("snap --store "+store+" reflog main --json", &served)
	if first := served.Moves[2].Commit; !strings.Contains(pushed, first) {
		sh.Errorf("the store has %s, and the pusher has %s", first, pushed)
	}
}
