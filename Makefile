# Every target works on a fresh clone. `make help` lists them.

export TOPK_TOOLS ?= $(CURDIR)/.tools
NPM_TOOLS := scripts/tools/node_modules/.package-lock.json
NPM_EXAMPLES := docs/examples/node_modules/.package-lock.json
BENCH := shared/internal/test/bench
TSC := scripts/tools/node_modules/.bin/tsc

# Nothing that a test starts may reach for a real account.
OFFLINE := AWS_EC2_METADATA_DISABLED=true AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_REGION=us-east-1 \
	CDK_DISABLE_CLI_TELEMETRY=true

# make lint runs all of go vet, so tests skip their own run of it.
GO_TEST := $(OFFLINE) go test -vet=off

.PHONY: build demo test integration compat lint bench dist clean help

build: ## Write the command to bin/topk
	CGO_ENABLED=0 go build -o bin/topk ./scripts/topk

demo: build ## Run the pipeline with generated traffic
	exec bin/topk demo $(ARGS)

test: $(NPM_TOOLS) $(NPM_EXAMPLES) ## Run the tests that need only Go and Node
	$(GO_TEST) ./...
	cd $(BENCH) && $(GO_TEST) ./...

integration: $(NPM_TOOLS) $(NPM_EXAMPLES) ## Install the other programs that tests use, and run those tests
	for setup in scripts/setup/*.sh; do bash "$$setup" || exit; done
	$(GO_TEST) -tags integration -run '^TestIntegration' -timeout 30m \
		$$(git grep -l --untracked '^func TestIntegration' -- '*_test.go' | xargs -n1 dirname | sort -u | sed 's|^|./|')

# The checks mostly wait, so all of them run at once. They read the whole tree and its history, so no result is cached.
compat: ## Check that each release's programs and data still work
	sh scripts/setup/apidiff.sh
	$(GO_TEST) -tags compat -count 1 -parallel 16 -timeout 30m $$(go list ./shared/... | grep '/compat$$') $(ARGS)

lint: $(NPM_TOOLS) $(NPM_EXAMPLES) ## Run go vet, golangci-lint and tsc
	go vet -tags integration,compat ./...
	go vet -C $(BENCH) ./...
	bash scripts/lint.sh . $(BENCH)
	$(TSC) -p scripts/tools
	$(TSC) -p shared/internal/services/web
	npm run --silent --prefix docs/examples check

bench: $(NPM_TOOLS) ## Measure speed, accuracy and memory beside the peers; ARGS picks figures
	$(OFFLINE) bash scripts/bench.sh $(ARGS)

dist: ## Write the command, a container image, a systemd unit, the function zips and a template to dist/
	scripts/dist $(PARTS)

clean: ## Remove what was built
	rm -rf bin build dist cdk.out

help:
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 13

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --no-audit --no-fund
