# docs/contributing.md says what each target does and needs.

# Every target compiles with the same settings, so that all share one build of SQLite.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath

TOOLS    := bin/tools
PROGRAMS := bin/programs
export PATH := $(CURDIR)/$(PROGRAMS)/bin:$(PATH)

# The race detector needs a C compiler. CI must fail rather than go without it.
RACE ?= $(or $(CI),$(shell command -v $(firstword $(shell go env CC))))
# SQLite is C turned into Go. Watching its memory finds no fault of ours, and makes every test slow.
RACEFLAGS := -race -gcflags=modernc.org/libc/...=-race=false -gcflags=modernc.org/sqlite/lib=-race=false

AGENTS   := e2e/testdata/node_modules/.package-lock.json e2e/testdata/previous/node_modules/.package-lock.json
PEERS    := bench/peers/node_modules/.package-lock.json
PACKAGES := $(AGENTS) $(patsubst %/package-lock.json,%/node_modules/.package-lock.json,$(wildcard e2e/*/package-lock.json e2e/*/testdata/package-lock.json bench/peers/package-lock.json))

SEEDS     ?= 1000000
FUZZTIME  ?= 30s
VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST      ?= dist

.PHONY: build test e2e soak fuzz bench bench-codex cluster dist
.PHONY: lint compatible generate tools programs agents node postgresql chromium curl jq bwrap pgbouncer

build:
	go build -buildvcs=false -o bin/runtime ./cmd/runtime

# These start no goroutine, and the simulation runs one coroutine at a time, so the race detector would only slow them.
SERIAL := ./internal/conversation/... ./internal/core/permission ./internal/core/state ./internal/testing/sim

test:
	$(if $(RACE),CGO_ENABLED=1 go test $(RACEFLAGS),go test) -vet=off -timeout 15m $(TESTFLAGS) $$(go list ./... | grep -vxF "$$(go list $(SERIAL))")
	go test -vet=off -timeout 15m $(TESTFLAGS) $(SERIAL)

e2e: build programs
	go test -tags e2e -vet=off -count=1 -timeout 30m -parallel 3 $(TESTFLAGS) ./e2e/... ./cluster ./internal/agent/sandbox ./internal/storage/pg ./store/postgres ./bench ./examples/board

soak:
	go test ./internal/testing/sim -count=1 -timeout 0 -v -run TestEverySeed -seeds $(SEEDS) -for 1h $(TESTFLAGS)

fuzz:
	sh tools/fuzz.sh $(FUZZTIME)

bench: $(PEERS) | node
	cd bench && go test -tags e2e -timeout 30m -run Report -full $(TESTFLAGS)

bench-codex: agents
	cd bench && go test -tags e2e -timeout 60m -run Codex -full $(TESTFLAGS)

cluster: build postgresql
	go build -buildvcs=false -o bin/devcluster ./internal/storage/pg/devcluster
	bin/devcluster bin/runtime

dist:
	sh tools/dist.sh '$(DIST)' '$(VERSION)' $(PLATFORMS)

lint: tools compatible
	go build ./...
	go vet -tags e2e ./...
	$(TOOLS)/golangci-lint run ./...
	$(TOOLS)/buf lint
	sh tools/check-generated.sh $(TOOLS)/buf
	GOOS=windows GOARCH=amd64 go build -gcflags='all=-N -l -dwarf=false' .

compatible: $(TOOLS)/buf $(TOOLS)/apidiff
	sh tools/check-compatible.sh $(TOOLS)

generate: $(TOOLS)/buf
	$(TOOLS)/buf generate

tools: $(TOOLS)/buf $(TOOLS)/golangci-lint $(TOOLS)/apidiff

$(TOOLS)/%: tools/go.mod tools/go.sum
	sh tools/install-tool.sh $* $(TOOLS)

programs: node postgresql chromium curl jq bwrap pgbouncer $(PACKAGES)

node postgresql chromium curl jq bwrap pgbouncer:
	@sh tools/install-program.sh $@ $(PROGRAMS)

agents: $(AGENTS)

NPM_CI := npm ci --no-audit --no-fund --ignore-scripts --loglevel=error

%/node_modules/.package-lock.json: %/package.json %/package-lock.json | node
	cd $* && $(NPM_CI)

# Of the install scripts, only opencode's is needed: it links the program for this processor.
# npm takes away the link to cline along with cline's packages for other systems, and a rebuild puts it back.
e2e/testdata/node_modules/.package-lock.json: e2e/testdata/package.json e2e/testdata/package-lock.json | node
	cd e2e/testdata && $(NPM_CI) && npm rebuild --loglevel=error opencode-ai && npm rebuild --ignore-scripts --loglevel=error cline
