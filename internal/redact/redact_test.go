package redact

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

// In these tables each credential stands between « and ».
var credential = regexp.MustCompile(`(?s)«(.*?)»`)

func plain(marked string) string { return credential.ReplaceAllString(marked, "$1") }

func masked(marked string) string { return credential.ReplaceAllLiteralString(marked, Mask) }

// filler makes up the body of a token, so that no scanner of secrets takes this file for a leak.
func filler(n int) string { return strings.Repeat("aB3dE6gH9", n)[:n] }

var texts = []string{
	`tool --token=«v» --password «hunter2» --api-key '«a b»' -secret «s3» --verbose`,
	`tool '--password=«a b»' next`,
	"tool --client-secret \\\n  «abc» next",
	`API_KEY=«abc» make; export DB_PASSWORD="«a \"b\" c»" && PGPASSWORD='«it'\''s»' psql`,
	`STRIPE_KEY=«abc» MYSQL_PWD=«1234» API_KEY_2=«x» GH_PAT=«y» make`,
	`sh -c 'API_KEY=«abc» make'`,
	`sh -c "TOKEN=\"«a b»\" make"`,
	`sh -c 'TOKEN='\''«a b»'\'' make'`,
	`docker run -e "PASSWORD=«a b»" -p 80:80 image`,
	`PASSWORD=«$2b$10$abc» TOKEN="$(login --password «p»)" run`,
	`java -Ddb.password=«abc» -jar app.jar`,
	`Server=db;User Id=sa;Pwd=«abc»;Database=x`,
	`aws configure set aws_secret_access_key «abc/def»`,
	`echo //registry.example/:_authToken=«abc» >.npmrc`,
	"[default]\naws_secret_access_key = «abc/def»\nregion = eu",
	"user: me\npassword: «swordfish»\nport: 1",
	`connect(user="me", password="«a b»"); env["API_KEY"] = '«abc»'`,
	`{"apiKey":"«a\"b»","user":"me", "password": «12345», "auth": {"token": "«t»"}}`,
	`{"command":"cd x\nAPI_KEY=«abc» make\nls","body":"{\"secret\":\"«abc»\"}"}`,
	`["tool", "--token", "«abc»", "x"]`,
	`["curl", "-s", "-u", "me:«abc»", "x"]`,
	`curl -H 'Authorization: Bearer «abc.def»' -H "X-Api-Key: «abc»" -H PRIVATE-TOKEN:«abc» x`,
	`curl -H "authorization: basic «YTpi»" -H 'Proxy-Authorization: «abc»' x`,
	`{"Authorization": "Bearer «abc»", "Cookie": "«a=b; c=d»"}`,
	`curl -H 'Authorization: Digest «username="me", response="abc"»' x`,
	`curl -H 'Cookie: «a=b; session=c==»' -b '«id=1»' --cookie «a=b» x`,
	`curl -H 'Accept: a; b' -u me:«abc» x; docker run -u me:staff image`,
	`curl -sSu "me:«a b»" --user=me:'«c d»' x`,
	`mysql -u root -p«abc» db && mysqldump -p'«a b»' db | ssh -p22 host`,
	`docker login -u me -p «abc» host; docker run -p 80 image`,
	`sshpass -p «abc» ssh -p 22 host 'mysql -p«def»'`,
	`redis-cli -a «abc» ping`,
	`git clone https://me:«p@ss»@host/x.git postgres://me:«a/b»@db:5432/x redis://:«abc»@host`,
	`https://«` + filler(24) + `»@host/`,
	`curl 'https://host/x?a=1&access_token=«abc»&sig=«d%2F»&key=«` + filler(20) + `»#top'`,
	`https://hooks.slack.com/services/«T0/B0/` + filler(24) + `»`,
	"echo '-----BEGIN RSA PRIVATE KEY-----\n«" + filler(64) + "\nab==»\n-----END RSA PRIVATE KEY-----' >key",
	`{"pem":"-----BEGIN PRIVATE KEY-----\n«` + filler(64) + `»\n-----END PRIVATE KEY-----\n"}`,
	"echo '-----BEGIN OPENSSH PRIVATE KEY-----\n«" + filler(64) + "»' cut short",
	`use «ghp_` + filler(36) + `», «github_pat_` + filler(60) + `» and «glpat-` + filler(20) + `».`,
	`«AKIA` + strings.ToUpper(filler(16)) + `» «xoxb-1234567890-` + filler(24) + `» «AIza` + filler(35) + `»`,
	`a\n«sk-` + filler(48) + `» «sk-ant-api03-` + filler(90) + `» «sk-proj-` + filler(40) + `»`,
	`jwt «eyJ` + filler(20) + `.eyJ` + filler(30) + `.` + filler(43) + `» end`,
	"\xff\x00 TOKEN=«\xfe» \xff",

	// The rest have nothing to mask.
	``,
	`git commit -m "fix token parsing"`,
	`git commit -m "token: handle expiry" -m 'auth: refactor' -m "Password: ask twice" -m "authorization: check the role"`,
	`sort --key=2 -k 1; llm --max-tokens 100 --eos-token END --tokenizer bpe; ffmpeg -pass 1`,
	`tool --password-file f --password-stdin --token-url=https://host --no-password host --token --verbose`,
	`TOKEN=$FROM_ENV API_KEY="${KEY}" SECRET=$(cat f) PASSWORD= TOKEN_FILE=f USE_TOKEN=1 PWD=/src make`,
	`make KEYMAP=us MONKEY=1 SORT_KEY=name BYPASS=all AUTHOR=me`,
	`curl -H "Authorization: Bearer $TOKEN" -H "X-Api-Key: ${KEY}" -u "$USER:$PASS" -b jar.txt -u me x`,
	`mkdir -p a; ssh -p 22 host; mysql -p db; docker run --name mysql -p3306:3306 mysql; sshpass -e ssh -p 22 h`,
	`grep "password=" "a file"; grep 'x token=' f; sed -n '/-----BEGIN PRIVATE KEY-----/,/-----END PRIVATE KEY-----/p' f`,
	`git clone ssh://git@host:22/x https://me@host/x http://host:8080/@scope/x docker://image:tag@sha256:abc https://me:$PASS@host`,
	`curl 'https://host/?key=name&page_token=abc&q=token'`,
	`ansible --private-key ~/.ssh/id; GOOGLE_APPLICATION_CREDENTIALS=/etc/key.json run; docker run my-secret:1.2`,
	`pip install sk-learn-for-beginners-2026; npm_config_update_notifier_level=1 npm ci; git show 0123456789abcdef0123456789abcdef01234567`,
	"if token == x: token = next(words)\nf(token=lex(), n=1)",
	`{"max_tokens": 100, "token": null, "secret": false, "key": "name", "credentials": "include"}`,
	"-----BEGIN CERTIFICATE-----\n" + filler(64) + "\n-----END CERTIFICATE-----",
}

