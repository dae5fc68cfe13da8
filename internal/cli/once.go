package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseRepeats makes it an error to give these flags twice. It is for flags that choose what to act on: normally the
// last value wins silently, so "delete pods -l a=1 -l b=2" would delete more than was meant.
func refuseRepeats(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		flag.Value = onceValue{flag.Value, flag}
	}
}

type onceValue struct {
	pflag.Value
	flag *pflag.Flag
}

// Set accepts a repeat of the same value, because shell completion parses the flags twice.
func (v onceValue) Set(value string) error {
	if v.flag.Changed && value != v.String() {
		return fmt.Errorf("it takes one value, and already has %q", v.String())
	}
	return v.Value.Set(value)
}
