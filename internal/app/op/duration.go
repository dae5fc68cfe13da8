package op

import (
	"fmt"
	"time"
)

// Duration is a duration as a user writes it, such as "90s". The empty one stands for the option's default.
// A pointer to it is a pflag.Value.
type Duration string

// DurationOf returns a duration as text.
func DurationOf(duration time.Duration) Duration { return Duration(duration.String()) }

// Parse returns zero for the empty Duration.
func (d Duration) Parse() (time.Duration, error) {
	if d == "" {
		return 0, nil
	}
	return time.ParseDuration(string(d))
}

// Set reads the value of a flag.
func (d *Duration) Set(text string) error {
	duration, err := time.ParseDuration(text)
	*d = DurationOf(duration)
	return err
}

func (d *Duration) String() string { return string(*d) }

// Type is what the help calls the flag's value.
func (d *Duration) Type() string { return "duration" }

// library returns the duration as the library's options want it, where zero is the default and a negative value is
// none. If the duration is malformed or negative, the error names the JSON key, and tells a CLI user flagMessage.
func (d Duration) library(key, flagMessage string) (time.Duration, error) {
	duration, err := d.Parse()
	switch {
	case err != nil || duration < 0:
		return 0, &OptionError{ForJSON: fmt.Sprintf("%s: %q is not a duration such as 90s or 10m", key, string(d)), ForFlags: flagMessage}
	case d != "" && duration == 0:
		return none, nil
	}
	return duration, nil
}
