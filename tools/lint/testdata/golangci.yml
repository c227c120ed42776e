version: "2"
linters:
  default: none
  enable: [gocritic]
  settings:
    gocritic:
      disable-all: true
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          failOn: all
          rules: ${config-path}/../rules.go
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
