version: "2"

linters:
  default: none
  enable:
    - depguard
    - errcheck
    - errorlint
    - forbidigo
    - gocritic
    - govet
    - ineffassign
    - misspell
    - revive
    - staticcheck
    - unconvert
    - unused

  settings:
    # Imports point down this list only:
    # cmd, cli, server, exec, mount, repo, merge, refs, reflog, objects.
    # Tests may import upwards, to drive a package through a surface.
    depguard:
      rules:
        cli:
          files: ["$all", "!$test", "!${config-path}/cmd/**", "!${config-path}/internal/{cli,manual}/**"]
          deny:
            - pkg: github.com/snap/snap/cli
              desc: only cmd imports cli
        server:
          files:
            - "!$test"
            - ${config-path}/{exec,mount,repo}/**
            - ${config-path}/internal/{merge,refs,reflog,objects}/**
          deny:
            - pkg: github.com/snap/snap/server
              desc: imports point down only
        exec:
          files:
            - "!$test"
            - ${config-path}/{mount,repo}/**
            - ${config-path}/internal/{merge,refs,reflog,objects}/**
          deny:
            - pkg: github.com/snap/snap/exec
              desc: imports point down only
        mount:
          files:
            - "!$test"
            - ${config-path}/repo/**
            - ${config-path}/internal/{merge,refs,reflog,objects}/**
          deny:
            - pkg: github.com/snap/snap/mount
              desc: imports point down only
        repo:
          files:
            - "!$test"
            - ${config-path}/internal/{merge,refs,reflog,objects}/**
          deny:
            - pkg: github.com/snap/snap/repo
              desc: imports point down only
        merge:
          files:
            - "!$test"
            - ${config-path}/internal/{refs,reflog,objects}/**
          deny:
            - pkg: github.com/snap/snap/merge
              desc: imports point down only
        refs:
          files:
            - "!$test"
            - ${config-path}/internal/{reflog,objects}/**
          deny:
            - pkg: github.com/snap/snap/refs
              desc: imports point down only
        reflog:
          files:
            - "!$test"
            - ${config-path}/objects/**
          deny:
            - pkg: github.com/snap/snap/reflog
              desc: imports point down only
        testenv:
          files: ["$all", "!$test"]
          deny:
            - pkg: github.com/snap/snap/test/testenv
              desc: testenv is for tests

    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^os\.(Getenv|LookupEnv|Environ|ExpandEnv|Setenv|Unsetenv)$
          msg: only cli reads the environment; take the value as a parameter
        - pattern: ^(os\.(Stdin|Stdout|Stderr)|fmt\.Print(f|ln)?|print|println)$
          msg: only cli touches the terminal; take a reader or writer
        - pattern: ^os\.User(Home|Cache|Config)Dir$
          msg: only cli knows the home folder; take a path

    misspell:
      locale: UK
      mode: restricted # Comments only: flags and protocols spell it "color".
      ignore-rules: [color]

    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{ allow-types-before: "*testing.T,testing.TB" }]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
          arguments: [disable-stuttering-check]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: unreachable-code
        - name: var-declaration

  exclusions:
    rules:
      - linters: [errcheck]
        source: ^\s*defer .*\.Close\(\)
      - linters: [forbidigo]
        path: (_test\.go$|^(cmd|internal/(cli|manual|mergereplay|bench|testenv))/)

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/snap/snap]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
