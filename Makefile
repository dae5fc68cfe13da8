export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X github.com/landfall-dev/landfall/internal/cli.version=$(VERSION)

PACKAGES ?= ./...
# Most tests wait for the cluster, so many more of them than there are cores can run at once.
TESTFLAGS ?= -p 3 -parallel 32 -timeout 30m

.PHONY: build demo test lint sandbox sandbox-down bin/sandbox

build:
	go build -ldflags "$(LDFLAGS)" -o bin/landfall ./cmd/landfall

demo: build bin/sandbox
	@bin/sandbox run -- demo/run

test: build bin/sandbox
	LANDFALL_BINARY="$(CURDIR)/bin/landfall" bin/sandbox test -- -count=1 $(TESTFLAGS) $(PACKAGES)

lint: bin/sandbox
	linter=$$(bin/sandbox tool golangci-lint) && "$$linter" run $(PACKAGES)

sandbox: bin/sandbox
	@bin/sandbox up
	@echo "Stop it with: make sandbox-down"

sandbox-down: bin/sandbox
	@bin/sandbox down

bin/sandbox:
	@go build -o $@ ./internal/sandbox/cmd/sandbox
