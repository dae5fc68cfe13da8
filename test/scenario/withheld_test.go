package scenario

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const (
	standingValue = "swordfish-in-the-cluster"
	usesStanding  = "envFrom: [{secretRef: {name: standing}}], "
	leakyProbe    = `{exec: {command: [sh, -c, 'echo "no login with $B"; exit 1']}, periodSeconds: 1, failureThreshold: 2}`
)

func (r *run) hides(value string) *run {
	r.Helper()
	if output := r.stdout.String() + r.stderr.String(); strings.Contains(output, value) {
		r.Errorf("the output holds %q:\n%s", value, output)
	}
	return r
}

// statusShows asks until the report matches, since a container that has just been restarted shows no failure.
func (s *stage) statusShows(pattern string, flags ...string) {
	s.Helper()
	sandboxtest.Eventually(s, "the status to match "+pattern, func() bool {
		run := s.start("", append([]string{"status", "deploy/web"}, flags...)...)
		<-run.ended
		return matches(pattern, run.hides(standingValue).stdout.String()) || s.Failed()
	})
}

func TestAContainersOutputIsWithheldIfItsSecretsMayNotBeRead(t *testing.T) {
	for name, container := range map[string]string{
		"a termination message": shell(`echo "gave up on $B" >/dev/termination-log; exit 5`),
		"a liveness probe":      "livenessProbe: " + leakyProbe,
		"a readiness probe":     "readinessProbe: " + leakyProbe + ", " + shell("sleep 5; exit 5"),
		"a command":             `command: ["$(B)"]`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newKubeletStage(t)
			s.kubectl("", "create", "secret", "generic", "standing", "--from-literal=B="+standingValue)
			s.restrictTo("deployments", "replicasets", "pods", "pods/log", "events")
			s.apply(deployment("web", "", usesStanding+container), "--max-restarts=0", "--settle=1m", "-o=json").
				exits(1).hides(standingValue).reports(`\[withheld]`)
			s.statusShows(`\[withheld]`)
			s.statusShows(`\[withheld]`, "-o=json")
		})
	}
}

func TestAContainersOutputIsWithheldIfItsSecretWasDeleted(t *testing.T) {
	s := newKubeletStage(t)
	s.kubectl("", "create", "secret", "generic", "standing", "--from-literal=B="+standingValue)
	s.kubectl(deployment("web", "", usesStanding+"readinessProbe: "+leakyProbe), "apply", "-f", "-")
	s.statusShows(`no login with \[redacted]`)
	s.kubectl("", "delete", "secret", "standing")
	s.statusShows(`is not ready: \[withheld]`)
	s.wait("deploy/web", "--timeout=5s").exits(3).hides(standingValue).reports(`\[withheld]`)
}

func TestASecretThatComesLateIsHiddenInAProbesOutput(t *testing.T) {
	s := newKubeletStage(t)
	run := s.apply(deployment("web", "", usesStanding+"readinessProbe: "+leakyProbe), "--patience=5m").shows(`secret "standing" not found`)
	s.kubectl("", "create", "secret", "generic", "standing", "--from-literal=B="+standingValue)
	run.shows("no login with").hides(standingValue)
}

func TestAValueInAnEnvFileIsHidden(t *testing.T) {
	s := newKubeletStage(t)
	s.kubectl("", "create", "secret", "generic", "standing", "--from-literal=env=WORKERS=5\nexport B=\""+standingValue+"\"\n")
	web := deployment("web", "volumes: [{name: env, secret: {secretName: standing}}]",
		"volumeMounts: [{name: env, mountPath: /env}], "+shell(`. /env/env; echo "login $B"; exit 5`))
	s.apply(web, "--max-restarts=0", "--settle=1m").exits(1).hides(standingValue).reports(`exit 5.*login \[redacted]`)
}
