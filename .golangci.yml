# Covers both modules, tests included: make lint.
version: "2"

run:
  tests: true
  build-tags: [integrations]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - fatcontext
    - gocheckcompilerdirectives
    - gocritic
    - gocyclo
    - gosec
    - intrange
    - lll
    - loggercheck
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        webhook:
          files: ["**/webhook/**"]
          deny:
            - pkg: github.com/restamp/restamp/watcher
              desc: what the webhook and the watcher share belongs in internal
        watcher:
          files: ["**/watcher/**"]
          deny:
            - pkg: github.com/restamp/restamp/webhook
              desc: what the webhook and the watcher share belongs in internal
        core:
          files:
            - "**/watcher/**"
            - "**/webhook/**"
            - "**/internal/{api,config,decide,gate,rollout,setting,source,workload}/**"
            - "!$test"
          deny:
            - pkg: github.com/restamp/restamp/internal/action/
              desc: &wiring the core names no action or feature; cmd/restamp/features.go lists them
            - {pkg: github.com/restamp/restamp/internal/compat, desc: *wiring}
            - {pkg: github.com/restamp/restamp/internal/csi, desc: *wiring}
            - {pkg: github.com/restamp/restamp/internal/order, desc: *wiring}
            - {pkg: github.com/restamp/restamp/internal/pin, desc: *wiring}
        inspect:
          files: ["**/internal/inspect/**"]
          deny:
            - pkg: context
              desc: &pure inspect takes values and returns values; internal/cli/cluster does the reading
            - {pkg: k8s.io/client-go, desc: *pure}
    errcheck:
      exclude-functions:
        # Progress and help text have nowhere to report a failed write.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        # Files are written with os.WriteFile, which checks its own Close.
        - (*os.File).Close
        - (io.ReadCloser).Close
    exhaustive:
      default-signifies-exhaustive: true
    gocyclo:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A row of a table, or a manifest, reads best on one line.
      - path: (^test/|_test\.go$)
        linters: [lll]
      # Running programs and opening files that its caller names is the job of
      # the test module.
      - path: ^test/
        linters: [gosec]
        text: ^G(204|304|702|703)

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/restamp/restamp]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
