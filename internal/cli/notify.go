package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/notify"
)

// notifySecretVariable holds the key that signs the CloudEvents of --notify.
const notifySecretVariable = "LANDFALL_NOTIFY_SECRET"

// notifyFlag is --notify. Its values are parsed late, because cobra would quote a bad one, and a URL may be a secret.
type notifyFlag struct{ values []string }

func addNotifyFlag(cmd *cobra.Command) *notifyFlag {
	f := &notifyFlag{}
	cmd.Flags().StringArrayVar(&f.values, "notify", nil,
		"send the result to this `URL`, or to slack=URL or cloudevents=URL; github or gitlab sets a commit status (repeatable)")
	return f
}

// receivers returns a usage error for a bad value.
func (f *notifyFlag) receivers() ([]notify.Receiver, error) {
	var receivers []notify.Receiver
	for _, value := range f.values {
		receiver, err := notify.ParseFlag(value)
		if err != nil {
			return nil, usageErrorf("--notify: %v", err)
		}
		if receiver.Format == "cloudevents" {
			receiver.Secret.Text = strings.TrimSpace(os.Getenv(notifySecretVariable))
		}
		if err := receiver.Validate(); err != nil {
			return nil, usageErrorf("%s: %v", notifySecretVariable, err)
		}
		receivers = append(receivers, receiver)
	}
	return receivers, nil
}

// newNotifier is for trusted receivers. dir is the folder of the file that names them.
func (a *app) newNotifier(receivers []notify.Receiver, dir string) (*notify.Notifier, error) {
	notifier, err := notify.New(receivers, notify.Options{Dir: dir, Warn: a.err.Warning})
	if err != nil {
		return nil, usageErrorf("%v", err)
	}
	return notifier, nil
}

// tell writes the job's summary and sends the report. Do not call it for a dry run.
func (a *app) tell(ctx context.Context, notifier *notify.Notifier, report notify.Report) {
	if err := notify.WriteJobSummary(report); err != nil {
		a.err.Warning(err.Error())
	}
	notifier.Send(ctx, report)
}
