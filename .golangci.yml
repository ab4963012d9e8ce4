version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell # With no locale set, it takes British and American spelling alike.
    - modernize
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usetesting
  settings:
    # The direction of imports, as docs/architecture.md gives it.
    depguard:
      rules:
        # All that the root package links: no PostgreSQL driver, gRPC, terminal or web page, and nothing from above.
        library:
          files:
            - ${base-path}/*.go
            - ${base-path}/{actors,supervision,driver}/**
            - ${base-path}/internal/{core,conversation,agent,workspace}/**
            - ${base-path}/{messages,store,store/sqlite,internal/storage/rows,internal/storage/search}/*.go
            - "!$test"
          deny:
            - pkg: github.com/agentruntime/agentruntime/internal/app/
            - pkg: github.com/agentruntime/agentruntime/internal/api/
            - pkg: github.com/agentruntime/agentruntime/internal/storage/pg
            - pkg: github.com/agentruntime/agentruntime/internal/testing/
            - pkg: github.com/agentruntime/agentruntime/server
            - pkg: github.com/agentruntime/agentruntime/cluster
            - pkg: github.com/agentruntime/agentruntime/testkit
            - pkg: github.com/agentruntime/agentruntime/store/postgres
            - pkg: github.com/agentruntime/agentruntime/messages/messagesconnect
            - pkg: github.com/jackc/
            - pkg: google.golang.org/grpc
            - pkg: connectrpc.com/
            - pkg: github.com/asynkron/protoactor-go/remote
            - pkg: github.com/asynkron/protoactor-go/cluster
            - pkg: golang.org/x/term
            - pkg: charm.land/
        # The root package imports these, and never the other way.
        below-root:
          files:
            - ${base-path}/{actors,supervision,driver}/**
            - ${base-path}/internal/{core,conversation,agent,workspace}/**
            - "!$test"
          deny:
            - pkg: github.com/agentruntime/agentruntime$
        # The program imports these, and never the other way.
        below-app:
          files:
            - ${base-path}/{server,cluster,testkit,internal/api}/**
            - "!$test"
          deny:
            - pkg: github.com/agentruntime/agentruntime/internal/app/
        # The engine and the wiring start the actors, which know neither.
        below-engine:
          files:
            - ${base-path}/{actors,supervision}/**
            - "!$test"
          deny:
            - pkg: github.com/agentruntime/agentruntime/internal/core/engine
            - pkg: github.com/agentruntime/agentruntime/internal/core/wiring
        # Actors know each other by messages alone. Only who starts one imports it, for its Props.
        actors-by-messages:
          files:
            - ${base-path}/**
            - "!${base-path}/{actors/session,internal/core/engine,internal/testing/sim}/**"
            - "!$test"
          deny:
            - pkg: github.com/agentruntime/agentruntime/actors/
        # The session starts these three.
        children-of-session:
          list-mode: lax
          files:
            - ${base-path}/actors/session/**
            - "!$test"
          deny:
            - pkg: github.com/agentruntime/agentruntime/actors/
          allow:
            - github.com/agentruntime/agentruntime/actors/run
            - github.com/agentruntime/agentruntime/actors/provider
            - github.com/agentruntime/agentruntime/actors/workspace
        # Stores know nothing of who writes to them.
        store:
          list-mode: lax
          files:
            - ${base-path}/{store,internal/storage}/**
            - "!$test"
          deny:
            - pkg: github.com/agentruntime/agentruntime
          allow:
            - github.com/agentruntime/agentruntime/store
            - github.com/agentruntime/agentruntime/messages
            - github.com/agentruntime/agentruntime/internal/storage/
            - github.com/agentruntime/agentruntime/internal/core/fault
            - github.com/agentruntime/agentruntime/internal/core/fileurl
            - github.com/agentruntime/agentruntime/internal/core/reclaim
            - github.com/agentruntime/agentruntime/internal/core/state
            - github.com/agentruntime/agentruntime/internal/core/event
            - github.com/agentruntime/agentruntime/internal/conversation/transcript
        # The messages and the driver's interface are at the bottom.
        messages:
          list-mode: lax
          files:
            - ${base-path}/{messages,driver}/**
            - "!$test"
          deny:
            - pkg: github.com/agentruntime/agentruntime
          allow:
            - github.com/agentruntime/agentruntime/messages
    errcheck:
      # A message that cannot be shown has nowhere else to go.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/agentruntime/agentruntime]
  exclusions:
    generated: strict

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
