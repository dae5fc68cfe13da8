package promote

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

// otherInput says why the input with a digest is not the last that had a good verdict.
func (r ReleaseFacts) otherInput(digest string) string {
	applied, attempt := r.State.Applied, r.State.Attempt
	switch {
	case attempt != nil && attempt.Digest == digest:
		return r.describeAttempt()
	case applied == nil && r.Number == 0:
		return "it has not been deployed"
	case applied == nil:
		return "neither deploy nor sync has had a good verdict on it"
	case applied.Digest != digest && applied.Commit == "":
		return "it runs other files or options"
	case applied.Digest != digest:
		return "it runs other files or options: those of commit " + phrase.Commit(applied.Commit)
	}
	return ""
}

// unsound says why the applied input is not what runs now, or is not healthy.
func (r ReleaseFacts) unsound(context string) string {
	state := r.State
	switch {
	case state.Applied == nil:
		return ""
	case state.Suspension != nil:
		why := strings.TrimSuffix(" ("+state.Suspension.Reason+")", " ()")
		// The reader's current context may well be another, which has a release of the same name.
		where := strings.TrimSuffix(state.Namespace+" --context "+context, " --context ")
		return fmt.Sprintf("it is suspended%s; 'landfall resume %s -n %s' lifts that", why, state.Release, where)
	case state.Attempt != nil && state.Attempt.Phase == syncstate.Progressing:
		return r.describeAttempt()
	case r.Number == 0:
		return "it has been deleted"
	case record.Status(r.Status) == record.Pending:
		return fmt.Sprintf("the deploy of revision %d has not finished", r.Number)
	case !record.Status(r.Status).Good():
		return fmt.Sprintf("its newest revision, %d, has the status %s", r.Number, r.Status)
	case state.Applied.Content == "" || state.Applied.Content != r.Digest:
		return fmt.Sprintf("revision %d (%s) was not made from this input; deploy it again", r.Number, r.Description)
	}
	return r.Objection
}

func (r ReleaseFacts) describeAttempt() string {
	attempt := r.State.Attempt
	what := map[syncstate.Phase]string{
		syncstate.Progressing: "is being rolled out", syncstate.Waiting: "waits", syncstate.Retrying: "failed and will be retried",
		syncstate.Held: "failed and is held", syncstate.PruneHeld: "waits for 'landfall resume'",
	}[attempt.Phase]
	input := "its input"
	if attempt.Commit != "" {
		input = "commit " + phrase.Commit(attempt.Commit)
	}
	return strings.TrimSuffix(fmt.Sprintf("%s %s: %s", input, cmp.Or(what, "is "+string(attempt.Phase)), attempt.Cause), ": ")
}