func TestTextMasksCredentialsAndNothingElse(t *testing.T) {
	for _, text := range texts {
		if got := Text(plain(text)); got != masked(text) {
			t.Errorf("\n got %s\nwant %s", got, masked(text))
		}
	}
}

func TestAScriptIsMaskedAsItsTextIs(t *testing.T) {
	for _, text := range texts {
		assert.Equal(t, "the script", Args([]string{"sh", "-c", plain(text)})[2], masked(text))
	}
}

func TestArgsKnowWhereEachValueEnds(t *testing.T) {
	for _, line := range []string{
		`tool|--token=«a b;c»|--password|«it's "x" & y»|--secret|«-x9_abc»|file`,
		`tool|Authorization: Bearer «abc»|X-Api-Key: «abc»|https://me:«abc»@host`,
		`API_KEY=«a&b»|make`,
		`env|A=1|PASSWORD=«a b»|run`,
		`docker|run|-e|PASSWORD=«a b»|-p|80:80|mysql`,
		`ssh|host|API_KEY=«abc» make`,
		`bash|-lc|API_KEY=«abc»;make`,
		`curl|-d|password=«abc»&user=me|-u|me:«a b»|-ume:«c»|-b|«a=b»`,
		`sudo|/usr/bin/mysql|-p«a b»|db`,
		`docker|login|-p|«abc»|-u|me`,
		`sshpass|-p|«abc»|ssh|-p|22`,
		`npm|config|set|_authToken|«abc»`,
		`git|commit|-m|fix token parsing|-p`,
		`tool|--password|--verbose|--token|-v|--max-tokens|100|--password-file|f|--key=2|--token`,
		`make|KEYMAP=us|TOKEN=$FROM_ENV|TOKEN=||token|x`,
		`mysql|-p|db`,
	} {
		args := strings.Split(plain(line), "|")
		assert.Equal(t, "the arguments", strings.Join(Args(args), "|"), masked(line))
		assert.Equal(t, "the caller's slice", strings.Join(args, "|"), plain(line))
	}
	assert.Equal(t, "nil stays nil", Args(nil) == nil, true)
}

// A scanner that is quadratic in any of these would not end within the test's time limit.
func TestRepetitiveInputEnds(t *testing.T) {
	for _, unit := range []string{
		"a", " ", `\`, `"`, "token=", "token=$a", `token="`, `token='\''`, "token: ", "--token ", "?sig=#", "?sig=a#", "?key=", "://", "://a:b",
		"eyJ.", "curl ", `curl "`, `curl -u'`, "Cookie: a=", `Cookie: a="b`, "Authorization:", "Authorization: a ", "Bearer ",
		"-----BEGIN ", "-----BEGIN PRIVATE KEY-----", "hooks.slack.com/services/", `'--token=`,
	} {
		text := strings.Repeat(unit, (1<<20)/len(unit))
		if got := Text(text + " x\nTOKEN=abc"); strings.HasSuffix(got, "abc") {
			t.Errorf("after many of %q, a credential was missed", unit)
		}
	}
}

func FuzzMaskingTwiceChangesNothing(f *testing.F) {
	for _, text := range texts {
		f.Add(plain(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		once := Text(text)
		assert.Equal(t, "the text", Text(once), once)
		args := Args(strings.Split(text, " "))
		assert.Equal(t, "the arguments", slices.Equal(Args(args), args), true)
	})
}

func BenchmarkLargeArgument(b *testing.B) {
	script := plain(strings.Join(texts, "\n"))
	args := []string{"sh", "-c", strings.Repeat(script, (20<<20)/len(script))}
	b.SetBytes(int64(len(args[2])))
	for b.Loop() {
		Args(args)
	}
}
