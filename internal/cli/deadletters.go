package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

type deadLetterFlags struct {
	where journal.Options
	sink  string
}

func newDeadLetters(a *app) *cobra.Command {
	f := &deadLetterFlags{}
	cmd := &cobra.Command{
		Use:     "dead-letters [NUMBER...] (--state DIR | --nats URL)",
		Short:   "Show the events that a sink refused for good",
		Example: "  landfall dead-letters --state ./state\n  landfall dead-letters resend --all --state ./state",
		Args:    cobra.ArbitraryArgs,
	}
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.where.Dir, "state", "", "the state `folder` of a feed that is stopped")
	flags.StringVar(&f.where.URL, "nats", "", "the `URL` of an agent's NATS servers")
	flags.StringVar(&f.where.Credentials, "nats-credentials", "", "a NATS credentials `file`")
	flags.StringVar(&f.sink, "sink", "", "only those of the sink with this `name`")
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, numbers []string) error {
		return a.listDeadLetters(cmd.Context(), f, numbers, output.isJSON())
	}
	cmd.AddCommand(
		a.newDeadLetterAction(f, "resend", "Queue dead letters for their sinks again",
			"queued %s, for the feed to send when it runs", (*journal.Journal).Resend),
		a.newDeadLetterAction(f, "discard", "Remove dead letters for good", "discarded %s", (*journal.Journal).Discard),
	)
	return cmd
}

type deadLetterDocument struct {
	Number uint64 `json:"number"`
	journal.DeadLetter
	Event json.RawMessage `json:"event"`
}

func (a *app) listDeadLetters(ctx context.Context, f *deadLetterFlags, numbers []string, asJSON bool) error {
	documents := []deadLetterDocument{}
	table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	count := 0
	err := a.eachDeadLetter(ctx, f, numbers, func(_ *journal.Journal, letter journal.DeadLetter) error {
		if asJSON {
			documents = append(documents, deadLetterDocument{letter.Number, letter, letter.Event.CloudEvent()})
			return nil
		}
		count++
		if count == 1 {
			_, _ = fmt.Fprintln(table, "NUMBER\tREFUSED\tSINK\tTYPE\tSUBJECT\tREASON")
		}
		cells := []string{strconv.FormatUint(letter.Number, 10), letter.Time.Local().Format(time.DateTime)}
		for _, text := range []string{letter.Sink, strings.TrimPrefix(letter.Event.Type, "dev.landfall."), letter.Event.Subject, letter.Reason} {
			cells = append(cells, terminal.Sanitize(text))
		}
		_, err := fmt.Fprintln(table, strings.Join(cells, "\t"))
		return err
	})
	switch {
	case err != nil:
		return err
	case asJSON:
		return a.out.JSON(map[string][]deadLetterDocument{"deadLetters": documents})
	case count == 0:
		a.err.Line("no dead letters")
	}
	return table.Flush()
}

type deadLetterAction func(*journal.Journal, context.Context, journal.DeadLetter) error

func (a *app) newDeadLetterAction(f *deadLetterFlags, name, short, outcome string, act deadLetterAction) *cobra.Command {
	cmd := &cobra.Command{Use: name + " (NUMBER... | --all)", Short: short}
	all := cmd.Flags().Bool("all", false, name+" all of them")
	cmd.RunE = func(cmd *cobra.Command, numbers []string) error {
		if *all == (len(numbers) > 0) {
			return usageErrorf("give the numbers of dead letters, or --all")
		}
		count := 0
		err := a.eachDeadLetter(cmd.Context(), f, numbers, func(j *journal.Journal, letter journal.DeadLetter) error {
			err := act(j, cmd.Context(), letter)
			if err == nil {
				count++
			}
			return err
		})
		if err == nil || count > 0 {
			a.out.Line(fmt.Sprintf(outcome, terminal.Plural(count, "dead letter")))
		}
		return err
	}
	return cmd
}

// eachDeadLetter visits the dead letters that the numbers and flags choose.
func (a *app) eachDeadLetter(
	ctx context.Context, f *deadLetterFlags, numbers []string, visit func(*journal.Journal, journal.DeadLetter) error,
) error {
	j, err := a.openForDeadLetters(ctx, f.where)
	if err != nil {
		return err
	}
	defer j.Close()
	missing := slices.Clone(numbers)
	err = j.DeadLetters(ctx, func(letter journal.DeadLetter) error {
		number := strconv.FormatUint(letter.Number, 10)
		otherSink := f.sink != "" && f.sink != letter.Sink
		otherNumber := len(numbers) > 0 && !slices.Contains(numbers, number)
		if otherSink || otherNumber {
			return nil
		}
		missing = slices.DeleteFunc(missing, func(n string) bool { return n == number })
		return visit(j, letter)
	})
	if err == nil && len(missing) > 0 {
		return codedError{fmt.Errorf("there is no dead letter %s", strings.Join(missing, " or ")), exitNo}
	}
	return err
}

// openForDeadLetters opens the journal. Its cluster's name comes from --cluster, as it does for the agent.
func (a *app) openForDeadLetters(ctx context.Context, where journal.Options) (*journal.Journal, error) {
	if (where.Dir == "") == (where.URL == "") {
		return nil, usageErrorf("give either --state DIR or --nats URL")
	}
	if _, err := os.Stat(filepath.Join(where.Dir, "jetstream")); where.Dir != "" && err != nil {
		return nil, usageErrorf("%s is not a state folder", where.Dir)
	}
	where.Cluster = *a.connection.ClusterName
	where.Log = terminal.NewLogger(a.err)
	j, err := journal.Open(ctx, where)
	if errors.Is(err, journal.ErrLocked) {
		return nil, fmt.Errorf("%w; stop it for a moment, which loses nothing", err)
	}
	return j, err
}
