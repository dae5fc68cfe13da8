version: "2"

run:
  allow-parallel-runners: true

linters:
  default: none
  enable: [depguard, errcheck, govet, ineffassign, staticcheck, unused]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      rules:
        # The public packages, and the internal helpers that they may use.
        library:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/manifest/**"
            - "${base-path}/health/**"
            - "${base-path}/kube/**"
            - "${base-path}/podio/**"
            - "${base-path}/rollout/**"
            - "${base-path}/helm/**"
            - "${base-path}/feed/**"
            - "${base-path}/release/**"
            - "${base-path}/drain/**"
            - "${base-path}/graph/**"
            - "${base-path}/internal/expr/**"
            - "${base-path}/internal/mirror/**"
            - "${base-path}/internal/lease/**"
            - "${base-path}/internal/objectdiff/**"
            - "${base-path}/internal/ownership/**"
            - "${base-path}/internal/podspec/**"
            - "${base-path}/internal/record/**"
            - "${base-path}/internal/spelling/**"
            - "${base-path}/internal/unstick/**"
            - "${base-path}/internal/conflict/**"
            - "${base-path}/internal/delay/**"
            - "${base-path}/internal/drift/**"
            - "${base-path}/internal/podwatch/**"
            - "${base-path}/internal/resume/**"
            - "${base-path}/internal/testimony/**"
            - "${base-path}/internal/interrupt/**"
            - "${base-path}/internal/ping/**"
            - "${base-path}/internal/podoutput/**"
            - "${base-path}/internal/valuecount/**"
          deny:
            - {pkg: github.com/nats-io, desc: every user of the library would have to build it}
            - {pkg: github.com/twmb/franz-go, desc: every user of the library would have to build it}
            - {pkg: github.com/spf13/cobra, desc: every user of the library would have to build it}
            - {pkg: k8s.io/cli-runtime/pkg/genericclioptions, desc: every user of the library would have to build it}
            - {pkg: github.com/danielgtaylor/huma, desc: every user of the library would have to build it}
            - {pkg: github.com/prometheus/client_golang, desc: every user of the library would have to build it}
            - {pkg: charm.land, desc: every user of the library would have to build it}
            - {pkg: github.com/landfall-dev/landfall/internal/cli, desc: every user of the library would have to build it}
            - {pkg: github.com/landfall-dev/landfall/internal/agent, desc: every user of the library would have to build it}
            - {pkg: github.com/landfall-dev/landfall/internal/console, desc: every user of the library would have to build it}
            - {pkg: github.com/landfall-dev/landfall/internal/compat, desc: every user of the library would have to build it}
            - {pkg: github.com/landfall-dev/landfall/internal/journal, desc: every user of the library would have to build it}
            - {pkg: github.com/landfall-dev/landfall/internal/sink, desc: every user of the library would have to build it}
            - {pkg: github.com/landfall-dev/landfall/test/env/sandbox, desc: every user of the library would have to build it}

        # manifest < health < kube < podio < rollout, helm, feed < release, drain < graph
        manifest:
          list-mode: lax
          files: ["!$test", "${base-path}/manifest/**"]
          deny: &module
            - {pkg: github.com/landfall-dev/landfall/, desc: a package imports only from the layers before its own}
          allow:
            - github.com/landfall-dev/landfall/internal/
        health:
          list-mode: lax
          files: ["!$test", "${base-path}/health/**"]
          deny: *module
          allow:
            - github.com/landfall-dev/landfall/internal/
            - github.com/landfall-dev/landfall/manifest
        kube:
          list-mode: lax
          files: ["!$test", "${base-path}/kube/**"]
          deny: *module
          allow:
            - github.com/landfall-dev/landfall/internal/
            - github.com/landfall-dev/landfall/manifest
            - github.com/landfall-dev/landfall/health
        podio:
          list-mode: lax
          files: ["!$test", "${base-path}/podio/**"]
          deny: *module
          allow:
            - github.com/landfall-dev/landfall/internal/
            - github.com/landfall-dev/landfall/manifest
            - github.com/landfall-dev/landfall/health
            - github.com/landfall-dev/landfall/kube
        rollout-helm-feed:
          list-mode: lax
          files: ["!$test", "${base-path}/rollout/**", "${base-path}/helm/**", "${base-path}/feed/**"]
          deny: *module
          allow:
            - github.com/landfall-dev/landfall/internal/
            - github.com/landfall-dev/landfall/manifest
            - github.com/landfall-dev/landfall/health
            - github.com/landfall-dev/landfall/kube
            - github.com/landfall-dev/landfall/podio
        release-drain:
          list-mode: lax
          files: ["!$test", "${base-path}/release/**", "${base-path}/drain/**"]
          deny: *module
          allow:
            - github.com/landfall-dev/landfall/internal/
            - github.com/landfall-dev/landfall/manifest
            - github.com/landfall-dev/landfall/health
            - github.com/landfall-dev/landfall/kube
            - github.com/landfall-dev/landfall/podio
            - github.com/landfall-dev/landfall/rollout
            - github.com/landfall-dev/landfall/helm
            - github.com/landfall-dev/landfall/feed
        graph:
          list-mode: lax
          files: ["!$test", "${base-path}/graph/**"]
          deny: *module
          allow:
            - github.com/landfall-dev/landfall/internal/
            - github.com/landfall-dev/landfall/manifest
            - github.com/landfall-dev/landfall/health
            - github.com/landfall-dev/landfall/kube
            - github.com/landfall-dev/landfall/podio
            - github.com/landfall-dev/landfall/rollout
            - github.com/landfall-dev/landfall/helm
            - github.com/landfall-dev/landfall/feed
            - github.com/landfall-dev/landfall/release
            - github.com/landfall-dev/landfall/drain

        sandbox:
          list-mode: lax
          files: ["${base-path}/test/env/sandbox/**"]
          deny:
            - {pkg: github.com/landfall-dev/landfall/, desc: every package is tested with the sandbox}
          allow:
            - github.com/landfall-dev/landfall/test/env/sandbox

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
