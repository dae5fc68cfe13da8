version: "2"

run:
  allow-parallel-runners: true

linters:
  default: none
  enable: [depguard, errcheck, govet, ineffassign, lll, staticcheck, unused]
  settings:
    lll:
      line-length: 140
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    # There is one rule for each layer, from the lowest up. A rule denies the whole module, and then allows the
    # layer's own folders and those below it. A new package needs no entry: its folder gives it its layer.
    depguard:
      rules:
        1-base:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/base/**"]
          deny: &module
            - {pkg: github.com/landfall-dev/landfall/, desc: "it is in a higher layer: see docs/architecture.md"}
          allow:
            - &base github.com/landfall-dev/landfall/internal/base/
        2-objects:
          list-mode: lax
          files: ["!$test", "${base-path}/{manifest,health,kube,internal/k8s}/**"]
          deny: *module
          allow:
            - *base
            - &manifest github.com/landfall-dev/landfall/manifest
            - &health github.com/landfall-dev/landfall/health
            - &kube github.com/landfall-dev/landfall/kube
            - &k8s github.com/landfall-dev/landfall/internal/k8s/
        3-workloads:
          list-mode: lax
          files: ["!$test", "${base-path}/{podio,rollout,drain,helm,feed}/**"]
          deny: *module
          allow:
            - *base
            - *manifest
            - *health
            - *kube
            - *k8s
            - &podio github.com/landfall-dev/landfall/podio
            - &rollout github.com/landfall-dev/landfall/rollout
            - &drain github.com/landfall-dev/landfall/drain
            - &helm github.com/landfall-dev/landfall/helm
            - &feed github.com/landfall-dev/landfall/feed
        4-engine:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/engine/**"]
          deny: *module
          allow: [*base, *manifest, *health, *kube, *k8s, *podio, *rollout, *drain, *helm, *feed,
            &engine github.com/landfall-dev/landfall/internal/engine]
        5-releases:
          list-mode: lax
          files: ["!$test", "${base-path}/{release,graph}/**"]
          deny: *module
          allow: [*base, *manifest, *health, *kube, *k8s, *podio, *rollout, *drain, *helm, *feed, *engine,
            &release github.com/landfall-dev/landfall/release, &graph github.com/landfall-dev/landfall/graph]
        6-source:
          list-mode: lax
          files: ["!$test", "${base-path}/{chart,internal/source}/**"]
          deny: *module
          allow: [*base, *manifest, *health, *kube, *k8s, *podio, *rollout, *drain, *helm, *feed, *engine, *release, *graph,
            &chart github.com/landfall-dev/landfall/chart,
            &source github.com/landfall-dev/landfall/internal/source/]
        7-app:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/app/**"]
          deny: *module
          allow: [*base, *manifest, *health, *kube, *k8s, *podio, *rollout, *drain, *helm, *feed, *engine, *release, *graph, *chart, *source,
            &app github.com/landfall-dev/landfall/internal/app/]
        8-agent:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/agent/**"]
          deny: *module
          allow: [*base, *manifest, *health, *kube, *k8s, *podio, *rollout, *drain, *helm, *feed, *engine, *release, *graph, *chart, *source, *app,
            &agent github.com/landfall-dev/landfall/internal/agent]
        9-console:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/console/**"]
          deny: *module
          allow: [*base, *manifest, *health, *kube, *k8s, *podio, *rollout, *drain, *helm, *feed, *engine, *release, *graph, *chart, *source, *app,
            *agent, github.com/landfall-dev/landfall/internal/console]
        10-cli:
          list-mode: lax
          files: ["!$test", "${base-path}/{cmd,internal/cli}/**"]
          deny:
            - {pkg: github.com/landfall-dev/landfall/test/, desc: the program holds no test code}

        # Layers 1 to 5 are what a user of the library builds.
        library:
          list-mode: lax
          files: ["!$test", "!${base-path}/{chart,cmd,hack,test}/**", "!${base-path}/internal/{source,app,agent,console,cli}/**"]
          deny:
            - {pkg: github.com/nats-io, desc: &heavy every user of the library would have to build it}
            - {pkg: github.com/twmb/franz-go, desc: *heavy}
            - {pkg: github.com/spf13/cobra, desc: *heavy}
            - {pkg: k8s.io/cli-runtime/pkg/genericclioptions, desc: *heavy}
            - {pkg: github.com/danielgtaylor/huma, desc: *heavy}
            - {pkg: github.com/prometheus/client_golang, desc: *heavy}
            - {pkg: charm.land, desc: *heavy}

        helm-sdk:
          list-mode: lax
          files: ["!${base-path}/{chart,internal/source/chartfiles}/**"]
          deny:
            - {pkg: helm.sh/helm, desc: only packages chart and chartfiles use Helm's SDK}

        sandbox:
          list-mode: lax
          files: ["${base-path}/test/env/{sandbox,sandboxtest,relay,toolbox}/**"]
          deny:
            - {pkg: github.com/landfall-dev/landfall/, desc: every package is tested with the sandbox}
          allow:
            - github.com/landfall-dev/landfall/test/env/

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
