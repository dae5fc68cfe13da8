package sandbox

import (
	"fmt"
	"os"
	"strings"
)

// prepareNetwork adds no routes but those for pods and Services, so every other address is unreachable at once.
func (s *state) prepareNetwork() error {
	// Each network namespace has its own copy of these settings.
	for setting, value := range map[string]string{
		"ip_forward": "1",
		// A Service without endpoints refuses by ICMP. Redirects and the rate limit would make a client hang instead.
		"conf/all/send_redirects":     "0",
		"conf/default/send_redirects": "0",
		"icmp_ratemask":               "0",
	} {
		if err := os.WriteFile("/proc/sys/net/ipv4/"+setting, []byte(value), 0); err != nil {
			return err
		}
	}
	for _, step := range []string{
		"link set lo up",
		"link add cni0 type bridge",
		// Left to itself a bridge takes a port's address, and pods lose it when that pod goes.
		"link set cni0 address 02:00:0a:f4:00:01",
		"addr add " + nodeIP + "/20 dev cni0",
		"link set cni0 up",
		// The API server needs some route to a Service, or its packets would not get as far as kube-proxy's rules.
		"route add " + serviceRange + " dev cni0",
	} {
		if out, err := s.command(s.busybox(), strings.Fields("ip "+step)...).CombinedOutput(); err != nil {
			return fmt.Errorf("ip %s: %w: %s", step, err, out)
		}
	}
	return nil
}
