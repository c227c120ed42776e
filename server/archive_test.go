package server_test

import (
	"archive/tar"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

func TestAnArchiveDependsOnItsFilesAlone(t *testing.T) {
	s := newServed(t)
	s.expect(200, "PUT /api/fs/content/docs/a", "one")
	status, header, first := s.send("GET /api/fs/archive?path=docs&prefix=p/", "")
	assert.Equal(t, "the status", status, 200)
	assert.Equal(t, "the first member", assert.Must(tar.NewReader(strings.NewReader(first)).Next())(t).Name, "p/a")

	s.expect(200, "PUT /api/fs/content/other", "two")
	_, _, second := s.send("GET /api/fs/archive?path=docs&prefix=p/", "")
	assert.Equal(t, "the same folder, later", second == first, true)
	status, _, _ = s.send("GET /api/fs/archive?path=docs&prefix=p/", "", "If-None-Match", header.Get("ETag"))
	assert.Equal(t, "the status with its ETag", status, 304)

	s.expect(200, "GET /api/fs/archive?format=zip", "", "PK", "two")
	s.expect(400, "GET /api/fs/archive?format=rar", "")
	s.expect(400, "GET /api/fs/archive?prefix=../", "")
	s.expect(404, "GET /api/fs/archive?label=nothing", "")
}
