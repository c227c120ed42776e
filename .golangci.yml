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
    # tools/importorder enforces the order of snap's own packages. These keep the heavy libraries out of the kernel.
    depguard:
      rules:
        aws:
          files: ["$all", "!$test", "!${config-path}/internal/bucket/**", "!${config-path}/test/**"]
          deny:
            - pkg: github.com/aws
              desc: only package bucket speaks S3
        opa:
          files: ["$all", "!${config-path}/internal/policy/**"]
          deny:
            - pkg: github.com/open-policy-agent
              desc: only package policy runs Rego

    gocritic:
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          failOn: all
          rules: ${config-path}/tools/lint/rules.go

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
        path: (_test\.go$|^(cmd|cli|tools|test/(testenv|assert))/)

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/snap/snap]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
