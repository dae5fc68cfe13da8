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
            - "${base-path}/internal/base/expr/**"
            - "${base-path}/internal/k8s/mirror/**"
            - "${base-path}/internal/engine/lease/**"
            - "${base-path}/internal/k8s/objectdiff/**"
            - "${base-path}/internal/engine/ownership/**"
            - "${base-path}/internal/k8s/podspec/**"
            - "${base-path}/internal/engine/record/**"
            - "${base-path}/internal/base/spelling/**"
            - "${base-path}/internal/k8s/unstick/**"
            - "${base-path}/internal/k8s/conflict/**"
            - "${base-path}/internal/base/delay/**"
            - "${base-path}/internal/engine/drift/**"
            - "${base-path}/internal/k8s/podwatch/**"
            - "${base-path}/internal/resume/**"
            - "${base-path}/internal/k8s/podlogs/**"
            - "${base-path}/internal/base/interrupt/**"
            - "${base-path}/internal/k8s/ping/**"
            - "${base-path}/internal/k8s/podoutput/**"
            - "${base-path}/internal/base/valuecount/**"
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
            - {pkg: github.com/landfall-dev/landfall/internal/app/events/journal, desc: every user of the library would have to build it}
            - {pkg: github.com/landfall-dev/landfall/internal/app/events/sink, desc: every user of the library would have to build it}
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
