package main

import "github.com/dustin/go-humanize"

// startUI leaves the address of the timeline in $root, and the cookie in the file jar.
const startUI = `rm -f ../pipe; mkfifo ../pipe; $SNAP ui -q --no-open > ../pipe & server=$!; trap 'kill $server' EXIT
read url < ../pipe; root=${url%%\?*}
get() { curl -qsfL --noproxy '*' -b ../jar -c ../jar -o ../out "$@"; }
`

// uiCases time the start of snap ui and its first page, and then look through more of it.
func uiCases(many int) []benchmark {
	first := benchmark{name: "The timeline: start, and the first screen", quick: true}
	for _, count := range [...]int{100, many} {
		first.setUp += callsIn(count)
		first.contenders = append(first.contenders, contender{
			name:   "snap, after " + humanize.Comma(int64(count)),
			dir:    callsDir(count),
			direct: [][]string{{"sh", "-ec", startUI + `get "$url"`}},
			check:  `test "$(grep -c 'class="title"' out)" = 60`,
		})
	}
	tour := "cd " + callsDir(many) + "; " + startUI + `get "$url"; run=$(grep -o -m 1 'changes?run=[^"&]*' ../out | head -n 1)
for page in '?text=no+such' '?path=f0' '?from=9000' 'file?path=f1&blame=1' "$run"; do
	echo "${page%%=claude*}: $(get -w '%{time_total}' "$root$page") s"
done
grep VmHWM /proc/$server/status`
	wide := `cd wide; ` + startUI + `get "$url"; run=$(grep -o 'changes?run=[^"]*' ../out)
for page in '' "$run" "undo?${run#*\?}"; do echo "/$page: $(get -w '%{time_total}' "$root$page") s"; done`
	return []benchmark{
		first,
		{name: "The timeline: other pages", worded: true, setUp: callsIn(many), contenders: []contender{{name: "snap", run: tour}}},
		{
			name: "The timeline: a step with 50,000 files", worded: true, tearDown: "rm -rf wide",
			setUp:      "$SNAP init -q wide; cd wide; $SNAP exec -q --no-sandbox --run wide -- $BENCH files . 50000",
			contenders: []contender{{name: "snap", run: wide}},
		},
	}
}
