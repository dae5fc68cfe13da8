package promote

import (
	"regexp"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	good  = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	other = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func ago(minutes int) time.Time { return noon.Add(-time.Duration(minutes) * time.Minute) }

// soaked has run the good commit for two hours, by a clock that shows now.
func soaked(context string, now time.Time) Facts {
	facts := Facts{Context: context, Namespace: "shop", Now: now, Releases: map[Key]ReleaseFacts{}}
	for _, name := range []string{"db", "web"} {
		var r ReleaseFacts
		r.Number, r.Status, r.Description, r.Digest, r.Updated = 3, "healthy", "apply", "content", now.Add(-2*time.Hour)
		r.State = syncstate.State{
			Release: name, Namespace: "shop", Environment: "staging",
			Applied:  &syncstate.Applied{Input: syncstate.Input{Digest: name, Commit: good}, Content: "content"},
			Arrivals: []syncstate.Arrival{{Commit: good, At: r.Updated}},
		}
		facts.Releases[Key{"shop", name}] = r
	}
	return facts
}

func TestDecide(t *testing.T) {
	attempt := func(phase syncstate.Phase, digest string) *syncstate.Attempt {
		return &syncstate.Attempt{Input: syncstate.Input{Digest: digest, Commit: other}, Phase: phase, Cause: "it crashes"}
	}
	drifted := func(field string) []syncstate.Drift {
		return []syncstate.Drift{{Object: manifest.ID{Kind: "ConfigMap", Name: "conf"}, Fields: []string{field}, At: ago(5)}}
	}
	fromArtifact := func(r *ReleaseFacts) {
		r.State.Arrivals, r.State.Sync, r.Sync.Commit = nil, &syncstate.Sync{URL: "oci://registry/shop"}, "sha256:abc"
	}
	// Each case changes the release web on the second cluster, or the candidate. An empty want is a yes.
	for name, c := range map[string]struct {
		web       func(*ReleaseFacts)
		cluster   func(*Facts)
		candidate func(*Candidate)
		want      string
	}{
		"soaked":            {},
		"soaked just now":   {web: func(r *ReleaseFacts) { r.Updated = ago(60) }},
		"a second short":    {web: func(r *ReleaseFacts) { r.Updated = ago(60).Add(time.Second) }, want: "1s of the soak of 1h is left"},
		"arrived lately":    {web: func(r *ReleaseFacts) { r.State.Arrivals[0].At = ago(20) }, want: "^context tokyo: 40m of .* arrived 20m ago"},
		"named in short":    {web: func(r *ReleaseFacts) { r.State.Arrivals[0].Commit = good[:12] }},
		"not arrived":       {web: func(r *ReleaseFacts) { r.State.Arrivals[0].Commit = other }, want: "shop/web: the commit has not arrived"},
		"arrived dirty":     {web: func(r *ReleaseFacts) { r.State.Arrivals[0].Commit += "-dirty" }, want: "has not arrived"},
		"arrived by a sync": {web: func(r *ReleaseFacts) { r.Sync.Arrivals, r.State.Arrivals = r.State.Arrivals, nil }},
		"arrived twice": {web: func(r *ReleaseFacts) {
			r.State.Arrivals = append(r.State.Arrivals, syncstate.Arrival{Commit: good, At: ago(1)})
		}},
		"source is away":         {web: func(r *ReleaseFacts) { r.State.Arrivals, r.Sync.Problem = nil, "no route" }, want: "source: no route"},
		"artifact":               {web: fromArtifact, want: "OCI artifact that names no Git commit"},
		"artifact, for a deploy": {web: fromArtifact, candidate: func(c *Candidate) { c.IsDeploy = true }},
		"a deploy's commit must arrive too": {
			web: func(r *ReleaseFacts) { r.State.Arrivals = nil }, candidate: func(c *Candidate) { c.IsDeploy = true }, want: "has not arrived",
		},
		"no commit": {web: func(r *ReleaseFacts) { r.State.Arrivals = nil }, candidate: func(c *Candidate) { c.Commit = "" }},
		"no commit, still soaking": {
			web: func(r *ReleaseFacts) { r.Updated = ago(1) }, candidate: func(c *Candidate) { c.Commit = "" }, want: "59m of the soak",
		},

		"never deployed":    {web: func(r *ReleaseFacts) { *r = ReleaseFacts{} }, want: "shop/web: it has not been deployed"},
		"applied by hand":   {web: func(r *ReleaseFacts) { r.State.Applied = nil }, want: "neither deploy nor sync"},
		"deleted":           {web: func(r *ReleaseFacts) { r.Number = 0 }, want: "has been deleted"},
		"replaced":          {web: func(r *ReleaseFacts) { r.State.Applied.Input = attempt("", "new").Input }, want: "those of commit bbbbbbb"},
		"changed by hand":   {web: func(r *ReleaseFacts) { r.Digest = "edited" }, want: "revision 3 .* was not made from this input"},
		"unknown content":   {web: func(r *ReleaseFacts) { r.Digest, r.State.Applied.Content = "", "" }, want: "not made from this input"},
		"suspended":         {web: func(r *ReleaseFacts) { r.State.Suspension = &syncstate.Suspension{} }, want: "resume web -n shop --context "},
		"a run is pending":  {web: func(r *ReleaseFacts) { r.Status = "pending" }, want: "revision 3 has not finished"},
		"a failure is left": {web: func(r *ReleaseFacts) { r.Status = "timeout" }, want: "has the status timeout"},
		"itself held":       {web: func(r *ReleaseFacts) { r.State.Attempt = attempt(syncstate.Held, "web") }, want: "is held: it crashes"},
		"a newer one runs":  {web: func(r *ReleaseFacts) { r.State.Attempt = attempt(syncstate.Progressing, "new") }, want: "being rolled out"},
		"a newer one held":  {web: func(r *ReleaseFacts) { r.State.Attempt = attempt(syncstate.Held, "new") }},
		"a newer one was rolled back lately": {
			web: func(r *ReleaseFacts) {
				r.State.Attempt, r.Number, r.Description, r.Updated = attempt(syncstate.Held, "new"), 5, "rollback to 3", ago(10)
			},
			want: `shop/web: 50m of .* revision 5 \(rollback to 3\) ended 10m ago`,
		},

		"unhealthy":       {web: func(r *ReleaseFacts) { r.Objection = "it crashes" }, want: "^context tokyo: release shop/web: it crashes$"},
		"a late restart":  {web: func(r *ReleaseFacts) { r.Setback, r.SetbackAt = "it restarted", ago(15) }, want: "45m of .*it restarted 15m"},
		"an old restart":  {web: func(r *ReleaseFacts) { r.Setback, r.SetbackAt = "it restarted", ago(61) }},
		"a clock is fast": {web: func(r *ReleaseFacts) { r.Setback, r.SetbackAt = "it restarted", ago(-5) }, want: "1h of the soak of 1h"},
		"drift, repaired": {web: func(r *ReleaseFacts) { r.State.Drift = drifted("data.mode") }, want: "configmap/conf drifted 5m ago"},
		"only scaled":     {web: func(r *ReleaseFacts) { r.State.Drift = drifted("spec.replicas") }},

		"shared with production": {web: func(r *ReleaseFacts) { r.State.Environment = "production" }},
		"production itself": {want: "^context tokyo: its releases are those of production", cluster: func(f *Facts) {
			for key, release := range f.Releases {
				release.State.Environment = "production"
				f.Releases[key] = release
			}
		}},

		"unreadable":          {cluster: func(f *Facts) { f.Problem = "forbidden" }, want: "tokyo: its health cannot be read: forbidden"},
		"an invalid commit":   {candidate: func(c *Candidate) { c.Problem = "bad YAML" }, want: "^bad YAML$"},
		"a commit of nothing": {candidate: func(c *Candidate) { c.Releases = nil }, want: "nothing has been tried"},
	} {
		t.Run(name, func(t *testing.T) {
			// The first cluster's clock is a day behind, which must not matter.
			clusters := []Facts{soaked("paris", noon.Add(-24*time.Hour)), soaked("tokyo", noon)}
			candidate := Candidate{Environment: "staging", Commit: good, Releases: []Wanted{
				{project.Release{Name: "db", Namespace: "shop"}, "db"}, {project.Release{Name: "web"}, "web"},
			}}
			if c.web != nil {
				web := clusters[1].Releases[Key{"shop", "web"}]
				c.web(&web)
				clusters[1].Releases[Key{"shop", "web"}] = web
			}
			if c.cluster != nil {
				c.cluster(&clusters[1])
			}
			if c.candidate != nil {
				c.candidate(&candidate)
			}
			got := Decide(candidate, time.Hour, clusters)
			if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || !regexp.MustCompile(c.want).MatchString(got[0].String())) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestRefusalNamesEachClusterOnce(t *testing.T) {
	refusal := &Refusal{Environment: "staging", Commit: good, Objections: []Objection{
		{Context: "paris", Namespace: "shop", Release: "db", Reason: "x"}, {Context: "paris", Namespace: "shop", Release: "web", Reason: "y"},
		{Context: "tokyo", Reason: "z"},
	}}
	const want = "commit aaaaaaa has not passed staging: context paris: release shop/db: x; context tokyo: z (and 1 more)"
	if got := refusal.Error(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
