package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// flaw is what is wrong with a commit.
type flaw string

const (
	none        flaw = ""
	unhealthy   flaw = "unhealthy"
	failingHook flaw = "failing-hook"
	stuck       flaw = "stuck"
	refused     flaw = "refused"
	brokenYAML  flaw = "broken-yaml"
	noObjects   flaw = "no-objects"
	brokenFile  flaw = "broken-file"
)

var syncedReleases = []string{"db", "web", "cache"}

// syncFile has the ConfigMaps judged by their state, so that a test can make a rollout fail or hang at once.
const syncFile = `releases:
  db: {files: [db.yaml], patience: 0s, settle: 0s, healthRules: [rules.yaml]}
  web: {files: [web.yaml], patience: 0s, settle: 0s, healthRules: [rules.yaml], needs: [db]}
  cache: {files: [cache.yaml], patience: 0s, settle: 0s, healthRules: [rules.yaml]}
`

const syncRules = `rules:
  - kind: ConfigMap
    healthy: object.data.state != 'stuck'
    failed: object.data.state == 'unhealthy'
`

// change is one commit: a new version of one release. A kill, if it is set, comes at that write of the agent's.
type change struct {
	version  int
	release  string
	flaw     flaw
	kill     int
	isOutage bool
}

// changes returns 100 commits, of which 20 are bad. The last six leave two releases held and the file invalid.
func changes(seed uint64) []change {
	random := rand.New(rand.NewPCG(seed, 0))
	all := make([]change, 100)
	for i := range all {
		all[i] = change{version: i + 1, release: syncedReleases[random.IntN(len(syncedReleases))]}
	}
	for i, release := range syncedReleases {
		all[94+i].release = release
	}
	all[97] = change{version: 98, release: "cache", flaw: unhealthy, kill: 12}
	all[98] = change{version: 99, release: "web", flaw: failingHook}
	all[99] = change{version: 100, release: "db", flaw: brokenFile}

	flaws := []flaw{unhealthy, failingHook, stuck, refused, brokenYAML, noObjects, brokenFile}
	middle := random.Perm(90)
	for n, i := range middle[:17] {
		c := &all[4+i]
		c.flaw = flaws[n%len(flaws)]
		if c.flaw == stuck && c.release == "db" {
			c.release = "web"
		}
	}
	// The first three of these commits are bad in ways that write, and the others are good.
	for _, i := range slices.Concat(middle[:3], middle[7:9], middle[17:27]) {
		all[4+i].kill = 1 + random.IntN(16)
	}
	for _, start := range []int{10 + random.IntN(30), 50 + random.IntN(30)} {
		for i := range 3 {
			all[start+i].isOutage, all[start+i].kill = true, 0
		}
	}
	return all
}

// files returns what the commit writes. Each version has an object of its own, which only a prune can remove.
func (c change) files() map[string]string {
	files := map[string]string{"landfall.yaml": syncFile, "rules.yaml": syncRules}
	manifests := c.configMap(c.release) + c.configMap(fmt.Sprintf("%s-%d", c.release, c.version)) + c.hook("before") + c.hook("after")
	switch c.flaw {
	case refused:
		manifests += c.configMap("Not_A_Name")
	case brokenYAML:
		manifests += "---\nkind: ["
	case noObjects:
		manifests = fmt.Sprintln("# version", c.version)
	case brokenFile:
		return map[string]string{"landfall.yaml": fmt.Sprintf("relases: %d\n", c.version)}
	}
	files[c.release+".yaml"] = manifests
	return files
}

func (c change) configMap(name string) string {
	const format = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {version: \"%d\", state: %q}\n"
	return fmt.Sprintf(format, name, c.version, c.flaw)
}

// hook is a Job that the test itself ends, in place of the cluster's controller.
func (c change) hook(event string) string {
	return fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata:
  name: %[1]s-%[2]s
  annotations: {landfall.dev/hook: %[2]s}
  labels: {version: "%[3]d", fails: "%[4]t"}
spec:
  managedBy: example.com/test
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: none}]}}
`, c.release, event, c.version, c.flaw == failingHook && event == "after")
}
