package cli_test

import (
	"encoding/json"
	"testing"
)

func TestListContexts(t *testing.T) {
	s := newStages(t)
	first := s.commit(map[string]string{"web.yaml": settings("one")})
	s.expect(0, "", "apply -f web.yaml --release web --context staging")
	s.expect(0, "", "apply -f web.yaml --release old --context paris --commit=")
	away := s.sandbox.Relay(t)
	s.addContext("away", away.Config(), "")
	away.Cut()

	table := `^NAME +staging +away +paris\nold +- +\(cannot be read\) +revision 1 healthy\n` +
		`web +` + first[:7] + ` healthy +\(cannot be read\) +-\n`
	s.expect(4, table+"error: context away: .*cannot be reached", "list --contexts staging,away,paris")
	s.expect(0, "^context staging\n.*web.*\ncontext paris\n.*old", "list --contexts staging,paris -o wide")
	s.expect(4, "context staging: .*nobody.*context paris: .*nobody", "list --contexts staging,paris --as nobody")
	s.expect(2, "--context paris chooses one cluster", "list --contexts staging,paris --context paris")
	mute := s.sandbox.Relay(t)
	s.addContext("mute", mute.Config(), "")
	mute.Stall()
	s.expect(4, "context mute: .*within 1s", "list --contexts mute --timeout 1s")
	s.expect(2, "--timeout needs --contexts", "list --timeout 1s")
	s.expect(2, "empty name", "list --contexts staging,")

	var document struct {
		Contexts []struct {
			Context, Error string
			Releases       []struct{ Release string }
		}
	}
	output := s.expect(4, "", "list --contexts staging,unknown -o json -n "+s.namespace("paris"))
	err := json.Unmarshal([]byte(output), &document)
	if c := document.Contexts; err != nil || len(c) != 2 || len(c[0].Releases) != 1 || c[0].Releases[0].Release != "old" || c[1].Error == "" {
		t.Errorf("%v: %s", err, output)
	}
}
