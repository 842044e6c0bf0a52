# Needs Go, make, git and, for the race detector, a C compiler. Everything else
# is fetched into .cache: see test/toolbox.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# More flags for go test, such as -run TestSettle -v.
TESTFLAGS ?=
# What image and dist build for.
PLATFORMS ?= linux/amd64 linux/arm64
# More platforms for dist, where only the kubectl plugin runs, such as darwin/arm64.
PLUGIN_PLATFORMS ?=
# Where dist's files will be published, for the krew manifest.
DOWNLOADS ?= https://github.com/restamp/restamp/releases/download/$(VERSION)
# The repository that image pushes to and that dist's manifests name. Without
# one, image writes IMAGE_FILE.
IMAGE ?=
IMAGE_FILE ?= bin/restamp-image.tar
DIST ?= dist

MODULES  := . packaging test
PROFILES := default not-helm everything annotation namespace reloader wave
BIN      := .cache/bin
# One OS/ARCH=BINARY for each platform.
binaries = $(foreach platform,$(1),$(platform)=bin/$(platform)/restamp)
PROGRAMS := $(patsubst %,bin/%/restamp,$(PLATFORMS) $(PLUGIN_PLATFORMS))

# test/toolbox builds with the same settings, so each package compiles once with
# the race detector and once without.
export CGO_ENABLED := 0
export GOWORK := off
export GOFLAGS += -trimpath -buildvcs=false
# Cached findings name files by their full path. Those of another checkout would
# slip past this one's exclusions and nolint comments.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint

GO_TEST := go test -count=1 -timeout=45m
GO_TEST_RACE := CGO_ENABLED=1 $(GO_TEST) -race
TOOLBOX := go -C test run ./cmd/toolbox
ACTIONLINT := go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

# One build or cluster is enough to keep every core busy.
.NOTPARALLEL:

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-15s %s\n", $$1, $$2 }' Makefile

.PHONY: build
build: ## Build bin/restamp
	go build -ldflags '-X main.version=$(VERSION)' -o bin/restamp ./cmd/restamp

.PHONY: $(PROGRAMS)
$(PROGRAMS): bin/%/restamp:
	GOOS=$(*D) GOARCH=$(*F) go build -ldflags '-s -w -X main.version=$(VERSION)' -o $@ ./cmd/restamp

.PHONY: image
image: $(PLATFORMS:%=bin/%/restamp) ## Build the image into a file; IMAGE=REPOSITORY pushes it instead
	go -C packaging build -o ../$(BIN)/image ./image
	$(BIN)/image -name '$(or $(IMAGE),restamp):$(VERSION)' $(if $(IMAGE),,-output '$(IMAGE_FILE)') $(call binaries,$(PLATFORMS))

.PHONY: dist
dist: $(PROGRAMS) helm ## Pack binaries, the chart, the plain YAML, the krew manifest and checksums
	PATH="$$PWD/$(BIN):$$PATH" packaging/dist.sh '$(DIST)' '$(VERSION)' '$(IMAGE)' '$(DOWNLOADS)' $(call binaries,$(PLATFORMS) $(PLUGIN_PLATFORMS))

.PHONY: demo
demo: $(BIN)/demo ## Show restamp at work on a local cluster
	@$<

.PHONY: playground
playground: $(BIN)/playground ## Run that cluster until Ctrl-C; ARGS='--set settle=1s' sets chart values
	@$< $(ARGS)

.PHONY: bench
bench: $(BIN)/bench ## Measure restamp into .cache/bench; JOB=name runs one job, WAVE=path and RELOADER=path add peers, ARGS=-help lists the rest
	@$< -job='$(JOB)' -wave='$(WAVE)' -reloader='$(RELOADER)' $(ARGS)

.PHONY: faults
faults: $(BIN)/faults ## Count missed and extra rollouts under injected faults; ARGS=-help lists the options
	@$< $(ARGS)

