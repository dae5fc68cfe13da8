package op

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
)

// Takes reports whether an operation, such as "apply", takes the option that a struct field declares.
// Every operation takes a field that has no tag "for".
func Takes(operation string, field reflect.StructField) bool {
	operations := strings.Fields(field.Tag.Get("for"))
	return len(operations) == 0 || slices.Contains(operations, operation)
}

// JSONKey returns the name that an option has in a job.
func JSONKey(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key
}

// flagName turns the key "deleteData" into "delete-data", unless the tag "flag" gives another name.
func flagName(field reflect.StructField) string {
	var name strings.Builder
	for _, letter := range JSONKey(field) {
		if unicode.IsUpper(letter) {
			name.WriteByte('-')
		}
		name.WriteRune(unicode.ToLower(letter))
	}
	return cmp.Or(field.Tag.Get("flag"), name.String())
}

// flagsFor picks the flags that an operation takes out of all the flags of an options struct. It clears the other
// options, because declaring their flags has set them to their defaults.
func flagsFor[Options any](operation string, all *pflag.FlagSet, options *Options) *pflag.FlagSet {
	taken := newFlagSet()
	for field, value := range reflect.ValueOf(options).Elem().Fields() {
		flag := all.Lookup(flagName(field))
		if flag == nil {
			panic("the option " + field.Name + " has no flag --" + flagName(field))
		}
		if Takes(operation, field) {
			taken.AddFlag(flag)
		} else {
			value.SetZero()
		}
	}
	return taken
}

// newFlagSet returns an empty set that keeps its flags in the order in which they are declared.
func newFlagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	return flags
}

// showDefault changes the default that the help shows, and leaves the flag's value alone.
func showDefault(flags *pflag.FlagSet, name string, value int) {
	flags.Lookup(name).DefValue = strconv.Itoa(value)
}

// isFalse reports whether an option that is true by default has been switched off.
func isFalse(option *bool) bool { return option != nil && !*option }
