package main

// largeText has a file of 50 MB with a million and a quarter lines, which two labels change far apart, and many times.
const largeText = `[ -d text ] && exit
mkdir text; cd text; seq -f 'line %09.0f of a large file of text' 1315790 > file; $SNAP init -q; $SNAP commit -q
$SNAP switch -q -c left; sed -i '1~5000s/large/left/' file; $SNAP commit -q; $SNAP switch -q main
$SNAP switch -q -c right; sed -i '2500~5000s/large/right/' file; $SNAP commit -q; sed -i '100s/large/later/' file; $SNAP commit -q`

var textCases = []benchmark{
	{name: "A text file of 50 MB", setUp: largeText, tearDown: "rm -rf text", contenders: []contender{
		{
			name:  "snap merge",
			run:   "$SNAP -C text merge --json left right > out",
			check: `test "$($SNAP -C text cat "$(sed 's/.*"ca_id":"\([0-9a-f]*\)".*/\1/' out):file" | grep -c 'left\|right')" = 527`,
		},
		{
			name:  "snap blame",
			run:   "$SNAP -C text blame file > out",
			check: `test "$(cut -c 1-8 out | sort -u | wc -l)" = 3`,
		},
	}},
}