# Built and then run, because go run does not pass SIGTERM on.
.PHONY: $(BIN)/demo $(BIN)/playground $(BIN)/bench $(BIN)/faults
$(BIN)/demo $(BIN)/playground $(BIN)/bench $(BIN)/faults:
	@echo "Building $@ (a few minutes the first time)"
	@go -C test build -o ../$@ ./cmd/$(@F)

.PHONY: tools
tools: ## Get the programs of the local cluster, and link them under .cache/bin
	@$(TOOLBOX) kube-apiserver kube-controller-manager kube-scheduler kubectl helm etcd kwok

# Several packages start a control plane, so they take turns.
# What is left out here needs earlier releases, a build of cert-manager, or one for the race detector.
.PHONY: test
test: tools ## Run the unit and end-to-end tests
	$(GO_TEST) ./... $(TESTFLAGS)
	cd test && $(GO_TEST) -p=1 -skip '^TestUpgrade' ./chart ./e2e ./manual ./monitoring ./recipes $(TESTFLAGS)

.PHONY: test-race
test-race: tools ## Run those with the race detector, and the tests of upgrades, TLS, the runbooks and the test tools
	$(GO_TEST_RACE) ./... $(TESTFLAGS)
	cd packaging && $(GO_TEST_RACE) ./... $(TESTFLAGS)
	cd test && $(GO_TEST_RACE) -p=1 $$(go list ./... | grep -Ev '/test/(node|packaging)$$') $(TESTFLAGS)

.PHONY: test-node
test-node: tools ## Test the image and the chart on a real kubelet, in a QEMU guest
	cd test && $(GO_TEST) -v ./node $(TESTFLAGS)

.PHONY: test-packaging
test-packaging: tools ## Test the dist archive, the image and go install, for this platform
	cd test && $(GO_TEST) ./packaging $(TESTFLAGS)

.PHONY: test-integrations
test-integrations: tools ## Test beside Argo Rollouts' controller and Flux's apply engine
	@$(TOOLBOX) argo-rollouts flux
	cd test && $(GO_TEST_RACE) -tags=integrations -run '^TestReal' ./e2e $(TESTFLAGS)

.PHONY: test-faults
test-faults: $(BIN)/faults ## Inject each fault once
	@$< -rounds=1

.PHONY: test-all
test-all: export RESTAMP_E2E_PROFILE := default
test-all: test-race test-node test-integrations test-packaging test-faults $(addprefix test-e2e-,$(filter-out default,$(PROFILES))) ## Also test with the race detector, on a real node, the integrations, the packaging, each fault, and end to end under each other config selector and way to opt in

.PHONY: $(PROFILES:%=test-e2e-%)
$(PROFILES:%=test-e2e-%): test-e2e-%: tools
	cd test && RESTAMP_E2E_PROFILE=$* $(GO_TEST_RACE) ./e2e $(TESTFLAGS)

.PHONY: generate
generate: helm ## Render manifests/plain from the chart
	PATH="$$PWD/$(BIN):$$PATH" manifests/generate.sh

.PHONY: verify
verify: helm ## Check generated files, formatting and go.mod files
	PATH="$$PWD/$(BIN):$$PATH" manifests/generate.sh --check
	@unformatted=$$("$$(go env GOROOT)/bin/gofmt" -l $(wildcard */)) && \
		if [ -n "$$unformatted" ]; then echo "Run gofmt -w on:" $$unformatted >&2; exit 1; fi
	for module in $(MODULES) $(wildcard test/tools/*); do go -C $$module mod tidy -diff || exit; done

.PHONY: lint
lint: golangci-lint ## Run golangci-lint and actionlint
	for module in $(MODULES); do (cd $$module && "$(CURDIR)/$(BIN)/golangci-lint" run ./...) || exit; done
	$(ACTIONLINT)

.PHONY: vet
vet: ## Compile and vet every package
	for module in $(MODULES); do go -C $$module build -o /dev/null ./... && go -C $$module vet -tags=integrations ./... || exit; done

.PHONY: helm golangci-lint
helm golangci-lint:
	@$(TOOLBOX) $@

.PHONY: clean
clean: ## Remove what was built or fetched
	rm -rf .cache bin dist
