package sops

import "regexp"

var missingKey = regexp.MustCompile(`it is encrypted with SOPS, and (no age key was given|none of the given age keys opens it)`)

// IsMissingKey reports whether an error says that a file could not be decrypted for want of its key. It goes by the text,
// since the error may have come through an input error or from another process.
func IsMissingKey(err error) bool { return err != nil && missingKey.MatchString(err.Error()) }
