package sops

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
	"go.yaml.in/yaml/v3"
)

const (
	dataKeyBytes   = 32
	mostRecipients = 1000
	longestRule    = 4096
)

// metadata is what SOPS stores under the key "sops".
type metadata struct{ *yaml.Node }

func (m metadata) text(key string) string { return textOf(m.Node, key) }

func textOf(node *yaml.Node, key string) string {
	return cmp.Or(field(node, key), &yaml.Node{}).Value
}

func (m metadata) list(key string) []*yaml.Node {
	return cmp.Or(field(m.Node, key), &yaml.Node{}).Content
}

// otherKeyTypes have SOPS's names for them.
var otherKeyTypes = []string{"pgp", "kms", "gcp_kms", "azure_kv", "hc_vault", "hckms"}

// dataKey returns the cipher of the file's values. Each recipient has a copy of its key.
func (m metadata) dataKey(keys Keys) (cipher.Block, error) {
	if groups := m.list("key_groups"); len(groups) > 1 {
		return nil, errors.New("it is encrypted with SOPS for several key groups, which are not supported; put the age recipients in one")
	} else if len(groups) == 1 {
		m = metadata{groups[0]}
	}
	copies := m.list("age")
	if len(copies) == 0 {
		types := slices.DeleteFunc(slices.Clone(otherKeyTypes), func(name string) bool { return len(m.list(name)) == 0 })
		const format = "it is encrypted with SOPS for %s, and only age is supported; add an age recipient with 'sops updatekeys'"
		return nil, fmt.Errorf(format, cmp.Or(strings.Join(types, " and "), "no known type of key"))
	}
	if len(copies) > mostRecipients {
		return nil, fmt.Errorf("it is encrypted with SOPS for more than the limit of %d recipients", mostRecipients)
	}
	ring := keyring{}
	if keys.load != nil {
		ring = keys.load()
	}
	for _, wrapped := range copies {
		// The error is dropped. A copy that is damaged is one more that no key opens.
		plain, err := age.Decrypt(armor.NewReader(strings.NewReader(textOf(wrapped, "enc"))), ring.identities...)
		if err != nil {
			continue
		}
		key, err := io.ReadAll(io.LimitReader(plain, dataKeyBytes+1))
		if err == nil && len(key) == dataKeyBytes {
			return aes.NewCipher(key)
		}
	}
	return nil, ring.lacksKeyOf(copies)
}

var plainRecipient = regexp.MustCompile(`^(age1[a-z0-9]+|ssh-[a-z0-9]+ [\w+/=]+)`)

func (r keyring) lacksKeyOf(copies []*yaml.Node) error {
	const mostListed, longest = 10, 80
	var recipients []string
	for _, wrapped := range copies[:min(len(copies), mostListed)] {
		recipient := cmp.Or(plainRecipient.FindString(textOf(wrapped, "recipient")), "one without a name")
		if strings.HasPrefix(recipient, "ssh-") {
			recipient = "an SSH key, which is not supported"
		} else if len(recipient) > longest {
			recipient = recipient[:longest] + "…"
		}
		recipients = append(recipients, recipient)
	}
	if len(copies) > mostListed {
		recipients = append(recipients, fmt.Sprint(len(copies)-mostListed, " more"))
	}
	lack := "no age key was given"
	if len(r.identities) > 0 {
		lack = "none of the given age keys opens it"
	}
	parts := []string{"it is encrypted with SOPS, and " + lack, "its recipients are " + strings.Join(recipients, ", ")}
	parts = append(parts, r.problems...)
	if r.advice != "" {
		parts = append(parts, r.advice)
	}
	return missingKeyError{errors.New(strings.Join(parts, "; "))}
}

// rule says which values SOPS encrypts, by the keys that lead to them.
type rule struct {
	// matches is nil if comments decide. A value is then taken for what it looks like.
	matches func(key string) bool
	// selects is set if a key that matches makes a value encrypted, and not plain.
	selects bool
}

func (m metadata) rule() (rule, error) {
	if m.text("encrypted_comment_regex")+m.text("unencrypted_comment_regex") != "" {
		return rule{}, nil
	}
	if pattern := cmp.Or(m.text("encrypted_regex"), m.text("unencrypted_regex")); pattern != "" {
		if len(pattern) > longestRule {
			return rule{}, fmt.Errorf("it is encrypted with SOPS, and its regular expression is longer than %d bytes", longestRule)
		}
		compiled, err := regexp.Compile(pattern)
		// For SOPS, a pattern that does not compile matches nothing.
		matches := func(key string) bool { return err == nil && compiled.MatchString(key) }
		return rule{matches: matches, selects: m.text("encrypted_regex") != ""}, nil
	}
	suffix := cmp.Or(m.text("encrypted_suffix"), m.text("unencrypted_suffix"), "_unencrypted")
	return rule{matches: func(key string) bool { return strings.HasSuffix(key, suffix) }, selects: m.text("encrypted_suffix") != ""}, nil
}
