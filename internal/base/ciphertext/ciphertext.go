// Package ciphertext recognises what SOPS has encrypted. It needs no cryptography, so a reader that cannot decrypt can
// still refuse such text.
package ciphertext

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const mark = "ENC[AES256_GCM,"

// OperatorKind is that of the custom resources which operators decrypt in the cluster. They are applied as they are.
const OperatorKind = "SopsSecret"

var (
	valuePattern = regexp.MustCompile(`^ENC\[AES256_GCM,data:([\w+/=]*),iv:([\w+/=]+),tag:([\w+/=]+),type:(\w+)\]$`)
	macPattern   = regexp.MustCompile(`(?m)(?:^|[{,])\s*"?(?:sops_)?mac"?\s*[:=]\s*["']?ENC\[AES256_GCM,`)
)

// Value is one encrypted value. All but its Type are in base64.
type Value struct{ Data, IV, Tag, Type string }

// Parse reports whether a whole text is one encrypted value.
func Parse(text string) (Value, bool) {
	if !strings.HasPrefix(text, mark) {
		return Value{}, false
	}
	parts := valuePattern.FindStringSubmatch(text)
	if parts == nil {
		return Value{}, false
	}
	return Value{Data: parts[1], IV: parts[2], Tag: parts[3], Type: parts[4]}, true
}

// IsMentioned is a quick test that every text with an encrypted value passes.
func IsMentioned(text string) bool { return strings.Contains(text, mark) }

// IsFile reports whether a text of any format has the metadata of an encrypted file.
func IsFile(text string) bool { return IsMentioned(text) && macPattern.MatchString(text) }

// Find returns the keys and indexes that lead to the first encrypted value in decoded JSON or YAML.
func Find(value any) (path []string, found bool) {
	switch value := value.(type) {
	case string:
		_, found = Parse(value)
	case []any:
		for i, item := range value {
			if rest, found := Find(item); found {
				return append([]string{strconv.Itoa(i)}, rest...), true
			}
		}
	case map[string]any:
		if value["kind"] == OperatorKind {
			return nil, false
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if rest, found := Find(value[key]); found {
				return append([]string{key}, rest...), true
			}
		}
	}
	return nil, found
}
