package refs

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestNamesAgainstGit(t *testing.T) {
	names := []string{"", "HEAD", "head", "a/HEAD", "-a", "a/-b", "a@", "größe", "n\x80", "a.lock/b", "a./b"}
	for c := byte(1); c < 128; c++ {
		names = append(names, "a"+string(c)+"b")
	}
	rng := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "b", "a", "/", ".", ".lock", "@", "{", "-"}
	for range 300 {
		name := ""
		for range 2 + rng.IntN(4) {
			name += parts[rng.IntN(len(parts))]
		}
		names = append(names, name)
	}
	dir := t.TempDir()
	for _, name := range names {
		git := testenv.GitCommand(t, dir, "check-ref-format", "--branch", name).Run()
		if err := CheckName(name); (err == nil) != (git == nil) {
			t.Errorf("%q: snap says %v, git says %v", name, err, git)
		}
	}
}

func TestNameErrorsGiveTheRule(t *testing.T) {
	for name, rule := range map[string]string{
		strings.Repeat("aB", 32): "64 hex digits", strings.Repeat("x", 1025): "1024 bytes",
		"@": "reserved", "a\x00": "control", "a..b": `".."`, "a/": "slash",
	} {
		if err := CheckName(name); !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), rule) {
			t.Errorf("%.20q: %v", name, err)
		}
	}
	for _, name := range []string{strings.Repeat("a", 63), strings.Repeat("g", 64), strings.Repeat("x", 1024)} {
		assert.NoError(t, CheckName(name))
	}
}
