package address

import "testing"

func TestPublic(t *testing.T) {
	for location, want := range map[string]string{
		"http://:secret@host:3000/a@b": "http://host:3000/a@b",
		"https://secret@host":          "https://host",
		"https://u:se@cret@host/":      "https://host/",
		"https://:12/34@host":          "https://host",
		"https://u:se#cret@host":       "https://host",
		"https://u:%zz@host/a":         "https://host/a",
		"s3://key:12/3+4@bucket/a":     "s3://bucket/a",
		"s3://bucket/me@home":          "s3://bucket/me@home",
		"http://host:3000/me@home":     "http://host:3000/me@home",
		"file:///srv/me@home":          "file:///srv/me@home",
		"/srv/me@home":                 "/srv/me@home",
	} {
		if got := Public(location); got != want {
			t.Errorf("Public(%q) = %q, want %q", location, got, want)
		}
	}
}
