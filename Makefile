GO      ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
STAMP    = -X github.com/snap/snap/internal/version.stamp=$(VERSION)
FLAGS    = -ldflags '-s -w $(STAMP)'
NAME    := snap
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# One configuration for building, linting and testing, so that they share Go's cache.
export CGO_ENABLED = 0
export GOFLAGS += -trimpath

BINDIR  ?= $(or $(shell $(GO) env GOBIN),$(firstword $(subst :, ,$(shell $(GO) env GOPATH)))/bin)

LINT_VERSION = v2.15.0
LINT_DIR     = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/snap-dev/golangci-lint-$(LINT_VERSION)
LINTER      ?= $(LINT_DIR)/golangci-lint

FUZZTIME ?= 10s

.PHONY: build test race stress lint install dist demo bench clean

build:
	$(GO) build $(FLAGS) -o bin/snap ./cmd/snap

test:
	@[ -n "$$SNAP_TEST_AGENTS" ] || echo "Skipping the tests that run Claude Code and Codex: SNAP_TEST_AGENTS is not set. See CONTRIBUTING.md."
	$(GO) test ./...

race:
	CGO_ENABLED=1 $(GO) test -race ./internal/pack ./reflog ./refs ./internal/stage ./internal/workdir ./repo ./internal/rangecache ./internal/ledger ./internal/transfer ./internal/worktree ./test/stress ./server \
		./mount ./internal/bucket ./internal/script ./internal/peer ./internal/checkpoint ./internal/watch ./internal/channel ./internal/ui ./test/conformance

stress:
	SNAP_STRESS=1 $(GO) test -count=1 -timeout=1h -v ./test/stress ./test/besidegit ./test/likegit ./test/agents
	grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9]*' . | while IFS=': ' read -r file _ target; do \
		$(GO) test -run='^$$' -fuzz="^$$target\$$" -fuzztime=$(FUZZTIME) -fuzzminimizetime=10x "$${file%/*}" || exit; \
	done

lint: $(LINTER)
	$(LINTER) run ./...
	$(GO) run ./tools/importorder

$(LINT_DIR)/golangci-lint:
	GOBIN=$(LINT_DIR) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

install:
	$(GO) build $(FLAGS) -o '$(BINDIR)/$(NAME)' ./cmd/snap
	for link in $(filter-out $(NAME),git-snap git-remote-snap); do ln -sf '$(NAME)' '$(BINDIR)'/$$link || exit; done

dist:
	VERSION='$(VERSION)' LDFLAGS='$(STAMP)' TARGETS='$(TARGETS)' scripts/dist.sh

demo: build
	scripts/demo.sh

bench: build
	$(GO) run ./tools/bench -tree '$(TREE)' $(BENCHFLAGS)

clean:
	rm -rf bin dist
