package script

import (
	"testing"
	"time"
)

func TestWhatIsNotSupportedThrowsAndCannotLeadToAnOverwrite(t *testing.T) {
	f := newFixture(t, Config{})
	for code, named := range map[string]string{
		`await fs.open("f")`:                                           "fs.open",
		`fs.createReadStream("f")`:                                     "fs.createReadStream",
		`await fs.utimes("f", 0, 0)`:                                   "fs.utimes",
		`await fs.readFile("f", {signal: {}})`:                         "the option signal of fs.readFile",
		`await fs.readFile("f", () => {})`:                             "a callback to fs.readFile",
		`await fs.readFile("f", {flag: fs.constants.O_DIRECTORY})`:     "the flags 0o200000",
		`await fs.writeFile("f", "", {flags: "a"})`:                    "the option flags of fs.writeFile",
		`await fs.cp("f", "g", {overwrite: false})`:                    "the option overwrite of fs.cp",
		`await fs.createWriteStream("f", {flags: "a"})`:                "the flags 'a' of fs.createWriteStream",
		`await fs.createWriteStream("f", {start: 5})`:                  "the option start of fs.createWriteStream",
		`(await fs.createWriteStream("f")).end()`:                      "stream.end",
		`await fs.readdir(".", {recursive: true, encoding: "latin1"})`: "a recursive listing",
	} {
		try := `await fs.writeFile("f", "precious"); try { ` + code + ` } catch (e) `
		f.wantResult("", try+`{ [e.code, await fs.readFile("f", "utf8")] }`, `["ERR_NOT_SUPPORTED","precious"]`)
		f.wantEnd(try+`{ await fs.writeFile("f", "default").catch(() => {}) }`, Failed, "snap does not support "+named)
	}
	for _, change := range []string{
		`appendFile("f", "x")`, `writeFile("f", "x", {flag: "r+"})`, `truncate("f")`, `rm("f")`, `rm("d", {recursive: true})`, `rename("f", "g")`,
		`copyFile("f", "g")`, `cp("f", "g")`, `link("f", "g")`, `symlink("f", "g")`, `chmod("f", 0)`, `mkdir("e")`, `createWriteStream("f")`,
	} {
		f.wantEnd(`await fs.writeFile("f", "1"); await fs.mkdir("d"); try { await fs.open("f") } catch { await fs.`+change+` }`, Failed, "does not support fs.open")
	}
}

func TestStatedDifferencesFromNode(t *testing.T) {
	f := newFixture(t, Config{})
	base := *f.complete("", `await fs.writeFile("d/f", "kept"); await fs.symlink("d/f", "link")`).FS
	for code, want := range map[string]string{
		`await fs.copyFile("d", "d/f").catch(() => {}); fs.readFile("d/f", "utf8")`:                                              "kept",
		`await fs.mkdir("d/sub"); await fs.symlink("d/sub", "in"); fs.cp("d", "in/a/b", {recursive: true}).catch((e) => e.code)`: "ERR_FS_CP_EINVAL",
		`await fs.symlink("d", "in"); fs.rm("in/", {recursive: true}).catch((e) => e.code)`:                                      "ENOTDIR",
		`fs.link("link", "again").catch((e) => e.code)`:                                                                          "EPERM",
		`await fs.chmod("d/f", 0o4777); (await fs.stat("d/f")).mode.toString(8)`:                                                 "100755",
		`await fs.chmod("d/f", 0); await fs.access("d/f", 6); fs.readFile("link")`:                                               "[107,101,112,116]",
		`await fs.writeFile("b", Uint8Array.of(1).buffer); ({b: await fs.readFile("b")})`:                                        `{"b":[1]}`,
		`(await fs.stat("d/f")).mtime`:            `"1970-01-01T00:00:00.000Z"`,
		`const Buffer = "a script's own"; Buffer`: "a script's own",
	} {
		f.wantResult(base, code, want)
	}
}

func TestAHugeTruncateTimesOut(t *testing.T) {
	f := newFixture(t, Config{Timeout: 200 * time.Millisecond})
	f.wantEnd(`await fs.writeFile("f", ""); await fs.truncate("f", 2 ** 50).catch(() => {})`, TimedOut, "timed out")
}
