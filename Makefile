export CGO_ENABLED := 0

TOOLS  := bin/tools
AGENTS := e2e/testdata/node_modules/.package-lock.json

# The race detector needs a C compiler. CI must fail rather than go without it.
RACE ?= $(or $(CI),$(shell command -v $(firstword $(shell go env CC))))

.PHONY: build test e2e lint generate tools agents

build:
	go build -o bin/runtime ./cmd/runtime

test:
	$(if $(RACE),CGO_ENABLED=1 go test -race,go test) $(TESTFLAGS) ./...

e2e: agents
	go test -tags e2e -count=1 -timeout 15m -parallel 3 -v $(TESTFLAGS) ./e2e

lint: tools
	go build ./...
	go vet -tags e2e ./...
	GOOS=windows GOARCH=amd64 go build ./...
	GOOS=darwin GOARCH=arm64 go build ./...
	$(TOOLS)/golangci-lint run ./...
	$(TOOLS)/buf lint
	sh tools/check-generated.sh $(TOOLS)/buf

generate: $(TOOLS)/buf
	$(TOOLS)/buf generate

tools: $(TOOLS)/buf $(TOOLS)/golangci-lint

$(TOOLS)/buf: PACKAGE := github.com/bufbuild/buf/cmd/buf
$(TOOLS)/golangci-lint: PACKAGE := github.com/golangci/golangci-lint/v2/cmd/golangci-lint
# These take longer to compile than to run, so they are not optimised.
$(TOOLS)/buf $(TOOLS)/golangci-lint: tools/go.mod tools/go.sum
	go build -C tools -gcflags='all=-N -l -dwarf=false' -gcflags=std= -ldflags='-s -w' -o ../$@ $(PACKAGE)
	@touch $@

agents: $(AGENTS)

$(AGENTS): e2e/testdata/package.json e2e/testdata/package-lock.json
	cd e2e/testdata && npm ci --no-audit --no-fund --ignore-scripts && npm rebuild opencode-ai
