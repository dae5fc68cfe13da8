package console

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/deploy"
	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/app/promote"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/source/commit"
)

// promotionEvery is long, since each time asks the Git server, reads all of an environment's objects, and runs its checks.
const promotionEvery = 30 * time.Second

// promotion is what a dry run has said of an environment. It is zero until the first has ended.
type promotion struct {
	At                     time.Time
	Tone, Headline, Detail string
	// Command is set if there is something to promote.
	Command  string
	Refusals []promote.Refusal
}

type promotionView struct {
	project.Environment
	promotion
	// Age is how long ago the dry run was made, to the second.
	Age time.Duration
}

// SoakEnd is when a refused commit will have passed, or zero if more than time is lacking.
func (p promotion) SoakEnd(refusal promote.Refusal) time.Time {
	if left := refusal.SoakLeft(); left > 0 {
		return p.At.Add(left)
	}
	return time.Time{}
}

// showPromotion returns at once. The share's name has all of the file that the gate reads, so an edit starts a new dry run.
func (v *visit) showPromotion(file *project.Project, target project.Environment) promotionView {
	earlier, _ := file.Environment(target.After) // reading the file has checked the name
	rules := []any{target.Name, target.Branch, target.Soak, target.Contexts, earlier.Name, earlier.Branch, earlier.Contexts}
	for _, release := range earlier.Releases {
		rules = append(rules, release.Namespace, release.Name)
	}
	gate := &gate{Project: v.options.Project, environment: target.Name}
	found, err := observe(v, fmt.Sprintf("promotion %q", rules), gate.follow)
	if err != nil {
		found = failedPromotion(err)
	}
	return promotionView{Environment: target, promotion: found, Age: time.Since(found.At).Round(time.Second)}
}

func failedPromotion(err error) promotion {
	detail := "The dry run failed: " + err.Error()
	return promotion{At: time.Now(), Tone: "warn", Headline: "it is not known what could be promoted", Detail: detail}
}

// gate makes the dry runs for one environment.
type gate struct {
	*Project
	environment string
	// origin is kept between them, so that only new commits are fetched.
	origin *promote.Origin
}

func (g *gate) follow(ctx context.Context, _ *access.Caller, publish func(promotion)) error {
	defer g.closeOrigin()
	publish(promotion{})
	for {
		began := time.Now()
		found, err := g.dryRun(ctx)
		if err != nil {
			found = failedPromotion(err)
			g.closeOrigin() // The checkout may have another remote by the next try.
		}
		found.At = time.Now()
		publish(found)
		wait := promotionEvery
		for _, refusal := range found.Refusals {
			if left := refusal.SoakLeft(); left > 0 {
				wait = min(wait, left+time.Second)
			}
		}
		if !delay.For(ctx, max(wait, min(longestPoll, 3*time.Since(began)))) {
			return nil
		}
	}
}

func (g *gate) closeOrigin() {
	if g.origin != nil {
		g.origin.Close()
		g.origin = nil
	}
}

// dryRun asks what "landfall promote --dry-run" does. An environment without a branch is promoted to by "landfall deploy".
func (g *gate) dryRun(ctx context.Context) (found promotion, err error) {
	request := promote.Request{Environment: g.environment, DryRun: true}
	request.Project, err = project.Read(g.File)
	if err != nil {
		return found, err
	}
	target, earlier, err := request.Environments()
	if target.After != "" && target.Branch == "" {
		return g.checkDeploy(ctx, request.Project, target)
	}
	if err == nil && g.origin == nil {
		g.origin, err = promote.OpenOrigin(ctx, g.File, "")
	}
	if err != nil {
		return found, err
	}
	result, err := g.origin.Promote(ctx, g.Connect, request)
	if err != nil {
		return found, err
	}
	found = promotion{Tone: "idle", Refusals: result.Refusals}
	found.Headline, found.Detail = result.InWords()
	switch result.Outcome {
	case promote.Promoted:
		found.Tone, found.Command = "good", g.command(earlier, "promote", target.Name)
	case promote.Diverged:
		found.Tone = "bad"
	case promote.Refused:
		found.Tone = toneOfRefusals(result.Refusals)
	}
	return found, nil
}

func (g *gate) checkDeploy(ctx context.Context, file *project.Project, target project.Environment) (promotion, error) {
	id := commit.Of(ctx, deploy.Paths(file))
	err := promote.Check(ctx, g.Connect, file, target.Name, id, 0)
	if refusal, isRefused := errors.AsType[*promote.Refusal](err); isRefused {
		refusals := []promote.Refusal{*refusal}
		return promotion{Tone: toneOfRefusals(refusals), Headline: "this folder cannot be deployed to " + target.Name, Refusals: refusals}, nil
	}
	found := promotion{Tone: "good", Headline: "this folder has passed " + target.After, Command: g.command(target, "deploy", target.Name)}
	if id != "" {
		found.Headline = fmt.Sprintf("this folder, at %s, has passed %s", phrase.Commit(id), target.After)
	}
	return found, err
}

func toneOfRefusals(refusals []promote.Refusal) string {
	for _, refusal := range refusals {
		if refusal.SoakLeft() > 0 {
			return "busy"
		}
	}
	return "warn"
}
