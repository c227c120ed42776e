package policy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	timeout = 5 * time.Second // for each answer
	maxSize = 4 << 20         // of a file or a reply
)

// Op is the kind of call that a policy is asked about.
type Op string

// The kinds of call.
const (
	Pull  Op = "pull"
	Push  Op = "push"
	Reset Op = "reset"
	Label Op = "label"
)

// Input is one question. An empty string reaches the policy as null.
type Input struct {
	Op                Op
	Label, CA, Caller string
	Force             bool
}

func (in Input) document() map[string]any {
	doc := map[string]any{"force": in.Force}
	for key, value := range map[string]string{"op": string(in.Op), "label": in.Label, "ca_id": in.CA, "caller": in.Caller} {
		doc[key] = value
		if value == "" {
			doc[key] = nil
		}
	}
	return doc
}

// An evaluator is one policy of a chain.
type evaluator struct {
	name   string
	allows func(context.Context, Input) (bool, error)
}

// Chain is a list of policies. It is safe for concurrent use, and an empty one allows everything.
type Chain struct {
	oneIsEnough bool
	evaluators  []evaluator
}

type chainJSON struct {
	Mode     string       `json:"mode"`
	Policies []sourceJSON `json:"policies"`
}

type sourceJSON struct {
	URL        string `json:"url"`
	Rule       string `json:"rule"`
	PolicyPath string `json:"policy_path"`
}

// Bundle is a chain's JSON, and the text of each file that its policies name, by path.
type Bundle struct {
	JSON  string
	Files map[string]string
	// IsShared says that it comes from another machine, so its Rego may not reach the network or the environment.
	IsShared bool
}

// Load reads a chain from JSON, or from the file that text names, and compiles
// its Rego. It calls no server.
func Load(text string) (*Chain, error) {
	b, err := Gather(text)
	if err != nil {
		return nil, err
	}
	c, err := b.Compile()
	return c, inFile(text, err)
}

func isJSON(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")), "{")
}

func inFile(text string, err error) error {
	if err == nil || isJSON(text) {
		return err
	}
	return fmt.Errorf("in %q: %w", text, err)
}

// Gather reads all that [Load] would.
func Gather(text string) (Bundle, error) {
	b := Bundle{JSON: strings.TrimPrefix(text, "\ufeff"), Files: map[string]string{}}
	if !isJSON(text) {
		data, err := readText(text)
		if err != nil {
			return Bundle{}, err
		}
		b.JSON = string(data)
	}
	chain, err := parse([]byte(b.JSON))
	if err != nil {
		return Bundle{}, inFile(text, err)
	}
	for i, source := range chain.Policies {
		if path := source.path(); path != "" {
			if err := b.gather(path); err != nil {
				return Bundle{}, inFile(text, fmt.Errorf("policy %d: %w", i+1, err))
			}
		}
	}
	return b, nil
}

// Compile makes the chain. It reads no file, and calls no server.
func (b Bundle) Compile() (*Chain, error) {
	chain, err := parse([]byte(b.JSON))
	if err != nil {
		return nil, err
	}
	c := &Chain{oneIsEnough: chain.Mode == "any"}
	for i, source := range chain.Policies {
		e, err := source.load(b)
		if err != nil {
			return nil, fmt.Errorf("policy %d: %w", i+1, err)
		}
		c.evaluators = append(c.evaluators, e)
	}
	return c, nil
}

func parse(data []byte) (*chainJSON, error) {
	var file *struct {
		Chain chainJSON `json:"fs_snapshot"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("malformed JSON: %w", err)
	}
	if _, err := decoder.Token(); file == nil || !errors.Is(err, io.EOF) {
		return nil, errors.New("expected exactly one JSON object")
	}
	mode := cmp.Or(file.Chain.Mode, "all")
	if mode != "all" && mode != "any" {
		return nil, fmt.Errorf("the mode cannot be %.80q; it takes all or any", mode)
	}
	return &file.Chain, nil
}

// path is the file or folder that s names, or "" if it names none.
func (s sourceJSON) path() string {
	u, err := url.Parse(s.URL)
	if err != nil || u.Scheme != "file" || u.Host != "" && u.Host != "localhost" || u.Path == "" {
		return ""
	}
	return filepath.Clean(u.Path)
}

func (s sourceJSON) load(b Bundle) (evaluator, error) {
	u, err := url.Parse(s.URL)
	switch {
	case err != nil:
		return evaluator{}, fmt.Errorf("malformed url: %w", errors.Unwrap(err)) // The wrapper repeats any password.
	case s.path() != "":
		return embedded(b, s.path(), cmp.Or(s.Rule, "data.mcp.fs_snapshot.allow"))
	case (u.Scheme == "http" || u.Scheme == "https") && u.Host != "":
		return remote(u.JoinPath("v1/data", cmp.Or(s.PolicyPath, "mcp/fs_snapshot"))), nil
	}
	return evaluator{}, fmt.Errorf("the url cannot be %.200q; it takes file:///ABSOLUTE/PATH, http://HOST or https://HOST", u.Redacted())
}

// Allows asks each policy in turn until the answer is settled. An error from any that is asked refuses.
func (c *Chain) Allows(ctx context.Context, in Input) (bool, error) {
	for _, e := range c.evaluators {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		allowed, err := e.allows(ctx, in)
		cancel()
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return false, fmt.Errorf("%s did not answer in time", e.name)
		}
		if err != nil {
			return false, fmt.Errorf("%s: %w", e.name, err)
		}
		if allowed == c.oneIsEnough {
			return allowed, nil
		}
	}
	return !c.oneIsEnough || len(c.evaluators) == 0, nil
}

// readText returns a file as UTF-8.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSize+1))
	if len(data) > maxSize {
		return nil, fmt.Errorf("%q is larger than %d MiB", path, maxSize>>20)
	}
	return data, err
}
