package scenario

import (
	"fmt"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func quota(hard string) string {
	return "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {" + hard + "}}}\n"
}

// refusedForLong returns a Deployment whose controller has been refused so often that its next try is 20 s away.
func (s *stage) refusedForLong() string {
	s.Helper()
	s.apply(quota("pods: 0")).exits(0)
	s.kubectl("", "wait", "--for=jsonpath={.status.used.pods}=0", "--timeout=5m", "resourcequota/team")
	web := deployment("web", "", "")
	s.apply(web, "--patience=0").exits(1).reports("exceeded quota: team")
	sandboxtest.Eventually(s, "the controller to back off", func() bool {
		// It records nine refusals one by one, and counts the later ones in a tenth event.
		var combined int
		count := s.kubectl("", "get", "events", "--field-selector=reason=FailedCreate", "-o=jsonpath={.items[?(@.count>1)].count}")
		_, _ = fmt.Sscan(count, &combined)
		return combined >= 4
	})
	return web
}

func TestQuotaThatHasRoomByNow(t *testing.T) {
	t.Parallel()
	for name, makeRoom := range map[string]func(*stage){
		"raised":  func(s *stage) { s.apply(quota("pods: 1")).exits(0) },
		"lifted":  func(s *stage) { s.apply(quota("services: 1")).exits(0) },
		"deleted": func(s *stage) { s.kubectl("", "delete", "resourcequota", "team") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newKubeletStage(t)
			web := s.refusedForLong()
			makeRoom(s)
			s.apply(web, "--patience=0", "--settle=0").exits(0)
		})
	}
}

// The ReplicaSet's condition keeps the first refusal, whatever the later ones say.
func TestRefusalForANewReason(t *testing.T) {
	sandboxtest.Slow(t)
	s := newStage(t)
	web := s.refusedForLong()
	s.apply(quota("pods: 1, requests.cpu: 1")).exits(0)
	s.apply(web, "--patience=0").exits(1).reports("must specify requests.cpu")
}
